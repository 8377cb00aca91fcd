"""Opening a cache: the copy that is there if it will do, and else a new one."""

import logging
import sqlite3
from contextlib import suppress
from pathlib import Path

from index.errors import Busy, NoIndex, Unavailable, WhyerrError, disk_error
from index.store.database import FILE_NAME
from index.store.postgres import copying, history
from index.store.postgres.cache import Cache
from index.store.postgres.folder import CacheFolder, Mark
from index.store.postgres.history import Head
from index.store.postgres.jobs import Jobs
from index.store.postgres.link import Link

log = logging.getLogger("whyerr")


class Node:
    """What stays the same from one copy to the next."""

    def __init__(self, folder: Path, url: str, read_only: bool, patience: float | None) -> None:
        self.folder, self.link = CacheFolder(folder), Link(url)
        self.read_only, self.patience = read_only, patience
        self.jobs = Jobs(self.link)

    def open(self, *, create: bool) -> Cache:
        self.folder.check_holds_no_index()
        mark = self.folder.mark()
        is_known = bool(mark and mark.fingerprint == self.link.fingerprint)
        try:
            head = self._head(mark and mark.store_id, is_known, create)
        except Unavailable as error:
            if not (cache := self._copy(mark) if is_known else None):
                raise
            cache.complain(error)
            return cache
        if mark and (cache := self._copy(mark)):
            if not is_known:  # The store has moved.
                with suppress(OSError):
                    self.folder.set_mark(mark._replace(fingerprint=self.link.fingerprint))
            cache.notice_other_writers()
            with suppress(WhyerrError):  # The old copy still answers.
                return cache.reopened() if cache.is_abandoned else cache
            return cache
        return self.open_anew(head.store_id, None)

    def open_anew(self, store_id: str, spoilt: Path | None) -> Cache:
        """Fill a copy, unless another process has just filled one."""
        self.folder.check_holds_no_index()
        self._head(store_id, is_known=True)
        try:
            with self.folder.filling():
                mark = self.folder.mark()
                if mark and mark.store_id != store_id:
                    raise self.folder.foreign()
                if mark and self.folder.path / mark.copy != spoilt and (cache := self._copy(mark)):
                    cache.notice_other_writers()
                    if not cache.is_abandoned:
                        return cache
                return Cache(self._fill(store_id), self)
        except (OSError, sqlite3.OperationalError) as error:
            raise disk_error(self.folder.path, error) from error

    def _head(self, store_id: str | None, is_known: bool, create: bool = False) -> Head:
        """Of this store, which `is_known` to have been here; or of whichever is or can be made."""
        with self.link.connection() as connection:
            head = history.head(connection)
            if head is None and is_known:
                raise self.folder.emptied()
            if store_id and (head is None or head.store_id != store_id):
                raise self.folder.foreign()
            if head is None and (self.read_only or not create):
                raise NoIndex(f"There is no index in {self.link.name} yet. Check --store.")
            return history.readable(head or history.create(connection))

    def _copy(self, mark: Mark | None) -> Cache | None:
        try:
            return Cache(self.folder.path / mark.copy, self) if mark else None
        except Busy:
            raise
        except (WhyerrError, OSError):  # It is only a cache.
            return None

    def _fill(self, store_id: str) -> Path:
        log.info("Filling the cache in %s from %s.", self.folder.path, self.link.name)
        with self.folder.new_copy() as copy:
            with self.link.connection() as connection, history.reading(connection):
                head = history.head(connection)
                if head is None or head.store_id != store_id:
                    raise self.folder.foreign()
                copying.fill(copy / FILE_NAME, connection, head)
            self.folder.set_mark(Mark(store_id, self.link.fingerprint, copy.name))
        return copy
