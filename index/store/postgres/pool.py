"""Connections to PostgreSQL's primary that fail quickly, and never tell the password."""

import hashlib
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict

from index.errors import Unavailable, WhyerrError

REPLY_TIMEOUT = 3  # Seconds. A server that takes longer over a small statement counts as down.
_SHORTEST_TIMEOUT = 2  # That libpq allows. A longer wait was for a host that hangs.
_KEPT_IDLE = 2
_DEFAULTS = {"connect_timeout": REPLY_TIMEOUT, "application_name": "whyerr"}
_BAD_URL = (
    "--store must look like postgresql://USER:PASSWORD@HOST:PORT/DATABASE. In a password, write "
    "% as %25, @ as %40, / as %2F and a space as %20. Options after a ? must be libpq's."
)


class Connection(psycopg.Connection[tuple[Any, ...]]):
    timeout: float = REPLY_TIMEOUT

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        """Time out, as a frozen server, or a proxy before a dead one, keeps the socket open."""
        try:
            return super().wait(gen, interval, timeout or self.timeout)
        except errors._WaitTimeout:
            self.pgconn.finish()
            raise errors.ConnectionTimeout(f"no reply in {self.timeout:g} seconds") from None

    def is_standby(self) -> bool:
        return self.execute("SELECT pg_is_in_recovery()").fetchone() == (True,)


class Pool:
    def __init__(self, url: str) -> None:
        self._options = _parse(url)
        host, port, database, user = map(self._options.get, ("host", "port", "dbname", "user"))
        self.name = f"{host or 'localhost'}{f':{port}' if port else ''}/{database or user or ''}"
        # The options can name a schema, and so another store.
        parts = [self.name, *(self._options.get(key, "") for key in ("options", "service"))]
        self.fingerprint = hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
        self._idle: list[Connection] = []
        self._outage: str | None = None  # The error to raise at once, until a probe gets through.
        self._probing = threading.Lock()

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        """Lend a connection in autocommit mode. Leave no session state on it, for PgBouncer."""
        if outage := self._outage:
            if self._probing.acquire(blocking=False):
                threading.Thread(target=self._probe, daemon=True).start()
            raise Unavailable(outage)
        with self._translating_errors():
            connection = self._take()
            try:
                yield connection
            finally:
                connection.timeout = REPLY_TIMEOUT
                is_idle = connection.info.transaction_status == psycopg.pq.TransactionStatus.IDLE
                if is_idle and len(self._idle) < _KEPT_IDLE:
                    self._idle.append(connection)
                else:
                    connection.close()

    def close(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def _take(self) -> Connection:
        while True:
            try:
                connection = self._idle.pop()
            except IndexError:
                return self._connect_to_primary()
            try:
                if not connection.is_standby():  # A pooler may have been pointed at one.
                    return connection
            except psycopg.OperationalError as error:  # It may only have restarted.
                if isinstance(error, errors.ConnectionTimeout):
                    raise
            connection.close()

    def _connect_to_primary(self) -> Connection:
        """Ask the server itself, as what a pooler tells libpq can be out of date."""
        started = time.monotonic()
        if not (connection := self._connect()).is_standby():
            return connection
        connection.close()
        with suppress(psycopg.OperationalError):
            if not (connection := self._connect(target_session_attrs="primary")).is_standby():
                return connection
            connection.close()
        text = (
            f"The store at {self.name} can't be used: only a standby answers. Promote it, or name "
            "the primary in --store too."
        )
        self._outage = text if time.monotonic() - started >= _SHORTEST_TIMEOUT else None
        raise Unavailable(text)

    def _connect(self, **more: str) -> Connection:
        options = {**_DEFAULTS, **self._options, "client_encoding": "utf8", **more}
        try:
            return Connection.connect(autocommit=True, prepare_threshold=None, **options)
        except UnicodeError:  # From looking up a host such as a..b
            raise WhyerrError(_BAD_URL) from None

    def _probe(self) -> None:
        try:
            with self._translating_errors(), self._take() as connection:
                connection.execute("SELECT 1")
            self._outage = None
        except Unavailable:
            pass
        finally:
            self._probing.release()

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            text = (
                f"The store at {self.name} can't be used: {reason_of(error)}. Check PostgreSQL and "
                "--store, then try again."
            )
            self._outage = text if isinstance(error, errors.ConnectionTimeout) else None
            self.close()
            raise Unavailable(text) from None


def reason_of(error: psycopg.Error) -> str:
    """Return the first line, as the others can quote a row. It never quotes the password."""
    return " ".join(str(error).partition("\n")[0].split()).rstrip(".")


def _parse(url: str) -> dict[str, Any]:
    """Return the URL's options. libpq's errors are hidden, as they quote the password."""
    with suppress(psycopg.Error, UnicodeError):
        options = conninfo_to_dict(url)
        # A stray @ or / in the password spills the rest of it into these.
        ports = str(options.get("port", "")).replace(",", "") or "0"
        spilt = any("@" in str(options.get(key, "")) for key in ("host", "dbname"))
        if url.startswith(("postgresql://", "postgres://")) and ports.isdecimal() and not spilt:
            return options
    raise WhyerrError(_BAD_URL)
