"""The types that front ends send and render. They import these from here."""

from index.provenance import SourceName
from index.record import Record, is_stub
from index.writer import Changes
from rag.model import (
    MAX_GUESS,
    MAX_MATCHES,
    MAX_QUESTION_CHARACTERS,
    MAX_TURNS,
    Answer,
    Block,
    Intent,
    Question,
    Turn,
    Verdict,
)
