"""Ruby."""

import re

from rag.parse.dialects import Language, frame_reader

_PLACE = r"(?P<path>\S{1,400}\.(?:rb|rake|erb)):(?P<line>\d{1,9}):in [`'][^']{1,200}'"
_FAILURE = re.compile(rf"{_PLACE}: (?P<text>.*?)(?: \((?P<class>[A-Z][\w:]{{1,200}})\))?$")

LANGUAGE = Language(
    "ruby",
    frame_reader(rf"(?:\d{{1,4}}: )?(?:from )?{_PLACE}$"),
    markers=(".rb:", "Gemfile"),
    failure_line=_FAILURE,
    library=r".*/gems/([\w-]+?)-\d+\.",
    generic_classes=frozenset(["StandardError", "ArgumentError"]),
)
