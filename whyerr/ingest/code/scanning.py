"""Scan projects: hand their files to the parser processes, and turn the results into records."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future
from contextlib import closing
from typing import NamedTuple

from index.record import Record
from whyerr.ingest.code.parsing import Parsed
from whyerr.ingest.code.project import MAX_FILE_BYTES, Project
from whyerr.ingest.code.spool import Spool
from whyerr.ingest.code.workers import File, Workers
from whyerr.ingest.validation import OnProblem, Problem, good_records, to_record

_BATCH_BYTES = 2**18
_BATCH_FILES = 64
# A syntax tree is up to 100 times its source, so this bounds the workers' memory as well as ours.
_BYTES_AHEAD = 4 * 2**20
_BATCHES_AHEAD = 64

Items = list[Record | Problem]


class _Batch(NamedTuple):
    project: Project
    files: list[File]
    size: int
    is_last: bool  # Of its project.


def scan(project: Project) -> Iterator[Items]:
    """What each file gives, in turn."""
    problems = list(project.problems)
    for _, files in _scanned([project]):
        for items in files:
            yield [*problems, *items]
            problems = []


def scan_all(
    projects: Iterable[Project], on_problem: OnProblem, on_progress: Callable[[float], None]
) -> Generator[Spool, None, None]:
    """Each project's records, in turn. `projects` is read only a little ahead.

    `on_progress` hears what share of the project in hand is done.
    """
    records, done = Spool(), 0
    for batch, files in _scanned(projects):
        project, done = batch.project, done + len(files)
        for items in files:
            records += good_records(items, on_problem)
        records += good_records(project.problems if batch.is_last else [], on_problem)
        on_progress(done / max(len(project.files), 1))
        if batch.is_last:
            yield records
            records, done = Spool(), 0


def _scanned(projects: Iterable[Project]) -> Iterator[tuple[_Batch, list[Items]]]:
    ahead: deque[tuple[_Batch, Future[list[Parsed]]]] = deque()

    def oldest() -> tuple[_Batch, list[Items]]:
        batch, future = ahead.popleft()
        pairs = zip(batch.files, future.result(), strict=True)
        return batch, [_items(batch.project, *file, parsed) for file, parsed in pairs]

    with closing(Workers()) as workers:
        for batch in (batch for project in projects for batch in _batches(project)):
            while ahead and (
                len(ahead) >= _BATCHES_AHEAD
                or batch.size + sum(waiting.size for waiting, _ in ahead) > _BYTES_AHEAD
            ):
                yield oldest()
            ahead.append((batch, workers.submit(batch.files)))
        while ahead:
            yield oldest()


def _batches(project: Project) -> Iterator[_Batch]:
    files: list[File] = []
    size = 0
    for path in project.files:
        if size >= _BATCH_BYTES or len(files) >= _BATCH_FILES:
            yield _Batch(project, files, size, is_last=False)
            files, size = [], 0
        files.append((path, data := _read(project, path)))
        size += len(data)
    yield _Batch(project, files, size, is_last=True)


def _read(project: Project, path: str) -> bytes | str:
    """The file, or why it can't be had."""
    try:
        data = project.files[path]()
    except OSError as error:
        return str(error)
    return data if len(data) <= MAX_FILE_BYTES else f"it is over {MAX_FILE_BYTES // 2**20} MB"


def _items(project: Project, path: str, data: bytes | str, errors: Parsed) -> Items:
    if isinstance(errors, str):
        return [Problem(path, f"skipped, as it can't be parsed: {errors}", harmless=True)]
    link = project.link(path, data) if errors and isinstance(data, bytes) else None
    items = []
    for error in errors:
        fields = {"repo": project.repo, "filePath": path, **error, "version": project.version}
        if link:
            fields |= {"githubUrl": f"{link}#L{error['lineNumber']}", "analyzedSha": project.commit}
        given = {name: value for name, value in fields.items() if value is not None}
        items.append(to_record(given, f"{path}:{error['lineNumber']}"))
    return items
