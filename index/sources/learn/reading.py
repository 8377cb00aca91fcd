"""Parts to records."""

from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace

from index.sources.learn.part import UNREADABLE, Items, Part, Use
from index.sources.scan import Project, Spool, scan_all
from index.sources.validation import OnProblem, Problem, good_records


def read_parts(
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
