"""The types that front ends send and render."""

from collections.abc import Sequence
from typing import Any

from pydantic import ValidationError

from index.provenance import SourceName
from index.record import Record, is_stub
from index.text.characters import printable
from index.writer import Changes
from rag.model import (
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
from whyerr.errors import Invalid
from whyerr.ingest.validation import Problem

_REQUEST_PARTS = ("body", "query", "path")


def make_question(**fields: Any) -> Question:
    """Return a `Question`, or raise `Invalid` naming the fields that are wrong."""
    try:
        return Question(**fields)
    except ValidationError as error:
        raise Invalid(describe(error.errors())) from None


def describe(errors: Sequence[Any]) -> str:
    """Describe validation errors. Pydantic's own text would repeat the input and its secrets."""
    sentences = []
    for error in errors[:3]:
        field = ".".join(str(part) for part in error["loc"] if part not in _REQUEST_PARTS)
        reason = error["msg"].removeprefix("Value error, ")
        if error["type"] == "json_invalid" or not field:
            field, reason = "the body", "send a JSON object, as Content-Type: application/json"
        elif error["type"] == "string_too_long" and field in ("question", "q"):
            reason = "it is over the limit of 1 MB. Send the part of the log around the failure"
        elif error["type"] == "string_too_long" and field == "passing":
            reason = "it is over the limit of 1 MB. Send the part for the step that failed"
        sentences.append(printable(f"{field[:100]}: {reason}."))
    return " ".join(sentences)
