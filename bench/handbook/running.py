"""Run one reproduction and then its repair, in a temporary folder."""

import os
import signal
import subprocess
import tempfile
import threading
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.handbook.servers import SERVERS, NewDatabase, free_ports
from bench.handbook.tools import INSTALLED, search_path

# Not a tool: among a reproduction's needs, it says that root would not meet the error.
UNPRIVILEGED = "unprivileged"
_SECONDS = 180


@dataclass(frozen=True)
class Run:
    status: int | None  # None if it ran out of time.
    output: str


class Runner(ExitStack):
    """Starts each database server when it is first needed, and stops it on leaving."""

    def __init__(self) -> None:
        super().__init__()
        self._servers: dict[str, NewDatabase] = {}
        self._starting = threading.Lock()
        self._cache = self.enter_context(tempfile.TemporaryDirectory())

    def run(self, scripts: Sequence[str], needs: Sequence[str]) -> list[Run]:
        """What one script leaves running is still there for the next, and ends after the last."""
        with tempfile.TemporaryDirectory() as home, ExitStack() as processes:
            folder = Path(home, "app")
            folder.mkdir()
            options = {"cwd": folder, "env": self._environment(home, needs)}
            shell = ["bash", "-e", "-c"]
            if UNPRIVILEGED in needs and not os.geteuid():
                shell = ["setpriv", "--bounding-set=-all", "--inh-caps=-all", *shell]
            return [_run([*shell, script], options, processes) for script in scripts]

    def _environment(self, home: str, needs: Sequence[str]) -> dict[str, str]:
        env = {
            **dict(zip(("PORT", "PORT2"), free_ports(2), strict=True)),
            **{name: os.environ[name] for name in os.environ if name.startswith("OPENBLAS")},
            "PATH": search_path(),
            "HOME": home,
            "TMPDIR": home,
            "LANG": "C.UTF-8",
            "NODE_MODULES": str(INSTALLED / "node_modules"),
            "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup")),
            "GOCACHE": self._cache,
            # Java takes its home from the password file, whatever HOME says.
            "MAVEN_OPTS": f"-Duser.home={home}",
            "GRADLE_USER_HOME": f"{home}/.gradle",
            # No package manager may reach for its registry.
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_NO_INDEX": "1",
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "npm_config_registry": "http://127.0.0.1:9/",
            "npm_config_update_notifier": "false",
            "npm_config_audit": "false",
            "CARGO_NET_OFFLINE": "true",
            "GOPROXY": "off",
            "GOTOOLCHAIN": "local",
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        for name in SERVERS.keys() & set(needs):
            with self._starting:
                if name not in self._servers:
                    self._servers[name] = self.enter_context(SERVERS[name]())
                env |= self._servers[name]()
        return env


def _run(command: list[str], options: dict[str, Any], processes: ExitStack) -> Run:
    # A file, as a pipe would stay open for as long as a server that the script started.
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
            **options,
        )
        processes.callback(_end, process)
        with suppress(subprocess.TimeoutExpired):
            process.wait(_SECONDS)
        output.seek(0)
        return Run(process.returncode, output.read())


def _end(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
