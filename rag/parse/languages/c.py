"""C and C++: an uncaught exception, and the frames of gdb and the sanitizers."""

import re

from index.entry import C_SUFFIXES
from rag.parse.dialects import Language, frame
from rag.parse.model import Frame

_SUFFIX = "|".join(map(re.escape, C_SUFFIXES))
_FRAME = re.compile(
    r"#\d{1,3} +(?:0x[\da-f]{1,16} +in +)?(?P<function>[^(]{1,200}?) ?(?:\(.{0,600}\))? (?:at )?"
    rf"(?P<path>\S{{1,400}}\.(?:{_SUFFIX})):(?P<line>\d{{1,9}})(?::\d+)?$"
)


def _read_frame(text: str) -> Frame | None:
    found = _FRAME.match(text)
    return frame(found["path"], found["line"], found["function"]) if found else None


LANGUAGE = Language(
    "c",
    _read_frame,
    giveaways=("terminate called", "collect2:", "AddressSanitizer"),
    commands=("gcc", "g++", "clang", "clang++"),
    cause=r"what\(\): +",
    failure_label=r"(?=terminate called|libc\+\+abi: terminating)",
    noise=r"(?:frame\ )?\#\d{1,3}:?\ +(?:0x[\da-f]|<unknown) | frame\ \#\d",
    summary=r"ld returned \d+ exit|compilation terminated|\d+ errors? generated|\*\*\* .* Error \d",
)
