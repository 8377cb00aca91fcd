"""What a server does in the background: take in others' changes, embed and sync."""

import logging
import threading
import time
import traceback
from collections.abc import Callable

from api.settings import Settings
from index.catalog import Catalog
from index.errors import WhyerrError
from rag.paste.cleaning import printable

_REFRESH_SECONDS = 0.5
_RETRY_SECONDS = 300
log = logging.getLogger("whyerr")


def log_failure(doing: str, error: BaseException) -> None:
    """Without the exception's message, which may quote a paste."""
    stack = "".join(traceback.format_tb(error.__traceback__))
    log.error("%s while %s:\n%s", type(error).__name__, doing, stack)


def rest_after(started: float) -> float:
    """While a large index is embedded, it changes all the time. Keeping up must not take a core."""
    return min(10 * (time.monotonic() - started), 3.0)


class Upkeep:
    def __init__(self, catalog: Catalog, settings: Settings) -> None:
        self.catalog, self.settings = catalog, settings
        self._stopping = threading.Event()
        self._threads: list[threading.Thread] = []

    def open(self) -> None:
        """Get ready to answer. A model that is not on disk yet follows in the background."""
        catalog = self.catalog
        if catalog.model_is_prepared():
            catalog.embed_if_only_seeds()
            if catalog.refresh().has_vectors:
                catalog.encoder(catalog.model)
        catalog.refresh()

    def start(self) -> None:
        jobs: list[tuple[Callable[[], object], float]] = [
            (self.catalog.refresh, _REFRESH_SECONDS),
            (self._embed, _REFRESH_SECONDS),
        ]
        if self.settings.sync_every:
            jobs.append((self._sync, self.settings.sync_every))
        self._threads = [
            threading.Thread(target=self._repeat, args=job, daemon=True) for job in jobs
        ]
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        """Upkeep is safe to abandon, so it gets only a moment."""
        self._stopping.set()
        for thread in self._threads:
            thread.join(timeout=1)

    def _repeat(self, job: Callable[[], object], seconds: float) -> None:
        while not self._stopping.is_set():
            started = time.monotonic()
            try:
                job()
                pause = max(seconds, rest_after(started))
            except WhyerrError as error:
                log.error("%s", error)
                pause = max(seconds, 5)
            except Exception as error:
                if not self._stopping.is_set():
                    log_failure("keeping the index up to date", error)
                pause = max(seconds, 5)
            self._stopping.wait(pause)

    def _embed(self) -> None:
        catalog = self.catalog
        waiting = 0 if catalog.read_only else catalog.count_waiting()
        if not waiting and not catalog.snapshot.has_vectors:
            return
        try:
            catalog.encoder(catalog.model)
        except WhyerrError as error:
            log.error("%s Until then, records are found by their words alone.", error)
            self._stopping.wait(_RETRY_SECONDS)
            return
        if waiting:
            log.info(
                "Embedding %d errors in the background. Their words are searchable now.", waiting
            )
            for _ in catalog.embed():
                if self._stopping.is_set():
                    return
            catalog.refresh()
            catalog.update_bases()
            log.info("Embedding is done.")

    def _sync(self) -> None:
        report = self.catalog.sync(self.settings.sync_url, (), False, lambda _done, _total: None)
        for problem in report.problems:
            log.warning("Sync: %s", printable(str(problem)))
        if report.fetched:
            log.info("Synced %d of %d repositories.", report.fetched, report.repos)
