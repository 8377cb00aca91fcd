"""Opening a cache: the copy that is there if it will do, and else a new one."""

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from index.errors import Damaged, NoIndex, Unavailable, WhyerrError
from index.store import settings
from index.store.changes import Store
from index.store.database import FILE_NAME, WRITER_TIMEOUT_SECONDS
from index.store.postgres import checks, forks, history, merging, replication
from index.store.postgres.cache import Cache
from index.store.postgres.folder import CacheFolder, Manifest
from index.store.postgres.history import Head
from index.store.postgres.jobs import Jobs
from index.store.postgres.pool import Connection, Pool

log = logging.getLogger("whyerr")


class Node:
    """The folder, connections and jobs, which stay the same from one copy to the next."""

    def __init__(self, folder: Path, url: str, read_only: bool, timeout: float | None) -> None:
        self.folder, self.pool = CacheFolder(folder), Pool(url)
        self._may_write, self._timeout, self._jobs = not read_only, timeout, Jobs(self.pool)

    def close(self) -> None:
        self.pool.close()

    def open(self, *, create: bool) -> Cache:
        self.folder.check_holds_no_index()
        try:
            manifest = self.folder.manifest() or self._inherit()
            if manifest:
                self._follow_address(manifest)
            if cache := self._open_current(manifest):
                with suppress(Unavailable), self.pool.connection() as connection:
                    checks.warn_of_another_store(connection)
                return cache
            if not (manifest and self.folder.has_copy(manifest)):
                self._find_store(create=create and self._may_write)
            return self._refill(None)
        except BaseException:
            self.close()
            raise

    def rescue(self, *, discard: bool) -> Counter[str] | None:
        """Merge a copy that is ahead into the store, in one commit. Else return None."""
        self.folder.check_holds_no_index()
        if not (manifest := self.folder.manifest() or self._inherit()):
            raise self.folder.missing_error()
        if discard:
            self._follow_address(manifest)  # A mistyped --store must not cost the only copy.
        with self.folder.lock():
            manifest = self.folder.manifest()
            if not (manifest and self.folder.has_copy(manifest)):
                raise self.folder.missing_error()
            ahead = self._cache(self.folder.path / manifest.copy)
            with closing(ahead), ahead.transaction("DEFERRED"):
                if settings.has_newer_rules(ahead):
                    raise Unavailable(history.NEWER)
                ahead.check_integrity()
                self._find_store(create=True)
                with self._reading() as state:
                    if not ahead.is_ahead_of(*state):
                        return None
                return self._merge(ahead, discard)

    def _merge(self, ahead: Cache, discard: bool) -> Counter[str]:
        with self.folder.new_copy() as copy:
            with self._reading(migrate=True) as state:
                store_id = self._fill(copy, *state)
            with closing(self._cache(copy)) as cache:
                store = Store(cache)
                with cache.without_timestamps(), store.changing():
                    counts = Counter[str]() if discard else merging.merge(ahead, store)
                    forks.mark_rescued(ahead, replication.position(ahead), cache)
            self.folder.set_manifest(Manifest(store_id, self.pool.fingerprint, copy.name))
        return counts

    def _refill(self, old: Cache | None) -> Cache:
        """Fill a copy in the place of the `old` one, unless another process just has."""
        self.folder.check_holds_no_index()
        with self.folder.lock():
            manifest = self.folder.manifest()
            if not (manifest and old and old.folder.name == manifest.copy and not old.is_deleted):
                old = self._open_current(manifest)
                if old and not old.needs_refill:
                    return old
            with self.folder.new_copy() as copy:
                # The old copy is judged by the very state that is to replace it.
                with self._reading(migrate=self._may_write) as state:
                    if old:
                        old.check_is_not_ahead(*state)
                    elif manifest and self.folder.has_copy(manifest):
                        self._check_may_replace_damaged(manifest, *state)
                    store_id = self._fill(copy, *state)
                self.folder.set_manifest(Manifest(store_id, self.pool.fingerprint, copy.name))
            return self._cache(copy)

    def _cache(self, copy: Path) -> Cache:
        pool, jobs, timeout = self.pool, self._jobs, self._timeout
        return Cache(copy, pool, jobs, self._refill, may_write=self._may_write, timeout=timeout)

    def _open_current(self, manifest: Manifest | None) -> Cache | None:
        """Return None if it is gone or damaged. Other errors may pass, so they cause no refill."""
        if not (manifest and self.folder.has_copy(manifest)):
            return None
        try:
            cache = self._cache(self.folder.path / manifest.copy)
        except (WhyerrError, OSError) as error:
            if isinstance(error, Damaged) or not self.folder.has_copy(manifest):
                return None
            raise
        cache.poll()
        return cache

    @contextmanager
    def _reading(self, *, migrate: bool = False) -> Iterator[tuple[Connection, Head | None]]:
        with self.pool.connection() as connection:
            if migrate:
                history.migrate(connection, self._timeout or WRITER_TIMEOUT_SECONDS)
            with history.reading(connection) as head:
                yield connection, head

    def _find_store(self, *, create: bool) -> None:
        with self.pool.connection() as connection:
            head = history.head(connection)
            if head is None and not create:
                raise self._no_store_error()
            history.supported(head or history.create(connection))

    def _no_store_error(self) -> NoIndex:
        return NoIndex(
            f"There is no index in {self.pool.name} yet. Check --store. If it has lost one, run "
            "`whyerr rescue` on a node that has its cache."
        )

    def _inherit(self) -> Manifest | None:
        """Start from the cache of the store's earlier address, if that cache is ahead.

        The default folder is named after the address, so it changes in a failover.
        """
        if self.folder.path.name != self.pool.fingerprint or not self.folder.path.parent.exists():
            return None
        with self._reading() as (connection, head):
            for path in self.folder.neighbours(head.store_id) if head else []:
                try:
                    earlier = self._cache(path)
                except (WhyerrError, OSError):
                    continue
                if earlier.is_ahead_of(connection, head):
                    break
            else:
                return None
        with self.folder.lock():
            if not self.folder.manifest():
                log.warning("This store was at another address, whose cache is %s.", path.parent)
                with self.folder.new_copy() as copy:
                    earlier.copy_to(copy / FILE_NAME, as_cache=True)
                    store_id = replication.position(earlier).store_id
                    self.folder.set_manifest(Manifest(store_id, self.pool.fingerprint, copy.name))
        return self.folder.manifest()

    def _follow_address(self, manifest: Manifest) -> None:
        """Accept a new address for the same store. Another store there is most likely a mistake."""
        if manifest.fingerprint == self.pool.fingerprint:
            return
        with self._reading() as state:
            if not _is_store_of(manifest, *state):
                raise self.folder.foreign_error()
        with suppress(OSError):
            self.folder.set_manifest(manifest._replace(fingerprint=self.pool.fingerprint))

    def _check_may_replace_damaged(
        self, manifest: Manifest, connection: Connection, head: Head | None
    ) -> None:
        copy = self.folder.path / manifest.copy
        if self.folder.is_ahead(copy) or not _is_store_of(manifest, connection, head):
            raise WhyerrError(
                f"{copy / FILE_NAME} is damaged, and may hold writes that the store lacks, so it "
                "was left as it is. Run `whyerr rescue` on another node, and give this one a new "
                "--index."
            )

    def _fill(self, copy: Path, connection: Connection, head: Head | None) -> str:
        """Fill a new copy, and return the store's id."""
        if head is None:
            raise self._no_store_error()
        log.info("Filling the cache in %s from %s.", self.folder.path, self.pool.name)
        replication.fill(copy / FILE_NAME, connection, history.supported(head))
        return head.store_id


def _is_store_of(manifest: Manifest, connection: Connection, head: Head | None) -> bool:
    """Return whether this is the manifest's store, or one into which that was rescued."""
    store_ids = [head.store_id, *forks.rescued_in_store(connection)[0]] if head else []
    return manifest.store_id in store_ids
