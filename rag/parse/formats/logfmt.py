"""logfmt: `level=error msg="…"`."""

import re

from rag.parse.dialects import Format
from rag.parse.formats.reprs import unescape
from rag.parse.levels import LEVELS
from rag.parse.model import Line

_FIELD = re.compile(r'\b(msg|message|err|error|exception|stack|stacktrace)="((?:[^"\\]|\\.)*)"?')
_LEVEL = re.compile(r"\b(?:level|lvl)=\"?(\w+)")


def _unpack(line: Line) -> list[str] | None:
    if '="' not in line.text or not (fields := list(_FIELD.finditer(line.text))):
        return None
    if named := _LEVEL.search(line.text):
        line.level = LEVELS.get(named[1].upper(), line.level)
    lead = line.text[: fields[0].start()]
    return [*([] if "=" in lead else [lead]), *(unescape(field[2]) for field in fields)]


FORMAT = Format(unpack=_unpack)
