"""Work on large texts, one at a time, in a process of low priority.

A megabyte of log can take seconds of Python. In a thread, it would hold the interpreter's lock
against every short question. A `ProcessPoolExecutor` can't stop the running work of a client that
has left, nor end its process when idle.
"""

import logging
import os
import queue
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, InvalidStateError, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection, Pipe
from typing import Any, TypeVar

from pydantic import ValidationError

from api.logs import show_notices
from api.runtime.background import log_failure
from api.runtime.orphans import exit_with_parent
from whyerr.errors import WhyerrError
from whyerr.library import Library

T = TypeVar("T")
_IDLE_SECONDS = 1800  # The process then ends, and gives its memory back.
_CHARACTERS_A_SECOND = 50_000  # A smaller text overtakes one that came this much sooner.
log = logging.getLogger("whyerr")


def call(function: Callable[..., T], arguments: Sequence[Any], _library: Library) -> T:
    """Do work that needs no library. It is here so that unpickling it imports little."""
    return function(*arguments)


@dataclass(order=True)
class _Job:
    due: float
    work: Callable[[Library], Any] = field(compare=False)
    # It stays pending while the work runs, as a running future can't be cancelled.
    future: Future[Any] = field(compare=False, default_factory=Future)


class LargeProcess:
    def __init__(self, library: Library, on_stage: Callable[[str, float], None]) -> None:
        self._library, self._on_stage = library, on_stage
        # An encoder that a program gave its index exists only in this process, so a thread must do.
        self._in_thread = sys.platform == "win32" or self._has_model()
        self._jobs: queue.PriorityQueue[_Job] = queue.PriorityQueue()
        self._thread = ThreadPoolExecutor(1, "large")
        self._process: subprocess.Popen[bytes] | None = None
        self._last_to_reply: subprocess.Popen[bytes] | None = None

    @property
    def is_warm(self) -> bool:
        """Whether work would begin without waiting for the process to start."""
        return self._in_thread or bool(self._last_to_reply and self._last_to_reply.poll() is None)

    def submit(self, size: int, work: Callable[[Library], T]) -> Future[T]:
        """Queue work that pickles and only reads. Cancelling the future stops it, even midway."""
        self._jobs.put(job := _Job(time.monotonic() + size / _CHARACTERS_A_SECOND, work))
        self._thread.submit(self._run_next)
        return job.future

    def warm_up(self) -> None:
        """Start the process ahead of its first work."""
        if self._jobs.empty():
            self.submit(0, bool)

    def stop(self) -> None:
        """Finish the work that is queued, and end the process."""
        self._thread.shutdown()
        self._kill()

    def _has_model(self) -> bool:
        return self._library.reader.loaded_encoder(self._library.reader.model) is not None

    def _run_next(self) -> None:
        if (job := self._jobs.get()).future.cancelled():
            return
        with suppress(InvalidStateError):  # It was cancelled meanwhile.
            try:
                result = job.work(self._library) if self._in_thread else self._run_in_process(job)
                job.future.set_result(result)
            except Exception as error:
                job.future.set_exception(error)

    def _run_in_process(self, job: _Job) -> Any:
        for _ in range(2):
            if not self._process or self._process.poll() is not None:
                self._start()
            try:
                # The opener holds the store's password, which a command line would show to anyone.
                self._pipe.send((self._library.index.opener, self._has_model(), job.work))
                while not self._pipe.poll(0.05):
                    if job.future.cancelled():
                        return self._kill()
                result, error, stages = self._pipe.recv()
            except (EOFError, OSError):
                log.warning("The process for large questions ended (status %s).", self._kill())
                continue
            self._last_to_reply = self._process
            for stage in stages:
                self._on_stage(*stage)
            if error:
                raise error
            return result
        raise WhyerrError(
            "The process that reads large pastes ended twice on this one, perhaps for lack of "
            "memory. Send the part of the log around the failure."
        )

    def _start(self) -> None:
        self._pipe, theirs = Pipe()
        # -P: the user's working directory may hold an `api` module of its own.
        command = [sys.executable, "-P", "-c", f"from {__name__} import main; main({os.getpid()})"]
        with theirs:  # In a process group of its own, it is spared the terminal's Ctrl-C.
            self._process = subprocess.Popen(
                command, stdin=theirs.fileno(), stdout=subprocess.DEVNULL, process_group=0
            )

    def _kill(self) -> int | None:
        """Kill the process, if there is one, and return its exit status."""
        if not self._process:
            return None
        self._process.kill()
        return self._process.wait()


def main(parent_pid: int) -> None:
    """Do the work that comes on standard input, which is a socket, and send back each outcome."""
    os.nice(10)  # Threads that start later inherit it.
    show_notices()
    exit_with_parent(parent_pid)
    # systemd tells every process to stop, but this one must finish the server's last questions.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    pipe, library, stages = Connection(0), None, list[tuple[str, float]]()
    with suppress(EOFError, OSError):  # The parent has ended.
        while pipe.poll(_IDLE_SECONDS):
            open_index, has_model, work = pipe.recv()
            try:
                library = library or Library(
                    open_index(), wait_for_model=False, on_stage=lambda *stage: stages.append(stage)
                )
                library.index.refresh(build=False)
                if has_model:
                    library.reader.encoder(library.reader.model)
                outcome: tuple[Any, Exception | None] = work(library), None
            except Exception as error:
                outcome = None, _to_send(error)
            pipe.send((*outcome, stages))
            stages.clear()
            del work, outcome  # They hold a paste.


def _to_send(error: Exception) -> Exception:
    """Return an exception that is sure to unpickle, and logs no paste."""
    if isinstance(error, ValidationError):
        return error
    if isinstance(error, WhyerrError):
        return WhyerrError(str(error))
    log_failure("reading a large paste", error)
    return RuntimeError()
