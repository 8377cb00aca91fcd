"""A real PostgreSQL on loopback, which a test can kill, freeze and restore; a standby; a PgBouncer."""

import itertools
import os
import random
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

import psutil
import psycopg
import pytest

from tests.support import until

PASSWORD = "s3cr3t/hunter@2"
_DEBIANS = [*sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True), "/usr/sbin"]
_AS_NOBODY = {"user": "nobody", "cwd": "/"} if os.geteuid() == 0 else {}  # Neither runs as root.


def program(name):
    found = shutil.which(name, path=os.pathsep.join(map(str, [*_DEBIANS, os.environ["PATH"]])))
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"this test needs {name}")
    return found


_ports = iter(random.SystemRandom().sample(range(20_000, 30_000), 10_000))  # None comes twice.


def free_port():
    """Below the ports that clients are given, so that it is still free after a restart."""
    while True:
        with suppress(OSError), socket.socket() as probe:
            probe.bind(("127.0.0.1", port := next(_ports)))
            return port


def _new_folder():
    """In memory if there is room, as a cluster's thousands of files take seconds on a disk."""
    in_memory = os.access("/dev/shm", os.W_OK) and shutil.disk_usage("/dev/shm").free > 2**31
    folder = Path(
        tempfile.mkdtemp(prefix="whyerr-postgres-", dir="/dev/shm" if in_memory else None)
    )
    if _AS_NOBODY:
        shutil.chown(folder, "nobody")
    return folder


def accepts(url):
    with suppress(psycopg.OperationalError), psycopg.connect(url, connect_timeout=5):
        return True


class Postgres:
    def __enter__(self):
        initdb = program("initdb")
        self.folder, self.port = _new_folder(), free_port()
        self._numbers, self._used, self._spare = itertools.count(), [], []
        (self.folder / "password").write_text(PASSWORD)
        options = ["--username=admin", "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C"]
        subprocess.run(
            [
                initdb,
                *options,
                "--no-sync",
                f"--pwfile={self.folder}/password",
                self.folder / "data",
            ],
            check=True,
            capture_output=True,
            **_AS_NOBODY,
        )
        self.start()
        # As on a managed service, whyerr is no superuser.
        self.sql("postgres", f"CREATE ROLE whyerr LOGIN PASSWORD '{PASSWORD}'", user="admin")
        return self

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)

    def url(self, database, user="whyerr", port=None):
        password = quote(PASSWORD, safe="")
        return f"postgresql://{user}:{password}@127.0.0.1:{port or self.port}/{database}"

    def sql(self, database, statement, user="whyerr"):
        with psycopg.connect(self.url(database, user), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def new_database(self, options=""):
        if options or not self._spare:
            name = f"store{next(self._numbers)}"
            self.sql("postgres", f"CREATE DATABASE {name} OWNER whyerr {options}", user="admin")
        else:
            name = self._spare.pop()
        self._used += [] if options else [name]
        return self.url(name)

    def clear(self):
        """Far quicker than making a database for each test, and deleting it."""
        for name in self._used:
            self.sql(
                name,
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = "
                "current_database() AND usename = user AND pid != pg_backend_pid();"
                "DROP OWNED BY whyerr",
            )
        self._spare, self._used = self._spare + self._used, []

    def start(self):
        settings = [
            f"port={self.port}",
            "listen_addresses=127.0.0.1",
            "unix_socket_directories=",
            "fsync=off",  # Tests kill processes, not the machine.
            "max_connections=300",
            "wal_level=logical",
            "dynamic_shared_memory_type=mmap",
        ]
        self.process = psutil.Popen(
            [program("postgres"), "-D", self.folder / "data", *(f"--{s}" for s in settings)],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            **_AS_NOBODY,
        )
        until(lambda: accepts(self.url("postgres", "admin")), 60)

    def signal(self, number):
        with suppress(psutil.NoSuchProcess):
            self.process.suspend()  # So that it starts no more.
            family = [*self.process.children(), self.process]
            for process in family:
                with suppress(psutil.NoSuchProcess):
                    process.send_signal(number)
            return family
        return []

    def kill(self):
        family = self.signal(signal.SIGKILL)
        self.process.wait()
        until(lambda: not any(map(_is_alive, family)))
        (self.folder / "data/postmaster.pid").unlink(missing_ok=True)

    @contextmanager
    def down(self):
        self.kill()
        try:
            yield
        finally:
            self.start()

    @contextmanager
    def frozen(self):
        self.signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.signal(signal.SIGCONT)

    def dump(self, url):
        return subprocess.check_output([program("pg_dump"), "--clean", "--if-exists", url])

    def restore(self, url, dump):
        line = [program("psql"), "--quiet", "--single-transaction", "-v", "ON_ERROR_STOP=1", url]
        subprocess.run(line, input=dump, check=True, capture_output=True)

    def empty(self, url):
        self.sql(url.rpartition("/")[2], "DROP OWNED BY whyerr")

    @contextmanager
    def bounced(self, url, port=None):
        """The same database, through a PgBouncer that pools transactions."""
        port, name = port or free_port(), url.rpartition("/")[2]
        (self.folder / "users").write_text(f'"whyerr" "{PASSWORD}"\n')
        (self.folder / "bouncer.ini").write_text(
            f"[databases]\n{name} = host=127.0.0.1 port={self.port}\n[pgbouncer]\n"
            f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_type = scram-sha-256\nauth_file = {self.folder}/users\n"
            "pool_mode = transaction\ndefault_pool_size = 3\n"
            "server_reset_query_always = 1\n"  # Whatever a session would remember is lost.
        )
        line = [program("pgbouncer"), "--quiet", self.folder / "bouncer.ini"]
        with subprocess.Popen(line, **_AS_NOBODY) as bouncer:
            try:
                until(lambda: accepts(self.url(name, port=port)))
                yield self.url(name, port=port)
            finally:
                bouncer.kill()


class Standby(Postgres):
    """It streams from the primary, until it is made to `lag`."""

    def __init__(self, primary):
        self._primary = primary

    def __enter__(self):
        self.folder, self.port = _new_folder(), free_port()
        line = [program("pg_basebackup"), "--write-recovery-conf", "--checkpoint=fast", "--no-sync"]
        line += ["--dbname", self._primary.url("postgres", "admin"), "-D", self.folder / "data"]
        subprocess.run([*line, "--no-manifest"], check=True, capture_output=True, **_AS_NOBODY)
        self.start()
        return self

    def _value(self, expression):
        return self.sql("postgres", f"SELECT {expression}", user="admin")[0][0]

    def catch_up(self):
        ((written,),) = self._primary.sql("postgres", "SELECT pg_current_wal_lsn()")
        until(lambda: self._value(f"pg_last_wal_replay_lsn() >= '{written}'"))

    def lag(self):
        """It has all that was written so far, and gets no more."""
        self.catch_up()
        self.sql("postgres", "ALTER SYSTEM SET primary_conninfo = ''", user="admin")
        self._value("pg_reload_conf()")
        until(lambda: not self._value("count(*) FROM pg_stat_wal_receiver"))

    def promote(self):
        assert self._value("pg_promote()")


def _is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
