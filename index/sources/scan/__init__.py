"""Make records from Python source."""

import zipfile
from collections.abc import Iterator

from index.record import Record
from index.sources.scan.locating import MAX_FILE_BYTES, Project, locate
from index.sources.scan.python_file import errors_in
from index.sources.validation import Problem, to_record

__all__ = ["Project", "locate", "scan_file"]


def scan_file(project: Project, path: str) -> Iterator[Record | Problem]:
    try:
        data = project.files[path]()
        if len(data) > MAX_FILE_BYTES:
            raise ValueError(f"it is over the limit of {MAX_FILE_BYTES // 2**20} MB")
        errors = errors_in(data)
    except (
        SyntaxError,
        ValueError,
        RecursionError,
        MemoryError,
        OSError,
        zipfile.BadZipFile,
    ) as error:
        yield Problem(path, f"skipped, as it can't be parsed: {error}", harmless=True)
        return
    link = project.link(path, data)
    seen = set()
    for fields in errors:
        if fields["errorMessage"] in seen:  # A file's message has one id, wherever it repeats.
            continue
        seen.add(fields["errorMessage"])
        fields = {"repo": project.repo, "filePath": path, **fields}
        if link:
            fields |= {
                "githubUrl": f"{link}#L{fields['lineNumber']}",
                "analyzedSha": project.commit,
            }
        given = {name: value for name, value in fields.items() if value is not None}
        yield to_record(given, f"{path}:{fields['lineNumber']}")
