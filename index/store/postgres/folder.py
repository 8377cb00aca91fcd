"""A cache's folder: a mark that names its store, and the copy that is in use.

A copy that can't be brought up to date is never changed in place. It goes on answering while the
next one is filled beside it. One that is ahead of the store is never replaced.
"""

import json
import os
import secrets
import shlex
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from index.errors import NoIndex, Unavailable, WhyerrError, disk_error
from index.permissions import make_folder, make_private
from index.store.database import CACHE_MARK, FILE_NAME

_COPIES = "copy-" + "[0-9a-f]" * 12
_AHEAD = "ahead"  # An empty file in a copy's folder, for when the store or the copy can't be read.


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
            "give another --index. If that store is lost and this one replaces it, put the cache's "
            f"writes back with `{self._rescue}`."
        )

    def missing(self) -> NoIndex:
        return NoIndex(
            f"There is no cache in {self.path}. Give the --index of a node that is ahead of the "
            "store: its log names it."
        )

    def ahead(self, *, of_nothing: bool) -> Unavailable:
        cause = (
            "The store's database is empty"
            if of_nothing
            else "The store lacks writes that this node has, as after a restore or a failover"
        )
        return Unavailable(
            f"{cause}. This node is ahead of it, keeps its copy, and takes no writes until you put "
            f"that back: run `{self._rescue}` on it, with the same --store."
        )

    @property
    def _rescue(self) -> str:
        return f"whyerr rescue --index {shlex.quote(str(self.path))}"

    def is_ahead(self, copy: Path) -> bool:
        return (copy / _AHEAD).exists()

    def note_ahead(self, copy: Path, is_ahead: bool) -> None:
        with suppress(OSError):
            if is_ahead:
                (copy / _AHEAD).touch(0o600)
            else:
                (copy / _AHEAD).unlink()

    def has_copy(self, mark: Mark) -> bool:
        return (self.path / mark.copy / FILE_NAME).exists()

    def mark(self) -> Mark | None:
        try:
            mark = Mark(**json.loads(self._mark.read_bytes()))
            return mark if Path(mark.copy).name == mark.copy else None
        except (FileNotFoundError, NotADirectoryError, ValueError, TypeError):
            return None
        except OSError as error:  # Taken for no mark, it would have the copy replaced.
            raise disk_error(self.path, error) from error

    def neighbours(self, store_id: str) -> list[Path]:
        """This store's copies in the folders beside this one, the most recently used first."""
        found = []
        for path in self.path.parent.iterdir():
            with suppress(WhyerrError):
                if (mark := (other := CacheFolder(path)).mark()) and mark.store_id == store_id:
                    found.append((other.confirmed_at(), path / mark.copy))
        return [copy for _, copy in sorted(found, reverse=True)]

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
        with suppress(Timeout, OSError, WhyerrError), FileLock(self.path / "fill.lock", timeout=0):
            if mark := self.mark():
                for copy in copies:
                    if copy.name != mark.copy:
                        shutil.rmtree(copy, ignore_errors=True)
