"""Characters that can't be stored, and spellings that can't be told apart."""

import re
import unicodedata

from pydantic import BeforeValidator

_SURROGATE = re.compile("[\ud800-\udfff]")
_ESCAPED = re.compile(rb"(?i)\\(?:\\|ud[89ab]\w\w\\ud[c-f]\w\w|(?P<half>ud[89a-f]\w\w))")
_NO_BREAK_SPACES = str.maketrans("\xa0\u2007\u202f", "   ")
_COLOUR = re.compile(
    r"(?:\x1b|\\x1b|\\u001[bB]|\\033|\\e|#033|\^\[|␛|\ufffd)\[[0-9;?]{0,40}[A-Za-z]"
    r"|\x1b\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)|\[\d{1,2}(?:;\d{1,3}){0,5}m(?!s\b)"
)
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufeff\u200b]")
_LOOKALIKES = {"\xa0": " ", "‘": "'", "’": "'", "“": '"', "”": '"'}


def well_formed(text: str) -> str:
    """With U+FFFD for each half of a character, which UTF-8 can't hold.

    JavaScript leaves one where it cuts a string, and Python makes one of an argument's odd byte.
    """
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def well_formed_json(text: bytes) -> bytes:
    """The same for JSON's escapes. Its length stays."""
    return _ESCAPED.sub(lambda found: rb"\ufffd" if found["half"] else found[0], text)


# For a field with limits, which pydantic can only check in well-formed text.
MENDED = BeforeValidator(lambda value: well_formed(value) if isinstance(value, str) else value)


def storable(name: str) -> str:
    """A file's name needn't be UTF-8. Unlike `well_formed`, this keeps two such names apart."""
    return name.encode(errors="backslashreplace").decode()


def plain_spelling(text: str) -> str:
    """Composed, with ordinary spaces, and without padding."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_NO_BREAK_SPACES)
    return text.strip()


def printable(text: str, *, straighten: bool = True) -> str:
    """Return the text without colour codes, control characters and halves of surrogate pairs."""
    text = _COLOUR.sub("", text) if "[" in text or "\x1b" in text else text
    text = _UNPRINTABLE.sub("", text.replace("\r\n", "\n").replace("\r", "\n"))
    if straighten and not text.isascii():
        for lookalike, plain in _LOOKALIKES.items():  # Far quicker than `translate`.
            text = text.replace(lookalike, plain)
    return text
