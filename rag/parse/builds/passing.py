"""Tell the lines that the log of a passing run has too."""

import re

from index.text.characters import printable
from rag.parse.builds.log import Log

# What differs between two runs. A short number stays, as it may be a status or a count of errors.
_VARYING = re.compile(
    r"(?=\d)(?:\d+(?:[-:./,]\d+)+|(?<=[:(])\d+|\d+ ?(?:[mµn]?s|[kKMG]i?B|%)(?!\w)|\d{4,})"
    r"|\b(?=[a-f]{0,9}\d)[\da-f]{7,}\b|(?<=/tmp)[./]?[\w.]+|[ \t]+"
)


def shape(line: str) -> str:
    return _VARYING.sub("", line)


def shapes_in(log: str) -> set[str]:
    return set(map(shape, set(Log(printable(log)).bare.lines)))
