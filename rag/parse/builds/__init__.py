"""Find why a build failed, from its log alone.

steps.py finds the step that failed, and tasks.py what ran inside it. runners.py and linters.py read
the reports there. locating.py weighs those against all else that looks like a failure, listing.py
chooses the failures, and describing.py says what the log shows of each.
"""

from dataclasses import replace

from rag.parse.builds import endings
from rag.parse.builds.describing import Output
from rag.parse.builds.linters import diagnostics
from rag.parse.builds.listing import MAX_LISTED, MAX_READ, Found, failures_of, listed
from rag.parse.builds.locating import Burst, alone, rank_bursts
from rag.parse.builds.log import Log
from rag.parse.builds.passing import is_in, shapes_in
from rag.parse.builds.reports import Report, Strength, lines_of
from rag.parse.builds.runners import failed_tests
from rag.parse.builds.steps import Service, read_job
from rag.parse.builds.tasks import Tasks, read_tasks
from rag.parse.cleaning import clean_lines
from rag.parse.messages import MessageReader
from rag.parse.model import Line, Message, Paste, Salience, Step


class Build:
    """A text that may be a build's log."""

    def __init__(self, text: str, passing: str) -> None:
        self._log = Log(text)
        self._passing = shapes_in(passing) if passing else set()
        self._job = read_job(self._log.marked)
        self._steps = self._job.steps if self._job else []

    def failed_job(self) -> Paste | None:
        """Return the failures of a CI job, if its markers say that a step failed."""
        if not (job := self._job) or not (job.failed or job.has_passed):
            return None
        found: list[tuple[Step, Found]] = []
        for step in job.failed[:MAX_LISTED]:
            lines, reports = self._own_lines(job.service, step), self._reports(step)
            tasks = read_tasks(self._log, step.first, step.last, reports)
            output = Output(self._log, step, tasks, *_read_apart(lines, tasks), reports)
            if bursts := self._bursts(output):
                found.append((step, failures_of(output, bursts, "", with_rivals=not found)))
        return listed(_tests_first(found, job.steps), job.steps)

    def without_steps(self, whole: Paste, messages: list[Message]) -> Paste | None:
        """Return the failures of a log that names no failed step, unless it is no build's."""
        step = Step(1, self._log.bare.last)
        reports = self._reports(step)
        tasks = read_tasks(self._log, step.first, step.last, reports)
        strongest = max((one.strength for one in reports), default=Strength.LAST_LINE)
        # Whoever pastes a few lines has chosen them, but not if some are plainly harmless.
        is_short = endings.is_short(messages) and not self._passing
        is_chosen = is_short and not (tasks.passed or tasks.is_traced)
        if strongest < Strength.DIAGNOSED and not self._passing:
            if endings.has_passed(whole.lines, messages):
                return listed([], self._steps)
            are_counted = reports[1:] or self._log.bare.has("too many warnings")
            is_all_warnings = are_counted and all(m.salience < Salience.ERROR for m in messages)
            if strongest < Strength.PLACED and is_chosen and not is_all_warnings:
                return None
            if not tasks.passed and endings.is_a_service(whole.lines, messages):
                return None
        read = _read_apart(whole.lines, tasks, messages)
        output = Output(self._log, step, tasks, *read, reports)
        bursts = self._bursts(output)
        if is_short and (not bursts or bursts[0].anchor.is_passed):
            return None
        if is_chosen and bursts[0].lead.kind == "error":
            return None
        found = [failures_of(output, bursts, whole.question, with_rivals=True)] if bursts else []
        paste = listed(found, self._steps)
        return _with_all_its_lines(paste, whole) if is_chosen else paste

    def _own_lines(self, service: Service, step: Step) -> list[Line]:
        marked = self._log.marked
        rows = self._log.bare.lines[step.first : step.last + 1]
        for number, _ in marked.find(service.noise, step.first, step.last):
            rows[number - step.first] = ""
        errors = {number for number, _ in marked.find(service.error, step.first, step.last)}
        lines = [line for line in clean_lines("\n".join(rows), step.first) if line.text]
        for line in lines:
            if line.number in errors:
                line.level = Salience.ERROR
        return lines

    def _reports(self, step: Step) -> list[Report]:
        tests = failed_tests(self._log.bare, step.first, step.last, 4 * MAX_READ)
        placed = diagnostics(self._log.bare, step.first, step.last, 20 * MAX_READ)
        inside = lines_of(tests)
        return tests + [one for one in placed if one.first not in inside]

    def _bursts(self, output: Output) -> list[Burst]:
        """Return what may have failed a step, the likeliest first."""
        rows, step, passed = self._log.bare.lines, output.step, output.tasks.passed
        bursts = rank_bursts(
            output.lines,
            output.messages,
            output.reports,
            output.tasks,
            lambda report: is_in(self._passing, report, rows),
        )
        if step.reason:
            return [alone(Line(rows[step.reason], step.reason), Strength.STOPPED), *bursts]
        if bursts and not bursts[0].anchor.is_passed:
            return bursts
        closing = endings.first_closing([x for x in output.lines if x.number not in passed])
        if not closing and not step.failed:
            return bursts
        # It only says that it failed, or not even that.
        number = closing or step.verdict or step.last
        last = alone(Line(rows[number], number), Strength.LAST_LINE)
        return [] if closing and is_in(self._passing, last.lead, rows) else [last]


def _read_apart(
    lines: list[Line], tasks: Tasks, messages: list[Message] | None = None
) -> tuple[list[Line], list[Message]]:
    """Return the lines and their messages, none of which goes on in another task's output."""
    if messages is not None and not tasks.passed and not tasks.starts:
        return lines, messages
    if tasks.vertices:  # Their lines are mixed.
        lines = [line for line in lines if line.number not in tasks.passed]
    starts = {task.line + n for task in tasks.starts for n in (0, 1)}
    starts |= tasks.passed ^ {number + 1 for number in tasks.passed}
    lines = [replace(x, starts_section=True) if x.number in starts else x for x in lines]
    return lines, MessageReader(lines).messages


def _tests_first(found: list[tuple[Step, Found]], steps: list[Step]) -> list[Found]:
    """A step that fails right after the tests have was mostly run to show why they did."""
    tests = [step for step, one in found if one.has_tests]
    if tests and not found[0][1].has_tests:
        earlier, chosen = tests[-1], found[0][0]
        between = [x for x in steps if earlier.last < x.first and x.last < chosen.first]
        if earlier.first < chosen.first and all(x.failed or not x.command for x in between):
            found.sort(key=lambda pair: pair[0] is not earlier)
    return [one for _, one in found]


def _with_all_its_lines(paste: Paste, whole: Paste) -> Paste:
    """Of a short paste with one diagnostic, any line may tell more, so all are looked up."""
    finding, root = paste.finding, whole.messages[0]
    if paste.failures[1:] or not finding or finding.kind != "lint":
        return paste
    if not finding.first <= root.number <= finding.last:
        return paste
    own = replace(whole, finding=finding, is_prose=False)
    return replace(own, failures=[replace(paste.failures[0], root=root, paste=own)], culprit=0)
