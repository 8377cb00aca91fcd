"""The files of one package or folder that is to be scanned, and where they come from."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

from whyerr.ingest.validation import Problem

HOSTED_REPO = re.compile(r"(github\.com|gitlab\.com)[/:]([\w.-]+/[\w.-]+?)(?:\.git)?(?:[/#?]|$)")

Readers = dict[str, Callable[[], bytes]]


@dataclass(frozen=True)
class Codebase:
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
        """Return a file's address on the web, if the commit has it exactly as it is here."""
        if not self.blob_url:
            return None
        spellings = (data, data.replace(b"\r\n", b"\n"))
        hashes = [hashlib.sha1(b"blob %d\0%s" % (len(s), s)).hexdigest() for s in spellings]
        return f"{self.blob_url}/{quote(path)}" if self.committed.get(path) in hashes else None
