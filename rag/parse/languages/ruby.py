"""Ruby."""

import re

from rag.parse.dialects import Language, frame
from rag.parse.model import Frame

_PLACE = r"(?P<path>\S{1,400}\.(?:rb|rake|erb)):(?P<line>\d{1,9}):in [`'](?P<function>[^']{1,200})'"
_FRAME = re.compile(rf"(?:\d{{1,4}}: )?(?:from )?{_PLACE}$")
_FAILURE = re.compile(rf"{_PLACE}: (?P<text>.*?)(?: \((?P<class>[A-Z][\w:]{{1,200}})\))?$")


def _read_frame(text: str) -> Frame | None:
    found = _FRAME.match(text) if ":in " in text else None
    return frame(found["path"], found["line"], found["function"]) if found else None


LANGUAGE = Language(
    "ruby",
    _read_frame,
    giveaways=(".rb:", "Gemfile"),
    commands=("ruby", "bundle", "rails", "rake", "gem"),
    failure_line=_FAILURE,
    library=r".*/gems/([\w-]+?)-\d+\.",
    generic_classes=frozenset(["StandardError", "ArgumentError"]),
)
