"""What the long-running front ends share: a bounded queue of questions, and the index's upkeep."""

import asyncio
import logging
import os
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from api.metrics import Metrics
from api.settings import Settings
from index.catalog import Catalog
from index.errors import WhyerrError
from index.sources.sync import sync
from rag.engine import Engine
from rag.model import Answer, Question
from rag.paste.cleaning import printable

_REFRESH_SECONDS = 0.5
_RETRY_SECONDS = 300
log = logging.getLogger("whyerr")


class Overloaded(WhyerrError):
    def __init__(self) -> None:
        super().__init__("Too many questions are waiting. Try again in a second.")


def log_failure(doing: str, error: BaseException) -> None:
    """Without the exception's message, which may quote a paste."""
    stack = "".join(traceback.format_tb(error.__traceback__))
    log.error("%s while %s:\n%s", type(error).__name__, doing, stack)


def _rest_after(started: float) -> float:
    """While a large index is embedded, it changes all the time. Keeping up must not take a core."""
    return min(10 * (time.monotonic() - started), 3.0)


class Service:
    def __init__(self, catalog: Catalog, settings: Settings) -> None:
        self.catalog, self.settings = catalog, settings
        self.metrics = Metrics()
        self.engine = Engine(catalog, wait_for_model=False, on_stage=self.metrics.observe_stage)
        # Ranking is mostly Python: a few threads keep the cores busy, and more only contend.
        self._workers = ThreadPoolExecutor(min(4, max(2, os.cpu_count() or 1)), "ask")
        self._room = threading.Semaphore(settings.max_waiting)
        self._stopping = threading.Event()
        self._threads: list[threading.Thread] = []
        self._counted: tuple[int, float, tuple[int, int]] = (-1, 0.0, (0, 0))
        self.metrics.records.set_function(lambda: self.status()["records"])
        self.metrics.backlog.set_function(lambda: (s := self.status())["records"] - s["embedded"])
        self.metrics.last_sync.set_function(lambda: catalog.store.setting("last_good_sync") or 0)

    def submit(self, question: Question, allowed_repos: Sequence[str] = ()) -> Future[Answer]:
        if not self._room.acquire(blocking=False):
            raise Overloaded
        future = self._workers.submit(self._answer, question, allowed_repos)
        future.add_done_callback(lambda _: self._room.release())
        return future

    async def ask(self, question: Question) -> Answer:
        return await asyncio.wrap_future(self.submit(question))

    def _answer(self, question: Question, allowed_repos: Sequence[str]) -> Answer:
        answer = self.engine.ask(question, allowed_repos)
        self.metrics.verdicts.labels(answer.verdict).inc()
        return answer

    def status(self) -> dict[str, Any]:
        snapshot = self.catalog.snapshot
        generation, until, (records, embedded) = self._counted
        if generation != snapshot.generation and (started := time.monotonic()) > until:
            records, embedded = self.catalog.lookup.counts()
            until = time.monotonic() + _rest_after(started)
            self._counted = (snapshot.generation, until, (records, embedded))
        return {
            "records": records,
            "embedded": embedded,
            "model": self.catalog.model,
            "datasetVersion": snapshot.dataset_version,
        }

    def open(self) -> None:
        """Get ready to answer. A model that is not on disk yet follows in the background."""
        catalog = self.catalog
        if catalog.model_is_prepared():
            catalog.embed_if_only_seeds()
            if catalog.refresh().has_vectors:
                catalog.encoder(catalog.model)
        catalog.refresh()

    def start(self) -> None:
        """Start the upkeep: taking in other processes' changes, embedding and syncing."""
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
        """Finish the questions in hand. Upkeep is safe to abandon, so it gets only a moment."""
        self._stopping.set()
        self._workers.shutdown()
        for thread in self._threads:
            thread.join(timeout=1)

    def _repeat(self, job: Callable[[], object], seconds: float) -> None:
        while not self._stopping.is_set():
            started = time.monotonic()
            try:
                job()
                pause = max(seconds, _rest_after(started))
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
        report = sync(self.catalog.store, self.settings.sync_url)
        for problem in report.problems:
            log.warning("Sync: %s", printable(str(problem)))
        if report.fetched:
            log.info("Synced %d of %d repositories.", report.fetched, report.repos)
