"""A `Database` that is a copy of the store in PostgreSQL."""

import logging
import secrets
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from index.errors import Busy, Damaged, Unavailable, WhyerrError
from index.store import settings
from index.store.database import FILE_NAME, Database
from index.store.postgres import copying, forks, history, stamps
from index.store.postgres.history import Head
from index.store.postgres.link import Connection
from index.text import RULES_VERSION

if TYPE_CHECKING:
    from index.store.postgres.node import Node

_BRIEFLY = 0.2  # Seconds to wait for another process that is bringing the copy up to date.
_REFILL_AGAIN_AFTER = 10
log = logging.getLogger("whyerr")


class _Copy(Database):
    own_settings = copying.OWN_SETTINGS

    def _create(self) -> None:
        raise WhyerrError(f"The cache in {self.home.parent} has lost its {FILE_NAME}.")


class Cache(_Copy):
    def __init__(self, copy: Path, node: "Node") -> None:
        super().__init__(copy, timeout=node.timeout)
        self.home, self.store_name, self._node = node.folder.path, node.link.name, node
        self._cache_folder, self._link, self._jobs = node.folder, node.link, node.jobs
        self._unwatched = _Copy(copy, timeout=node.timeout)  # What it writes isn't sent back.
        copying.position(self)  # Damage to it shows here.
        self._confirmed_at = self._cache_folder.confirmed_at()
        self._inode = self.path.stat().st_ino
        self._is_ahead = self._cache_folder.is_ahead(copy)
        self._judged_by: object = None  # The store's state when the copy was found to be ahead.
        self._is_left_behind = self._predates_purge = False
        self._complaint: str | None = None  # The last one that was logged.
        self._following, self._writing = threading.Lock(), threading.Lock()

    @property
    def takes_writes(self) -> bool:
        return super().takes_writes and not self._node.read_only

    @property
    def lag(self) -> float:
        return max(0.0, time.time() - self._confirmed_at)

    @property
    def is_ahead(self) -> bool:
        return self._is_ahead

    def notice_other_writers(self) -> None:
        super().notice_other_writers()
        if self.is_abandoned or not self._following.acquire(blocking=False):
            return
        try:
            with self._unwatched.lock_timeout(_BRIEFLY):
                self.catch_up()
        except Busy:
            pass
        except WhyerrError as error:
            if not self._is_left_behind:
                self.complain(error)
        else:
            if self._complaint:
                log.info("The cache is up to date again.")
            self._complaint = None
        finally:
            self._following.release()

    def complain(self, error: WhyerrError) -> None:
        if str(error) != self._complaint:
            log.warning("%s Meanwhile, answers come from the cache.", error)
        self._complaint = str(error)

    def catch_up(self) -> None:
        started, copy = time.time(), self._unwatched
        with self._link.connection() as connection:
            if copying.position(copy) != history.head(connection):
                # The copy is locked first, so that the store's state is never the older one.
                with copy.own_transaction(), history.reading(connection):
                    self._pull(connection, history.head(connection))
        self._note_ahead(False)
        self._confirmed_at, self._predates_purge = started, copying.predates_purge(copy)
        self._cache_folder.confirm()

    def _pull(self, connection: Connection, head: Head | None) -> None:
        if not (head and copying.pull(self._unwatched, connection, history.readable(head))):
            self.check_is_not_ahead(connection, head)
            self._is_left_behind = True
            raise _refilling()

    def is_ahead_of(self, connection: Connection, head: Head | None) -> bool:
        if head is None:
            return True
        # It can take a look at every stamp, and only a rescue or a restore changes the answer.
        state = head.store_id, forks.settled_in_store(connection)
        try:
            position = copying.position(self._unwatched)
            if state == self._judged_by and not history.has(connection, position):
                return True
            is_ahead = forks.is_ahead(self._unwatched, position, connection, head)
        except Damaged:
            return self._is_ahead
        self._judged_by = state if is_ahead else None
        return is_ahead

    def check_is_not_ahead(self, connection: Connection, head: Head | None) -> None:
        self._note_ahead(self.is_ahead_of(connection, head))
        if self._is_ahead:
            self._is_left_behind = self._predates_purge = False
            self._jobs.release_all()
            raise self._cache_folder.ahead(of_nothing=head is None)

    def _note_ahead(self, is_ahead: bool) -> None:
        if is_ahead != self._is_ahead:
            self._is_ahead = is_ahead
            self._cache_folder.note_ahead(self.folder, is_ahead)

    @contextmanager
    def transaction(self, kind: str = "IMMEDIATE") -> Iterator[None]:
        if kind == "DEFERRED" or getattr(self._local, "is_writing", False):
            with self.own_transaction(kind):
                yield
            return
        if self.connection.in_transaction:
            raise RuntimeError("A write to the store can't join a transaction of the copy alone.")
        self._local.is_writing = True
        try:
            # The copy commits last. If it fails to, it gets the rows as any other node does.
            with self._turn() as (connection, head, outer):
                outer.enter_context(self.own_transaction())
                yield
                if not getattr(self._local, "keeps_stamps", False):
                    stamps.renew(self)
                stamps.clear_notes(self)
                copying.push(self, connection, head)
        finally:
            self._local.is_writing = False

    @contextmanager
    def without_new_stamps(self) -> Iterator[None]:
        self._local.keeps_stamps = True
        try:
            yield
        finally:
            self._local.keeps_stamps = False

    def purge(self) -> None:
        """Each node then fills a new copy, and goes on with its old one until that is ready."""
        with self.transaction():
            settings.write(self, "purged", secrets.token_hex(8))
        self._predates_purge = True

    def replace_all(self, index: Database, is_expendable: Callable[[], bool]) -> bool:
        with self._turn() as (connection, head, _):
            if not is_expendable():
                return False
            copying.push_all(index, self, connection, head)
        self._is_left_behind = True
        return True

    @contextmanager
    def _turn(self) -> Iterator[tuple[Connection, Head, ExitStack]]:
        """The store's lock, with the copy up to date. The stack is left after the commit."""
        if self._node.read_only:
            raise WhyerrError("This node is read-only. Run it without --read-only to write.")
        if self.is_abandoned:
            raise _refilling()
        with ExitStack() as outer:
            # So that a process needs one connection, however many of its threads wait.
            if not self._writing.acquire(timeout=self.timeout):
                raise history.busy(self.timeout)
            outer.callback(self._writing.release)
            outer.enter_context(self._unwatched.lock_timeout(self.timeout))
            self.catch_up()  # Most of it before the lock, which keeps every node waiting.
            with (
                self._link.connection() as connection,
                history.locked(connection, self.timeout) as head,
            ):
                with self._unwatched.own_transaction():
                    self._pull(connection, head)
                if (settings.read(self, "rules") or 1) > RULES_VERSION:
                    raise Unavailable(history.NEWER)
                yield connection, head, outer

    def claim(self, jobs: Iterable[str], most: int) -> list[str]:
        if self._is_ahead:  # It couldn't save its work.
            self.catch_up()
        return self._jobs.claim(jobs, most)

    def release(self, jobs: Iterable[str]) -> None:
        self._jobs.release(jobs)

    def holds(self, job: str) -> bool:
        return self._jobs.holds(job)

    @property
    def is_gone(self) -> bool:
        try:
            return self.path.stat().st_ino != self._inode
        except OSError:
            return True

    @property
    def is_abandoned(self) -> bool:
        return self.is_gone or bool(self.damage or self._unwatched.damage) or self._is_left_behind

    @property
    def needs_refill(self) -> bool:
        return self.is_abandoned or self._predates_purge

    def is_outdated(self) -> bool:
        return (self.needs_refill and time.monotonic() >= self._retry_at) or super().is_outdated()

    def reopened(self) -> "Cache":
        try:
            return self._node.open_anew(self if self.needs_refill else None)
        except WhyerrError as error:
            if not isinstance(error, Unavailable):  # Such as a disk that the new copy fills up.
                self._retry_at = time.monotonic() + _REFILL_AGAIN_AFTER
            self.complain(error)
            raise

    def tidy(self) -> None:
        self._cache_folder.delete_other_copies()

    def clone_to(self, path: Path) -> None:
        """Unlike `copy_to`, it makes a cache's copy, not an index."""
        super().copy_to(path)

    def copy_to(self, path: Path) -> None:
        super().copy_to(path)
        with self.explained(), closing(sqlite3.connect(path, isolation_level=None)) as copy:
            copy.execute(f"DROP TABLE {self.own_settings}")
            copy.execute("DELETE FROM meta WHERE rowid <= 0")

    def close(self) -> None:
        super().close()
        self._unwatched.close()
        self._node.close()

    def _prepare(self, connection: sqlite3.Connection) -> None:
        super()._prepare(connection)
        copying.watch(connection)
        stamps.watch(connection)


def _refilling() -> Unavailable:
    return Unavailable("This node is filling its cache anew. Try again in a moment.")
