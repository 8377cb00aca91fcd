"""C and C++: an uncaught exception, and the frames of gdb and the sanitizers."""

import re

from index.entry import C_SUFFIXES
from rag.parse.dialects import Language, frame_reader

_SUFFIX = "|".join(map(re.escape, C_SUFFIXES))
_FRAME = (
    r"#\d{1,3} +(?:0x[\da-f]{1,16} +in +)?[^(]{1,200}? ?(?:\(.{0,600}\))? (?:at )?"
    rf"(?P<path>\S{{1,400}}\.(?:{_SUFFIX})):(?P<line>\d{{1,9}})(?::\d+)?$"
)


LANGUAGE = Language(
    "c",
    frame_reader(_FRAME),
    markers=("terminate called", "collect2:", "AddressSanitizer"),
    cause=r"what\(\): +",
    failure_label=r"(?=terminate called|libc\+\+abi: terminating)",
    noise=r"(?:frame\ )?\#\d{1,3}:?\ +(?:0x[\da-f]|<unknown) | frame\ \#\d",
    summary=r"ld returned \d+ exit|compilation terminated|\d+ errors? generated|\*\*\* .* Error \d",
)
