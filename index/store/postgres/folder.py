"""A cache's folder: a mark that names its store, and the copy that is in use.

A copy that can't be brought up to date is never changed in place. It goes on answering while the
next one is filled beside it.
"""

import json
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from index.errors import Unavailable, WhyerrError
from index.permissions import make_folder, make_private
from index.store.database import CACHE_MARK, FILE_NAME

_COPIES = "copy-" + "[0-9a-f]" * 12


class Mark(NamedTuple):
    store_id: str
    fingerprint: str  # Of the store's address, to know it by while it is down.
    copy: str


class CacheFolder:
    def __init__(self, path: Path) -> None:
        self.path, self._mark = path.absolute(), path.absolute() / CACHE_MARK

    def check_holds_no_index(self) -> None:
        if (self.path / FILE_NAME).exists():
            raise WhyerrError(
                f"{self.path} holds an index, so it can't be a store's cache, and was left as it "
                "is. Give another --index. To move it into the store, use `whyerr upload`."
            )

    def foreign(self) -> WhyerrError:
        return WhyerrError(
            f"{self.path} is the cache of another store, and was left as it is. Check --store, or "
            "give another --index. Delete this one only if that store is gone for good."
        )

    def emptied(self) -> Unavailable:
        return Unavailable(
            "The store's database is empty. Restore it. Without a dump, `whyerr backup` saves "
            f"what the cache in {self.path} holds; to start afresh, delete that folder."
        )

    def mark(self) -> Mark | None:
        try:
            mark = Mark(**json.loads(self._mark.read_bytes()))
            return mark if Path(mark.copy).name == mark.copy else None
        except (OSError, ValueError, TypeError):
            return None

    def set_mark(self, mark: Mark) -> None:
        draft = self._mark.with_suffix(f".{os.getpid()}")
        draft.write_text(json.dumps(mark._asdict()))
        draft.replace(self._mark)

    def confirm(self) -> None:
        """The mark's time says when the copy was last up to date, to one who starts without."""
        with suppress(OSError):
            os.utime(self._mark)

    def confirmed_at(self) -> float:
        try:
            return self._mark.stat().st_mtime
        except OSError:
            return 0.0

    @contextmanager
    def filling(self) -> Iterator[None]:
        make_folder(self.path)
        with FileLock(self.path / "fill.lock"):
            yield
        make_private(self.path)

    @contextmanager
    def new_copy(self) -> Iterator[Path]:
        folder = self.path / f"copy-{secrets.token_hex(6)}"
        make_folder(folder)
        try:
            yield folder
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise

    def delete_other_copies(self) -> None:
        """Also what a crash left. Processes that still read one keep what they have open."""
        if len(copies := list(self.path.glob(_COPIES))) < 2:
            return
        with suppress(Timeout, OSError), FileLock(self.path / "fill.lock", timeout=0):
            if mark := self.mark():
                for copy in copies:
                    if copy.name != mark.copy:
                        shutil.rmtree(copy, ignore_errors=True)
