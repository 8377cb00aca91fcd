"""PHP."""

import re

from rag.parse.dialects import Language, frame_reader

_FAILURE = re.compile(
    r"(?:PHP )?(?:Fatal error: +Uncaught |(?P<wraps>Next ))(?P<class>[\w\\]{1,200})"
    r"(?:: (?P<text>.*))? in (?P<path>\S{1,400}\.php):(?P<line>\d{1,9})$"
)


LANGUAGE = Language(
    "php",
    frame_reader(r"#\d{1,3} (?P<path>\S.{0,400}?\.php)\((?P<line>\d{1,9})\): "),
    markers=("PHP Fatal", "PHP Warning", ".php"),
    failure_line=_FAILURE,
    noise=r"Stack\ trace:$ | \#\d{1,3}\ (?:\{main\}|\[internal) | thrown\ in\ ",
    library=r".*/vendor/[\w.-]+/([\w.-]+)/.*\.php",
    generic_classes=frozenset(["InvalidArgumentException", "LogicException"]),
)
