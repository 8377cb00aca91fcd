"""Read the records of a plan's jobs."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from index.record import Record
from whyerr.ingest.code.codebase import Codebase
from whyerr.ingest.code.disk import UNREADABLE
from whyerr.ingest.code.scanning import scan
from whyerr.ingest.code.spool import SpooledRecords
from whyerr.ingest.project.inventory import Component, Items, Priority
from whyerr.ingest.project.planning import Job
from whyerr.ingest.source import Run
from whyerr.ingest.validation import Problem, good_records


class Result(NamedTuple):
    job: Job
    records: Sequence[Record]
    own_count: int  # The first this many records are this project's, and the rest other projects'.


def read_jobs(jobs: list[Job], run: Run) -> Generator[Result, None, None]:
    """Yield each job's records. One that can't be read whole is left out, so its old ones stay."""
    # Removals come last, so that fixes can follow an error to its new place.
    jobs = sorted(jobs, key=lambda j: j.components[0].priority if j.components else max(Priority))
    with closing(_read_all([c for job in jobs for c in job.components], run)) as results:
        for job in jobs:
            variants = list(islice(results, len(job.components)))
            if None in variants:
                continue
            records, *others = [v for v in variants if v is not None] or [SpooledRecords()]
            sizes = [0, len(records)]
            for other in others:  # Where variants share an id, this project's comes first.
                records.extend(other)
                sizes.append(len(records))
            yield Result(job, records, sizes[len(job.own)])


def _read_all(
    components: list[Component], run: Run
) -> Generator[SpooledRecords | None, None, None]:
    """Yield each component's records, or None if it can't be read. Code must come first."""
    failed: set[int] = set()

    def read(number: int) -> Codebase | Items:
        try:
            return components[number].read()
        except UNREADABLE as error:
            run.on_problem(Problem(components[number].name, f"skipped: {error}", harmless=True))
            failed.add(number)
            return []

    def report(problem: Problem) -> None:
        prefix = f"{component.name}: " if component.priority < Priority.OWN else ""
        run.on_problem(replace(problem, where=prefix + problem.where, harmless=True))

    def show(done: int, total: int) -> None:
        run.on_progress(current * 100 + done * 100 // max(total, 1), len(components) * 100)

    code = map(read, range(sum(component.priority <= Priority.OWN for component in components)))
    codebases = (found if isinstance(found, Codebase) else Codebase("", "", {}) for found in code)
    with closing(scan(codebases, report, show)) as scans:
        for current, component in enumerate(components):  # noqa: B007
            if (records := next(scans, None)) is None:
                items, records = read(current), SpooledRecords()
                assert not isinstance(items, Codebase)
                records.extend(good_records(items, report))
                show(1, 1)
            yield None if current in failed else records
