"""The result of parsing a paste."""

import re
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Literal

from rag.parse.tools import Printer

Kind = Literal["error", "test", "assertion", "lint", "format"]
_TIME = re.compile(r"\d\d:\d\d:\d\d")
# `grep: …`, `/usr/bin/ld: …`, or a system log's `nginx[12]:`.
_SPEAKER = re.compile(
    r"(?:^|(?<=\s))(?:/\S{0,80}/|-)?(?!(?:error|fatal|panic|warning): )"
    r"([a-z][\w+.-]{0,30})(?:\[\d{1,9}\])?: "
)
_PLACE = re.compile(r"(?<![\w./-])([\w./-]{1,120}\.[a-z]{1,4}):(\d{1,6})\b")


def timestamp_in(prefix: str) -> str:
    """Return the time in a log prefix, to the second, or ""."""
    return found[0] if (found := _TIME.search(prefix)) else ""


class Salience(IntEnum):
    """How likely a line is to be the failure, going by its level, label and wording."""

    INFO = 0  # Logged at the level info or below.
    WARNING = 1
    PLAIN = 2
    SUSPICIOUS = 3  # Worded like a failure.
    ERROR = 4  # Labelled as one.
    EXCEPTION = 5


@dataclass(slots=True)
class Frame:
    path: str  # With forward slashes.
    line: int | None = None
    source: str = ""  # The source line that the traceback quotes.

    @property
    def file_name(self) -> str:
        return self.path.rpartition("/")[2]


@dataclass(slots=True)
class Line:
    """A line without its log prefixes."""

    text: str
    number: int  # In the paste, from 1.
    indent: int = 0
    level: Salience | None = None  # What the prefix said, if it named a level.
    prefixed: bool = False
    prefix: str = ""  # What was stripped from its start.
    starts_section: bool = False  # It heads an independent step or test.


@dataclass(slots=True)
class Message:
    """One message of a paste, with the lines that continue it."""

    text: str
    number: int  # Of its first line, from 1.
    salience: Salience
    error_class: str = ""  # As printed, with its module.
    frames: list[Frame] = field(default_factory=list)  # Innermost first.
    # Messages that caused each other share a chain. In it, the root cause is the deepest.
    chain: int = 0
    depth: int = 0
    prefix: str = ""  # Of its first line.
    last_line: int = 0
    summary_end: int = 0  # Where its text stops reading as a summary, such as "1 error generated".

    @property
    def is_summary(self) -> bool:
        """Whether it only says that something failed, and leaves the error to another line."""
        is_of_a_child = self.error_class.endswith("CalledProcessError")
        return is_of_a_child or (bool(self.summary_end) and not self.frames)

    @property
    def speaker(self) -> str:
        """The word that stands before it as a program's name does, if any."""
        found = _SPEAKER.search(self.prefix) or _SPEAKER.match(self.text)
        return found[1] if found else ""

    @property
    def timestamp(self) -> str:
        return timestamp_in(self.prefix)

    @property
    def logged_at(self) -> list[Frame]:
        """The file and line that its log prefix names, as a frame."""
        return [Frame(found[1], int(found[2]))] if (found := _PLACE.search(self.prefix)) else []

    @property
    def headline(self) -> str:
        """Its first line, as it was printed."""
        line = self.text.partition("\n")[0]
        return line if self.error_class in line else f"{self.error_class}: {line}".rstrip(": ")


@dataclass(slots=True)
class Step:
    """One step of a CI job."""

    first: int
    last: int
    name: str = ""
    command: str = ""
    failed: bool = False
    is_cleanup: bool = False
    verdict: int = 0  # The line that shows its failure, if it has printed nothing,
    reason: int = 0  # and that in which it says why it ended the step itself.


@dataclass(slots=True)
class Finding:
    """What a build's log itself says about a failure."""

    kind: Kind
    first: int
    last: int
    lines: list[str]  # The few that matter.
    step: str = ""
    command: str = ""
    test: str = ""
    expected: str = ""
    got: str = ""
    place: str = ""  # As `file:line`.
    sides: tuple[str, str] | None = None  # Of a comparison, whichever of them was expected.
    compares: bool = False  # It shows two values that differ, in one of these ways or as a diff.
    is_plain: bool = True  # Else it is only the likeliest of lines that say little, or stand early.
    is_sure: bool = True  # Else another line may as well have ended the step.


@dataclass(slots=True)
class Paste:
    messages: list[Message]  # Those worth looking up, the likeliest root cause first.
    language: str
    printer: Printer
    names: frozenset[str]  # Words that may name a project,
    programs: frozenset[str]  # and those of them that do, as a command, a library or a module.
    question: str  # The part that a person wrote, rather than a program.
    is_prose: bool  # Nothing in it looks like a program's output.
    failures: list["Failure"] = field(default_factory=list)  # In the log's order.
    lines: list[Line] = field(default_factory=list, repr=False)  # Of the whole log, or the step.
    culprit: int | None = None  # The index of the failure that ended the run, if the log tells.
    unlisted: int = 0  # How many more failures it has, at least.
    steps: list[Step] = field(default_factory=list, repr=False)
    finding: Finding | None = None  # Of a build's failure. A whole log has its culprit's.

    @property
    def wrapped_error(self) -> Message | None:
        """The error that its summaries report, if it has both."""
        first = self.messages[0] if any(m.is_summary for m in self.messages) else None
        return first if first and first.salience >= Salience.SUSPICIOUS else None


@dataclass(slots=True)
class Failure:
    """One of a log's unrelated failures."""

    root: Message
    count: int
    paste: Paste  # Its own part of the log.
