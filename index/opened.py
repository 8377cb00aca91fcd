"""The part of `Catalog` that keeps an index open and current, whatever happens to its files."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import TypeVar
from weakref import WeakSet

from index.errors import Damaged, Unavailable, WhyerrError
from index.search.bases import Progress
from index.search.current import Searches
from index.search.snapshot import Snapshot
from index.store import Store, opening
from index.store.database import Database
from index.store.deriving import derive_again
from index.store.inventory import Inventory
from index.store.lookup import Lookup
from index.store.team import Team

T = TypeVar("T")
_MIGRATING = "migration"  # A job, which one node does at a time.
_WAIT_FOR_REOPENING = 2  # Seconds.
_CHECK_AGAIN_AFTER = 3600  # A check reads the whole file.
log = logging.getLogger("whyerr")


class OpenIndex:
    def __init__(
        self, folder: Path, url: str | None, read_only: bool, create: bool, patience: float | None
    ) -> None:
        self.folder = folder
        self._reopening, self._checked_until = threading.Lock(), 0.0
        self._idle, self._reads = threading.Condition(), 0
        self._databases: WeakSet[Database] = WeakSet()  # Also those that it has gone on from.
        database = opening.open_database(
            folder, url, read_only=read_only, create=create, patience=patience
        )
        store = Store(database)
        self._use(store, Searches(store))
        if url:
            self._reopen_if_outdated()

    @staticmethod
    def rescue(folder: Path, store: str, *, discard: bool = False) -> Counter[str] | None:
        """Give a store the writes that it has lost and this cache has, or else `discard` them.

        Counts `records`, `fixes`, `votes` and `removals`. None if the cache isn't ahead.
        """
        return opening.rescue(folder, store, discard=discard)

    def _use(self, store: Store, searches: Searches) -> None:
        self._databases.add(store.db)
        self.store, self._searches, self.lookup = store, searches, Lookup(store.db)
        self.team, self.holdings = Team(store), Inventory(store)

    @property
    def read_only(self) -> bool:
        """Also while its disk takes no writes."""
        return not self.store.db.takes_writes

    @property
    def store_name(self) -> str | None:
        """Where the shared store is, without a password. None for an index of its own."""
        return self.store.db.store_name

    @property
    def store_lag(self) -> float | None:
        """Seconds since the cache was last known to have all that the shared store has."""
        return self.store.db.lag

    @property
    def is_ahead_of_store(self) -> bool:
        """Whether the cache has writes that the store has lost. It takes no more until `rescue`."""
        return self.store.db.is_ahead

    @property
    def snapshot(self) -> Snapshot:
        """The searches, as of the last `refresh`."""
        return self._searches.snapshot or self.refresh()

    def refresh(self, *, build: bool = True) -> Snapshot:
        """Take in every change, by any process. Quick when there is none, and waits for no writer.

        A server doesn't let it `build` bases, and calls `update_bases` from another thread.
        """
        self.follow()
        self._reopen_if_outdated()
        if (old := self._searches.snapshot) and self.store.db.is_abandoned:
            return old
        self.team.finish_erasing()
        is_first = self._searches.snapshot is None
        with self.minding_damage():
            snapshot = self._searches.refresh(build=build)
        if is_first:
            self.store.db.tidy()
        return snapshot

    @contextmanager
    def minding_damage(self) -> Iterator[None]:
        """Garbled rows can fail in any way, so an unforeseen error has the file checked."""
        database = self.store.db
        try:
            yield
        except Damaged as damage:
            database.damage = damage
            raise
        except WhyerrError:
            raise
        except Exception:
            if not database.damage and time.monotonic() > self._checked_until:
                self._checked_until = time.monotonic() + _CHECK_AGAIN_AFTER
                with database.explained():
                    database.check_is_whole(thorough=True)
            if database.damage:
                raise database.damage from None
            raise

    def read(self, call: Callable[[], T]) -> T:
        """Where a cache was deleted or damaged under it, the call is made on the next one."""
        with self._reading():
            database = self.store.db
            try:
                with self.minding_damage():
                    return call()
            except WhyerrError:
                if not database.is_abandoned:
                    raise
            self._reopen(wait=_WAIT_FOR_REOPENING)
            return call()

    @contextmanager
    def _reading(self) -> Iterator[None]:
        with self._idle:
            self._reads += 1
        try:
            yield
        finally:
            with self._idle:
                self._reads -= 1
                self._idle.notify_all()

    @property
    def damage(self) -> Damaged | None:
        """What was found wrong with an index of its own. A cache mends itself."""
        return None if self.store_name else self.store.db.damage

    def follow(self) -> None:
        """Before a read: have what other nodes have written, if that can be had."""
        self.store.db.notice_other_writers()

    def catch_up(self) -> None:
        """Before a write: have what any node has written, or fail at once."""
        database = self.store.db

        def writes_only_if_reopened() -> bool:
            return (database.is_abandoned or database.read_only) and database.is_outdated()

        try:
            database.catch_up()
        except WhyerrError:
            if not writes_only_if_reopened():
                raise
        if writes_only_if_reopened():
            self._reopen(wait=_WAIT_FOR_REOPENING)

    def _reopen_if_outdated(self) -> None:
        if self.store.db.is_outdated():
            with suppress(WhyerrError):  # What is open still answers.
                self._reopen(wait=0)

    def _reopen(self, wait: float) -> None:
        if not self._reopening.acquire(timeout=wait):
            raise Unavailable("This node is opening its index anew. Try again in a moment.")
        try:
            if self.store.db.is_outdated():
                self._take_over(self.store.db.reopened())
        finally:
            self._reopening.release()

    def _take_over(self, database: Database) -> None:
        """Only once it is ready to answer."""
        store = Store(database)
        searches = Searches(store)
        if not database.read_only:
            with suppress(WhyerrError):
                searches.update_bases(thorough=True)
        searches.refresh(build=False)
        self._use(store, searches)
        database.tidy()

    def update_bases(
        self, *, thorough: bool = True, wait: bool = True, on_progress: Progress | None = None
    ) -> None:
        """Writers call this when done, so that the next reader finds little left to do."""
        with self.minding_damage():
            self._searches.update_bases(thorough=thorough, wait=wait, on_progress=on_progress)

    def keep_bases(self) -> None:
        """A server's `update_bases`, which has nothing to do where it can't write."""
        if not (self.store.db.read_only or self.store.db.is_abandoned):
            self.update_bases(thorough=False)

    def waiting_at_most(self, seconds: float) -> AbstractContextManager[None]:
        """For other writers, in this thread."""
        return self.store.db.waiting_at_most(seconds)

    def takes_job(self, job: str) -> bool:
        """Whether this node, of all that share the store, does the job, until `drop_job`."""
        return self.store.db.holds(job) or bool(self.store.db.claim([job], 1))

    def drop_job(self, job: str) -> None:
        self.store.db.release([job])

    def derive_if_old(self) -> None:
        """What can't be written is answered from as the old rules left it."""
        if self.read_only or not self.store.has_old_rules() or not self.takes_job(_MIGRATING):
            return
        log.info("Reading the index's records by this version's rules. This happens once.")
        try:
            with self.store.db.keeping_stamps():
                derive_again(self.store)
        finally:
            self.drop_job(_MIGRATING)
        self._reopen_if_outdated()

    def close(self) -> None:
        """Let go of every file and connection, once the reads in hand have ended."""
        with self._idle:
            self._idle.wait_for(lambda: not self._reads)
            self._searches = Searches(self.store)
            for database in list(self._databases):
                database.close()
