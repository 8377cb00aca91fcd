"""Work back from the end of a failed step to the lines that say why it failed.

Lines that look like failures, with little between them, form a burst. A burst counts for the
strength of its lines, less the logarithm of how much ordinary output follows it. Its first strong
line is the failure, as a cause is printed before what it leads to. No record has a say in this.
"""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from rag.parse.builds.log import GAP
from rag.parse.builds.reports import Report, Strength, lines_of
from rag.parse.builds.tasks import Tasks
from rag.parse.builds.wording import counts_failed_tests, is_closing, is_routine, strength_of
from rag.parse.model import Line, Message, Salience

_BETWEEN = 3  # Ordinary lines inside a burst.
_PER_COMMAND, _PER_GAP = 20, 1000  # What another command, and an extract's gap, count as in lines.
_CLOSED = 3  # Points for a burst after which a tool says that it has failed.
_LAST_WORD = 2  # For a last line that is worded like a failure.
_LIKE_A_MESSAGE = 1.5  # For one that is at least shaped like one.
_INDENTED = 0.3  # What such a line counts as, since it mostly goes on with the one above.
_PASSED = 10  # Points off for the output of a task that passed.
_USAGE = re.compile(r"[Uu]sage(?: of \S+)?:")
_RETRIED = re.compile(
    r"\(ignored\)|\b(?:re-?trying|will retry|retry \d|ignoring|falling back|continuing)\b", re.I
)


@dataclass
class Mark:
    report: Report
    at: float  # How many ordinary lines stand before it.
    points: float
    is_passed: bool = False  # A task that passed has printed it.
    chain: int | None = None  # Of an exception with frames.


@dataclass
class Burst:
    marks: list[Mark]
    anchor: Mark  # The latest of its strongest marks.
    score: float = 0
    closings: list[int] = field(default_factory=list)  # Lines in which a tool says that it failed.

    @property
    def lead(self) -> Report:
        return max(self.marks, key=lambda mark: _tier(mark.report.strength)).report

    @property
    def is_last(self) -> bool:
        """Whether nothing that says anything follows it."""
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
        if min(mark.report.strength, Strength.PLACED) >= min(
            self.anchor.report.strength, Strength.PLACED
        ):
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
    starts = {message.number: message for message in reversed(messages)}
    owners = {n: m for m in messages for n in range(m.number, m.last_line + 1)}
    reported, inside = {report.heading: report for report in reports}, lines_of(reports)
    commands = {task.line for task in tasks.starts if task.command}
    head, in_usage = Line("", 0), False
    for line in lines:
        number, message = line.number, starts.get(line.number)
        head = line if message else head
        in_usage = bool(_USAGE.match(line.text)) or (in_usage and line.indent > 0)
        if report := reported.pop(number, None):
            walk.mark(report)
        elif line.text == GAP or number in commands:
            walk.at += _PER_GAP if line.text == GAP else _PER_COMMAND
        elif not in_usage and number not in inside and _is_output(line, head, owners.get(number)):
            walk.read(line, message)
    return walk.ranked()


class _Walk:
    """Gathers bursts from the lines of a step, in their order."""

    def __init__(self, tasks: Tasks, is_known: Callable[[Report], bool]) -> None:
        self.at = 0.0  # How many ordinary lines it has seen.
        self._passed, self._is_known = tasks.passed, is_known
        self._bursts: list[Burst] = []
        self._last_line: Mark | None = None
        self._crossed: set[str] = set()
        self._tests_failed = False

    def read(self, line: Line, message: Message | None) -> None:
        is_passed, is_retried = line.number in self._passed, bool(_RETRIED.search(line.text))
        if not is_passed and is_closing(line, message):
            self._tests_failed |= counts_failed_tests(line.text)
            if self._bursts and self.at - self._bursts[-1].marks[-1].at <= _BETWEEN:
                self._bursts[-1].closings += [line.number] * (not is_retried)
            elif message and message.error_class:  # It names the command that failed.
                self.mark(_report_of(line, Strength.WORDED), message)
        else:
            # A runner names a test again, without its cross, where it gives the details.
            is_named = line.text in self._crossed
            strength = Strength.CROSSED if is_named else strength_of(line, message)
            if strength == Strength.CROSSED:
                self._crossed.add(line.text[1:].strip())
            report = _report_of(line, strength)
            if strength > Strength.LAST_LINE:
                self.mark(report, message, is_retried=is_retried)
            elif not is_passed:
                routine = is_routine(line.text)
                self.at += _INDENTED if line.indent and not routine else 1
                if not routine and not self._is_known(report):
                    points = strength + _LIKE_A_MESSAGE * (": " in line.text)
                    self._last_line = Mark(report, self.at, points)
        self.at += (_BETWEEN + 1) * is_retried

    def mark(
        self, report: Report, message: Message | None = None, *, is_retried: bool = False
    ) -> None:
        is_passed = report.first in self._passed
        if self._is_known(report):
            self.at += not is_passed
            return
        points = report.strength - _PASSED * is_passed - _CLOSED * is_retried
        mark = Mark(report, self.at, points, is_passed)
        mark.chain = message.chain if message and message.frames and message.error_class else None
        if self._bursts and self._bursts[-1].takes(mark):
            self._bursts[-1].add(mark)
        else:
            self._bursts.append(Burst([mark], mark))
        self.at += report.strength <= Strength.WORDED and not is_passed  # Much that is harmless is.

    def ranked(self) -> list[Burst]:
        bursts = self._bursts
        if (last := self._last_line) and not self._tests_failed:
            bursts = [*bursts, Burst([last], last)]
        for burst in bursts:
            strength = burst.lead.strength
            # A test runner goes on after a failure, so what follows says less against it.
            weight = 0.5 if self._tests_failed and strength >= Strength.PLACED else 1
            burst.score = max(
                x.points - weight * math.log2(1 + self.at - x.at) for x in burst.marks
            )
            if strength != Strength.WORDED:
                burst.score += _CLOSED * bool(burst.closings)
            elif self.at - burst.marks[-1].at <= _BETWEEN and not self._tests_failed:
                burst.score += _LAST_WORD
        return sorted(bursts, key=lambda burst: (-burst.score, -burst.anchor.report.first))


def _report_of(line: Line, strength: Strength) -> Report:
    number = line.number
    return Report("error", strength, number, number, {number: line.text}, number)


def alone(line: Line, strength: Strength) -> Burst:
    """Return a burst of one line that ends its step."""
    mark = Mark(_report_of(line, strength), 0, strength)
    return Burst([mark], mark, score=strength)


def _is_output(line: Line, head: Line, owner: Message | None) -> bool:
    """Whether a line says something of its own, unlike a frame or the rest of an error."""
    if owner is None:
        return False
    if line is head or owner.salience < Salience.ERROR:
        return True
    return line.indent <= head.indent and line.number - head.number > _BETWEEN
