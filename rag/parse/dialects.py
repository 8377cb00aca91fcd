"""What a language or a log format tells the parser.

Each is one file, in `languages/` or `formats/`, which is found by being there.
"""

import importlib
import pkgutil
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rag.parse.model import Frame, Line


@dataclass(frozen=True)
class Language:
    name: str  # As in index.entry.language_of.
    read_frame: Callable[[str], Frame | None]
    markers: tuple[str, ...]  # Texts that identify its output where there is no frame.
    frames_first: bool = False  # Its frames stand above their message, not below.
    frames_mean_exception: bool = True  # Else its compiler's messages have places too.
    noise: str = ""  # A verbose pattern for lines that are neither frames nor messages.
    failure_label: str = ""  # A pattern that starts a failure. It may have the group `path`.
    # A whole failure in a line. Groups: `class`, `text`, `path`, `line`, and maybe `wraps`, which
    # matches if the failure before is its cause.
    failure_line: re.Pattern[str] | None = None
    cause: str = ""  # A pattern that leads to the cause of the message before.
    summary: str = ""  # See `Format.summary`.
    preamble: str = ""  # A pattern for what the runtime says before an uncaught exception.
    message_tags: tuple[str, ...] = ()  # How messages start in brackets, which is no log prefix.
    library: str = ""  # A pattern for an installed library's path. Its group is the library's name.
    runtime_path: str = ""  # A pattern for the path of its own standard library.
    scanned_by_name: bool = False  # `whyerr scan` finds such a library by that name.
    generic_classes: frozenset[str] = frozenset()  # Any code raises these.
    runtime_classes: frozenset[str] = frozenset()  # The runtime raises these, anywhere.


@dataclass(frozen=True)
class Listing:
    """Source code that a tool prints around a failure."""

    sign: re.Pattern[str]  # Matches if the paste is this tool's.
    context: str  # How a listed line starts,
    failing: str  # and how the one that failed does.


@dataclass(frozen=True)
class Format:
    # A verbose pattern for what stands before each line. It may have one group: `level` for a
    # level's name, `letter` for its initial, or `tags` for a text that may hold its name.
    prefix: str = ""
    general: bool = False  # Many programs write this prefix, so it is tried first.
    unpack: Callable[[Line], list[str] | None] | None = None  # The texts packed into a line.
    failure_label: str = ""  # See `Language.failure_label`.
    listing: Listing | None = None
    section: str = ""  # A pattern for the start of a line that heads an independent step or test.
    summary: str = ""  # A pattern for a message that only sums up the failures before it.
    noise: str = ""  # See `Language.noise`.


def discover(package: str, name: str) -> list[Any]:
    """Return the value of this name in each of a package's modules, in alphabetical order."""
    modules = pkgutil.iter_modules(importlib.import_module(package).__path__)
    return [getattr(importlib.import_module(f"{package}.{m.name}"), name) for m in modules]


def frame(path: str, line: str | None) -> Frame:
    return Frame(path.replace("\\\\", "/").replace("\\", "/"), int(line) if line else None)


def frame_reader(pattern: str) -> Callable[[str], Frame | None]:
    """Return a `read_frame` for lines that match a pattern with the groups `path` and `line`."""
    match = re.compile(pattern).match
    return lambda text: frame(found["path"], found["line"]) if (found := match(text)) else None
