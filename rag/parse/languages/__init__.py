"""One file for each language: how it prints a frame, and what identifies its output."""

import re

from rag.parse.dialects import Language, discover

# Python's tracebacks quote other languages' output more often than the reverse, so it comes first.
LANGUAGES: list[Language] = sorted(
    discover(__name__, "LANGUAGE"), key=lambda language: not language.frames_first
)
_LIBRARIES = [(x, re.compile(x.library)) for x in LANGUAGES if x.library]
_RUNTIMES = re.compile("|".join(x.runtime_path for x in LANGUAGES if x.runtime_path))


def is_runtime_path(path: str) -> bool:
    return bool(_RUNTIMES.match(path))


def library_of(path: str) -> tuple[Language, str] | None:
    """Return the language and name of the installed library that a frame's path lies in."""
    found = ((language, pattern.match(path)) for language, pattern in _LIBRARIES)
    return next(((language, name[1]) for language, name in found if name), None)
