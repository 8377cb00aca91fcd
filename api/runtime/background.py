"""What a server does in the background: take in others' changes, embed and sync."""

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

_REFRESH_SECONDS = 0.4
# Another node's write must be answered here within two seconds.
_LONGEST_REST, _LONGEST_REST_FROM_REFRESHING = 3.0, 0.8
_SYNCING = "sync"
_RETRY_SECONDS = 300
_FEW_ENTRIES = 50  # So few that the first question can wait for their vectors.
log = logging.getLogger("whyerr")


def log_failure(doing: str, error: BaseException) -> None:
    """Without the exception's message, which may quote a paste."""
    stack = "".join(traceback.format_tb(error.__traceback__))
    log.error("%s while %s:\n%s", type(error).__name__, doing, stack)


def rest_after(started: float) -> float:
    """While a large index is embedded, it changes all the time. Keeping up must not take a core."""
    return min(10 * (time.monotonic() - started), _LONGEST_REST)


class BackgroundJobs:
    def __init__(self, library: Library, settings: Settings) -> None:
        self.library, self.settings = library, settings
        self._stopping = threading.Event()
        self._threads: list[threading.Thread] = []
        self._leads = True
        self._model_failed = False
        self._next_sync = 0.0

    def open(self) -> None:
        """Get ready to answer. A model that is not on disk yet follows in the background."""
        library = self.library
        if library.reader.model_is_prepared():
            with suppress(Busy, Unavailable), library.index.lock_timeout(_LONGEST_REST):
                if library.holds_only_seeds() and library.reader.count_unembedded() <= _FEW_ENTRIES:
                    sum(library.writer.embed(wait=False))  # Else it is done in the background.
            if library.index.refresh().has_vectors:
                library.reader.encoder(library.reader.model)
        library.index.refresh()

    def why_not_ready(self) -> str | None:
        """Why this server would answer worse than the others, for now."""
        snapshot = self.library.reader.snapshot
        if snapshot.left_out and not snapshot.segments[0]:
            return "The records are still being indexed."
        if snapshot.has_vectors and not self.library.reader.loaded_encoder(
            self.library.reader.model
        ):
            return None if self._model_failed else "The model is still being loaded."
        return None

    def start(self, *, leads: bool = True) -> None:
        """Of a server's processes, only the one that `leads` embeds and syncs."""
        self._leads = leads
        jobs: list[tuple[Callable[[], object], float]] = [
            (self._refresh, _LONGEST_REST_FROM_REFRESHING),
            (self.library.index.update_segments_if_due, _LONGEST_REST),
            (self._embed, _LONGEST_REST),
        ]
        if leads and self.settings.sync_every:
            jobs.append((self._sync, _LONGEST_REST))
        self._threads = [
            threading.Thread(target=self._repeat, args=job, daemon=True) for job in jobs
        ]
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        """BackgroundJobs is safe to abandon, so it gets only a moment."""
        self._stopping.set()
        for thread in self._threads:
            thread.join(timeout=1)
        self.library.index.drop_job(_SYNCING)

    def _repeat(self, job: Callable[[], object], longest_rest: float) -> None:
        complaint = None
        while not self._stopping.is_set():
            started = time.monotonic()
            try:
                job()
                pause, complaint = min(rest_after(started), longest_rest), None
            except Unavailable:  # Refreshing logs when the store goes, and when it is back.
                pause = 1
            except WhyerrError as error:
                if str(error) != complaint:
                    log.error("%s", error)
                pause, complaint = longest_rest, str(error)
            except Exception as error:
                if not self._stopping.is_set():
                    log_failure("keeping the index up to date", error)
                pause = 5
            self._stopping.wait(max(_REFRESH_SECONDS, pause))

    def _refresh(self) -> None:
        self.library.index.refresh(build=False)
        if damage := self.library.index.damage:  # A request met it, and only its client was told.
            raise damage.with_traceback(None)

    def _embed(self) -> None:
        library = self.library
        writes = self._leads and not library.index.read_only
        waiting = library.reader.count_unembedded() if writes else 0
        if (waiting or library.reader.snapshot.has_vectors) and not self._load_model():
            return
        if writes:
            library.index.derive_if_old()  # The node that began it may have died.
        if waiting:
            library.index.catch_up()
            log.info(
                "Embedding %d errors in the background. Their words are searchable now.", waiting
            )
            done = 0
            with closing(library.writer.embed()) as batches:
                for count in batches:
                    done += count
                    if self._stopping.is_set():
                        return
            library.index.refresh(build=False)
            library.index.update_segments()
            log.info("Embedding is done, %d of them here.", done)

    def _load_model(self) -> bool:
        try:
            self.library.reader.encoder(self.library.reader.model)
        except WhyerrError as error:
            log.error("%s Until then, records are found by their words alone.", error)
            self._model_failed = True
            self._stopping.wait(_RETRY_SECONDS)
            return False
        return True

    def _sync(self) -> None:
        """One node has the job for as long as it lives. The others keep asking for it."""
        if time.monotonic() < self._next_sync or not self.library.index.takes_job(_SYNCING):
            return
        self.library.index.catch_up()
        self._next_sync = time.monotonic() + (self.settings.sync_every or 0)
        try:
            report = self.library.sync(self.settings.sync_url, on_progress=self._check_still_syncs)
        except Unavailable:
            self._next_sync = 0  # As soon as the store is back.
            raise
        for problem in report.problems:
            log.warning("Sync: %s", printable(str(problem)))
        if report.fetched:
            log.info("Synced %d of %d repositories.", report.fetched, report.repos)

    def _check_still_syncs(self, _done: int, _total: int) -> None:
        if not self.library.index.takes_job(_SYNCING):
            raise Unavailable("Another node has taken over the sync.")
