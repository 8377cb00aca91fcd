"""Clean up characters that can't be stored or shown, and normalise those that look alike."""

import re
import unicodedata

from pydantic import BeforeValidator

LINE_BREAK = re.compile(r"\r\n?|\n")
_SURROGATE = re.compile("[\ud800-\udfff]")
_ESCAPED = re.compile(rb"(?i)\\(?:\\|ud[89ab]\w\w\\ud[c-f]\w\w|(?P<half>ud[89a-f]\w\w))")
_NO_BREAK_SPACES = str.maketrans("\xa0\u2007\u202f", "   ")
_ANSI_ESCAPE = re.compile(
    r"(?:\x1b|\\x1b|\\u001[bB]|\\033|\\e|#033|\^\[|␛|\ufffd)\[[0-9;?]{0,40}[A-Za-z]"
    r"|\x1b\(B|\x1b\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)|\[\d{1,2}(?:;\d{1,3}){0,5}m(?!s\b)"
)
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufeff\u200b]")
_LOOKALIKES = {"\xa0": " ", "‘": "'", "’": "'", "“": '"', "”": '"'}


def well_formed(text: str) -> str:
    """Return the text with U+FFFD for each lone surrogate, which UTF-8 can't hold.

    JavaScript leaves one where it cuts a string, and Python makes one of an argument's odd byte.
    """
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def well_formed_json(text: bytes) -> bytes:
    """Return the JSON with U+FFFD for each escaped lone surrogate. Its length stays the same."""
    return _ESCAPED.sub(lambda found: rb"\ufffd" if found["half"] else found[0], text)


# For a field with limits, which pydantic can only check in well-formed text.
WELL_FORMED = BeforeValidator(lambda value: well_formed(value) if isinstance(value, str) else value)


def storable(name: str) -> str:
    """Return a file's name with non-UTF-8 bytes escaped, so that two such names stay distinct."""
    return name.encode(errors="backslashreplace").decode()


def plain_spelling(text: str) -> str:
    """Return the text in NFC, stripped, and with no-break spaces as ordinary ones."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_NO_BREAK_SPACES)
    return text.strip()


def printable(text: str, *, straighten: bool = True) -> str:
    """Return the text without colour codes, control characters and halves of surrogate pairs."""
    text = _ANSI_ESCAPE.sub("", text) if "[" in text or "\x1b" in text else text
    text = _UNPRINTABLE.sub("", text.replace("\r\n", "\n").replace("\r", "\n"))
    if straighten and not text.isascii():
        for lookalike, plain in _LOOKALIKES.items():  # Far quicker than `translate`.
            text = text.replace(lookalike, plain)
    return text
