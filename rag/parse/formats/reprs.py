"""A traceback in a string's repr, with its line breaks escaped."""

import re

from rag.parse.dialects import Format
from rag.parse.model import Line

_ESCAPE = re.compile(r'\\{1,7}(?:r\\{1,7})?(?:u00[0-7][0-9a-fA-F]|[nt"\'])|\\\\')
_ESCAPED_TRACE = re.compile(r"\\n(?:\s|\\t){1,20}(?:File |at )|\\nCaused by|\\n\\n|\):\\n")


def unescape(text: str) -> str:
    def plain(escape: re.Match[str]) -> str:
        if "u00" in escape[0]:
            return chr(int(escape[0][-2:], 16))
        return {"n": "\n", "t": "\t"}.get(escape[0][-1], escape[0][-1])

    return _ESCAPE.sub(plain, text)


def _unpack(line: Line) -> list[str] | None:
    is_trace = "\\n" in line.text and _ESCAPED_TRACE.search(line.text)
    return [unescape(line.text)] if is_trace else None


FORMAT = Format(unpack=_unpack)
