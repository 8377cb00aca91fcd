"""Work on large texts, one at a time, in a process of low priority.

A megabyte of log can take seconds of Python. In a thread, it would hold the interpreter's lock
against every short question.
"""

import itertools
import logging
import os
import queue
import signal
import sys
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from pydantic import ValidationError

from api.runtime.background import log_failure
from api.runtime.children import Child, Interrupted, Parent
from whyerr.errors import WhyerrError
from whyerr.library import Library
from whyerr.model import Answer, Question

T = TypeVar("T")
_IDLE_SECONDS = 1800  # The process then ends, and gives its memory back.
_CHARACTERS_A_SECOND = 50_000  # A smaller text overtakes one that came this much sooner.
log = logging.getLogger("whyerr")


# The kinds of work. They are here, so that the process need import little to unpickle them.
def answer_with(
    question: Question, allowed_repos: Sequence[str], options: dict[str, Any], library: Library
) -> Answer:
    return library.answer(question, allowed_repos, **options)


def call(function: Callable[..., T], arguments: Sequence[Any], _library: Library) -> T:
    return function(*arguments)


class _Job(NamedTuple):
    due: float
    number: int
    work: Callable[[Library], Any] | None  # None ends the lane.
    future: Future[Any]


class LargeLane:
    def __init__(self, library: Library, on_stage: Callable[[str, float], None]) -> None:
        self._library, self._on_stage = library, on_stage
        # An encoder that a program gave its index can't be had elsewhere, so a thread must do.
        self._in_thread = sys.platform == "win32" or bool(
            library.reader.loaded_encoder(library.reader.model)
        )
        self.is_warm = self._in_thread
        self._jobs: queue.PriorityQueue[_Job] = queue.PriorityQueue()
        self._numbers = itertools.count()
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._child: Child | None = None

    def submit(self, size: int, work: Callable[[Library], T]) -> Future[T]:
        """`work` must pickle, and only read. Cancelling the future stops it, even midway."""
        due = time.monotonic() + size / _CHARACTERS_A_SECOND
        self._jobs.put(job := _Job(due, next(self._numbers), work, Future()))
        with self._lock:
            if not self._thread:
                self._thread = threading.Thread(target=self._serve, name="large", daemon=True)
                self._thread.start()
        return job.future

    def warm_up(self) -> None:
        if not self._child and self._jobs.empty():
            self.submit(0, bool)

    def stop(self) -> None:
        """Finish the work in hand."""
        with self._lock:
            thread, self._thread = self._thread, None
        if thread:
            self._jobs.put(_Job(float("inf"), next(self._numbers), None, Future()))
            thread.join()

    def _serve(self) -> None:
        while True:
            try:
                job = self._jobs.get(timeout=_IDLE_SECONDS)
            except queue.Empty:
                self._end_child()
                continue
            if not job.work:
                self._end_child()
                return
            if not job.future.cancelled():
                self._finish(job.work, job.future)
            del job  # It holds a paste.

    def _finish(self, work: Callable[[Library], Any], future: Future[Any]) -> None:
        """The future stays pending while the work runs, as a running one can't be cancelled."""
        try:
            result = work(self._library) if self._in_thread else self._in_child(work, future)
        except Exception as error:
            if future.set_running_or_notify_cancel():
                future.set_exception(error)
        else:
            if future.set_running_or_notify_cancel():
                future.set_result(result)

    def _in_child(self, work: Callable[[Library], Any], future: Future[Any]) -> Any:
        library = self._library
        for _ in range(2):  # It may have died while it was idle.
            if not (child := self._child):
                child = self._child = Child(__name__, stdio=False)
                child.send(library.index.opener)
            child.send((work, library.reader.loaded_encoder(library.reader.model) is not None))
            try:
                while not child.link.poll(0.05):
                    if future.cancelled():
                        child.interrupt()
                result, error, stages = child.link.recv()
            except (EOFError, OSError):
                log.warning("The process for large questions ended (%s).", self._end_child())
                continue
            self.is_warm = True
            for stage in stages:
                self._on_stage(*stage)
            if error:
                raise error
            return result
        raise WhyerrError(
            "The process that reads large pastes ended twice on this one, perhaps for lack of "
            "memory. Send the part of the log around the failure."
        )

    def _end_child(self) -> str | None:
        child, self._child, self.is_warm = self._child, None, self._in_thread
        return child.end() if child else None


def main(parent: Parent) -> None:
    os.nice(10)  # Threads that start later inherit it.
    # systemd tells every process to stop, but this one must see the server's last questions out.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    reopen: Callable[[], Any] = parent.receive()
    library, stages = None, list[tuple[str, float]]()

    def open_library() -> Library:
        return Library(reopen(), wait_for_model=False, on_stage=lambda *stage: stages.append(stage))

    while True:
        work, with_model = parent.receive()
        result, failure = None, None
        try:
            library = library or open_library()
            library.index.refresh(build=False)
            if with_model:
                library.reader.encoder(library.reader.model)
            with suppress(Interrupted), parent.interruptible():
                result = work(library)
        except Exception as error:
            failure = _to_send(error)
        parent.send((result, failure, stages))
        stages.clear()
        del work, result, failure


def _to_send(error: Exception) -> Exception:
    if isinstance(error, ValidationError):
        return error
    if isinstance(error, WhyerrError):
        return WhyerrError(str(error))
    log_failure("reading a large paste", error)
    return RuntimeError()
