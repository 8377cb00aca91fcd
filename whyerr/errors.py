"""The errors that front ends show to people. Each names its cause and the next step."""

from collections.abc import Sequence
from typing import Any

from index.errors import UNUSABLE_PROXY, Busy, Conflict, Unavailable, WhyerrError
from index.text.characters import printable

_REQUEST_PARTS = ("body", "query", "path")


class Invalid(WhyerrError):
    """Asking the same again won't help."""


class NotFound(Invalid):
    pass


class ReadOnly(Invalid):
    def __init__(self) -> None:
        super().__init__(
            "This index is read-only, so it takes no fixes, votes or records. Use the original."
        )


def describe(errors: Sequence[Any]) -> str:
    """Pydantic's own text repeats the input, which may be a megabyte of secrets."""
    sentences = []
    for error in errors[:3]:
        field = ".".join(str(part) for part in error["loc"] if part not in _REQUEST_PARTS)
        reason = error["msg"].removeprefix("Value error, ")
        if error["type"] == "json_invalid" or not field:
            field, reason = "the body", "send a JSON object, as Content-Type: application/json"
        elif error["type"] == "string_too_long" and field in ("question", "q"):
            reason = "it is over the limit of 1 MB. Send the part of the log around the failure"
        sentences.append(printable(f"{field[:100]}: {reason}."))
    return " ".join(sentences)
