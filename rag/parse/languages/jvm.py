"""Java, Kotlin, Scala and Groovy."""

import re

from rag.parse.dialects import Language, frame
from rag.parse.model import Frame

_FRAME = re.compile(
    r"(?:at )?(?:[\w.@-]{0,80}/{1,2})?([\w$.]{1,300})\.[\w$<>-]{1,200} ?"
    r"\((?:(\w+\.(?:java|kt|scala|groovy))(?::(\d{1,9}))?|Native Method|Unknown Source[:\d]*)\)"
)


def _read_frame(text: str) -> Frame | None:
    found = _FRAME.match(text) if "(" in text else None
    if not found:
        return None
    *package, class_name = found[1].split(".")
    file = found[2] or f"{class_name.partition('$')[0]}.java"
    return frame("/".join([*package, file]), found[3])


LANGUAGE = Language(
    "jvm",
    _read_frame,
    markers=("java.lang.", 'Exception in thread "'),
    summary=r"compilation failed",
    runtime_path=r"(?:java|javax|jdk|sun|kotlin|scala)/",
    preamble=r'Exception in thread "[^"]{0,200}" ',
    noise=r"\.\.\.\ \d+\ (?:more|common\ frames)",
    generic_classes=frozenset(
        f"{kind}Exception" for kind in ("", "Runtime", "IllegalArgument", "IllegalState", "IO")
    ),
)
