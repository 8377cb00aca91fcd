"""`run`. The command starts at once, so what is slow to import waits until it has failed."""

import os
import shlex
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from api import USER_ENVIRONMENT
from api.cli.options import model_option, no_handbook_option, unchecked_index_option
from api.cli.terminal import warn
from api.logs import log
from whyerr.errors import WhyerrError

if TYPE_CHECKING:
    from whyerr.pastes import Condenser

_MAX_BUFFERED = 2**22  # Bytes of output. Up to here, it is not parsed while the command runs.
_MAX_UNFINISHED = 2**16


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1, required=True, metavar="-- COMMAND...")
@no_handbook_option
@unchecked_index_option
@model_option
def run(command: tuple[str, ...], **index: Any) -> None:
    """Run a command, and explain each failure if it fails.

    Its input, output, signals and exit status pass through. Explanations go to standard error, and
    with secrets masked to the file that GITHUB_STEP_SUMMARY names.
    """
    if sys.platform == "win32":
        raise WhyerrError("`run` needs Linux or macOS. Use: COMMAND 2>&1 | whyerr ask")
    from api.cli.relay import Relay
    from api.cli.signals import exit_as

    for fd, stream in enumerate([sys.stdin, sys.stdout, sys.stderr]):
        if stream is None:  # It was closed, and one of our pipes would take its number.
            os.dup2(os.open(os.devnull, os.O_RDONLY), fd)  # Writing fails, as it would have.
            os.set_inheritable(fd, True)
    output = _Output()
    relay = Relay(output.add)
    try:
        relay.start(command)
    except OSError as error:
        with suppress(OSError):
            if error.filename is None:  # We are out of pipes or terminals, so it runs without us.
                os.execvpe(command[0], command, USER_ENVIRONMENT)
            warn(f"whyerr: {command[0]}: {_why_not_started(command[0], error)}")
        exit_as(127 if isinstance(error, FileNotFoundError) else 126)
    status = relay.wait()
    if relay.lost_output and status in (0, -signal.SIGPIPE):  # The signal is of our making.
        exit_as(1)
    quiet = (0, -signal.SIGINT, 128 + signal.SIGINT, -signal.SIGPIPE)
    if status not in quiet and not relay.was_stopped:
        _in_child_process(partial(_explain, command, status, output, index))
    exit_as(status)


def _why_not_started(program: str, error: OSError) -> str:
    if not isinstance(error, FileNotFoundError):
        return f"{error.strerror}. It must be an executable file; a script needs a #! line."
    if "/" in program and Path(program).exists():
        return "the interpreter in its #! line is missing, or the line ends in CRLF."
    if " " in program:
        return f"command not found. For a shell's line, use: sh -c {shlex.quote(program)}"
    return "command not found. Check its spelling and PATH."


class _Output:
    """The command's two streams as one log, in which their lines stay whole."""

    def __init__(self) -> None:
        self._unfinished = {1: b"", 2: b""}
        self._buffer = bytearray()
        self._condenser: Condenser | None = None
        self._fault: Exception | None = None

    def add(self, stream: int, data: bytes) -> None:
        data = self._unfinished[stream] + data
        end = len(data) if len(data) > _MAX_UNFINISHED else 0
        end = data.rfind(b"\n") + 1 or end
        self._buffer += data[:end]
        self._unfinished[stream] = data[end:]
        if self._condenser or len(self._buffer) > _MAX_BUFFERED:
            try:
                self._condense()
            except Exception as fault:  # The command must go on.
                self._fault = fault
            self._buffer.clear()

    def finish(self, last_line: str) -> "Condenser":
        ends = filter(None, [*self._unfinished.values(), last_line.encode()])
        self._buffer += b"".join(end + b"\n" for end in ends)
        return self._condense()

    def _condense(self) -> "Condenser":
        if self._fault:
            raise self._fault.with_traceback(None)
        from whyerr.pastes import Condenser

        self._condenser = self._condenser or Condenser()
        self._condenser.feed(bytes(self._buffer))
        return self._condenser


def _in_child_process(work: Callable[[], None]) -> None:
    """Do the work in a fork, so that not even a crash changes the exit status."""
    from api.cli.signals import handle_signals

    with suppress(OSError):
        if child := os.fork():
            handle_signals(lambda _number: os.kill(child, signal.SIGKILL))
            os.waitpid(child, 0)
            handle_signals(lambda _number: None)
            return
        try:
            handle_signals(lambda _number: os._exit(1))
            os.dup2(2, 1)  # Standard output is the command's alone.
            work()
        except Exception as fault:
            log.debug("Explaining failed.", exc_info=fault)
            # The text of an unforeseen error may quote the output, secrets and all.
            known = isinstance(fault, (WhyerrError, OSError))
            warn(f"whyerr couldn't explain it: {fault if known else type(fault).__name__}")
        finally:
            os._exit(0)


def _explain(command: tuple[str, ...], status: int, output: _Output, index: dict[str, Any]) -> None:
    death = (signal.strsignal(-status) or "Killed") if status < 0 else ""
    outcome = f"died of signal {-status} ({death})" if death else f"exited with status {status}"
    warn(f"\nwhyerr: {Path(command[0]).name} {outcome}.")
    from api.cli.explaining import explain

    # A shell would have printed how it died, and that may be all there is to go by.
    explain(shlex.join(command), outcome, output.finish(death), **index)
