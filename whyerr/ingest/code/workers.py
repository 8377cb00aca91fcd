"""Processes that parse files. One that dies loses one file, and none outlives its parent.

They are new interpreters, not forks: the caller may have threads, and gigabytes of model.
"""

import ctypes
import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

from index.cores import usable_cores
from index.errors import WhyerrError
from whyerr.ingest.code.parsing import Parsed, parse

COUNT = min(8, usable_cores())
_SECONDS_PER_FILE = 60
_PR_SET_PDEATHSIG = 1
_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"

File = tuple[str, bytes | str]  # A path with its content, or with why it can't be read.


class Workers:
    """Each thread drives one process, so it knows which file a process died on."""

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(COUNT)
        self._processes: dict[int, subprocess.Popen[bytes]] = {}
        self._lock = threading.Lock()
        self._closed = False

    def submit(self, files: list[File]) -> Future[list[Parsed]]:
        return self._threads.submit(self._parse, files)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for process in self._processes.values():
                process.kill()
        self._threads.shutdown(cancel_futures=True)
        for process in self._processes.values():
            _end(process)

    def _parse(self, files: list[File]) -> list[Parsed]:
        results: list[Parsed] = []
        while remaining := files[len(results) :]:
            process = self._process()
            assert process.stdin and process.stdout
            try:
                pickle.dump(remaining, process.stdin)
                process.stdin.flush()
                for _ in remaining:
                    results.append(pickle.load(process.stdout))
            except (OSError, EOFError, pickle.UnpicklingError):
                _end(process)
                results.append(f"the parser crashed or hung (status {process.returncode})")
        return results

    def _process(self) -> subprocess.Popen[bytes]:
        with self._lock:
            if self._closed:
                raise WhyerrError("The scan was stopped.")
            process = self._processes.get(threading.get_ident())
            if process and process.poll() is None:
                return process
            # Without the current folder, where a scanned project's ast.py could be imported.
            search_path = [place for place in sys.path if place]
            package = __file__.rsplit(os.sep, __name__.count(".") + 1)[0]
            command = [sys.executable, "-P", "-c", _START, *search_path, package]
            process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            self._processes[threading.get_ident()] = process
        assert process.stdout
        if not process.stdout.read(1):  # Or every file would be skipped, and its records dropped.
            raise WhyerrError(f"Can't start a parser with {sys.executable}. Reinstall whyerr.")
        return process


def _end(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    with suppress(OSError), process:  # Closes the pipes, and waits.
        pass


def serve() -> None:
    """Run a worker. It ends with its input, and on Linux at once with its parent."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    gc.disable()  # Syntax trees are many small objects, so it runs only between files.
    alarm = getattr(signal, "alarm", lambda _seconds: 0)  # Its signal ends even a stuck parser.
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError), open(1, "wb") as output:
        output.write(b".")
        output.flush()
        while True:
            for path, data in pickle.load(sys.stdin.buffer):
                alarm(_SECONDS_PER_FILE)
                parsed = parse(path, data) if isinstance(data, bytes) else data
                alarm(0)
                pickle.dump(parsed, output)
                output.flush()
                gc.collect(0)
