"""Read the parts that a plan lists."""

from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from index.record import Record
from whyerr.ingest.code.project import Project
from whyerr.ingest.code.scanning import scan_all
from whyerr.ingest.code.spool import Spool
from whyerr.ingest.project.part import UNREADABLE, Items, Part, Use
from whyerr.ingest.project.planning import Job, Plan
from whyerr.ingest.source import OnProgress
from whyerr.ingest.validation import OnProblem, Problem, good_records


class Result(NamedTuple):
    job: Job
    records: Sequence[Record]
    own_count: int  # The first this many records are this project's, and the rest other projects'.


def read_jobs(
    plan: Plan, on_problem: OnProblem, on_progress: OnProgress
) -> Generator[Result, None, None]:
    """Yield each job's records. One that can't be read whole is left out, so its old ones stay."""
    for job in plan.jobs:
        plan.add_shared(job)
    jobs = sorted(plan.jobs, key=lambda job: job.parts[0].use if job.parts else Use.DOCUMENT)
    parts = [part for job in jobs for part in job.parts]

    def show(done: float) -> None:
        on_progress(int(done * 100), len(parts) * 100)

    with closing(_read_parts(parts, on_problem, show)) as readings:
        for job in jobs:
            copies = list(islice(readings, len(job.parts)))
            if None in copies:
                continue
            records, *others = [copy for copy in copies if copy is not None] or [Spool()]
            sizes = [0, len(records)]
            for copy in others:  # Where editions share an id, this project's comes first.
                records += copy
                sizes.append(len(records))
            yield Result(job, records, sizes[len(job.own)])


def _read_parts(
    parts: Sequence[Part], on_problem: OnProblem, on_progress: Callable[[float], None]
) -> Generator[Spool | None, None, None]:
    """Each one's records, or None if it can't be read. Those that are scanned must come first.

    `on_progress` hears how many are done.
    """
    done = 0
    failed: deque[bool] = deque()

    def skipped(problem: Problem) -> None:
        part = parts[done]
        where = problem.where if part.use >= Use.OWN else f"{part.name}: {problem.where}"
        on_problem(replace(problem, where=where, harmless=True))

    def read(part: Part) -> Project | Items | None:
        try:
            return part.read()
        except UNREADABLE as error:
            on_problem(Problem(part.name, f"skipped: {error}", harmless=True))
            return None

    def projects() -> Iterator[Project]:
        for part in (part for part in parts if part.use <= Use.OWN):
            project = read(part)
            failed.append(project is None)
            yield project if isinstance(project, Project) else Project("", "", {})

    with closing(scan_all(projects(), skipped, lambda share: on_progress(done + share))) as scans:
        for records in scans:
            yield None if failed.popleft() else records
            done += 1
    for part in parts[done:]:
        items, records = read(part), Spool()
        assert not isinstance(items, Project)
        records += good_records(items or [], skipped)
        yield None if items is None else records
        on_progress(done := done + 1)
