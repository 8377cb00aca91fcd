"""The store's head, and its list of commits.

A commit has a number and a random token. A database that was restored to an earlier day gives out
the same numbers again, so a copy follows only a history that has its own last token.
"""

import secrets
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import NamedTuple

import psycopg
from psycopg import errors
from psycopg.types.json import Jsonb

from index.errors import Busy, Unavailable, WhyerrError
from index.store.postgres import placement
from index.store.postgres.link import SILENCE_SECONDS, Connection
from index.store.postgres.tables import tables
from index.store.schema import FORMAT_VERSION
from index.text import RULES_VERSION

COMMITS_KEPT = 100_000  # A copy that is further behind is filled anew.
DEAD_AFTER_SECONDS = 10  # A node that is silent for so long loses the lock, and its jobs.
BULK_SECONDS = 120  # For one statement that moves many rows.
NEWER = "A newer whyerr has taken the store to its own format. Upgrade this node."
IN_TURN = (
    "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(2003335526);"
)
_HEAD = "SELECT id, format, version, token FROM whyerr_head"

Deleted = Mapping[str, list[int]]  # For each table that was touched, the ids of its deleted rows.


class Head(NamedTuple):
    store_id: str
    format: int
    version: int
    token: str


def head(connection: Connection) -> Head | None:
    """None for a database that holds no store."""
    # A dump makes each table's key after its rows. So with all keys there, a restore is complete.
    names = ["whyerr_head", *(f"whyerr_{name}_pkey" for name in ("commits", *tables()))]
    sql = (
        "SELECT count(to_regclass(name)), has_table_privilege(to_regclass('whyerr_head'), "
        "'SELECT') FROM unnest(%s::text[]) AS name"
    )
    ((found, is_allowed),) = connection.execute(sql, [names]).fetchall()
    if not found:
        placement.check_none_is_hidden(connection)
        return None
    if is_allowed is False:
        raise placement.refusal(connection)
    if found < len(names) or len(rows := connection.execute(_HEAD).fetchall()) != 1:
        raise Unavailable(
            "The store is being restored, or was restored in part or on top of another. If no "
            "restore is running, do it again with: pg_restore --clean --if-exists"
        )
    return Head(*rows[0])


def readable(head: Head) -> Head:
    if head.format > FORMAT_VERSION:
        raise Unavailable(NEWER)
    return head


def create(connection: Connection) -> Head:
    """Of several nodes that start at once, one makes the tables."""
    connection.timeout = BULK_SECONDS
    encoding = connection.info.parameter_status("server_encoding")
    if encoding not in ("UTF8", "SQL_ASCII"):
        raise WhyerrError(
            f"The store's database has the encoding {encoding}, which can't hold every record. "
            "Make one with: createdb --encoding UTF8 --template template0 NAME"
        )
    try:
        return _create(connection)
    except (errors.DuplicateTable, errors.DuplicateObject, errors.UniqueViolation):
        if existing := head(connection):
            return existing
        raise


def _create(connection: Connection) -> Head:
    with connection.transaction():
        # Two roles would make theirs in different schemas, where no name clashes.
        connection.execute(IN_TURN)
        placement.check_none_is_hidden(connection)
        connection.execute(
            "CREATE TABLE whyerr_head (id text NOT NULL, format integer NOT NULL, "
            "version bigint NOT NULL, token text NOT NULL);"
            "ALTER TABLE whyerr_head REPLICA IDENTITY FULL;"
            "CREATE TABLE whyerr_commits (version bigint PRIMARY KEY, token text NOT NULL, "
            "deleted jsonb NOT NULL);"
            "CREATE TABLE whyerr_jobs (job text PRIMARY KEY, node text NOT NULL, "
            "until timestamptz NOT NULL)"
        )
        for table in tables().values():
            table.create(connection)
        start = Head(secrets.token_hex(16), FORMAT_VERSION, 0, "")
        connection.execute("INSERT INTO whyerr_head VALUES (%s, %s, %s, %s)", start)
        settings = [(1, "generation", "0"), (2, "rules", str(RULES_VERSION))]
        tables()["meta"].insert(connection, settings, 1)
        return advance(connection, start, {})


@contextmanager
def reading(connection: Connection) -> Iterator[None]:
    """One state of the store, however long it takes to read."""
    with connection.transaction():
        connection.execute(
            "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY;"
            "SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0"
        )
        connection.timeout = BULK_SECONDS
        yield


@contextmanager
def locked(connection: Connection, timeout: float) -> Iterator[Head]:
    """The one write transaction that the store has at a time."""
    placement.prepare_to_write(connection)
    with connection.transaction():
        connection.execute(
            "SET TRANSACTION ISOLATION LEVEL READ COMMITTED;"
            f"SET LOCAL lock_timeout = {max(1, int(timeout * 1000))};"
            f"SET LOCAL statement_timeout = {int((timeout + BULK_SECONDS) * 1000)};"
            f"SET LOCAL idle_in_transaction_session_timeout = {int(DEAD_AFTER_SECONDS * 1000)};"
            # An acknowledged write must be on the disk.
            "SELECT set_config('synchronous_commit', 'on', true) "
            "WHERE current_setting('synchronous_commit') = 'off'"
        )
        connection.timeout = timeout + SILENCE_SECONDS
        try:
            row, *_ = connection.execute(f"{_HEAD} FOR UPDATE").fetchall()
        except errors.LockNotAvailable:
            raise busy(timeout) from None
        connection.execute("SET LOCAL lock_timeout = 0")
        connection.timeout = DEAD_AFTER_SECONDS
        with _showing_life(connection):
            yield Head(*row)


def busy(timeout: float) -> Busy:
    return Busy(
        f"Another process has been writing to the store for over {timeout:g} seconds. Run this "
        "again when it has finished."
    )


@contextmanager
def _showing_life(connection: Connection) -> Iterator[None]:
    """While a node works on its copy, PostgreSQL can't tell it from one that is frozen."""
    done = threading.Event()

    def ping() -> None:
        with suppress(psycopg.Error):  # The transaction's next statement reports it.
            while not done.wait(DEAD_AFTER_SECONDS / 5):
                connection.execute("SELECT 1")

    thread = threading.Thread(target=ping, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join(SILENCE_SECONDS)


def advance(connection: Connection, old: Head, deleted: Deleted) -> Head:
    """Record the commit whose rows were just written with the next version."""
    new = old._replace(version=old.version + 1, token=secrets.token_hex(8))
    connection.execute(
        "WITH noted AS (INSERT INTO whyerr_commits VALUES (%(version)s, %(token)s, %(deleted)s)), "
        "pruned AS (DELETE FROM whyerr_commits WHERE version < %(oldest)s) "
        "UPDATE whyerr_head SET version = %(version)s, token = %(token)s",
        {**new._asdict(), "deleted": Jsonb(deleted), "oldest": new.version - COMMITS_KEPT},
    )
    return new


def forget(connection: Connection) -> None:
    """Every copy is then filled anew."""
    connection.execute("DELETE FROM whyerr_commits")


def has(connection: Connection, position: Head) -> bool:
    sql = "SELECT token FROM whyerr_commits WHERE version = %s"
    return connection.execute(sql, [position.version]).fetchone() == (position.token,)


def oldest(connection: Connection) -> int:
    """The first version that is still listed."""
    ((version,),) = connection.execute("SELECT min(version) FROM whyerr_commits").fetchall()
    return version or 0


def since(connection: Connection, position: Head) -> Deleted | None:
    """What the later commits touched and deleted. None if `position` isn't in this history."""
    if not has(connection, position):
        return None
    sql = "SELECT deleted FROM whyerr_commits WHERE version > %s ORDER BY version"
    merged: dict[str, list[int]] = {}
    for (deleted,) in connection.execute(sql, [position.version]):
        for table, row_ids in deleted.items():
            merged.setdefault(table, []).extend(row_ids)
    return merged
