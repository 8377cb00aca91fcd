"""A JSON object a line."""

import json
from collections.abc import Iterator
from typing import Any

from rag.parse.dialects import Format
from rag.parse.levels import LEVELS
from rag.parse.model import Line

_LEVEL_KEYS = ("level", "levelname", "severity", "lvl", "log.level")


def _unpack(line: Line) -> list[str] | None:
    if not (line.text.startswith('{"') and line.text.endswith(("}", "},"))):
        return None
    try:
        fields = json.loads(line.text.rstrip(","))
        level = next((str(fields[key]) for key in _LEVEL_KEYS if key in fields), "")
        line.level = LEVELS.get(level.upper(), line.level)
        return [value.removesuffix("\n") for value in _sentences(fields)] or None
    except (ValueError, RecursionError):
        return None


def _sentences(value: Any) -> Iterator[str]:
    if isinstance(value, str) and " " in value and not value[:4].isdigit():
        yield value
    elif isinstance(value, (dict, list)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _sentences(item)


FORMAT = Format(unpack=_unpack)
