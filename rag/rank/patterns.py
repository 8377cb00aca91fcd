"""Whether a line is the one that was kept with a fix, but for the values in its placeholders.

Unlike an alignment this is exact, and depends on no weights and no other record.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

ANYTHING = "…"
_PLACEHOLDER = re.compile(rf"\{{([A-Za-z_]\w{{0,30}})\}}| ?{ANYTHING} ?|\[masked\]")
# What whyerr's own placeholders take. Any other is the writer's, and takes any text.
_KINDS = {
    "number": r"[-\d., ]{1,100}|[\da-f]{7,64}",
    "id": r"(?=\D{0,100}\d)[\w.-]{1,200}|[a-f-]{6,64}",
    "time": r"\S{1,40}(?: \S{1,40})?",
    **dict.fromkeys(["host", "path", "url", "address"], r"\S+"),
}
# A gap or a draft has the placeholder itself in its value's place.
_VALUES = {name: re.compile(rf"{value}|\({name}\)") for name, value in _KINDS.items()}
_ANY_TEXT = re.compile(".*")
_PLAIN = str.maketrans("{}", "()", "'\"`")
_QUOTED = re.compile(r"""(?<!\w)(['"`])(?:(?!\1).){1,200}\1(?!\w)""")


def plain(line: str) -> str:
    """Return a line as it is compared: without its case and its quotation marks."""
    return " ".join(line.split()).translate(_PLAIN).casefold()


def fits(pattern: str, line: str) -> bool:
    """Whether the pattern is all of the line."""
    text = plain(line)
    return len(text) in _ends(pattern, text, {0})


def occurs(pattern: str, line: str) -> bool:
    """Whether the pattern is a part of the line that cuts no word."""
    text = plain(line)
    edges = {at for at in range(len(text) + 1) if not (at and text[at - 1 : at + 1].isalnum())}
    edges.add(len(text))
    return not edges.isdisjoint(_ends(pattern, text, edges))


def longest_literal(pattern: str) -> str:
    """Return a text that the `plain` form of each fitting line has, to rule others out quickly."""
    return max((literal for _, literal in _parts(pattern)), key=len)


def without_quoted(pattern: str, instead: str = "{value}") -> str:
    """Return the pattern with a placeholder for each name that it quotes."""
    return _QUOTED.sub(lambda found: f"{found[1]}{instead}{found[1]}", pattern)


def has_writers_placeholder(pattern: str) -> bool:
    return any(name not in ("", "secret", *_KINDS) for name in _PLACEHOLDER.findall(pattern))


def fitted(pattern: str, line: str) -> str:
    """Return a pattern that was made from this line, loosened just so far that it fits.

    It may have been cut short, or have a value that its placeholder doesn't take.
    """
    untyped = _PLACEHOLDER.sub(lambda found: "{value}" if found[1] in _KINDS else found[0], pattern)
    ends = [("", ""), ("", f" {ANYTHING}"), (f"{ANYTHING} ", ""), (f"{ANYTHING} ", f" {ANYTHING}")]
    looser = (f"{head}{one}{tail}" for head, tail in ends for one in (pattern, untyped))
    return next((one for one in looser if fits(one, line)), pattern)


def _ends(pattern: str, text: str, starts: set[int]) -> set[int]:
    """Return where the pattern can end. A regular expression of it could backtrack for hours."""
    (_, first), *rest = _parts(pattern)
    ends = {at + len(first) for at in starts if text.startswith(first, at)}
    for value, literal in rest:
        ordered = sorted(ends)
        ends = {
            at + len(literal)
            for at in _positions(literal, text)
            if any(start <= at and value.fullmatch(text, start, at) for start in ordered)
        }
    return ends


def _positions(literal: str, text: str) -> Iterator[int]:
    at = -1
    while (at := text.find(literal, at + 1)) >= 0:
        yield at


@lru_cache(maxsize=4096)
def _parts(pattern: str) -> list[tuple[re.Pattern[str], str]]:
    """Return each literal text, with what the placeholder before it takes."""
    pieces = _PLACEHOLDER.split(" ".join(pattern.split()))
    values = [_VALUES.get(name, _ANY_TEXT) for name in ["", *pieces[1::2]]]
    return [(v, x.translate(_PLAIN).casefold()) for v, x in zip(values, pieces[::2], strict=True)]
