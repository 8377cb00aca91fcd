"""Tell the lines that the log of a passing run has too."""

import re
from collections import deque
from collections.abc import Iterable

from index.text.characters import plain_spelling, printable
from rag.parse.builds.log import Log
from rag.parse.builds.reports import Report

# What differs between two runs. A short number stays, as it may be a status or a count of errors.
_VARYING = re.compile(
    r"(?=\d)(?:\d+(?:[-:./,]\d+)+|(?<=[:(])\d+|\d+ ?(?:[mµn]?s|[kKMG]i?B|%)(?!\w)|\d{4,})"
    r"|\b(?=[a-f]{0,9}\d)[\da-f]{7,}\b|(?<=/tmp)[./]?[\w.]+|[ \t]+"
)
_LIKE_AN_ERROR = re.compile(
    r"err|exception|fail|fatal|warn|not|can't|unable|denied|refused|:\d+:|[✖✗●]", re.IGNORECASE
)
_COMPARED = 40  # Lines of a report.
_MAX_REMEMBERED = 200_000


def shape(line: str) -> str:
    return _VARYING.sub("", plain_spelling(line)[:500])


def shapes_in(log: str) -> set[str]:
    return set(map(shape, set(Log(printable(log)).bare.lines)))


def is_in(shapes: set[str], report: Report, rows: list[str]) -> bool:
    """Whether the passing run, whose lines have these shapes, has the report too."""
    if not shapes:
        return False
    below = [report.first + 1] * rows[report.first].endswith(":")
    numbers = [report.heading, *list(report.body)[:_COMPARED], *below]
    return all(shape(rows[n]) in shapes for n in numbers if n < len(rows))


def reduced(lines: Iterable[str], limit: int) -> str:
    """Return one line of each shape, in `limit` characters. Errors and the last lines go first."""
    seen: set[int] = set()
    errors: list[str] = []
    others: deque[str] = deque()
    room = limit
    for line in lines:
        if (key := hash(shape(line))) in seen:
            continue
        if len(seen) > _MAX_REMEMBERED:
            seen.clear()
        seen.add(key)
        (errors if _LIKE_AN_ERROR.search(line) else others).append(line)
        room -= len(line) + 1
        while room < 0:
            room += len(others.popleft() if others else errors.pop()) + 1
    return "\n".join([*errors, *others])
