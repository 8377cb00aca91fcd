"""Parse JSON as people save it: one value, an array, or a value a line."""

import io
import itertools
import json
import re
from collections.abc import Iterator
from typing import IO, Any

from index.errors import WhyerrError

# JSON Lines are streamed. Any other JSON is read whole, up to this size.
MAX_DOCUMENT_CHARACTERS = 256_000_000
MAX_LINE = 8_000_000  # A record of 1 MB, with every character escaped.
_BETWEEN_VALUES = re.compile(r"(?:[\s,\ufeff]+|```\w*)*")


def values(head: str, rest: IO[str]) -> Iterator[tuple[int, Any]]:
    """Yield each line number with its value, or with the exception that parsing it raised."""
    return _json_lines(head, rest) if _is_json_lines(head) else _json_values(read_all(head, rest))


def read_all(head: str, rest: IO[str]) -> str:
    text = head + rest.read(MAX_DOCUMENT_CHARACTERS)
    if len(text) > MAX_DOCUMENT_CHARACTERS:
        raise WhyerrError(
            "one JSON document may hold 256 MB. Save it as JSON Lines: jq -c '.[]' FILE"
        )
    return text


def _is_json_lines(head: str) -> bool:
    """Return whether an object stands alone on one of the first lines, outside any array."""
    lines = [line.strip() for line in head.split("\n") if line.strip() and line[:3] != "```"][:5]
    if not lines or lines[0].startswith("[") or lines[0] == "{":
        return False
    whole = [line for line in lines if line.startswith("{") and line.endswith("}")]
    return bool(whole) and (len(lines) > 1 or "}{" not in whole[0])


def _json_lines(head: str, rest: IO[str]) -> Iterator[tuple[int, Any]]:
    lines = itertools.chain(io.StringIO(head), iter(lambda: rest.readline(MAX_LINE), ""))
    for number, line in enumerate(lines, 1):
        if len(line) >= MAX_LINE:
            while line and not line.endswith("\n"):
                line = rest.readline(MAX_LINE)
            yield number, ValueError("the line is far over the limit of 1 MB a record")
        # Joined files keep their BOMs, and text copied from a chat keeps its fences.
        elif (line := line.strip().strip("\ufeff\x1a")) and not line.startswith("```"):
            try:
                yield number, json.loads(line)
            except (ValueError, RecursionError) as error:
                yield number, error


def _json_values(text: str) -> Iterator[tuple[int, Any]]:
    """Yield each top-level value or array item with its line, up to the first syntax error."""
    decoder = json.JSONDecoder()
    position, line, in_array = 0, 1, False
    while True:
        gap = _BETWEEN_VALUES.match(text, position)
        start = gap.end() if gap else position
        line += text.count("\n", position, start)
        if text[start : start + 1] in ("", "\x1a"):
            if in_array:
                yield line, ValueError("the array is never closed; is the file cut off?")
            return
        if text[start] == ("]" if in_array else "["):
            position, in_array = start + 1, not in_array
            continue
        try:
            value, position = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            yield getattr(error, "lineno", line), error
            return
        yield line, value
        line += text.count("\n", start, position)


def explain(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"{error.msg} (column {error.colno})"
    return "it is nested too deeply" if isinstance(error, RecursionError) else str(error)
