"""Cut placeholders' values out of a text, and judge whether they are what they should be."""

import re
from functools import lru_cache
from itertools import pairwise

from index.text.template import Slot
from index.text.words import STOP_WORDS

_NUMERIC = re.compile(
    r"%[-+#0]*\d*(?:\.\d+)?l*[diu]|len\(.*\)|(?:\w+[._])?(?:port|pid|lineno|count)"
    r"|line|number|errno|seconds"
)
# What a placeholder's name or format says that its value must start with.
_VALUE_STARTS = [
    (_NUMERIC, re.compile(r"\W{0,3}\d")),
    (re.compile(r"%q"), re.compile(r"\W{0,3}[\"'`]")),
]
_LEADING, _TRAILING = re.compile(r"[\W_]*"), re.compile(r"(?<![\W_])[\W_]*$")
_QUOTES = "'\"`‘’“”"
_CLOSERS = {"(": ")", "[": "]", "{": "}", "‘": "’", "“": "”"}
_CLOSED = re.compile(rf"([^{_QUOTES}]*\w)[{_QUOTES}](?:[ .,;:]|$)")
_APOSTROPHE = re.compile(r"(?<=\w)['’](?=\w)")
_HOLDS_A_SENTENCE = re.compile(r"%w|^e$|err|exc|cause|reason|msg|message|detail|problem", re.I)


@lru_cache(maxsize=4096)
def value_start(placeholder: str) -> re.Pattern[str] | None:
    """Return how the placeholder's value must start, or None if it may be anything."""
    return next((start for name, start in _VALUE_STARTS if name.fullmatch(placeholder)), None)


def is_mistyped(slot: Slot, value: str) -> bool:
    start = value_start(slot.name)
    return bool(start and not start.match(value.strip(" :=(")))


def is_sound(slot: Slot, value: str) -> bool:
    """Whether it is one value, rather than a piece of the sentence around it."""
    marks = _APOSTROPHE.sub("", value)
    if is_mistyped(slot, value) or any(
        marks.count(a) != marks.count(b) for a, b in _CLOSERS.items()
    ):
        return False
    if marks.count('"') % 2 or (marks.count("'") + marks.count("`")) % 2:
        return False
    is_quoted = slot.before.endswith(tuple(_QUOTES)) or value[0] in _QUOTES
    if is_quoted or _HOLDS_A_SENTENCE.search(slot.name) or slot.before.rstrip().endswith(":"):
        return True
    said = value.split()
    edges = {said[0], said[-1]} - {"a", "an", "the"}
    return len(said) < 2 or STOP_WORDS.isdisjoint(word for word in edges if len(word) > 1)


def split_values(text: str, slots: list[Slot]) -> list[str]:
    """Share a stretch of text among placeholders that only punctuation separates."""
    opening, closing = _TRAILING.search(slots[0].before), _LEADING.match(slots[-1].after)
    for mark in "".join(opening[0].split()) if opening else "":
        text = _without(mark, text.lstrip())
    for mark in reversed("".join(closing[0].split()) if closing else ""):
        text = _without(mark, text.rstrip()[::-1])[::-1]
    values = []
    for slot, following in pairwise(slots):
        separator = slot.after if slot.after in text else slot.after.strip()
        ends_in_number = following is slots[-1] and _NUMERIC.fullmatch(following.name)
        if separator and separator in text and ends_in_number:
            value, _, text = text.strip().rpartition(separator)  # As in the address ":::3000".
        elif separator:
            value, _, text = text.strip().partition(separator)
        else:
            value, text = text, ""
        values.append(value.strip())
    return [_to_closing_quote(*one) for one in zip(slots, [*values, text.strip()], strict=True)]


def _to_closing_quote(slot: Slot, value: str) -> str:
    """Cut a quoted value where its quotes close, as the line may go on when the template ends."""
    is_quoted = slot.before.endswith(tuple(_QUOTES)) and slot.after.startswith(tuple(_QUOTES))
    closed = _CLOSED.match(value) if is_quoted else None
    return closed[1] if closed else value


def _without(mark: str, text: str) -> str:
    """Remove a mark from the text's start. One kind of quotation mark stands for any other."""
    return text[1:] if text.startswith(tuple(_QUOTES) if mark in _QUOTES else mark) else text
