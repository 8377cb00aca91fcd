"""Learn a whole project: its source, its pages, its dependencies and the manuals that fit it."""

from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from index.errors import WhyerrError
from index.record import Record
from index.search.bases import Progress
from index.sources.learn.part import Use, some_of
from index.sources.learn.planning import Job, Plan
from index.sources.learn.reading import read_parts
from index.sources.learn.state import Learnt, load_states
from index.sources.learn.writing import Writer, as_question, follow_project
from index.sources.scan import Spool
from index.sources.validation import OnProblem
from index.store import Changes

if TYPE_CHECKING:
    from index.catalog import Catalog

__all__ = ["Group", "LearnReport", "learn", "preview", "some_of"]

_RECORDS_PER_TRANSACTION = 4000
_JOBS_PER_TRANSACTION = 500


@dataclass
class Group:
    """A kind of thing that the project has, such as its npm packages."""

    found: int = 0
    records: int = 0
    read: list[str] = field(default_factory=list)  # The new and the changed, by name.
    dropped: list[str] = field(default_factory=list)


@dataclass
class LearnReport:
    groups: dict[str, Group]  # In order of use.
    notes: list[str]  # What could not be found, and how to get it.
    python: str | None  # The environment.
    changes: Changes = field(default_factory=Counter)
    question: str | None = None  # One that the index now answers.


def learn(
    catalog: "Catalog",
    folder: Path,
    *,
    python: str | None = None,
    handbook: bool = True,
    on_problem: OnProblem = lambda _problem: None,
    on_progress: Progress = lambda _done, _total: None,
) -> LearnReport:
    """Store what is new or changed, and drop what is gone. Safe to stop anywhere.

    `update_bases` and `embed` are left to the caller. Every problem is harmless.
    """
    plan = _plan(catalog, folder, python)
    report = _report(plan)
    if handbook and catalog.has_handbook:
        catalog.renew_handbook()
    elif handbook:
        report.changes += catalog.add_handbook()
    writer = Writer(catalog.store, plan)
    with closing(_read(plan, on_problem, on_progress)) as results:
        while batch := list(_batch(results)):
            with catalog.store.changing():  # With the state, so that it never says too much.
                for job, records, count in batch:
                    report.changes += writer.write(job, records, count)
                plan.state.save(catalog.store)
    plan.state.save(catalog.store)
    report.changes += follow_project(catalog.store, plan)
    learnt = [plan.state.parts[key] for key in plan.parts if key in plan.state.parts]
    for part in learnt:
        report.groups[part.group].records += part.records
    report.question = next(filter(None, (_question(catalog, part) for part in learnt)), None)
    return report


def preview(catalog: "Catalog | None", folder: Path, *, python: str | None = None) -> LearnReport:
    """What `learn` would read and drop. `catalog` is None if there is no index yet."""
    return _report(_plan(catalog, folder, python))


def _plan(catalog: "Catalog | None", folder: Path, python: str | None) -> Plan:
    if not folder.expanduser().is_dir():
        raise WhyerrError(f"{folder} is not a folder. Give the project's folder, or run it there.")
    states = load_states(catalog.store) if catalog else {}

    def is_stored(id_: str) -> bool:
        return bool(catalog and catalog.lookup.entry_of(id_))

    return Plan(folder.expanduser().resolve(), python, states, is_stored)


def _report(plan: Plan) -> LearnReport:
    groups: dict[str, Group] = {}
    for part, *_ in plan.parts.values():
        groups.setdefault(part.group, Group()).found += 1
    for job in plan.jobs:
        if job.own:
            groups[job.own[0].group].read.append(job.own[0].name)
        else:
            gone = plan.state.parts[job.key]
            groups.setdefault(gone.group, Group()).dropped.append(gone.name)
    return LearnReport(groups, plan.survey.notes, plan.state.python)


_Result = tuple[Job, Sequence[Record], int]  # With how many of the records are this project's.


def _read(
    plan: Plan, on_problem: OnProblem, on_progress: Progress
) -> Generator[_Result, None, None]:
    """A job that can't be read whole is left out, so what it gave before stays."""
    for job in plan.jobs:
        plan.add_shared(job)
    jobs = sorted(plan.jobs, key=lambda job: job.parts[0].use if job.parts else Use.DOCUMENT)
    parts = [part for job in jobs for part in job.parts]

    def show(done: float) -> None:
        on_progress(int(done * 100), len(parts) * 100)

    with closing(read_parts(parts, on_problem, show)) as readings:
        for job in jobs:
            copies = list(islice(readings, len(job.parts)))
            if None in copies:
                continue
            records, *others = [copy for copy in copies if copy is not None] or [Spool()]
            sizes = [0, len(records)]
            for copy in others:  # Where editions share an id, this project's comes first.
                records += copy
                sizes.append(len(records))
            yield job, records, sizes[len(job.own)]


def _batch(results: Iterator[_Result]) -> Iterator[_Result]:
    size = 0
    for result in islice(results, _JOBS_PER_TRANSACTION):
        yield result
        if (size := size + len(result[1])) >= _RECORDS_PER_TRANSACTION:
            return


def _question(catalog: "Catalog", part: Learnt) -> str | None:
    record = catalog.record(part.example) if part.example else None
    return as_question(record) if record else None
