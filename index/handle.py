"""An open index: its store, kept open and current whatever happens to its files."""

import logging
import shlex
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar
from weakref import WeakSet

from index.embedding import DEFAULT_MODEL, Encoder
from index.embedding.encoders import Encoders
from index.embedding.loading import canonical_name
from index.errors import Damaged, Unavailable, WhyerrError
from index.search.manager import SnapshotManager
from index.search.segments import Progress
from index.search.snapshot import Snapshot
from index.store import Store, opening
from index.store.database import Database
from index.store.inventory import Inventory
from index.store.lookup import Lookup
from index.store.opening import rescue, usual_cache
from index.store.team import Team
from index.store.upgrades import derive_again, purge_if_due

__all__ = ["Index", "rescue", "usual_cache"]

T = TypeVar("T")
_MIGRATING = "migration"  # A job, which one node does at a time.
_WAIT_FOR_REOPENING = 2  # Seconds.
_CHECK_AGAIN_AFTER = 3600  # A check reads the whole file.
log = logging.getLogger("whyerr")


class Index:
    """Read it through a `Reader`, and change it through a `Writer`."""

    def __init__(
        self,
        folder: Path,
        model: str | None = None,
        *,
        read_only: bool = False,
        create: bool = True,
        encoder: Encoder | None = None,
        store: str | None = None,
        timeout: float | None = None,
    ) -> None:
        """`model` defaults to the index's own. An `encoder` is used instead of loading it.

        With the URL of a `store`, the folder is only its cache. `timeout` is how many seconds to
        wait for another writer. Unless it may `create` one, a missing index raises `NoIndex`.
        """
        self.folder = folder
        self.requested_model = canonical_name(model) if model else None
        # Opens it again in another process. It holds the store's password, so send it by pipe.
        self.opener = partial(Index, folder, model, read_only=read_only, store=store)
        self._reopening, self._checked_until = threading.Lock(), 0.0
        self._idle, self._reads = threading.Condition(), 0
        self._databases: WeakSet[Database] = WeakSet()  # Also those that were replaced.
        opened = Store(
            opening.open_database(
                folder, store, read_only=read_only, create=create, timeout=timeout
            )
        )
        self._use(opened, SnapshotManager(opened))
        if store:  # This also migrates a store of an old format.
            self._reopen_if_outdated()
        if self.requested_model not in (None, self.model):
            where = ["--store", "URL"] if store else ["--index", str(folder)]
            raise WhyerrError(
                f"The index in {self.store_name or folder} uses the model {self.model}, not "
                f"{model}. Leave out --model, or switch with: "
                + shlex.join(["whyerr", "embed", *where, "--model", str(model), "--reembed"])
            )
        try:
            self._upgrade()
        except WhyerrError as error:
            log.warning("%s", error)
        self.encoders = Encoders({self.model: encoder} if encoder else {})

    def _upgrade(self) -> None:
        if self.read_only:
            return
        if self.store.has_old_rules():
            self.derive_if_old()
            self.update_segments(wait=False)  # The old ones may hold what was just masked.
        purge_if_due(self.store)
        self.team.finish_erasing()

    @property
    def model(self) -> str:
        return self.store.setting("model") or self.requested_model or DEFAULT_MODEL

    @property
    def format(self) -> int:
        return self.store.db.format

    def _use(self, store: Store, snapshots: SnapshotManager) -> None:
        self._databases.add(store.db)
        self.store, self._snapshots, self.lookup = store, snapshots, Lookup(store.db)
        self.team, self.inventory = Team(store), Inventory(store)

    @property
    def read_only(self) -> bool:
        """Whether it was opened read-only, or its disk takes no writes for now."""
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
        """The search structures, as of the last `refresh`."""
        return self._snapshots.snapshot or self.refresh()

    def refresh(self, *, build: bool = True) -> Snapshot:
        """Take in every change, by any process. Quick when there is none, and waits for no writer.

        A server doesn't let it `build` segments, and calls `update_segments` from another thread.
        """
        self.poll_store()
        self._reopen_if_outdated()
        if (old := self._snapshots.snapshot) and self.store.db.is_abandoned:
            return old
        self.team.finish_erasing()
        is_first = self._snapshots.snapshot is None
        with self.detect_corruption():
            snapshot = self._snapshots.refresh(build=build)
        if is_first:
            self.store.db.delete_old_copies()
        return snapshot

    @contextmanager
    def detect_corruption(self) -> Iterator[None]:
        """Check the file after an unforeseen error, as garbled rows can fail in any way."""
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
                with database.translating_errors():
                    database.check_integrity(thorough=True)
            if database.damage:
                raise database.damage from None
            raise

    def read(self, call: Callable[[], T]) -> T:
        """Return `call()`. If a cache is deleted or damaged under it, retry on a new one."""
        with self._reading():
            database = self.store.db
            try:
                with self.detect_corruption():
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
        """The damage found in an index of its own, if any. A damaged cache is refilled instead."""
        return None if self.store_name else self.store.db.damage

    def poll_store(self) -> None:
        """Take in other nodes' writes before a read, if the store can be reached."""
        self.store.db.poll()

    def catch_up(self) -> None:
        """Take in other nodes' writes before a write, or fail at once."""
        database = self.store.db

        def must_reopen() -> bool:
            cannot_write = database.is_abandoned or database.read_only or database.has_old_format
            return cannot_write and database.is_outdated()

        try:
            database.catch_up()
        except WhyerrError:
            if not must_reopen():
                raise
        if must_reopen():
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
                self._switch_to(self.store.db.reopened())
        finally:
            self._reopening.release()

    def _switch_to(self, database: Database) -> None:
        """Use this database from now on, once it is ready to answer."""
        store = Store(database)
        snapshots = SnapshotManager(store)
        if not database.read_only:
            with suppress(WhyerrError):
                snapshots.update_segments(thorough=True)
        snapshots.refresh(build=False)
        self._use(store, snapshots)
        database.delete_old_copies()

    def update_segments(
        self, *, thorough: bool = True, wait: bool = True, on_progress: Progress | None = None
    ) -> None:
        """Rebuild the segments that are due, so that the next reader has little left to do."""
        with self.detect_corruption():
            self._snapshots.update_segments(thorough=thorough, wait=wait, on_progress=on_progress)

    def update_segments_if_due(self) -> None:
        """Do a server's periodic `update_segments`, unless the index can't be written."""
        if not (self.store.db.read_only or self.store.db.is_abandoned):
            self.update_segments(thorough=False)

    def lock_timeout(self, seconds: float) -> AbstractContextManager[None]:
        """Set how long this thread waits for another writer, for the length of the block."""
        return self.store.db.lock_timeout(seconds)

    def takes_job(self, job: str) -> bool:
        """Claim a job until `drop_job`. Return False if another node has it."""
        return self.store.db.holds(job) or bool(self.store.db.claim([job], 1))

    def drop_job(self, job: str) -> None:
        self.store.db.release([job])

    def derive_if_old(self) -> None:
        """Bring the rows to today's rules, unless it is read-only or another node is doing so."""
        if self.read_only or not self.store.has_old_rules() or not self.takes_job(_MIGRATING):
            return
        log.info("Reading the index's records by this version's rules. This happens once.")
        try:
            with self.store.db.without_timestamps():
                derive_again(self.store)
        finally:
            self.drop_job(_MIGRATING)
        self._reopen_if_outdated()

    def close(self) -> None:
        """Close every file and connection, once the reads in progress have ended."""
        with self._idle:
            self._idle.wait_for(lambda: not self._reads)
            self._snapshots = SnapshotManager(self.store)
            for database in list(self._databases):
                database.close()
