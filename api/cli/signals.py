"""Hand signals on to a command, each of them once, and die as it did."""

import os
import resource
import signal
import subprocess
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

STOPPING = (signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGHUP)
PASSED_ON = (*STOPPING, signal.SIGUSR1, signal.SIGUSR2, signal.SIGALRM)


def handle_signals(handler: Callable[[int], None]) -> None:
    for number in PASSED_ON:
        if signal.getsignal(number) != signal.SIG_IGN:  # As under nohup: the command inherits it.
            signal.signal(number, lambda received, _frame: handler(received))


class SignalProbe:
    """An idle process in our group, which dies of a signal that the whole group was sent.

    The command then has the signal already, and would take a second Ctrl-C for "quit at once".
    """

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._start()

    def _start(self) -> None:
        with suppress(OSError):
            self._process = subprocess.Popen(
                ["/bin/sh", "-c", "ulimit -c 0; exec /bin/cat"],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )

    def saw(self, number: int) -> bool:
        try:
            status = self._process.wait(0.1) if self._process else None
        except subprocess.TimeoutExpired:
            return False
        self._start()
        return status == -number

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            process.communicate()


def exit_as(status: int) -> NoReturn:
    """Exit with this status, or die of that signal if it is negative."""
    if status < 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # Ours would replace the command's core.
        with suppress(OSError):  # SIGKILL has no handler.
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    os._exit(status if status >= 0 else 128 - status)
