"""The parent of `whyerr serve`. It holds the socket, and replaces a worker that dies.

It maps no file of the index and imports little, so that what kills a worker leaves it standing.
"""

import logging
import signal
import socket
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from multiprocessing.connection import wait
from typing import Any, Literal, NamedTuple

from api.runtime.children import Child
from api.runtime.shared import Shared, new_memory
from api.runtime.stand_in import StandIn
from whyerr.errors import WhyerrError

BACKLOG = 2048
_TICK_SECONDS = 0.2
_FILLING_SECONDS = 3  # Of filling a store's cache, after which the stand-in replies.
_LONGEST_PAUSE = 8
_STEADY_SECONDS = 10  # A worker that lasted this long is replaced without a pause.
_FILLING = "whyerr is starting: it is filling its cache from the store. Try again in a minute."
_BROKEN = "whyerr can't open its index at the moment, and keeps trying. Its log says why."
log = logging.getLogger("whyerr")


class Post(NamedTuple):
    """What a worker is told."""

    plan: Any
    listener: int
    memory: int | None  # Of `Shared`.
    number: int  # The first worker leads: it embeds, syncs, and holds Slack's socket.
    prepares: bool  # Whether it is the one to add the PATHs, and to seed an empty index.


class Report(NamedTuple):
    """What a worker tells."""

    state: Literal["filling", "filled", "prepared", "ready", "failed"]
    detail: Any = ()  # The arguments of `on_ready`, or what failed.


@dataclass
class _Worker:
    number: int
    child: Child | None = None
    start_at: float = float("inf")
    state: str = ""
    since: float = 0.0  # When it came into that state.
    pause: float = 0.0
    problem: str = ""  # The last one that was logged.


class Supervisor:
    def __init__(
        self, listener: socket.socket, module: str, plan: Any, count: int, files: Sequence[int] = ()
    ) -> None:
        """Each worker runs `main` of the `module`, and inherits the open `files`."""
        self._listener, self._module, self._plan = listener, module, plan
        self._memory = new_memory(count) if count > 1 else None
        self._files = [listener.fileno(), *files, *filter(None, [self._memory])]
        self._workers = [_Worker(number) for number in range(count)]
        self._stand_in = StandIn(listener)
        self._excuse = ""  # While there is one, the stand-in replies.
        self._has_served = self._stopping = False

    def run(self, on_filling: Callable[[], None], on_ready: Callable[..., None]) -> None:
        """Until a signal comes. Raises what keeps a worker from its first start."""
        self._on_filling, self._on_ready = on_filling, on_ready
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, self._stop)
        self._listener.setblocking(False)
        self._start(self._workers[0])
        try:
            while not self._stopping or self._children():
                self._step()
        finally:
            for child in self._children():
                child.end()

    def _children(self) -> list[Child]:
        return [worker.child for worker in self._workers if worker.child]

    def _stop(self, number: int, _frame: object) -> None:
        """The workers finish what is in flight, unless Ctrl-C comes again."""
        at_once = self._stopping and number == signal.SIGINT
        self._stopping = True
        for child in self._children():
            child.process.send_signal(signal.SIGKILL if at_once else signal.SIGTERM)

    def _step(self) -> None:
        first = self._workers[0]
        is_slow = first.state == "filling" and time.monotonic() > first.since + _FILLING_SECONDS
        if self._stopping:
            self._excuse = ""
            self._listener.close()
        elif is_slow and not self._excuse and not self._any_ready():
            self._listener.listen(BACKLOG)
            self._excuse = _FILLING
            self._on_filling()
        links: list[Any] = [child.link for child in self._children()]
        readable = wait(links + [self._listener] * bool(self._excuse), _TICK_SECONDS)
        for worker in self._workers:
            if worker.child and worker.child.link in readable:
                self._hear(worker, worker.child)
            if not worker.child and not self._stopping and time.monotonic() >= worker.start_at:
                self._start(worker)
        if self._excuse and self._listener in readable:
            self._stand_in.take(self._excuse, is_healthy=self._excuse == _FILLING)

    def _any_ready(self) -> bool:
        return any(worker.state == "ready" for worker in self._workers)

    def _start(self, worker: _Worker) -> None:
        prepares = not self._has_served and not worker.number
        try:
            worker.child = child = Child(self._module, self._files)
        except OSError as error:
            self._ended(worker, f"A worker can't be started ({error.strerror}).")
            return
        child.send(Post(self._plan, self._listener.fileno(), self._memory, worker.number, prepares))
        if self._stopping:  # The signal came while it was being started.
            child.process.terminate()

    def _hear(self, worker: _Worker, child: Child) -> None:
        try:
            report: Report = child.link.recv()
        except (EOFError, OSError):
            report = Report("failed")
        if report.state == "failed":
            how, worker.child = child.end(), None
            self._ended(worker, report.detail or f"A worker ended ({how}).")
            return
        worker.state, worker.since = report.state, time.monotonic()
        if report.state == "prepared" and not self._has_served:
            for other in self._workers[1:]:
                other.start_at = min(other.start_at, worker.since)
        if report.state == "ready" and not self._stopping:
            self._excuse = worker.problem = ""
            if self._has_served:
                log.info("A new worker is answering.")
            elif all(one.state == "ready" for one in self._workers):
                self._has_served = True
                self._on_ready(*report.detail)

    def _ended(self, worker: _Worker, problem: str) -> None:
        if self._memory:
            Shared(self._memory, worker.number).leave()
        was_ready, worker.state, now = worker.state == "ready", "", time.monotonic()
        if self._stopping:
            return
        if not self._has_served:
            raise WhyerrError(problem)
        if problem != worker.problem:
            log.warning("%s Starting another worker.", problem)
        if not was_ready and not self._any_ready():  # Else connections wait for the new one.
            self._excuse = _BROKEN
        if was_ready and now > worker.since + _STEADY_SECONDS:
            worker.pause = 0
        worker.problem, worker.start_at = problem, now + worker.pause
        worker.pause = min(2 * worker.pause or 0.5, _LONGEST_PAUSE)
