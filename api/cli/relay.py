"""Run a command as if nothing stood between it and its user, while seeing what it prints."""

import fcntl
import os
import select
import signal
import stat
import subprocess
import sys
import termios
import time
import tty
from collections.abc import Callable, Sequence
from contextlib import suppress

from api import USER_ENVIRONMENT
from api.cli import late_output
from api.cli.signals import STOPPING, SignalProbe, handle_signals
from api.cli.terminal import warn

# After the command's end, a child that it left behind may hold its output open for ever.
_QUIET_SECONDS, _LAST_SECONDS, _LAST_BYTES = 0.1, 0.5, 2**22
_READ = 2**16


class Relay:
    """At a keyboard, the command gets a terminal of its own, as under ssh. Elsewhere it keeps our
    input and process group, and only its output passes through here."""

    def __init__(self, on_output: Callable[[int, bytes], None]) -> None:
        """`on_output` is called with 1 or 2, for the stream, and what was written to it."""
        self.was_stopped = False  # By Ctrl-C, or by a signal that asks as much.
        self.lost_output = False  # As to a full disk. A reader that has left wanted no more.
        self._on_output = on_output
        self._targets: dict[int, int] = {}  # By our end of each of the command's outputs.
        self._terminals: dict[int, int] = {}  # The same, for those that are terminals.
        self._keyboard: int | None = None  # Our end of its own terminal.
        self._typed = b""
        self._process: subprocess.Popen[bytes] | None = None
        self._early: list[int] = []  # Signals that came as it was starting.
        self._probe = SignalProbe()

    def start(self, command: Sequence[str]) -> None:
        """Start the command, or raise OSError: with a `filename` if the command is at fault."""
        self._wakeup, waker = os.pipe()
        os.set_blocking(waker, False)
        signal.set_wakeup_fd(waker, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.signal(signal.SIGWINCH, lambda *_: self._resize())
        handle_signals(self._pass_on)
        self._process = self._spawn(command)
        for number in self._early:
            self._process.send_signal(number)

    def wait(self) -> int:
        """Relay until the command ends. Return its status, or minus the signal that killed it."""
        process = self._process
        assert process
        try:
            self._take_keyboard()
            while process.poll() is None:
                self._step(self._wakeup)
            self._drain()
            return process.returncode
        finally:
            signal.signal(signal.SIGWINCH, signal.SIG_DFL)
            self._give_keyboard_back()
            self._probe.close()

    def _spawn(self, command: Sequence[str]) -> subprocess.Popen[bytes]:
        at_keyboard = os.isatty(0) and _same(0, 1) and _in_foreground()
        out = self._open_output(1, at_keyboard)
        err = out if _same(1, 2) else self._open_output(2, at_keyboard=False)  # Keeps their order.
        try:
            return subprocess.Popen(
                command,
                stdin=out if at_keyboard else None,
                stdout=out,
                stderr=err,
                env=USER_ENVIRONMENT,
                close_fds=False,  # Such as make's job server, or the shell's <(…).
                start_new_session=at_keyboard,
                preexec_fn=(lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)) if at_keyboard else None,
            )
        finally:
            for theirs in {out, err}:
                os.close(theirs)

    def _open_output(self, target: int, at_keyboard: bool) -> int:
        ours, theirs = os.openpty() if os.isatty(target) else os.pipe()
        os.set_blocking(ours, False)
        self._targets[ours] = target
        if os.isatty(target):
            self._terminals[ours] = target
            modes = termios.tcgetattr(target)
            if at_keyboard:
                self._keyboard, self._modes = ours, modes
            else:
                modes[tty.OFLAG] &= ~termios.OPOST  # The real terminal does that.
            termios.tcsetattr(theirs, termios.TCSANOW, modes)
            _copy_size(target, ours)
        return theirs

    def _step(self, wakeup: int) -> None:
        keyboard = [self._keyboard] if self._keyboard in self._targets else []
        sources = [wakeup, *self._targets, *([0] if keyboard and not self._typed else [])]
        readable, writable, _ = select.select(sources, keyboard if self._typed else [], [])
        for fd in writable:
            with suppress(OSError):
                self._typed = self._typed[os.write(fd, self._typed) :]
        for fd in readable:
            if fd == wakeup:
                os.read(wakeup, _READ)
            elif fd in self._targets:
                self._copy(fd)
            elif self._keyboard in self._targets:
                self._read_keys(self._keyboard)

    def _copy(self, fd: int) -> int:
        try:
            data = os.read(fd, _READ)
        except BlockingIOError:
            return 0
        except OSError:  # How a terminal says that its other end is closed.
            data = b""
        target = self._targets[fd]
        if not data or not self._write(target, data):
            del self._targets[fd]
            if data or fd != self._keyboard:  # Closing its own terminal would hang it up.
                self._terminals.pop(fd, None)
                os.close(fd)
            if fd == self._keyboard:
                self._give_keyboard_back()
        self._on_output(target, data)
        return len(data)

    def _write(self, fd: int, data: bytes) -> bool:
        while data:
            try:
                data = data[os.write(fd, data) :]
            except BlockingIOError:
                select.select([], [fd], [])
            except BrokenPipeError:
                return False
            except OSError as error:
                self.lost_output = True
                with suppress(OSError):
                    warn(f"whyerr: The command's output can't be written: {error.strerror}.")
                return False
        return True

    def _drain(self) -> None:
        waited, size = 0.0, 0
        while self._targets and waited < _LAST_SECONDS and size < _LAST_BYTES:
            started = time.monotonic()
            readable = select.select(self._targets, [], [], _QUIET_SECONDS)[0]
            waited += time.monotonic() - started
            if not readable:
                break
            size += sum(map(self._copy, readable))
        for fd, target in self._targets.items():
            with suppress(OSError):
                _hand_over(fd, target)

    def _pass_on(self, number: int) -> None:
        self.was_stopped |= number in STOPPING
        if not self._process:
            self._early.append(number)
        elif self._keyboard is not None or not self._probe.saw(number):
            self._process.send_signal(number)

    def _resize(self) -> None:
        changed = [_copy_size(target, ours) for ours, target in list(self._terminals.items())]
        if any(changed) and self._keyboard is None:  # It may have looked before the size was there.
            os.killpg(0, signal.SIGWINCH)

    def _read_keys(self, keyboard: int) -> None:
        try:
            self._typed = os.read(0, _READ)
        except OSError:
            self._typed = b""
        if not self._typed:  # The terminal is gone.
            self._pass_on(signal.SIGHUP)
            self._give_keyboard_back()
            return
        modes = termios.tcgetattr(keyboard)
        self.was_stopped = modes[tty.CC][termios.VINTR] in self._typed
        if modes[tty.LFLAG] & termios.ISIG and self._typed == modes[tty.CC][termios.VSUSP]:
            self._suspend(keyboard)

    def _suspend(self, keyboard: int) -> None:
        """Act on Ctrl-Z, which the system ignores in a session that has no shell."""
        group, self._typed = os.tcgetpgrp(keyboard), b""
        if group > 0:
            with suppress(OSError):
                os.killpg(group, signal.SIGSTOP)
                termios.tcsetattr(0, termios.TCSADRAIN, self._modes)
                os.killpg(0, signal.SIGTSTP)
                os.killpg(group, signal.SIGCONT)
            self._take_keyboard()
            self._resize()

    def _take_keyboard(self) -> None:
        if self._keyboard is not None:
            with suppress(termios.error):
                tty.setraw(0, termios.TCSADRAIN)

    def _give_keyboard_back(self) -> None:
        if self._keyboard is not None:
            self._keyboard = None
            with suppress(termios.error):
                termios.tcsetattr(0, termios.TCSADRAIN, self._modes)


def _hand_over(fd: int, target: int) -> None:
    """Start a reader for the output of a background child, which would die without one."""
    os.set_blocking(fd, True)
    mode, null = os.fstat(target).st_mode, subprocess.DEVNULL
    if stat.S_ISFIFO(mode) and sys.platform == "linux":
        pipe = os.open(f"/proc/self/fd/{target}", os.O_PATH)  # Names it, and doesn't hold it open.
        command = [sys.executable, "-I", "-S", late_output.__file__, f"/proc/self/fd/{pipe}"]
        subprocess.Popen(command, stdin=fd, stdout=null, stderr=null, pass_fds=[pipe])
    else:
        lasts = os.isatty(target) or stat.S_ISREG(mode)
        subprocess.Popen(["cat"], stdin=fd, stdout=target if lasts else null, stderr=null)


def _same(a: int, b: int) -> bool:
    return os.path.samestat(os.fstat(a), os.fstat(b))


def _in_foreground() -> bool:
    try:
        return os.tcgetpgrp(0) == os.getpgrp()
    except OSError:  # It isn't our controlling terminal, so there is no background.
        return True


def _copy_size(terminal: int, to: int) -> bool:
    """Copy a terminal's size, and return whether that changed anything."""
    with suppress(termios.error):
        if (size := termios.tcgetwinsize(terminal)) != termios.tcgetwinsize(to):
            termios.tcsetwinsize(to, size)
            return True
    return False
