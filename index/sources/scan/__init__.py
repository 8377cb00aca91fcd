"""Make records from Python source."""

import gc
import itertools
import os
import zipfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor

from index.record import Record
from index.sources.scan.locating import MAX_FILE_BYTES, Project, locate
from index.sources.scan.python_file import Fields, errors_in
from index.sources.validation import Problem, to_record

__all__ = ["Project", "locate", "scan"]

_FILES_AT_ONCE = 400


def scan(project: Project) -> Iterator[list[Record | Problem]]:
    """What each file gives, in turn."""
    paths = iter(project.files)
    # Syntax trees are many small objects, which would set off the collector all the time.
    workers = min(8, os.cpu_count() or 1)
    with ProcessPoolExecutor(workers, initializer=gc.set_threshold, initargs=(200_000,)) as pool:
        while sources := {p: _read(project, p) for p in itertools.islice(paths, _FILES_AT_ONCE)}:
            parsed = pool.map(_parse, sources.values(), chunksize=8)
            for (path, data), errors in zip(sources.items(), parsed, strict=True):
                if isinstance(errors, str):
                    yield [
                        Problem(path, f"skipped, as it can't be parsed: {errors}", harmless=True)
                    ]
                elif isinstance(data, bytes):
                    yield _records(project, path, data, errors)


def _read(project: Project, path: str) -> bytes | str:
    """The file, or why it can't be had."""
    try:
        data = project.files[path]()
    except (OSError, zipfile.BadZipFile) as error:
        return str(error)
    return data if len(data) <= MAX_FILE_BYTES else f"it is over {MAX_FILE_BYTES // 2**20} MB"


def _parse(data: bytes | str) -> list[Fields] | str:
    try:
        return errors_in(data) if isinstance(data, bytes) else data
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return str(error)


def _records(
    project: Project, path: str, data: bytes, errors: list[Fields]
) -> list[Record | Problem]:
    link = project.link(path, data)
    records: dict[str, Record | Problem] = {}
    for error in errors:
        if error["errorMessage"] in records:  # A file's message has one id, wherever it repeats.
            continue
        fields = {"repo": project.repo, "filePath": path, **error}
        if link:
            fields |= {"githubUrl": f"{link}#L{error['lineNumber']}", "analyzedSha": project.commit}
        given = {name: value for name, value in fields.items() if value is not None}
        records[error["errorMessage"]] = to_record(given, f"{path}:{error['lineNumber']}")
    return list(records.values())
