"""Go."""

import re

from rag.parse.dialects import Language, frame
from rag.parse.model import Frame

_FRAME = re.compile(r"(\S{1,400}\.(?:go|s)):(\d{1,9})(?: \+0x[0-9a-f]+.*)?$")


def _read_frame(text: str) -> Frame | None:
    found = _FRAME.match(text) if ".go:" in text or ".s:" in text else None
    return frame(found[1], found[2]) if found else None


LANGUAGE = Language(
    "go",
    _read_frame,
    giveaways=("goroutine ", ".go:", "rpc error: code"),
    library=r".*/pkg/mod/[^@]*?([^/@]+)(?:/v\d+)?@",
    commands=("go",),
    summary=r"exit status \d+$|FAIL\b",
    runtime_path=r".*/src/runtime/",
    noise=r"goroutine\ \d+\ \[ | created\ by\ | [\w./*()\[\]-]{1,300}\((?:[{0.].{0,400})?\)$",
)
