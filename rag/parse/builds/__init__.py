"""Find why a build failed, from its log alone.

steps.py finds the step that failed, and tasks.py what ran inside it. runners.py and linters.py read
the reports there. locating.py weighs those against all else that looks like a failure, and
describing.py makes failures of the best.
"""

from dataclasses import replace
from typing import NamedTuple

from rag.parse.builds.describing import (
    Described,
    Output,
    describe_burst,
    describe_report,
    last_lines,
)
from rag.parse.builds.linters import diagnostics
from rag.parse.builds.locating import Burst, alone, rank_bursts
from rag.parse.builds.log import Log
from rag.parse.builds.passing import shape, shapes_in
from rag.parse.builds.reports import Report, Strength, lines_of
from rag.parse.builds.runners import failed_tests
from rag.parse.builds.steps import Job, read_job
from rag.parse.builds.tasks import Tasks, read_tasks
from rag.parse.builds.wording import is_closing
from rag.parse.cleaning import clean_lines
from rag.parse.messages import MessageReader
from rag.parse.model import Failure, Line, Message, Paste, Salience, Step
from rag.parse.parts import part_of
from rag.parse.tools import Printer

MAX_LISTED = 10
_MAX_READ = 50  # Reports of a step. The rest are only counted.
_MAX_RIVALS = 2  # Other bursts that are listed, as the best may be the wrong one.
_RIVAL_WITHIN = 5  # Points.
_SURE_FROM = 5
_LONG = 30  # Messages. Of fewer, someone has chosen the lines that they want explained.
_ENDING = 30  # Lines.


class _Found(NamedTuple):
    failure: Failure
    is_report: bool


class Build:
    """A text that may be a build's log."""

    def __init__(self, text: str, passing: str) -> None:
        self._log = Log(text)
        self._passing = shapes_in(passing) if passing else set()
        self._job: Job | None = read_job(self._log.marked)
        self._unread = 0

    def failed_job(self) -> Paste | None:
        """Return the failures of a CI job, if its markers say that a step failed."""
        if not self._job or not self._job.failed:
            return None
        found = []
        for step in self._job.failed[:MAX_LISTED]:
            lines = self._own_lines(self._job, step)
            output = Output(self._log, lines, MessageReader(lines).messages)
            own = self._failures(step, output, self._reports(step), "")
            found += [one for n, one in enumerate(own) if not (found and n) or one.is_report]
        return self._listed(found) if found or self._passing else None

    def without_steps(self, whole: Paste, messages: list[Message]) -> Paste | None:
        """Return the failures of a log that names no failed step, unless it is no build's."""
        step = Step(1, self._log.bare.last)
        reports = self._reports(step)
        is_short = len(messages) <= _LONG
        has_reports = any(one.strength >= Strength.PLACED for one in reports)
        if not self._passing:
            if is_short and not has_reports:
                return None
            is_plain = all(one.strength < Strength.DIAGNOSED for one in reports)
            if is_plain and _is_a_service(whole.lines, messages):
                return None
        output = Output(self._log, whole.lines, messages)
        found = self._failures(step, output, reports, whole.question)
        if is_short and found and not self._passing:
            if not found[0].is_report:
                return None
            if not found[1:] and found[0].failure.paste.finding.kind == "lint":
                return self._with_all_its_lines(whole, found[0].failure)
        return self._listed(found) if found or self._passing else None

    def _with_all_its_lines(self, whole: Paste, failure: Failure) -> Paste | None:
        """Of a short paste with one diagnostic, any line may tell more."""
        finding = failure.paste.finding
        assert finding
        if not finding.first <= whole.messages[0].number <= finding.last:
            return self._listed([_Found(failure, True)])
        own = replace(whole, finding=finding, is_prose=False)
        return replace(own, failures=[Failure(whole.messages[0], 1, own)], culprit=0)

    def _own_lines(self, job: Job, step: Step) -> list[Line]:
        marked, service = self._log.marked, job.service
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
        rows = self._log.bare
        tests = failed_tests(rows, step.first, step.last, _MAX_READ)
        inside = lines_of(tests)
        placed = diagnostics(rows, step.first, step.last, _MAX_READ)
        return tests + [one for one in placed if one.first not in inside]

    def _is_known(self, report: Report) -> bool:
        if not self._passing:
            return False
        rows = self._log.bare.lines
        below = [report.first + 1] * rows[report.first].endswith(":")
        numbers = [report.heading, *list(report.body)[:5], *below]
        return all(shape(rows[n]) in self._passing for n in numbers if n < len(rows))

    def _failures(
        self, step: Step, output: Output, reports: list[Report], question: str
    ) -> list[_Found]:
        """Return a step's failures, the one that ended it first."""
        tasks = read_tasks(self._log, step.first, step.last, lines_of(reports))
        bursts = rank_bursts(output.lines, output.messages, reports, tasks, self._is_known)
        if step.reason:
            bursts.insert(0, alone(Line(self._log.bare.lines[step.reason], step.reason), Strength.STOPPED))
        elif not bursts and not self._passing and output.lines:  # It says only that it failed.
            said = [x for x in output.lines[-_ENDING:] if is_closing(x, None)] or output.lines[-1:]
            bursts.append(alone(said[0], Strength.LAST_LINE))
        if not bursts:
            return []
        best = bursts[0]
        is_report = best.lead.kind != "error"
        if is_report:
            described = list(map(describe_report, self._like(best, bursts, tasks)))
        else:
            rivals = [
                one
                for one in bursts[1:]
                if one.lead.strength > Strength.WORDED and one.score > best.score - _RIVAL_WITHIN
            ]
            described = [
                describe_burst(one, output) if one.lead.kind == "error" else describe_report(one.lead)
                for one in [best, *rivals[:_MAX_RIVALS]]
            ]
        finding = described[0].finding
        finding.is_plain = is_report or best.score >= _SURE_FROM
        finding.is_last = best.is_last
        if best.lead.strength in (Strength.LAST_LINE, Strength.STOPPED):
            finding.lines = last_lines(output, best.lead.first) or [best.lead.text]
        return [_Found(self._failure(x, step, tasks, output, question), is_report) for x in described]

    def _like(self, best: Burst, bursts: list[Burst], tasks: Tasks) -> list[Report]:
        """Return the reports that failed the step along with the best, that one first."""
        lead = best.lead
        least = min(lead.strength, Strength.DIAGNOSED)
        is_passed = lead.first in tasks.passed
        marks = [mark for burst in bursts for mark in burst.marks if mark.report.kind != "error"]
        reports = [
            mark.report
            for mark in sorted(marks, key=lambda mark: mark.report.heading)
            if mark.report.strength >= least and (is_passed or mark.report.first not in tasks.passed)
        ]
        # Each test fails by itself, and a compiler's first error may cause the others.
        start = tasks.command_above(lead.first) if lead.kind == "lint" else 0
        reports = [one for one in reports if one.first >= start]
        lead = next(one for one in reports if _sort_of(one) == _sort_of(lead))
        # A summary or a second try prints them again.
        first = {(one.test, one.place, _gist(one)): one for one in reversed(reports)}
        lead = first.get((lead.test, lead.place, _gist(lead)), lead)
        others = [one for one in reversed(first.values()) if one is not lead]
        others.sort(key=lambda one: one.heading)
        self._unread += max(0, len(others) + 1 - _MAX_READ)
        return [lead, *others[: _MAX_READ - 1]]

    def _failure(
        self, described: Described, step: Step, tasks: Tasks, output: Output, question: str
    ) -> Failure:
        messages, finding = described
        finding.step, finding.command = step.name, step.command
        if task := tasks.at(messages[0].number):
            if task.name:
                finding.step = " › ".join(filter(None, [step.name or step.command, task.name]))
                finding.command = task.command
            elif not step.command:
                finding.command = task.command
        commands = [Line(f"$ {x}", step.first) for x in (finding.command, step.command) if x]
        rows = self._log.bare.lines[finding.first : min(finding.last, finding.first + 40) + 1]
        part = part_of(messages, output.lines, commands, question, "\n".join(rows)[:6000])
        part.finding = finding
        return Failure(messages[0], 1, part)

    def _listed(self, found: list[_Found]) -> Paste:
        """Return the paste with these failures in the log's order, and the first as its culprit."""
        steps = self._job.steps if self._job else []
        if not found:
            return Paste([], "", Printer(), frozenset(), frozenset(), "", False, steps=steps)
        distinct: dict[tuple[str, ...], Failure] = {}
        for failure, _ in found:
            first = distinct.setdefault(_identity(failure, len(found) > MAX_LISTED), failure)
            first.count += first is not failure
        culprit, *_ = failures = list(distinct.values())
        listed = sorted(failures[:MAX_LISTED], key=lambda failure: failure.root.number)
        whole = replace(culprit.paste, failures=listed, steps=steps)
        whole.culprit = next(n for n, one in enumerate(listed) if one is culprit)
        whole.unlisted = self._unread + sum(one.count for one in failures[MAX_LISTED:])
        return whole


def _sort_of(report: Report) -> tuple[str, ...]:
    """Return what the reports of one tool have in common."""
    suffix = report.place.rpartition(":")[0].rpartition(".")[2] * (report.kind == "lint")
    return report.kind, str(report.strength), suffix


def _gist(report: Report) -> str:
    """Return what tells two reports of one test or place apart."""
    said = next((line for line in report.body.values() if line.strip()), "")
    return " ".join(said.removeprefix("[ERROR]").split())[-200:]


def _identity(failure: Failure, is_crowded: bool) -> tuple[str, ...]:
    """Return what repeats have in common. Many tests may fail of one error."""
    finding, text = failure.paste.finding, failure.root.headline
    assert finding
    if finding.kind == "lint" and is_crowded:
        return (text.rpartition(finding.place.rpartition(":")[2])[2].partition(" ")[2] or text,)
    is_own = finding.kind in ("assertion", "lint", "format") or not failure.root.error_class
    return (text, finding.test, finding.place) if is_own else (text,)


def _is_a_service(lines: list[Line], messages: list[Message]) -> bool:
    """Whether it is a running program's log: stamped lines, and no word that a build failed."""
    stamped = sum(bool(m.timestamp) or m.salience == Salience.INFO for m in messages)
    stamped = max(stamped, sum(line.level is not None for line in lines))
    ending = [m for m in messages if m.number > lines[-1].number - _ENDING] if lines else []
    has_ended = any(m.is_summary or _ends(m) for m in ending)
    return 2 * stamped >= len(messages) and not has_ended


def _ends(message: Message) -> bool:
    is_logged = bool(message.timestamp) and message.salience != Salience.SUSPICIOUS
    return not is_logged and is_closing(Line(message.headline, message.number), message)


def last_words(paste: Paste, messages: list[Message]) -> int | None:
    """Return the index of the failure with which a long log of a program ends, if it does."""
    if len(messages) <= _LONG or not paste.failures:
        return None
    last = paste.failures[-1]
    ends = max(m.last_line for m in last.paste.messages if m.salience >= last.root.salience)
    return len(paste.failures) - 1 if messages[-1].number <= ends + 1 else None
