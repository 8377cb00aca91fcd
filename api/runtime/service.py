"""What the long-running front ends share: a bounded queue of questions."""

import asyncio
import functools
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, InvalidStateError, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from operator import methodcaller
from typing import Any, TypeVar

from api.runtime.background import BackgroundJobs, pause_after
from api.runtime.large import LargeProcess, call
from api.runtime.metrics import Metrics
from api.runtime.shared import Shared
from api.settings import Settings
from whyerr.cores import usable_cores
from whyerr.errors import WhyerrError
from whyerr.library import Library
from whyerr.llm.client import LanguageModel
from whyerr.llm.guess import MAX_QUESTION, guess_message
from whyerr.model import Answer, Question

T = TypeVar("T")
LARGE = 32_000  # Characters. Up to this many take a tenth of a second at worst.
_LARGE_WHEN_COLD = 4 * LARGE  # Less is answered sooner than the large-text process could start.


class Overloaded(WhyerrError):
    def __init__(self) -> None:
        super().__init__("Too many questions are waiting. Try again in a second.")


class Service:
    def __init__(
        self,
        library: Library,
        settings: Settings,
        shared: Shared | None = None,
        *,
        is_primary: bool = True,
    ) -> None:
        """Each worker of a server has one. Only the one that `is_primary` embeds and syncs."""
        self.settings, self.is_primary = settings, is_primary
        self.shared = shared or Shared()
        self.metrics = Metrics(settings.workers, self._gauges)
        self.library = library = Library(
            library.index, wait_for_model=False, on_stage=self.metrics.observe_stage
        )
        # Ranking is mostly Python: a few threads keep the cores busy, and more only contend.
        self._threads = ThreadPoolExecutor(min(4, max(2, usable_cores())), "ask")
        self._slots = threading.Semaphore(settings.max_waiting)
        self._large = LargeProcess(self.library, self.metrics.observe_stage)
        self._large_slots = threading.Semaphore(max(1, settings.max_waiting // 4))
        self._writes_seen = 0
        # Waiting for a language model takes neither a worker nor another question's slot.
        self.llm = LanguageModel(
            settings.llm_url or "", settings.llm_model or "", settings.llm_key, settings.llm_timeout
        )
        self._guessers = ThreadPoolExecutor(settings.max_waiting, "guess")
        self._guess_slots = threading.Semaphore(settings.max_waiting)
        self._jobs = BackgroundJobs(library, settings, is_primary=is_primary)
        self._counted: tuple[int, float, tuple[int, int]] = (-1, 0.0, (0, 0))

    def submit(
        self, question: Question, allowed_repos: Sequence[str] = (), **options: Any
    ) -> Future[Answer]:
        """Queue a question, with `Library.answer`'s options. Cancelling the future drops it."""
        turns = (turn.content for turn in question.history or () if turn.role == "user")
        size = len(question.question) + len(question.passing or "") + sum(map(len, turns))
        outcome: Future[Answer] = Future()

        def start(asked: Question) -> Future[Answer]:
            work = self._start(size, methodcaller("answer", asked, allowed_repos, **options))
            outcome.add_done_callback(lambda _: work.cancel())
            return work

        def finish(work: Future[Answer]) -> None:
            with suppress(InvalidStateError):  # It was cancelled.
                try:
                    outcome.set_result(self._record(question, work.result()))
                except Exception as error:
                    outcome.set_exception(error)

        work = start(question)
        if self._may_guess(question) and self._guess_slots.acquire(blocking=False):
            work = self._guessers.submit(self._with_guess, start, question, work)
            work.add_done_callback(lambda _: self._guess_slots.release())
        work.add_done_callback(finish)
        return outcome

    async def ask(self, question: Question) -> Answer:
        return await asyncio.wrap_future(self.submit(question))

    async def compute(self, size: int, function: Callable[..., T], *arguments: Any) -> T:
        """Call a function on a text of this `size`. A large one is queued as a question is."""
        if size <= LARGE:
            return await asyncio.to_thread(function, *arguments)
        work = functools.partial(call, function, arguments)
        return await asyncio.wrap_future(self._start(size, work))

    def _start(self, size: int, work: Callable[[Library], T]) -> Future[T]:
        """Queue the work, or raise `Overloaded` past `--max-waiting`."""
        with ExitStack() as taken:
            for slots in [self._slots, self._large_slots] if size > LARGE else [self._slots]:
                if not slots.acquire(blocking=False):
                    raise Overloaded
                taken.callback(slots.release)
            if size > (LARGE if self._large.is_warm else _LARGE_WHEN_COLD):
                future = self._large.submit(size, work)
            else:
                future = self._threads.submit(self._refresh_and_run, work)
                if size > LARGE:
                    future.add_done_callback(lambda _: self._large.warm_up())
            release = taken.pop_all().close
        future.add_done_callback(lambda _: release())
        return future

    def _refresh_and_run(self, work: Callable[[Library], T]) -> T:
        # Whoever has just saved a fix must find it, even if another worker saved it.
        if self.settings.workers > 1 and (writes := self.shared.state.writes) != self._writes_seen:
            self.library.index.refresh(build=False)
            self._writes_seen = writes
        return work(self.library)

    def _may_guess(self, question: Question) -> bool:
        guided = question.likely_message or question.about
        return self.settings.llm_guess and not guided and len(question.question) <= MAX_QUESTION

    def _with_guess(
        self,
        start: Callable[[Question], Future[Answer]],
        question: Question,
        unaided: Future[Answer],
    ) -> Answer:
        answer = unaided.result()
        # "The second one" counts in the list that the guess gave.
        if answer.verdict != "answered" or answer.chosen:
            with suppress(Overloaded):  # The unaided answer then stands.
                goes_on = bool(question.history) and answer.is_follow_up
                if guess := guess_message(self.llm, question, self.shared, is_follow_up=goes_on):
                    answer = start(question.model_copy(update={"likely_message": guess})).result()
        return answer

    def _record(self, question: Question, answer: Answer) -> Answer:
        """Count the answer in the metrics and the gaps, and return it."""
        self.metrics.count_verdict(answer.verdict)
        if self.settings.keep_gaps:  # Its start is enough to tell a paste from plain words.
            start = question.model_copy(update={"question": question.question[:LARGE]})
            self.library.note_gaps(start, answer)
        return answer

    def _gauges(self) -> dict[str, float]:
        status = self.status()
        return {
            "records": status["records"],
            "embedding_backlog": status["records"] - status["embedded"],
            "last_good_sync_timestamp_seconds": self.library.reader.setting("last_good_sync") or 0,
            "store_lag_seconds": status.get("storeLagSeconds", 0),
            "ahead_of_store": status.get("aheadOfStore", 0),
        }

    def status(self) -> dict[str, Any]:
        """Return what /healthz shows."""
        return self.library.index.read(self._status)

    def _status(self) -> dict[str, Any]:
        snapshot = self.library.reader.snapshot
        serial, until, (records, embedded) = self._counted
        if serial != snapshot.serial and (started := time.monotonic()) > until:
            records, embedded = self.library.reader.lookup.counts()
            until = time.monotonic() + pause_after(started)
            self._counted = (snapshot.serial, until, (records, embedded))
        facts: dict[str, Any] = {
            "records": records,
            "embedded": embedded,
            "model": self.library.reader.model,
            "datasetVersion": snapshot.dataset_version,
        }
        if (lag := self.library.index.store_lag) is not None:
            facts["storeLagSeconds"] = round(lag, 2)
            facts["aheadOfStore"] = self.library.index.is_ahead_of_store
        return facts

    def why_not_ready(self) -> str | None:
        return self.library.index.read(self._jobs.why_not_ready)

    def open(self) -> None:
        self._jobs.open()

    def start(self) -> None:
        self._jobs.start()

    def stop(self) -> None:
        """Finish the questions that are queued, and stop the background jobs."""
        self._guessers.shutdown()
        self._threads.shutdown()
        self._large.stop()
        self._jobs.stop()
