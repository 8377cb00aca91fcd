"""Stage 2. Find candidates by template, code and frame (structural.py), or by hybrid.py."""

from rag.retrieve.candidate import Candidate
from rag.retrieve.view import IndexView

__all__ = ["Candidate", "IndexView"]
