"""Scan codebases: hand their files to the parser processes, and turn the results into records."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future
from contextlib import closing

from index.record import Record
from whyerr.ingest.code.codebase import Codebase
from whyerr.ingest.code.disk import MAX_FILE_BYTES
from whyerr.ingest.code.parsing import Parsed
from whyerr.ingest.code.spool import SpooledRecords
from whyerr.ingest.code.workers import File, Workers
from whyerr.ingest.source import OnProgress
from whyerr.ingest.validation import OnProblem, Problem, good_records, to_record

_BATCH_BYTES = 2**18
_BATCH_FILES = 64
# A syntax tree is up to 100 times its source, so this bounds the workers' memory as well as ours.
_BYTES_AHEAD = 4 * 2**20
_BATCHES_AHEAD = 64

_Submitted = tuple[Codebase, list[File], Future[list[Parsed]]]


def scan(
    codebases: Iterable[Codebase], on_problem: OnProblem, on_progress: OnProgress = lambda *_: None
) -> Generator[SpooledRecords, None, None]:
    """Yield each codebase's records. Progress is counted in the files of the current one."""
    records, done = SpooledRecords(), 0
    with closing(Workers()) as workers:
        for codebase, files, future in _submit_ahead(codebases, workers):
            for problem in () if done else codebase.problems:
                on_problem(problem)
            for file, parsed in zip(files, future.result(), strict=True):
                records.extend(good_records(_records(codebase, *file, parsed), on_problem))
            on_progress(done := done + len(files), len(codebase.files))
            if done == len(codebase.files):
                yield records
                records, done = SpooledRecords(), 0


def _submit_ahead(codebases: Iterable[Codebase], workers: Workers) -> Iterator[_Submitted]:
    """Yield the batches in order, with the workers kept a bounded distance ahead."""
    ahead: deque[_Submitted] = deque()
    sizes: deque[int] = deque()
    for codebase in codebases:
        for files, size in _batches(codebase):
            while ahead and (len(ahead) >= _BATCHES_AHEAD or size + sum(sizes) > _BYTES_AHEAD):
                sizes.popleft()
                yield ahead.popleft()
            ahead.append((codebase, files, workers.submit(files)))
            sizes.append(size)
    while ahead:
        yield ahead.popleft()


def _batches(codebase: Codebase) -> Iterator[tuple[list[File], int]]:
    """Yield the files in batches, each with its size. An empty codebase gives one empty batch."""
    files: list[File] = []
    size = 0
    for path, read in codebase.files.items():
        if size >= _BATCH_BYTES or len(files) >= _BATCH_FILES:
            yield files, size
            files, size = [], 0
        try:
            data: bytes | str = read()
        except OSError as error:
            data = str(error)
        if len(data) > MAX_FILE_BYTES:
            data = f"it is over {MAX_FILE_BYTES // 2**20} MB"
        files.append((path, data))
        size += len(data)
    yield files, size


def _records(
    codebase: Codebase, path: str, data: bytes | str, errors: Parsed
) -> Iterator[Record | Problem]:
    if isinstance(errors, str):
        yield Problem(path, f"skipped, as it can't be parsed: {errors}", harmless=True)
        return
    link = codebase.link(path, data) if errors and isinstance(data, bytes) else None
    for error in errors:
        line = error["lineNumber"]
        fields = {"repo": codebase.repo, "filePath": path, **error, "version": codebase.version}
        if link:
            fields |= {"githubUrl": f"{link}#L{line}", "analyzedSha": codebase.commit}
        given = {name: value for name, value in fields.items() if value is not None}
        yield to_record(given, f"{path}:{line}")
