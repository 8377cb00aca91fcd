"""Keeping a snapshot, and the segments under it, up to date with the store."""

import logging
import threading

from index.errors import Busy, WhyerrError
from index.search.segments import SETTINGS, Progress, Segments
from index.search.snapshot import Snapshot
from index.store import Store

log = logging.getLogger("whyerr")


class SnapshotManager:
    def __init__(self, store: Store) -> None:
        self._store, self._segments = store, Segments(store)
        self.snapshot: Snapshot | None = None
        self._refreshing = threading.Lock()
        self._cannot_build = False  # Then nothing may be left for the next segment.

    def refresh(self, *, build: bool) -> Snapshot:
        """Return a current snapshot, without waiting for a writer. It may `build` segments."""
        if snapshot := self._current(build):
            return snapshot
        if build and not self._store.db.read_only:
            try:
                self.update_segments(thorough=False, wait=False)
            except Busy:
                pass
            except WhyerrError as error:  # A full disk must not stop the answers.
                log.warning("%s", error)
        with self._refreshing:
            if snapshot := self._current(False):
                return snapshot
            whole = self._cannot_build or self._store.db.read_only
            try:
                self.snapshot = Snapshot(self._store, self._segments, self.snapshot, whole=whole)
            except (OSError, ValueError, RuntimeError):  # Another process just replaced a segment.
                self.snapshot = Snapshot(self._store, self._segments, None, whole=whole)
            return self.snapshot

    def _current(self, build: bool) -> Snapshot | None:
        old = self.snapshot
        if old is None or (old.left_out and (build or self._cannot_build)):
            return None
        segments = self._segments.current("words"), self._segments.current("vectors")
        return old if (old.generation, old.segments) == (self._store.generation, segments) else None

    def update_segments(
        self, *, thorough: bool, wait: bool = True, on_progress: Progress | None = None
    ) -> None:
        try:
            for kind in SETTINGS:
                self._segments.rebuild_if_due(
                    kind, thorough=thorough, wait=wait, on_progress=on_progress
                )
        except WhyerrError as error:
            self._cannot_build = not isinstance(error, Busy)
            raise
        self._cannot_build = False
