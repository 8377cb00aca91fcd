"""What is scanned: some files, and where they come from."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

from whyerr.ingest.validation import Problem

MAX_FILE_BYTES = 8 * 2**20
HOSTED = re.compile(r"(github\.com|gitlab\.com)[/:]([\w.-]+/[\w.-]+?)(?:\.git)?(?:[/#?]|$)")

Readers = dict[str, Callable[[], bytes]]


@dataclass(frozen=True)
class Project:
    key: str  # A later scan with this key replaces this one.
    repo: str
    files: Readers  # By the path that records will give.
    commit: str | None = None
    blob_url: str | None = None
    committed: dict[str, str] = field(default_factory=dict)  # Git's hash of each file at `commit`.
    version: str | None = None  # Shown by each record, but no part of its id.
    root: Path | None = None  # Where the paths start, if they are a folder's.
    problems: tuple[Problem, ...] = ()  # Met while listing the files.

    def link(self, path: str, data: bytes) -> str | None:
        """Only for a file that the repository has, at this path, as it is here."""
        if not self.blob_url:
            return None
        forms = (data, data.replace(b"\r\n", b"\n"))
        hashes = [hashlib.sha1(b"blob %d\0%s" % (len(form), form)).hexdigest() for form in forms]
        return f"{self.blob_url}/{quote(path)}" if self.committed.get(path) in hashes else None


def read_file(path: Path) -> bytes:
    """No more than it takes to tell that the file is too large."""
    if path.exists() and not path.is_file():  # Opening a pipe would wait for ever.
        raise OSError("it is not a plain file")
    with path.open("rb") as file:
        return file.read(MAX_FILE_BYTES + 1)
