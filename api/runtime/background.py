"""A server's background jobs: take in other processes' changes, embed and sync."""

import logging
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import closing, suppress

from api.settings import Settings
from whyerr.errors import Busy, Unavailable, WhyerrError
from whyerr.library import Library
from whyerr.text import printable

_MIN_PAUSE, _MAX_PAUSE = 0.4, 3.0  # Seconds between two runs of a job.
_MAX_REFRESH_PAUSE = 0.8  # Another node's write must be answered here within two seconds.
_MODEL_RETRY_SECONDS = 300
_SYNC_JOB = "sync"
_FEW_ENTRIES = 50  # So few that the first question can wait for their vectors.
log = logging.getLogger("whyerr")


def log_failure(doing: str, error: BaseException) -> None:
    """Log an exception's type and stack, but not its message, which may quote a paste."""
    stack = "".join(traceback.format_tb(error.__traceback__))
    log.error("%s while %s:\n%s", type(error).__name__, doing, stack)


def pause_after(started: float, longest: float = _MAX_PAUSE) -> float:
    """Return the pause that keeps repeated work, begun at `started`, to a tenth of a core."""
    return min(10 * (time.monotonic() - started), longest)


class BackgroundJobs:
    def __init__(self, library: Library, settings: Settings, *, is_primary: bool) -> None:
        """Of a server's workers, only the primary one embeds and syncs."""
        self._library, self._index, self._reader = library, library.index, library.reader
        self._settings, self._is_primary = settings, is_primary
        self._stopping = threading.Event()
        self._threads: list[threading.Thread] = []
        self._model_failed = False
        self._next_sync = 0.0

    def open(self) -> None:
        """Get ready to answer. A model that is not on disk yet is loaded in the background."""
        library, reader = self._library, self._reader
        if reader.model_is_prepared():
            with suppress(Busy, Unavailable), self._index.lock_timeout(_MAX_PAUSE):
                if library.holds_only_seeds() and reader.count_unembedded() <= _FEW_ENTRIES:
                    sum(library.writer.embed(wait=False))
            if self._index.refresh().has_vectors:
                reader.encoder(reader.model)
        self._index.refresh()

    def why_not_ready(self) -> str | None:
        """Return why a balancer should not send questions here yet, or None if it may."""
        reader, snapshot = self._reader, self._reader.snapshot
        if snapshot.left_out and not snapshot.segments[0]:
            return "The records are still being indexed."
        if snapshot.has_vectors and not (reader.loaded_encoder(reader.model) or self._model_failed):
            return "The model is still being loaded."
        return None

    def start(self) -> None:
        self._start_thread(self._refresh, _MAX_REFRESH_PAUSE)
        self._start_thread(self._index.update_segments_if_due)
        self._start_thread(self._embed)
        if self._is_primary and self._settings.sync_every:
            self._start_thread(self._sync)

    def stop(self) -> None:
        """Stop the jobs. They are safe to abandon, so each gets only a second."""
        self._stopping.set()
        for thread in self._threads:
            thread.join(timeout=1)
        self._index.drop_job(_SYNC_JOB)

    def _start_thread(self, job: Callable[[], None], max_pause: float = _MAX_PAUSE) -> None:
        thread = threading.Thread(target=self._repeat, args=(job, max_pause), daemon=True)
        self._threads.append(thread)
        thread.start()

    def _repeat(self, job: Callable[[], None], max_pause: float) -> None:
        last_error = None
        while not self._stopping.is_set():
            started = time.monotonic()
            try:
                job()
                pause, last_error = pause_after(started, max_pause), None
            except Unavailable:  # Refreshing logs when the store goes, and when it is back.
                pause = 1
            except WhyerrError as error:
                if str(error) != last_error:
                    log.error("%s", error)
                pause, last_error = max_pause, str(error)
            except Exception as error:
                if not self._stopping.is_set():
                    log_failure("keeping the index up to date", error)
                pause = 5
            self._stopping.wait(max(_MIN_PAUSE, pause))

    def _refresh(self) -> None:
        self._index.refresh(build=False)
        if damage := self._index.damage:  # A request met it, and only its client was told.
            raise damage.with_traceback(None)

    def _embed(self) -> None:
        """Load the model once it is needed, and embed what is waiting."""
        index = self._index
        writes = self._is_primary and not index.read_only
        waiting = self._reader.count_unembedded() if writes else 0
        if (waiting or index.snapshot.has_vectors) and not self._load_model():
            return
        if writes:
            index.derive_if_old()  # The node that began it may have died.
        if not waiting:
            return
        index.catch_up()
        log.info("Embedding %d errors in the background. Their words are searchable now.", waiting)
        done = 0
        with closing(self._library.writer.embed()) as batches:
            for count in batches:
                done += count
                if self._stopping.is_set():
                    return
        index.refresh(build=False)
        index.update_segments()
        log.info("Embedding is done, %d of them here.", done)

    def _load_model(self) -> bool:
        try:
            self._reader.encoder(self._reader.model)
        except WhyerrError as error:
            log.error("%s Until then, records are found by their words alone.", error)
            self._model_failed = True
            self._stopping.wait(_MODEL_RETRY_SECONDS)
            return False
        return True

    def _sync(self) -> None:
        """Sync if it is due. Of the nodes that share a store, one has this job until it ends."""
        if time.monotonic() < self._next_sync or not self._index.takes_job(_SYNC_JOB):
            return
        self._index.catch_up()
        self._next_sync = time.monotonic() + (self._settings.sync_every or 0)
        try:
            report = self._library.sync(self._settings.sync_url, on_progress=self._check_has_job)
        except Unavailable:
            self._next_sync = 0  # As soon as the store is back.
            raise
        for problem in report.problems:
            log.warning("Sync: %s", printable(str(problem)))
        if report.fetched:
            log.info("Synced %d of %d repositories.", report.fetched, report.repos)

    def _check_has_job(self, _done: int, _total: int) -> None:
        if not self._index.takes_job(_SYNC_JOB):
            raise Unavailable("Another node has taken over the sync.")
