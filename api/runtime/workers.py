"""Run a server's workers under gunicorn, which starts, replaces and stops them.

The parent imports little and maps no file of the index, so what kills a worker leaves it running.
"""

import fcntl
import logging
import os
import shutil
import signal
import socket
import tempfile
import time
import traceback
from collections.abc import Callable
from typing import Any

from gunicorn.app.base import BaseApplication
from gunicorn.arbiter import Arbiter
from gunicorn.workers.base import Worker

from api.runtime.orphans import exit_with_parent
from api.runtime.shared import Shared, to_field
from whyerr.errors import WhyerrError

Serve = Callable[[int, Shared], None]
_RETRY_SECONDS = 2  # After a replacement has failed to start.
_STOP_SECONDS = 60  # Then a worker is killed. uvicorn gives the requests in flight half of it.
_HANG_UP = [] if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN else [signal.SIGHUP]  # nohup.
log = logging.getLogger("whyerr")


def run_workers(count: int, listener: socket.socket, serve: Serve) -> None:
    """Call `serve` in each of `count` processes, with its number from 0, and exit on a signal.

    If a worker ends before all of them have started, exit with its error.
    """
    # In memory if possible, as a server must go on answering when its disk is full.
    place = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    with tempfile.TemporaryDirectory(prefix="whyerr-", dir=place) as folder:
        fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_SH)  # systemd-tmpfiles then spares it.
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder  # Read when a worker imports the client.
        arbiter = _Arbiter(_Application(count, folder, serve))
        arbiter.LISTENERS = [listener]  # It refuses connections until a worker is ready.
        arbiter.run()


class _Arbiter(Arbiter):  # type: ignore[misc]
    # Each stops the server gracefully, unless it is a second Ctrl-C. gunicorn's others are off.
    SIGNALS = (signal.SIGINT, signal.SIGTERM, *_HANG_UP)
    handle_int = handle_hup = Arbiter.handle_term


class _Application(BaseApplication):  # type: ignore[misc]
    def __init__(self, count: int, folder: str, serve: Serve) -> None:
        self.count, self.folder, self.serve, self.shared = count, folder, serve, Shared()
        super().__init__()

    def load_config(self) -> None:
        options = {
            "workers": self.count,
            "worker_class": _Worker,
            "worker_tmp_dir": self.folder,
            "timeout": 0,  # No heartbeat: adding the PATHs may take any time.
            "graceful_timeout": _STOP_SECONDS,
            "loglevel": "warning",
            "control_socket_disable": True,
            "pre_fork": self._assign_number,
            "child_exit": self._on_worker_exit,
        }
        for name, value in options.items():
            self.cfg.set(name, value)

    def load(self) -> Serve:
        return self.serve

    def _assign_number(self, arbiter: Any, worker: Any) -> None:
        """Give a replacement the dead worker's number, as worker 0 alone embeds and syncs."""
        worker.number = min({*range(self.count)} - {one.number for one in arbiter.WORKERS.values()})

    def _on_worker_exit(self, arbiter: Any, worker: Any) -> None:
        self.shared.state.loads[worker.number] = 0
        is_stopping = not arbiter.LISTENERS
        if self.shared.state.started < self.count and not is_stopping:
            arbiter.stop(graceful=False)
            error = self.shared.state.start_error.decode(errors="ignore")
            log.error("Error: %s", error or "A worker died as it started. Is there enough memory?")
            raise SystemExit(1)


class _Worker(Worker):  # type: ignore[misc]
    def init_signals(self) -> None:
        """Exit at once on a signal, but for SIGINT and SIGTERM while uvicorn handles them."""
        for number in (signal.SIGTERM, signal.SIGCHLD, *_HANG_UP):
            signal.signal(number, signal.SIG_DFL)
        for number in (signal.SIGINT, signal.SIGQUIT):
            signal.signal(number, lambda *_: os._exit(0))

    def run(self) -> None:
        from filelock import FileLock  # Slow to import, and the parent takes no lock.

        app = self.app
        exit_with_parent(self.ppid, lambda: shutil.rmtree(app.folder, ignore_errors=True))
        app.shared.lock = FileLock(f"{app.folder}/lock", poll_interval=0.001)
        try:
            app.serve(self.number, app.shared)
        except WhyerrError as error:
            self._report(str(error))
        except OSError as error:
            self._report(f"{error}. Check the path, its permissions and the disk's free space.")
        except Exception:
            self._report(traceback.format_exc())
        finally:
            os._exit(0)  # A fork must not run its parent's clean-up.

    def _report(self, error: str) -> None:
        if (state := self.app.shared.state).started < self.app.count:
            state.start_error = to_field(error)  # The parent prints it, once for all workers.
        else:
            log.error("A new worker can't start, and will be tried again. %s", error)
            time.sleep(_RETRY_SECONDS)
