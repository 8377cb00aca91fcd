"""A cache's folder: a manifest that names its store, and the copy that is in use.

A copy that can't be brought up to date is never changed in place. It goes on answering while the
next one is filled beside it. One that is ahead of the store is never replaced.
"""

import json
import os
import secrets
import shlex
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from index.errors import NoIndex, Unavailable, WhyerrError, disk_error
from index.permissions import make_folder, make_private
from index.store.database import CACHE_MANIFEST, FILE_NAME

_COPIES = "copy-" + "[0-9a-f]" * 12
_AHEAD = "ahead"  # An empty file in a copy's folder, for when the store or the copy can't be read.


class Manifest(NamedTuple):
    store_id: str
    fingerprint: str  # Of the store's address, to know it by while it is down.
    copy: str


class CacheFolder:
    def __init__(self, path: Path) -> None:
        self.path, self._manifest = path.absolute(), path.absolute() / CACHE_MANIFEST

    def check_holds_no_index(self) -> None:
        if (self.path / FILE_NAME).exists():
            raise WhyerrError(
                f"{self.path} holds an index, so it can't be a store's cache, and was left as it "
                "is. Give another --index. To move it into the store, use `whyerr upload`."
            )

    def foreign_error(self) -> WhyerrError:
        return WhyerrError(
            f"{self.path} is the cache of another store, and was left as it is. Check --store, or "
            "give another --index. If that store is lost and this one replaces it, put the cache's "
            f"writes back with `{self._rescue_command}`."
        )

    def missing_error(self) -> NoIndex:
        return NoIndex(
            f"There is no cache in {self.path}. Give the --index of a node that is ahead of the "
            "store: its log names it."
        )

    def ahead_error(self, *, store_is_empty: bool) -> Unavailable:
        cause = (
            "The store's database is empty"
            if store_is_empty
            else "The store lacks writes that this node has, as after a restore or a failover"
        )
        return Unavailable(
            f"{cause}. This node is ahead of it, keeps its copy, and takes no writes until you put "
            f"that back: run `{self._rescue_command}` on it, with the same --store."
        )

    @property
    def _rescue_command(self) -> str:
        return f"whyerr rescue --index {shlex.quote(str(self.path))}"

    def is_ahead(self, copy: Path) -> bool:
        return (copy / _AHEAD).exists()

    def set_ahead(self, copy: Path, is_ahead: bool) -> None:
        with suppress(OSError):
            if is_ahead:
                (copy / _AHEAD).touch(0o600)
            else:
                (copy / _AHEAD).unlink()

    def has_copy(self, manifest: Manifest) -> bool:
        return (self.path / manifest.copy / FILE_NAME).exists()

    def manifest(self) -> Manifest | None:
        try:
            manifest = Manifest(**json.loads(self._manifest.read_bytes()))
            return manifest if Path(manifest.copy).name == manifest.copy else None
        except (FileNotFoundError, NotADirectoryError, ValueError, TypeError):
            return None
        except OSError as error:  # Taken for no manifest, it would have the copy replaced.
            raise disk_error(self.path, error) from error

    def neighbours(self, store_id: str) -> list[Path]:
        """Return this store's copies in the folders beside this one, the last used first."""
        found = []
        for path in self.path.parent.iterdir():
            with suppress(WhyerrError):
                manifest = (other := CacheFolder(path)).manifest()
                if manifest and manifest.store_id == store_id:
                    found.append((other.confirmed_at(), path / manifest.copy))
        return [copy for _, copy in sorted(found, reverse=True)]

    def set_manifest(self, manifest: Manifest) -> None:
        draft = self._manifest.with_suffix(f".{os.getpid()}")
        draft.write_text(json.dumps(manifest._asdict()))
        draft.replace(self._manifest)

    def confirm(self) -> None:
        """Record that the copy is up to date now, for a process that starts during an outage."""
        with suppress(OSError):
            os.utime(self._manifest)

    def confirmed_at(self) -> float:
        try:
            return self._manifest.stat().st_mtime
        except OSError:
            return 0.0

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Keep other processes from filling or deleting a copy."""
        try:
            make_folder(self.path)
            with FileLock(self.path / "fill.lock"):
                yield
        except (OSError, sqlite3.OperationalError) as error:
            raise disk_error(self.path, error) from error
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

    def delete_old_copies(self) -> None:
        """Delete all but the current copy. A process that still reads one keeps it open."""
        if len(copies := list(self.path.glob(_COPIES))) < 2:
            return
        with suppress(Timeout, OSError, WhyerrError), FileLock(self.path / "fill.lock", timeout=0):
            if manifest := self.manifest():
                for copy in copies:
                    if copy.name != manifest.copy:
                        shutil.rmtree(copy, ignore_errors=True)
