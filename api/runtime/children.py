"""Child processes that never outlive their parent.

They are new interpreters, not forks, so no thread, lock or database connection is carried over.
What they are told goes through a socket, as a command line would show its secrets to every user.
"""

import _thread
import importlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any


class Child:
    """Runs `main(parent)` of this module. It is given the open `files` under the same numbers."""

    def __init__(self, module: str, files: Sequence[int] = (), *, stdio: bool = True) -> None:
        self.link, theirs = Pipe()
        stream = None if stdio else subprocess.DEVNULL
        with theirs:
            # -P: the user's working directory may hold an `api` module of its own.
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-c", _START, module, str(theirs.fileno())],
                pass_fds=[theirs.fileno(), *files],
                stdin=stream,
                stdout=stream,
            )

    def send(self, message: object) -> None:
        with suppress(OSError):  # It has died, which `link.recv` tells.
            self.link.send(message)

    def interrupt(self) -> None:
        """Have it give up its work on the last message."""
        with suppress(OSError):
            self.link.send_bytes(b"")

    def end(self) -> str:
        """Returns how it ended."""
        self.process.kill()
        self.link.close()
        status = self.process.wait()
        return f"exit status {status}" if status >= 0 else str(signal.strsignal(-status))


class Interrupted(BaseException):
    """Not an `Exception`, so that nothing on the way handles it."""


class Parent:
    def __init__(self, link: Connection) -> None:
        self._link = link
        self._inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._unwanted = self._interruptible = False
        # Ctrl-C reaches every process of a terminal. What to do about it is for the parent to say.
        signal.signal(signal.SIGINT, lambda *_: self._stop_if_unwanted())
        threading.Thread(target=self._listen, daemon=True).start()

    def send(self, message: object) -> None:
        try:
            self._link.send(message)
        except OSError:
            os._exit(1)

    def receive(self) -> Any:
        return pickle.loads(self._inbox.get())

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """For work that only reads, as `Interrupted` may be raised at any line of it."""
        self._interruptible = True
        try:
            self._stop_if_unwanted()
            yield
        finally:
            self._interruptible = False

    def _stop_if_unwanted(self) -> None:
        if self._interruptible and self._unwanted:
            self._interruptible = False
            raise Interrupted

    def _listen(self) -> None:
        try:
            while True:
                message = self._link.recv_bytes()
                self._unwanted = not message
                if message:
                    self._inbox.put(message)
                else:
                    _thread.interrupt_main()
        finally:  # The socket closes with the parent, however that ends.
            os._exit(1)


_START = f"from {__name__} import run; run()"


def run() -> None:
    module, link = sys.argv[1], int(sys.argv[2])
    parent = Parent(Connection(link))
    importlib.import_module(module).main(parent)
