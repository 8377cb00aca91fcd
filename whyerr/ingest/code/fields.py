"""The record fields that the scanners of all languages produce."""

from typing import Any

_LINES_AROUND = 8
_MAX_SOURCE_LINES = 40

Fields = dict[str, Any]


def source_fields(lines: list[str], first: int, last: int) -> Fields:
    """Return the line number and the source excerpt for these lines, counted from 1."""
    start = max(1, first - _LINES_AROUND)
    end = min(len(lines), last + 3, start + _MAX_SOURCE_LINES - 1)
    return {
        "lineNumber": first,
        "sourceCode": "\n".join(line[:500] for line in lines[start - 1 : end]),
        "sourceCodeStart": start,
        "sourceCodeEnd": end,
    }
