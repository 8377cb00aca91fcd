"""Turn a located report or burst into a failure: the messages to look up, and what to show."""

import re
import textwrap
from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

from rag.parse.builds import assertions
from rag.parse.builds.locating import Burst
from rag.parse.builds.log import GAP, Log
from rag.parse.builds.reports import Report, Strength
from rag.parse.builds.tasks import Tasks
from rag.parse.builds.wording import is_closing, is_labelled, is_routine, strength_of
from rag.parse.choosing import worth_looking_up
from rag.parse.cleaning import MAX_LINE, clean_lines
from rag.parse.failures import groups_in
from rag.parse.messages import MessageReader
from rag.parse.model import Finding, Line, Message, Salience, Step

_MAX_SHOWN = 6
_AROUND = 4  # Lines beside an error whose lesser messages may tell what it is.
_TRACE, _SHORT = 200, 12  # Lines of a trace, and of a test's report.
_SOURCE = re.compile(r"\s*(?:> {1,9}(?:\d+ ?\|)?|Failure/Error:|code:) *\S")
# What stands around a message in a test's report.
_NO_MESSAGE = re.compile(
    r"\s*(?:\W*$|(?:at|#|❯) .*:\d|\S+:\d+(?::\d+|: in \S+)?$|Failure/Error:.|code:|stacktrace:"
    r"|Stack Trace:|Traceback \(|File \"|(?:> )?\d+ ?\||\S+#test.*:$|Failed test|at \S+ line \d"
    r"|note: run with|at [\w.$<>`\[\], /]+\()"
)


class Described(NamedTuple):
    messages: list[Message]  # The root first.
    finding: Finding
    repeats: int = 1


@dataclass
class Output:
    """What one step printed."""

    log: Log
    step: Step
    tasks: Tasks
    lines: list[Line]
    messages: list[Message]
    reports: list[Report]

    def between(self, first: int, last: int) -> list[Message]:
        start = bisect_left(self.messages, first, key=lambda m: m.number)
        return self.messages[start : bisect_right(self.messages, last, key=lambda m: m.number)]


def describe(burst: Burst, output: Output) -> Described:
    return _unread(burst, output) if burst.lead.kind == "error" else describe_report(burst.lead)


def describe_report(report: Report) -> Described:
    """Describe what a reader of a test runner or a linter has found."""
    messages = _read(report.body) if report.kind != "format" else []
    if report.kind == "test":
        return _test(report, messages)
    if report.kind == "format":
        text = f"{'Diff in' if report.body else 'Not formatted:'} {report.place.partition(':')[0]}"
        messages = [Message(text, report.first, Salience.ERROR)]
    root = messages[0] if messages else _message(report.first, report.body[report.first])
    root.salience, root.summary_end = max(root.salience, Salience.ERROR), 0
    finding = Finding(report.kind, report.first, report.last, _shown(list(report.body.values())))
    finding.place = report.place
    return Described(_led_by(root, messages), finding)


def _test(report: Report, messages: list[Message]) -> Described:
    said = {n: line for n, line in report.body.items() if not _NO_MESSAGE.match(line)}
    errors = [m for m in worth_looking_up(messages) if m.salience >= Salience.ERROR]
    errors += [m for m in messages if m.error_class and m.is_summary]
    errors = [m for m in errors if m.text or m.error_class]
    errors = [m for m in errors if m.error_class or is_labelled(m)]
    if errors and (errors[0].error_class or errors[0].number in said):
        root = errors[0]
    else:
        number = next(iter(said), report.heading)
        root = next((m for m in messages if m.number == number), None) or _message(
            number, "\n".join(line.strip() for line in [*said.values()][:8]) or report.test
        )
        root.salience = max(root.salience, Salience.SUSPICIOUS)
    root.summary_end = 0
    text = report.text[:20_000]
    finding = Finding("test", report.first, report.last, [], test=report.test)
    if report.expected and report.got:
        finding.expected, finding.got = report.expected, report.got
    elif not root.error_class or assertions.is_assertion(root.headline):
        finding.expected, finding.got = assertions.compared(text)
        finding.sides = assertions.sides_of(text)
        finding.compares = bool(finding.sides) or assertions.has_diff(text)
    finding.compares |= bool(finding.expected)
    if finding.compares or assertions.is_assertion(root.headline):
        finding.kind = "assertion"
    finding.place = assertions.place_in(text)
    finding.lines = _lines_of_test(report, said, root.number, has_values=bool(finding.expected))
    return Described(_led_by(root, messages), finding)


def _lines_of_test(report: Report, said: dict[int, str], at: int, *, has_values: bool) -> list[str]:
    """Return the source line that failed, and the message or the start of its diff."""
    quoted = {n: line.strip() for n, line in report.body.items() if _SOURCE.match(line)}
    source = [line for n, line in quoted.items() if n <= at][-1:] or [*quoted.values()][:1]
    below = [line for n, line in said.items() if n >= at and n not in quoted]
    if has_values:
        below = below[:1]
    elif assertions.has_diff("\n".join(below)):
        signed = [[n for n, x in enumerate(below) if x.lstrip()[0] == sign][:3] for sign in "-+"]
        below = [below[n] for n in sorted(signed[0] + signed[1])]
    return _shown(source) + _shown(below)


def _unread(burst: Burst, output: Output) -> Described:
    """Describe lines that only look like a failure."""
    lead, rows = burst.lead, output.log.bare.lines
    near = output.between(lead.first - _TRACE, burst.marks[-1].report.last + _AROUND)
    passed = output.tasks.passed
    near = [m for m in near if (m.number in passed) == (lead.first in passed)]
    own = _errors_at(lead, near) or [_unlabelled_at(lead, near, output)]
    root = own[0]
    first, last = min(m.number for m in own), max(m.last_line for m in own)
    beside = _beside(root, [m for m in near if m not in own], first, last, output)
    closings = [m for number in burst.closings[:3] for m in output.between(number, number)]
    messages = _led_by(root, [*own, *beside, *(m for m in closings if m.is_summary)])
    start = min(root.number, lead.first) if root.number - lead.first < _MAX_SHOWN else root.number
    last = max(last, start, min(burst.marks[-1].report.last, start + _MAX_SHOWN))
    own_rows = (rows[n] for n in range(start, last + 1) if (n in passed) == (start in passed))
    shown = [line for line in own_rows if not _NO_MESSAGE.match(line)]
    shown[1:] = takewhile(lambda line: not is_closing(line), shown[1:_MAX_SHOWN])
    finding = Finding("error", first, last, _shown(shown or [rows[root.number]]))
    trace = (f"{frame.path}:{frame.line}" for frame in root.frames if frame.line)
    finding.place = next(filter(None, map(assertions.place_in, trace)), "")
    if burst.strength == Strength.CROSSED and not root.error_class:
        _add_values(finding, burst, rows)
    repeats = sum(m.headline == root.headline and m.chain > root.chain for m in near)
    return Described(messages, finding, 1 + repeats * (root in near))


def _add_values(finding: Finding, burst: Burst, rows: list[str]) -> None:
    """Read the assertion of a test whose runner has no reader."""
    marked = [x.report.first for x in burst.marks if x.report.first < finding.first + _SHORT]
    lines = rows[max(0, finding.first - 2) : max(marked, default=finding.last) + 1]
    said = "\n".join(filter(str.strip, lines))
    finding.expected, finding.got = assertions.compared(said)
    if finding.expected or assertions.is_assertion(said):
        finding.kind, finding.compares = "assertion", True


def _errors_at(lead: Report, near: list[Message]) -> list[Message]:
    """Return the labelled messages of the failure that starts at the lead, its root first."""
    # What stands above it is another failure, unless it is a link of its chain.
    chain = next((m.chain for m in near if m.number == lead.first), None)
    since = [m for m in near if m.number >= lead.first or m.chain == chain]
    for group in groups_in(since):
        if any(m.number == lead.first and is_labelled(m) for m in group.errors):
            own = [m for m in group.errors if is_labelled(m) and not _only_says_so(m)]
            return worth_looking_up(own or group.errors)
    return []


def _unlabelled_at(lead: Report, near: list[Message], output: Output) -> Message:
    """Return the message that has the lead's line, or that starts there if that says more."""
    owner = next((m for m in reversed(near) if m.number <= lead.first <= m.last_line), None)
    is_strong = lead.strength >= Strength.LABELLED
    is_apart = not owner or owner.salience >= Salience.ERROR or _only_says_so(owner)
    reach = 0 if is_strong or is_apart else 2
    if not owner or lead.first - owner.number > reach:
        start = bisect_left(output.lines, lead.first, key=lambda line: line.number)
        below = MessageReader(output.lines[start : start + 3 * _AROUND]).messages[:1]
        is_there = below and below[0].number == lead.first
        owner = below[0] if is_there else _message(lead.first, lead.text)
    owner.salience = max(owner.salience, Salience.ERROR if is_strong else Salience.SUSPICIOUS)
    return owner


def _beside(
    root: Message, near: list[Message], first: int, last: int, output: Output
) -> list[Message]:
    """Return the lesser messages around an error that may be parts of it."""
    commands = {task.line for task in output.tasks.starts}

    def is_a_part(message: Message) -> bool:
        distance = max(first - message.number, message.number - last)
        if message.number in commands or is_routine(message.text):
            return False
        if not Salience.INFO < message.salience < Salience.ERROR:
            return False
        is_its_own = strength_of(Line(message.headline, 0), message) >= Strength.LABELLED
        reach = _AROUND if message.salience == Salience.WARNING else 3 * _AROUND
        return distance <= 1 or (not is_its_own and distance <= reach)

    above = [] if root.frames else [m for m in reversed(near) if m.number < first]
    inside = [m for m in near if first <= m.number <= last and is_a_part(m)]
    below = [m for m in near if last < m.number <= last + _AROUND]
    return [*takewhile(is_a_part, above), *inside, *takewhile(is_a_part, below)]


def last_lines(output: Output, number: int) -> list[str]:
    """Return a line with the few before it."""
    end = bisect_right(output.lines, number, key=lambda line: line.number)
    above = (line.number for line in output.lines[max(0, end - 4) : end])
    numbers = sorted({number, *(n for n in above if n not in output.tasks.passed)})
    return _shown([output.log.bare.lines[n] for n in numbers])


def _only_says_so(message: Message) -> bool:
    return is_closing(message.headline, message)


def _read(body: dict[int, str]) -> list[Message]:
    if not body:
        return []
    first = min(body)
    text = "\n".join(body.get(number, "") for number in range(first, max(body) + 1))
    lines = [line for line in clean_lines(text, first) if line.text]
    for line in lines:
        line.starts_section = False
    return MessageReader(lines).messages


def _message(number: int, text: str) -> Message:
    return Message(text.strip()[:1500], number, Salience.SUSPICIOUS, last_line=number)


def _led_by(root: Message, messages: list[Message]) -> list[Message]:
    return [root, *(m for m in worth_looking_up(messages) if m is not root)][:8]


def _shown(lines: list[str]) -> list[str]:
    kept = [
        line[:MAX_LINE].rstrip().expandtabs(4) for line in lines if line.strip() and line != GAP
    ]
    return textwrap.dedent("\n".join(kept[:_MAX_SHOWN])).split("\n") if kept else []
