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
from rag.parse.builds.tasks import read_tasks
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
        if not self._job or not self._job.failed:
            return None
        found: list[Found] = []
        for step in self._job.failed[:MAX_LISTED]:
            lines = self._own_lines(self._job.service, step)
            output = self._output(step, lines, MessageReader(lines).messages, self._reports(step))
            if bursts := self._bursts(output):
                found.append(failures_of(output, bursts, "", with_rivals=not found))
        return listed(found, self._steps)

    def without_steps(self, whole: Paste, messages: list[Message]) -> Paste | None:
        """Return the failures of a log that names no failed step, unless it is no build's."""
        step = Step(1, self._log.bare.last)
        reports = self._reports(step)
        strongest = max((one.strength for one in reports), default=Strength.LAST_LINE)
        output = self._output(step, whole.lines, messages, reports)
        is_short = endings.is_short(messages) and not self._passing
        is_short &= all(
            m.number not in output.tasks.passed or m.salience < Salience.SUSPICIOUS
            for m in messages
        )
        if strongest < Strength.DIAGNOSED and not self._passing:
            if endings.has_passed(whole.lines, messages):
                return listed([], self._steps)
            is_all_warnings = reports[1:] and all(m.salience < Salience.ERROR for m in messages)
            if strongest < Strength.PLACED and is_short and not is_all_warnings:
                return None
            if not output.tasks.passed and endings.is_a_service(whole.lines, messages):
                return None
        bursts = self._bursts(output)
        if is_short and (not bursts or bursts[0].lead.kind == "error"):
            return None
        found = [failures_of(output, bursts, whole.question, with_rivals=True)] if bursts else []
        paste = listed(found, self._steps)
        return _with_all_its_lines(paste, whole) if is_short else paste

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

    def _output(
        self, step: Step, lines: list[Line], messages: list[Message], reports: list[Report]
    ) -> Output:
        tasks = read_tasks(self._log, step.first, step.last, reports)
        if tasks.vertices:  # Their lines are mixed, and must not go on with each other's messages.
            lines = [line for line in lines if line.number not in tasks.passed]
            messages = MessageReader(lines).messages
        return Output(self._log, step, tasks, lines, messages, reports)

    def _bursts(self, output: Output) -> list[Burst]:
        """Return what may have failed a step, the likeliest first."""
        rows, step = self._log.bare.lines, output.step
        bursts = rank_bursts(
            output.lines,
            output.messages,
            output.reports,
            output.tasks,
            lambda report: is_in(self._passing, report, rows),
        )
        if step.reason:
            return [alone(Line(rows[step.reason], step.reason), Strength.STOPPED), *bursts]
        if bursts or (self._passing and not step.failed):
            return bursts
        # It only says that it failed, or not even that.
        number = endings.first_closing(output.lines) or step.verdict or step.last
        last = alone(Line(rows[number], number), Strength.LAST_LINE)
        return [] if is_in(self._passing, last.lead, rows) else [last]


def _with_all_its_lines(paste: Paste, whole: Paste) -> Paste:
    """Of a short paste with one diagnostic, any line may tell more, so all are looked up."""
    finding, root = paste.finding, whole.messages[0]
    if paste.failures[1:] or not finding or finding.kind != "lint":
        return paste
    if not finding.first <= root.number <= finding.last:
        return paste
    own = replace(whole, finding=finding, is_prose=False)
    return replace(own, failures=[replace(paste.failures[0], root=root, paste=own)], culprit=0)
