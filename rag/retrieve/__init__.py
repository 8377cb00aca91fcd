"""Stage 2. From a paste to candidates: by code, template and frame, or by words and meaning."""

from rag.retrieve.candidate import Candidate
from rag.retrieve.form import by_form
from rag.retrieve.topics import by_guess, by_topic, with_rewordings
from rag.retrieve.view import IndexView

__all__ = ["Candidate", "IndexView", "by_form", "by_guess", "by_topic", "with_rewordings"]
