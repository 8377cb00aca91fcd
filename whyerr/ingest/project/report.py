"""The summary that `learn` shows."""

import re
from dataclasses import dataclass, field

from index.reader import Reader
from index.record import Record
from index.writer import Changes
from whyerr.ingest.project.planning import Plan

_PLAIN_MESSAGE = re.compile(r"[A-Za-z][\w,.:-]*(?: [\w,.:-]+){3,12}", re.ASCII)


@dataclass
class Group:
    """A kind of thing that the project has, such as its npm packages."""

    found: int = 0
    records: int = 0
    read: list[str] = field(default_factory=list)  # The new and the changed, by name.
    dropped: list[str] = field(default_factory=list)


@dataclass
class LearnReport:
    groups: dict[str, Group]  # The highest priority first.
    notes: list[str]  # What could not be found, and how to get it.
    python: str | None  # The environment.
    changes: Changes = field(default_factory=Changes)
    question: str | None = None  # One that the index now answers.


def report_of(plan: Plan) -> LearnReport:
    """Return what the plan will read and drop."""
    groups: dict[str, Group] = {}
    for component, *_ in plan.components.values():
        groups.setdefault(component.group, Group()).found += 1
    for job in plan.jobs:
        if job.own:
            groups[job.own[0].group].read.append(job.own[0].name)
        else:
            gone = plan.state.components[job.key]
            groups.setdefault(gone.group, Group()).dropped.append(gone.name)
    return LearnReport(groups, plan.inventory.notes, plan.state.python)


def add_totals(report: LearnReport, plan: Plan, reader: Reader) -> None:
    """Fill in the counts of records and the example question, once the plan has run."""
    saved = [plan.state.components[key] for key in plan.components if key in plan.state.components]
    for component in saved:
        report.groups[component.group].records += component.records
    examples = filter(None, (reader.record(component.example or "") for component in saved))
    report.question = next(filter(None, map(as_question, examples)), None)


def as_question(record: Record) -> str | None:
    """Return its message or its title, if that can be asked as it stands."""
    texts = filter(None, [record.error_message, record.title])
    return next(filter(_PLAIN_MESSAGE.fullmatch, texts), None)
