"""Throwaway database servers on loopback, shared by the reproductions of one run."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from bench.handbook.tools import search_path

# Makes an empty database, and gives the environment that points a client at it.
NewDatabase = Callable[[], dict[str, str]]


def free_ports(how_many: int) -> list[str]:
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(how_many)]
    ports = [str(one.getsockname()[1]) for one in sockets]
    for one in sockets:
        one.close()
    return ports


def _as_ordinary_user(folder: Path) -> dict[str, Any]:
    """Arguments for `subprocess`. Database servers refuse to run as root."""
    if os.geteuid():
        return {}
    shutil.chown(folder, "nobody")
    return {"user": "nobody", "group": 65534, "extra_groups": []}


@contextmanager
def _server(setup: str, start: str, ready: str, stop: int, **env: str) -> Iterator[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        options = {
            "cwd": folder,
            "env": {"PATH": search_path(), "HOME": folder, "LANG": "C.UTF-8", **env},
            "shell": True,
            "stdout": subprocess.DEVNULL,
            "stderr": subprocess.DEVNULL,
            **_as_ordinary_user(Path(folder)),
        }
        subprocess.run(setup, check=True, **options)
        with subprocess.Popen(f"exec {start}", **options) as process:
            try:
                deadline = time.monotonic() + 120
                while subprocess.run(ready, **options).returncode:
                    if process.poll() is not None or time.monotonic() > deadline:
                        raise RuntimeError(f"This server didn't start: {start}")
                    time.sleep(0.2)
                yield options
            finally:
                process.send_signal(stop)


@contextmanager
def postgresql() -> Iterator[NewDatabase]:
    env = {"PGHOST": "127.0.0.1", "PGPORT": free_ports(1)[0], "PGUSER": "postgres"}
    numbers = count()
    with _server(
        "initdb --no-sync -U postgres -A trust -E UTF8 data",
        "postgres -D data -h 127.0.0.1 -k '' -F",
        "pg_isready",
        signal.SIGQUIT,
        **env,
    ) as options:

        def new_database() -> dict[str, str]:
            name = f"shop{next(numbers)}"
            subprocess.run(f"createdb {name}", check=True, **options)
            return env | {"PGDATABASE": name}

        yield new_database


@contextmanager
def mariadb() -> Iterator[NewDatabase]:
    env = {"MYSQL_HOST": "127.0.0.1", "MYSQL_TCP_PORT": free_ports(1)[0]}
    client, numbers = "mariadb --no-defaults -u root", count()
    with _server(
        "mariadb-install-db --no-defaults --datadir=$PWD/data "
        "--auth-root-authentication-method=normal",
        "mariadbd --no-defaults --datadir=$PWD/data --socket=$PWD/socket --bind-address=127.0.0.1",
        f"{client} -e 'SELECT 1'",
        signal.SIGKILL,
        **env,
    ) as options:

        def new_database() -> dict[str, str]:
            name = f"shop{next(numbers)}"
            subprocess.run(f"{client} -e 'CREATE DATABASE {name}'", check=True, **options)
            return env | {"MYSQL_DATABASE": name}

        yield new_database


SERVERS: dict[str, Callable[[], AbstractContextManager[NewDatabase]]] = {
    "postgresql": postgresql,
    "mariadb": mariadb,
}
