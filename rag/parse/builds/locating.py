"""Work back from the end of a failed step to the lines that say why it failed.

Lines that look like failures, with little between them, form a burst. A burst counts for the
strength of its lines, less the logarithm of how much ordinary output follows it. Its first strong
line is the failure, as a cause is printed before what it leads to. No record has a say in this.
"""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from rag.parse.builds.log import GAP
from rag.parse.builds.reports import Report, Strength, lines_of
from rag.parse.builds.steps import follows_up
from rag.parse.builds.tasks import Tasks
from rag.parse.builds.wording import (
    counts_failed_tests,
    is_closing,
    is_labelled,
    is_routine,
    strength_of,
)
from rag.parse.model import Line, Message, Salience

_BETWEEN = 3  # Ordinary lines inside a burst.
# What these count as, in ordinary lines. A passing run has the first too, and an indented one
# mostly goes on with the line above.
_KNOWN, _INDENTED, _COMMAND, _GAP = 0.1, 0.3, 20, 1000
# Points on top of a line's strength:
_CLOSED = 3  # a tool says right after it that it has failed,
_DETAILED = 2  # a failed test's mark has more to it, unlike one in a summary,
_LAST_WORD, _LAST_WITHIN = 2, 6  # it is worded like a failure, and among so many last lines,
_LIKE_A_MESSAGE = 1.5  # or it is the last, and has a colon.
# Points off:
_TOLERATED = 3  # the tool says that it goes on,
_PASSED = 10  # or it is the output of a task that passed.
_PLACE = re.compile(r"\w\.[A-Za-z]\w{0,5}(?::| line |\()\d")
_MAY_FAIL_SILENTLY = re.compile(r"\+ (?!(?:echo|exit|set|true|false|return|rm|cd|\w+=\S*)\b)")
_WARNINGS_COUNT = re.compile(r"warning|problem|offense|issue", re.IGNORECASE)
_USAGE = re.compile(r"[Uu]sage(?: of \S+)?:")
_RETRIED = re.compile(
    r"\(ignored\)|\b(?:re-?trying|will retry|retry \d|trying again|ignoring|been ignored"
    r"|falling back|continuing)\b",
    re.IGNORECASE,
)


@dataclass
class Mark:
    report: Report
    at: float  # How many ordinary lines stand before it.
    points: float
    is_passed: bool = False  # A task that passed has printed it.
    chain: int | None = None  # Of an exception with frames.


@dataclass(eq=False)
class Burst:
    marks: list[Mark]
    anchor: Mark  # The latest of its strongest marks.
    score: float = 0
    is_tolerated: bool = False
    has_place: bool = False  # A line in it or right below it names a file and a line.
    closings: list[int] = field(default_factory=list)  # Lines in which a tool says that it failed.

    @property
    def lead(self) -> Report:
        return max(self.marks, key=lambda mark: _tier(mark.report.strength)).report

    @property
    def strength(self) -> Strength:
        return max(mark.report.strength for mark in self.marks)

    @property
    def is_last(self) -> bool:
        """Whether next to nothing follows it."""
        return self.score >= self.anchor.points

    def takes(self, mark: Mark) -> bool:
        anchor, gap = self.anchor, mark.at - self.anchor.at
        if mark.is_passed != anchor.is_passed:
            return False
        if None not in (mark.chain, anchor.chain) and mark.chain != anchor.chain:
            return False  # Each traceback is a failure of its own.
        if anchor.report.strength == Strength.WORDED >= mark.report.strength:
            return gap <= 1
        return gap <= _BETWEEN

    def add(self, mark: Mark) -> None:
        self.marks.append(mark)
        if mark.report.strength >= min(self.anchor.report.strength, Strength.PLACED):
            self.anchor = mark


def _tier(strength: Strength) -> Strength:
    """Among lines without a reader, a label says as much as a cross or a place."""
    return Strength.LABELLED if Strength.PLACED <= strength <= Strength.CROSSED else strength


def rank_bursts(
    lines: list[Line],
    messages: list[Message],
    reports: list[Report],
    tasks: Tasks,
    is_known: Callable[[Report], bool],
) -> list[Burst]:
    """Return a step's bursts, the likeliest first. A passing run has what `is_known`."""
    walk = _Walk(tasks, is_known)
    reported, inside = {report.heading: report for report in reports}, lines_of(reports)
    commands = {task.line for task in tasks.starts if task.command}
    for line, message, is_own in _with_messages(lines, messages, is_known):
        if report := reported.pop(line.number, None):
            walk.mark(report)
        elif line.text == GAP or line.number in commands:
            walk.note_command(line)
        elif is_own and line.number not in inside:
            walk.read(line, message)
        if _PLACE.search(line.text[:400]):
            walk.note_place()
    return walk.ranked()


def _with_messages(
    lines: list[Line], messages: list[Message], is_known: Callable[[Report], bool]
) -> Iterator[tuple[Line, Message | None, bool]]:
    """Yield each line with the message that it starts, and whether it says something of its own.

    A frame doesn't, nor the rest of an error, the fields below its trace, or a command's usage.
    """
    starts = {message.number: message for message in reversed(messages)}
    owners = {n: m for m in messages for n in range(m.number, m.last_line + 1)}
    head, is_error, block = Line("", 0), False, None
    for line in lines:
        message, owner = starts.get(line.number), owners.get(line.number)
        block = block if block is not None and line.indent > block else None
        is_own = owner is not None and block is None
        if message:
            head = line
            is_error = message.salience >= Salience.ERROR and not is_closing(line.text, message)
            is_own |= is_error
            is_error = is_error and not is_known(_report_of(line, Strength.LABELLED))
        elif is_error:
            is_own &= line.indent <= head.indent and line.number - head.number > _BETWEEN
        if _USAGE.match(line.text):
            block, is_own = line.indent, False
        elif message and message.frames and is_labelled(message) and block is None:
            block = line.indent
        yield line, message, is_own


class _Walk:
    """Gathers bursts from the lines of a step, in their order."""

    def __init__(self, tasks: Tasks, is_known: Callable[[Report], bool]) -> None:
        self.at = 0.0  # How many ordinary lines it has seen.
        self._passed, self._is_known = tasks.passed, is_known
        self._bursts: list[Burst] = []
        self._last_line: Mark | None = None
        self._crossed: set[str] = set()
        self._tests_failed = self._is_tidying = False

    def read(self, line: Line, message: Message | None) -> None:
        is_retried = bool(_RETRIED.search(line.text))
        if line.number not in self._passed and is_closing(line.text, message):
            self._tests_failed |= counts_failed_tests(line.text)
            if latest := self._latest():
                # A warning fails nothing, unless the tool counts it.
                is_a_warning = latest.anchor.report.strength == Strength.WARNING
                is_its = not is_a_warning or _WARNINGS_COUNT.search(line.text)
                latest.closings += [line.number] * bool(is_its and not is_retried)
            elif message and message.error_class:  # It may name the command that failed.
                self.mark(_report_of(line, Strength.WORDED), message)
        else:
            self._read_output(line, message)
        if is_retried:
            if (latest := self._latest()) and self.at - latest.marks[-1].at <= 1:
                latest.is_tolerated = True
            self.at += _BETWEEN + 1

    def _latest(self) -> Burst | None:
        """Return the burst that the next line would belong to."""
        return next((x for x in self._bursts[-1:] if self.at - x.marks[-1].at <= _BETWEEN), None)

    def _read_output(self, line: Line, message: Message | None) -> None:
        # A runner names a test again, without its cross, where it gives the details.
        is_named = line.text in self._crossed
        report = _report_of(line, Strength.CROSSED if is_named else strength_of(line, message))
        if report.strength == Strength.CROSSED:
            self._crossed.add(line.text[1:].strip())
        if report.strength > Strength.LAST_LINE:
            self.mark(report, message)
        elif line.number not in self._passed:
            routine, known = is_routine(line.text), self._is_known(report)
            self.at += _KNOWN if known else _INDENTED if line.indent and not routine else 1
            if not routine and not known:
                points = report.strength + _LIKE_A_MESSAGE * (": " in line.text)
                self._last_line = Mark(report, self.at, points)

    def mark(self, report: Report, message: Message | None = None) -> None:
        is_passed = report.first in self._passed
        if self._is_known(report):
            self.at += _KNOWN
            return
        mark = Mark(report, self.at, report.strength - _PASSED * is_passed, is_passed)
        mark.chain = message.chain if message and message.frames and message.error_class else None
        if self._bursts and self._bursts[-1].takes(mark):
            self._bursts[-1].add(mark)
        else:
            self._bursts.append(Burst([mark], mark, is_tolerated=self._is_tidying))
        self.at += report.strength <= Strength.WORDED and not is_passed  # Much that is harmless is.

    def note_command(self, line: Line) -> None:
        # As in a trap, it may tidy up after the failure before it.
        self._is_tidying = line.text[:2] == "+ " and follows_up(line.text) and bool(self._latest())
        self.at += _GAP if line.text == GAP else _BETWEEN + 1 if self._is_tidying else _COMMAND
        if _MAY_FAIL_SILENTLY.match(line.text):
            self._last_line = Mark(
                _report_of(line, Strength.LAST_LINE), self.at, Strength.LAST_LINE
            )

    def note_place(self) -> None:
        if latest := self._latest():
            latest.has_place = True

    def ranked(self) -> list[Burst]:
        bursts = self._bursts
        if (last := self._last_line) and not self._tests_failed:
            bursts = [*bursts, Burst([last], last)]
        for burst in bursts:
            burst.score = self._score(burst)
        tests = [x for x in bursts if self._is_a_test(x)]
        # Of equals, the first failed test leads, and else the last line.
        others = [x for x in reversed(bursts) if not self._is_a_test(x)]
        return sorted([*tests, *others], key=lambda burst: -burst.score)

    def _is_a_test(self, burst: Burst) -> bool:
        return self._tests_failed and burst.strength == Strength.CROSSED

    def _score(self, burst: Burst) -> float:
        if self._is_a_test(burst) and not burst.is_tolerated:  # Its runner went on to the end.
            is_detailed = burst.has_place or any(
                x.points != burst.anchor.points for x in burst.marks
            )
            return max(x.points for x in burst.marks) - 1 + _DETAILED * is_detailed
        # What follows says less against a compiler's error, or amid tests.
        goes_on = burst.strength >= (Strength.PLACED if self._tests_failed else Strength.DIAGNOSED)
        weight = 0.5 if goes_on else 1
        score = max(x.points - weight * math.log2(1 + self.at - x.at) for x in burst.marks)
        if burst.is_tolerated:
            return score - _TOLERATED
        if burst.strength == Strength.WORDED:
            is_last = self.at - burst.marks[-1].at <= _LAST_WITHIN and not self._tests_failed
            return score + _LAST_WORD * is_last
        return score + _CLOSED * bool(burst.closings)


def _report_of(line: Line, strength: Strength) -> Report:
    number = line.number
    return Report("error", strength, number, number, {number: line.text}, number)


def alone(line: Line, strength: Strength) -> Burst:
    """Return a burst of one line that ends its step."""
    mark = Mark(_report_of(line, strength), 0, strength)
    return Burst([mark], mark, score=strength)
