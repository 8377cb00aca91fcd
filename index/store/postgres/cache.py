"""A `Database` that is a copy of the store in PostgreSQL."""

import logging
import secrets
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from index.errors import Busy, Damaged, Unavailable, WhyerrError
from index.store import migrations, settings, sqlite_errors
from index.store.database import Database
from index.store.postgres import forks, history, replication, timestamps
from index.store.postgres.folder import CacheFolder
from index.store.postgres.history import Head
from index.store.postgres.jobs import Jobs
from index.store.postgres.pool import Connection, Pool

_SHORT_TIMEOUT = 0.2  # Seconds to wait for another process that is bringing the copy up to date.
_REFILL_AGAIN_AFTER = 10
_REFILLING = "This node is filling its cache anew. Try again in a moment."
log = logging.getLogger("whyerr")


class _Copy(Database):
    local_settings = replication.LOCAL_SETTINGS

    def _migrate(self) -> None:
        """Do nothing: a copy keeps the format that the store had when it was filled."""


class Cache(_Copy):
    def __init__(
        self,
        copy: Path,
        pool: Pool,
        jobs: Jobs,
        reopen: Callable[["Cache | None"], "Cache"],
        *,
        may_write: bool,
        timeout: float | None,
    ) -> None:
        """`reopen` returns the next cache, and is given this one if it must be refilled."""
        super().__init__(copy, create=False, timeout=timeout)
        self._cache_folder, self._pool, self._jobs = CacheFolder(copy.parent), pool, jobs
        self.home, self.store_name = copy.parent, pool.name
        self._reopen, self._may_write = reopen, may_write
        self._unwatched = _Copy(copy, create=False, timeout=timeout)  # Its writes aren't sent back.
        replication.position(self)  # Damage to it shows here.
        self._confirmed_at = self._cache_folder.confirmed_at()
        self._inode = self.path.stat().st_ino
        self.is_ahead = self._cache_folder.is_ahead(copy)
        self._ahead_of: object = None  # The store's state when the copy was found to be ahead.
        self._is_left_behind = self._predates_purge = False
        self._last_warning: str | None = None
        self._polling, self._writing = threading.Lock(), threading.Lock()

    @property
    def takes_writes(self) -> bool:
        return super().takes_writes and self._may_write

    @property
    def lag(self) -> float:
        return max(0.0, time.time() - self._confirmed_at)

    def poll(self) -> None:
        super().poll()
        if self.is_abandoned or not self._polling.acquire(blocking=False):
            return
        try:
            with self._unwatched.lock_timeout(_SHORT_TIMEOUT):
                self.catch_up()
        except Busy:
            pass
        except WhyerrError as error:
            if not self._is_left_behind:
                self._warn_once(error)
        else:
            if self._last_warning and not self.needs_refill:
                log.info("The cache is up to date again.")
                self._last_warning = None
        finally:
            self._polling.release()

    def _warn_once(self, error: WhyerrError) -> None:
        if str(error) != self._last_warning:
            log.warning("%s Meanwhile, answers come from the cache.", error)
        self._last_warning = str(error)

    def catch_up(self) -> None:
        started, copy = time.time(), self._unwatched
        with self._pool.connection() as connection:
            if replication.position(copy) != history.head(connection):
                # The copy is locked first, so that the store's state is never the older one.
                with copy.local_transaction(), history.reading(connection) as head:
                    self._pull(connection, head)
        self._set_ahead(False)
        self._confirmed_at, self._predates_purge = started, replication.predates_purge(copy)
        self._cache_folder.confirm()

    def _pull(self, connection: Connection, head: Head | None) -> None:
        if not (head and replication.pull(self._unwatched, connection, history.supported(head))):
            self.check_is_not_ahead(connection, head)
            self._is_left_behind = True
            raise Unavailable(_REFILLING)

    def is_ahead_of(self, connection: Connection, head: Head | None) -> bool:
        if head is None:
            return True
        # This can read every timestamp, and only a rescue or a restore changes the answer.
        state = head.store_id, forks.rescued_in_store(connection)
        try:
            position = replication.position(self._unwatched)
            if state == self._ahead_of and not history.has(connection, position):
                return True
            is_ahead = forks.is_ahead(self._unwatched, position, connection, head)
        except Damaged:
            return self.is_ahead
        self._ahead_of = state if is_ahead else None
        return is_ahead

    def check_is_not_ahead(self, connection: Connection, head: Head | None) -> None:
        self._set_ahead(self.is_ahead_of(connection, head))
        if self.is_ahead:
            self._is_left_behind = self._predates_purge = False
            self._jobs.release_all()
            raise self._cache_folder.ahead_error(store_is_empty=head is None)

    def _set_ahead(self, is_ahead: bool) -> None:
        if is_ahead != self.is_ahead:
            self.is_ahead = is_ahead
            self._cache_folder.set_ahead(self.folder, is_ahead)

    @contextmanager
    def transaction(self, kind: str = "IMMEDIATE") -> Iterator[None]:
        if kind == "DEFERRED" or getattr(self._local, "is_writing", False):
            with self.local_transaction(kind):
                yield
            return
        if self.connection.in_transaction:
            raise RuntimeError("A write to the store can't join a transaction of the copy alone.")
        self._local.is_writing = True
        try:
            # The copy commits last. If it fails to, it gets the rows as any other node does.
            with self._write_lock() as (connection, head, outer):
                outer.enter_context(self.local_transaction())
                yield
                timestamps.update(self, skip=getattr(self._local, "is_undated", False))
                replication.push(self, connection, head)
        finally:
            self._local.is_writing = False

    @contextmanager
    def without_timestamps(self) -> Iterator[None]:
        self._local.is_undated = True
        try:
            yield
        finally:
            self._local.is_undated = False

    def purge(self) -> None:
        """Make each node fill a new copy. It goes on with its old one until that is ready."""
        with self.transaction():
            settings.write(self, "purged", secrets.token_hex(8))
        self._predates_purge = True

    def replace_all(self, index: Database, is_expendable: Callable[[], bool]) -> bool:
        with self._write_lock() as (connection, head, _):
            if not is_expendable():
                return False
            replication.push_all(index, self, connection, head)
        self._is_left_behind = True
        return True

    @contextmanager
    def _write_lock(self) -> Iterator[tuple[Connection, Head, ExitStack]]:
        """Hold the store's lock, with the copy up to date. The stack exits after the commit."""
        if not self._may_write:
            raise WhyerrError("This node is read-only. Run it without --read-only to write.")
        if self.is_abandoned:
            raise Unavailable(_REFILLING)
        with ExitStack() as outer:
            # So that a process needs one connection, however many of its threads wait.
            if not self._writing.acquire(timeout=self.timeout):
                raise sqlite_errors.busy("the store", self.timeout)
            outer.callback(self._writing.release)
            outer.enter_context(self._unwatched.lock_timeout(self.timeout))
            self.catch_up()  # Most of it before the lock, which keeps every node waiting.
            if self.has_old_format:
                raise Unavailable("The store isn't migrated yet. This node's log says why.")
            with (
                self._pool.connection() as connection,
                history.locked(connection, self.timeout) as head,
            ):
                with self._unwatched.local_transaction():
                    self._pull(connection, head)
                if settings.has_newer_rules(self):
                    raise Unavailable(history.NEWER)
                yield connection, head, outer

    def claim(self, jobs: Iterable[str], most: int) -> list[str]:
        if self.is_ahead:  # It couldn't save its work.
            self.catch_up()
        return self._jobs.claim(jobs, most)

    def release(self, jobs: Iterable[str]) -> None:
        self._jobs.release(jobs)

    def holds(self, job: str) -> bool:
        return self._jobs.holds(job)

    @property
    def is_deleted(self) -> bool:
        try:
            return self.path.stat().st_ino != self._inode
        except OSError:
            return True

    @property
    def is_abandoned(self) -> bool:
        return bool(
            self.is_deleted or self.damage or self._unwatched.damage or self._is_left_behind
        )

    @property
    def needs_refill(self) -> bool:
        should_migrate = self.has_old_format and self._may_write and not self.is_ahead
        return self.is_abandoned or self._predates_purge or should_migrate

    def is_outdated(self) -> bool:
        return (self.needs_refill and time.monotonic() >= self._retry_at) or super().is_outdated()

    def reopened(self) -> "Cache":
        try:
            return self._reopen(self if self.needs_refill else None)
        except WhyerrError as error:
            if not isinstance(error, Unavailable):  # Such as a disk that the new copy fills up.
                self._retry_at = time.monotonic() + _REFILL_AGAIN_AFTER
            self._warn_once(error)
            raise

    def delete_old_copies(self) -> None:
        self._cache_folder.delete_old_copies()

    def copy_to(self, path: Path, *, as_cache: bool = False) -> None:
        """Make a plain index of it, unless `as_cache`."""
        super().copy_to(path)
        if not as_cache:
            with self.translating_errors(), closing(sqlite3.connect(path)) as copy, copy:
                copy.execute(f"DROP TABLE {self.local_settings}")
                copy.execute("DELETE FROM meta WHERE rowid <= 0")

    def close(self) -> None:
        super().close()
        self._unwatched.close()
        self._jobs.release_all()
        self._pool.close()

    def _prepare(self, connection: sqlite3.Connection) -> None:
        connection.create_function("digest", -1, timestamps.digest, deterministic=True)
        if migrations.format_of(connection) == migrations.latest_format():
            replication.watch(connection)
            timestamps.watch(connection)
        else:
            migrations.add_shims(connection)
