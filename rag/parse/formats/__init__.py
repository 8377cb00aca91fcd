"""One file for each log format: what it puts around a message."""

from rag.parse.dialects import Format, discover

FORMATS: list[Format] = sorted(discover(__name__, "FORMAT"), key=lambda fmt: not fmt.general)
