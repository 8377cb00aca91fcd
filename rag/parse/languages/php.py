"""PHP."""

import re

from rag.parse.dialects import Language, frame
from rag.parse.model import Frame

_FRAME = re.compile(r"#\d{1,3} (\S.{0,400}?\.php)\((\d{1,9})\): ([^(]{0,200})")
_FAILURE = re.compile(
    r"(?:PHP )?(?:Fatal error: +Uncaught |(?P<wraps>Next ))(?P<class>[\w\\]{1,200})"
    r"(?:: (?P<text>.*))? in (?P<path>\S{1,400}\.php):(?P<line>\d{1,9})$"
)


def _read_frame(text: str) -> Frame | None:
    found = _FRAME.match(text)
    return frame(found[1], found[2], found[3]) if found else None


LANGUAGE = Language(
    "php",
    _read_frame,
    giveaways=("PHP Fatal", "PHP Warning", ".php"),
    commands=("php", "composer"),
    failure_line=_FAILURE,
    noise=r"Stack\ trace:$ | \#\d{1,3}\ (?:\{main\}|\[internal) | thrown\ in\ ",
    library=r".*/vendor/[\w.-]+/([\w.-]+)/.*\.php",
    generic_classes=frozenset(["InvalidArgumentException", "LogicException"]),
)
