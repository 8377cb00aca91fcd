"""Opening a cache: the copy that is there if it will do, and else a new one."""

import logging
import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from index.errors import Damaged, NoIndex, Unavailable, WhyerrError, disk_error
from index.store import settings
from index.store.changes import Store
from index.store.database import FILE_NAME
from index.store.postgres import copying, forks, history, merging, placement
from index.store.postgres.cache import Cache
from index.store.postgres.folder import CacheFolder, Mark
from index.store.postgres.history import Head
from index.store.postgres.jobs import Jobs
from index.store.postgres.link import Connection, Link
from index.text import RULES_VERSION

log = logging.getLogger("whyerr")


class Node:
    """What stays the same from one copy to the next."""

    def __init__(self, folder: Path, url: str, read_only: bool, timeout: float | None) -> None:
        self.folder, self.link = CacheFolder(folder), Link(url)
        self.read_only, self.timeout = read_only, timeout
        self.jobs = Jobs(self.link)

    def close(self) -> None:
        self.jobs.release_all()
        self.link.close()

    def open(self, *, create: bool) -> Cache:
        self.folder.check_holds_no_index()
        try:
            mark = self.folder.mark() or self._inherit()
            if mark and mark.fingerprint != self.link.fingerprint:
                self._move(mark)
            if cache := self._copy(mark):
                cache.notice_other_writers()
                with suppress(Unavailable), self.link.connection() as connection:
                    placement.tell_of_another(connection)
                return cache
            if not (mark and self.folder.has_copy(mark)):
                self._find_store(create=create and not self.read_only)
            return self.open_anew(None)
        except BaseException:
            self.close()
            raise

    def open_anew(self, old: Cache | None) -> Cache:
        """Fill a copy in the place of the `old` one, unless another process just has."""
        self.folder.check_holds_no_index()
        with self._filling():
            mark = self.folder.mark()
            if not (mark and old and old.folder.name == mark.copy and not old.is_gone):
                old = self._copy(mark)
                if old:
                    old.notice_other_writers()
                    if not old.needs_refill:
                        return old
            with self.folder.new_copy() as copy:
                with self.link.connection() as connection, history.reading(connection):
                    # Judged by the very state that is to replace it.
                    head = history.head(connection)
                    if old:
                        old.check_is_not_ahead(connection, head)
                    elif mark and self.folder.has_copy(mark):
                        self._check_may_replace_damaged(mark, connection, head)
                    store_id = self._fill(copy, connection, head)
                self.folder.set_mark(Mark(store_id, self.link.fingerprint, copy.name))
            return Cache(copy, self)

    def rescue(self, *, discard: bool) -> Counter[str] | None:
        """Merge a copy that is ahead into the store, in one commit. None if it isn't ahead."""
        self.folder.check_holds_no_index()
        if not (mark := self.folder.mark() or self._inherit()):
            raise self.folder.missing()
        if discard and mark.fingerprint != self.link.fingerprint:
            self._move(mark)  # A mistyped --store must not cost the only copy.
        with self._filling():
            mark = self.folder.mark()
            if not (mark and self.folder.has_copy(mark)):
                raise self.folder.missing()
            ahead = Cache(self.folder.path / mark.copy, self)
            with closing(ahead), ahead.transaction("DEFERRED"):
                if (settings.read(ahead, "rules") or 1) > RULES_VERSION:
                    raise Unavailable(history.NEWER)
                ahead.check_is_whole()
                self._find_store(create=True)
                with self.link.connection() as connection, history.reading(connection):
                    if not ahead.is_ahead_of(connection, history.head(connection)):
                        return None
                return self._merge(ahead, discard)

    def _merge(self, ahead: Cache, discard: bool) -> Counter[str]:
        with self.folder.new_copy() as copy:
            with self.link.connection() as connection, history.reading(connection):
                store_id = self._fill(copy, connection, history.head(connection))
            with closing(Cache(copy, self)) as cache:
                store = Store(cache)
                with cache.without_new_stamps(), store.changing():
                    counts = Counter[str]() if discard else merging.merge(ahead, store)
                    forks.settle(ahead, copying.position(ahead), cache)
            self.folder.set_mark(Mark(store_id, self.link.fingerprint, copy.name))
        return counts

    @contextmanager
    def _filling(self) -> Iterator[None]:
        try:
            with self.folder.filling():
                yield
        except (OSError, sqlite3.OperationalError) as error:
            raise disk_error(self.folder.path, error) from error

    def _find_store(self, *, create: bool) -> None:
        with self.link.connection() as connection:
            head = history.head(connection)
            if head is None and not create:
                raise self._no_store()
            history.readable(head or history.create(connection))

    def _no_store(self) -> NoIndex:
        return NoIndex(
            f"There is no index in {self.link.name} yet. Check --store. If it has lost one, run "
            "`whyerr rescue` on a node that has its cache."
        )

    def _inherit(self) -> Mark | None:
        """A folder that is named after the store's address changes with it, as in a failover.

        If the cache of an earlier address is ahead, this one starts as a copy of that.
        """
        if self.folder.path.name != self.link.fingerprint or not self.folder.path.parent.exists():
            return None
        with self.link.connection() as connection, history.reading(connection):
            head = history.head(connection)
            for path in self.folder.neighbours(head.store_id) if head else []:
                try:
                    earlier = Cache(path, self)
                except (WhyerrError, OSError):
                    continue
                if earlier.is_ahead_of(connection, head):
                    break
            else:
                return None
        with self._filling():
            if not self.folder.mark():
                log.warning("This store was at another address, whose cache is %s.", path.parent)
                with self.folder.new_copy() as copy:
                    earlier.clone_to(copy / FILE_NAME)
                    store_id = copying.position(earlier).store_id
                    self.folder.set_mark(Mark(store_id, self.link.fingerprint, copy.name))
        return self.folder.mark()

    def _move(self, mark: Mark) -> None:
        """At an address that is new to the cache, another store is most likely a mistake."""
        with self.link.connection() as connection:
            if not _succeeds(mark, connection, history.head(connection)):
                raise self.folder.foreign()
        with suppress(OSError):
            self.folder.set_mark(mark._replace(fingerprint=self.link.fingerprint))

    def _copy(self, mark: Mark | None) -> Cache | None:
        """None if it is gone or damaged. Any other fault may pass, so it is no cause to refill."""
        try:
            return Cache(self.folder.path / mark.copy, self) if mark else None
        except Damaged:
            return None
        except (WhyerrError, OSError):
            if mark and self.folder.has_copy(mark):
                raise
            return None

    def _check_may_replace_damaged(
        self, mark: Mark, connection: Connection, head: Head | None
    ) -> None:
        copy = self.folder.path / mark.copy
        if self.folder.is_ahead(copy) or not _succeeds(mark, connection, head):
            raise WhyerrError(
                f"{copy / FILE_NAME} is damaged, and may hold writes that the store lacks, so it "
                "was left as it is. Run `whyerr rescue` on another node, and give this one a new "
                "--index."
            )

    def _fill(self, copy: Path, connection: Connection, head: Head | None) -> str:
        if head is None:
            raise self._no_store()
        history.readable(head)
        log.info("Filling the cache in %s from %s.", self.folder.path, self.link.name)
        copying.fill(copy / FILE_NAME, connection, head)
        return head.store_id


def _succeeds(mark: Mark, connection: Connection, head: Head | None) -> bool:
    """Whether this is the mark's store, or one into which that was rescued."""
    return head is not None and (
        head.store_id == mark.store_id or mark.store_id in forks.settled_in_store(connection)[0]
    )
