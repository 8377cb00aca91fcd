"""Choose the failures that a build's log is said to have."""

from dataclasses import replace
from typing import NamedTuple

from rag.parse.builds.describing import Described, Output, describe, describe_report, last_lines
from rag.parse.builds.locating import Burst
from rag.parse.builds.reports import Report, Strength
from rag.parse.builds.tasks import Tasks
from rag.parse.failures import dedup_key
from rag.parse.model import Failure, Line, Paste, Step
from rag.parse.parts import part_of
from rag.parse.tools import Printer

MAX_LISTED = 10
MAX_READ = 50  # Reports of a step. The rest are only counted.
_MAX_RIVALS = 3  # Other bursts that are listed, as the best may be the wrong one.
_RIVAL_WITHIN, _CLOSE = 5, 1.5  # Points.
_PLAIN_FROM = 4.6  # A labelled error has as much with 20 lines after it, and a mere last line less.
_CONTEXT = 6000  # Characters of a report that may name its tool.


class Found(NamedTuple):
    """The failures of one step, the one that ended it first."""

    failures: list[Failure]
    unread: int
    has_tests: bool


def failures_of(output: Output, bursts: list[Burst], question: str, *, with_rivals: bool) -> Found:
    best, reports = bursts[0], []
    # Where a mere line is the best, another that is only worded like a failure may be as good.
    least = min(best.lead.strength, Strength.PLACED)
    near = (
        x for x in bursts[1:] if x.score > best.score - _RIVAL_WITHIN and not x.anchor.is_passed
    )
    rivals = [
        one for one in near if with_rivals and one.lead.strength >= max(least, Strength.WORDED)
    ]
    if best.lead.kind != "error":
        reports = _along_with(best.lead, bursts, output.tasks)
        described = list(map(describe_report, reports[:MAX_READ]))
        described[0].finding.is_plain = described[0].finding.is_sure = best.score >= _PLAIN_FROM
        if best.lead.strength < Strength.DIAGNOSED:
            others = [one for one in rivals if one.lead.kind == "error"]
            described[1:1] = [describe(one, output) for one in others[:_MAX_RIVALS]]
    else:
        # Where no service says that the run went on unharmed, an earlier exception may matter.
        raised = [] if output.step.failed else [x for x in bursts[1:] if _is_raised(x, output)]
        others = [*rivals, *(one for one in raised[:_MAX_RIVALS] if one not in rivals)]
        described = [describe(one, output) for one in [best, *others[:_MAX_RIVALS]]]
        finding = described[0].finding
        finding.is_plain = best.score >= _PLAIN_FROM
        finding.is_sure = _is_sure(best, rivals, described)
        if best.lead.strength in (Strength.LAST_LINE, Strength.STOPPED):
            finding.lines = last_lines(output, best.lead.first)
    failures = [_failure(one, output, question) for one in described]
    return Found(failures, len(reports[MAX_READ:]), best.lead.kind == "test")


def _is_raised(burst: Burst, output: Output) -> bool:
    said = output.between(burst.lead.first, burst.lead.first)
    return not burst.anchor.is_passed and any(message.error_class for message in said)


def _is_sure(best: Burst, rivals: list[Burst], described: list[Described]) -> bool:
    """Whether a record's word on the best burst is an answer about the build."""
    root = described[0].messages[0]
    close = (
        x for one, x in zip(rivals, described[1:], strict=False) if one.score > best.score - _CLOSE
    )
    is_contested = any(dedup_key(one.messages[0]) != dedup_key(root) for one in close)
    is_a_wrapper = root.is_summary and bool(rivals)
    return (best.score >= _PLAIN_FROM or best.is_last) and not is_contested and not is_a_wrapper


def _along_with(lead: Report, bursts: list[Burst], tasks: Tasks) -> list[Report]:
    """Return the reports that failed the step as the lead did, the one to explain first."""
    least = min(lead.strength, Strength.DIAGNOSED)
    start = tasks.command_above(lead.first) if lead.kind == "lint" else 0
    marked = (mark.report for burst in bursts for mark in burst.marks)
    distinct: dict[tuple[str, ...], Report] = {}
    for one in sorted(marked, key=lambda report: report.heading):
        is_tolerated = one.first in tasks.passed and lead.first not in tasks.passed
        if (
            one.kind != "error"
            and one.strength >= least
            and one.first >= start
            and not is_tolerated
        ):
            # A summary or a second try prints them again.
            distinct.setdefault((one.test, one.place, _gist(one)), one)
    # Each test fails by itself, and a compiler's first error may cause the others.
    return sorted(distinct.values(), key=lambda one: _tool_of(one) != _tool_of(lead))


def _tool_of(report: Report) -> tuple[object, ...]:
    """Return what the reports of one tool have in common."""
    suffix = report.place.rpartition(":")[0].rpartition(".")[2] * (report.kind == "lint")
    return report.kind, report.strength, suffix


def _gist(report: Report) -> str:
    said = next((line for line in report.body.values() if line.strip()), "")
    return " ".join(said.removeprefix("[ERROR]").split())[-200:]


def _failure(described: Described, output: Output, question: str) -> Failure:
    (messages, finding, count), step = described, output.step
    finding.step, finding.command = step.name, step.command
    if (task := output.tasks.at(messages[0].number)) and task.name:
        finding.step = " › ".join(filter(None, [step.name or step.command, task.name]))
        finding.command = task.command
    elif task and not step.command:
        finding.command = task.command
    commands = [Line(f"$ {x}", step.first) for x in (finding.command, step.command) if x]
    rows = output.log.bare.lines[finding.first : min(finding.last, finding.first + 40) + 1]
    part = part_of(messages, output.lines, commands, question, "\n".join(rows)[:_CONTEXT])
    part.finding = finding
    return Failure(messages[0], count, part)


def listed(found: list[Found], steps: list[Step]) -> Paste:
    """Return a paste with these failures in the log's order, and the first as its culprit."""
    every = [failure for one in found for failure in one.failures]
    if not every:
        return Paste([], "", Printer(), frozenset(), frozenset(), "", is_prose=False, steps=steps)
    distinct: dict[tuple[str, ...], Failure] = {}
    for failure in every:
        first = distinct.setdefault(_identity(failure, len(every) > MAX_LISTED), failure)
        first.count += failure.count * (first is not failure)
    culprit, *_ = failures = list(distinct.values())
    shown = sorted(failures[:MAX_LISTED], key=lambda failure: failure.root.number)
    whole = replace(culprit.paste, failures=shown, steps=steps)
    whole.culprit = next(n for n, one in enumerate(shown) if one is culprit)
    whole.unlisted = sum(x.unread for x in found) + sum(x.count for x in failures[MAX_LISTED:])
    return whole


def _identity(failure: Failure, is_crowded: bool) -> tuple[str, ...]:
    """Return what repeats have in common. Many tests may fail of one exception."""
    finding, text = failure.paste.finding, failure.root.headline
    assert finding
    if finding.kind == "lint" and is_crowded:  # One rule, wherever it is broken.
        return (text.partition(" ")[2] if finding.place.partition(":")[0] in text else text,)
    is_raised = finding.kind == "test" and failure.root.error_class
    return (text,) if is_raised else (text, finding.test, finding.place)
