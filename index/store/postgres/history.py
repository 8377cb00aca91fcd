"""The store's head, its lock, its list of commits, and its migrations.

A commit has a number and a random token. A database that was restored to an earlier day gives out
the same numbers again, so a copy follows only a history that has its own last token.
"""

import secrets
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

import psycopg
from psycopg import errors
from psycopg.types.json import Jsonb

from index.errors import Unavailable, WhyerrError
from index.store import sqlite_errors
from index.store.migrations import latest_format
from index.store.migrations.formats import MIGRATIONS
from index.store.postgres import checks
from index.store.postgres.pool import REPLY_TIMEOUT, Connection, reason_of
from index.store.postgres.tables import tables
from index.text import RULES_VERSION

COMMITS_KEPT = 100_000  # A copy that is further behind is filled anew.
LEASE_SECONDS = 10  # A node that is silent for so long loses the lock, and its jobs.
BULK_TIMEOUT = 120  # For one statement that moves many rows.
_MIGRATION_TIMEOUT = 24 * 3600  # One statement may rewrite the largest table.
NEWER = "A newer whyerr has taken the store to its own format. Upgrade this node."
ADVISORY_LOCK = (
    "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(2003335526);"
)
_HEAD = "SELECT id, format, version, token FROM whyerr_head"

Deleted = Mapping[str, Sequence[int]]  # For each table that was touched, its deleted rows' ids.


class Head(NamedTuple):
    store_id: str
    format: int
    version: int
    token: str


def head(connection: Connection) -> Head | None:
    """Return the store's head, or None if the database holds no store."""
    sql = (
        "SELECT has_table_privilege(to_regclass('whyerr_head'), 'SELECT'), ARRAY(SELECT name FROM "
        "unnest(%s::text[]) AS name WHERE to_regclass('whyerr_' || name || '_pkey') IS NOT NULL)"
    )
    names = {name for number in range(latest_format()) for name in tables(number + 1)}
    for _ in range(2):  # A migration can commit between the two statements.
        ((is_allowed, keyed),) = connection.execute(sql, [["commits", *names]]).fetchall()
        if is_allowed is None and not keyed:
            checks.check_none_is_hidden(connection)
            return None
        if is_allowed is False:
            raise checks.permission_error(connection)
        if is_allowed and len(rows := connection.execute(_HEAD).fetchall()) == 1:
            found = Head(*rows[0])
            # A dump makes each table's key after its rows. So with all keys, a restore is complete.
            if found.format > latest_format() or {"commits", *tables(found.format)} <= set(keyed):
                return found
    raise Unavailable(
        "The store is being restored, or was restored in part or on top of another. If no "
        "restore is running, do it again with: pg_restore --clean --if-exists"
    )


def supported(head: Head) -> Head:
    """Return the head, or raise if its format is newer than this whyerr's."""
    if head.format > latest_format():
        raise Unavailable(NEWER)
    return head


def create(connection: Connection) -> Head:
    """Make an empty store, unless another node does so first, and return its head."""
    connection.timeout = BULK_TIMEOUT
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
        connection.execute(ADVISORY_LOCK)
        checks.check_none_is_hidden(connection)
        start = _run_migrations(connection, Head(secrets.token_hex(16), 0, 0, ""))
        connection.execute("INSERT INTO whyerr_head VALUES (%s, %s, %s, %s)", start)
        connection.execute(f"UPDATE whyerr_meta SET value = '{RULES_VERSION}' WHERE key = 'rules'")
        return record_commit(connection, start, {})


def migrate(connection: Connection, timeout: float) -> None:
    """Run the pending migrations as one commit, after which each node fills a new copy."""
    if not (found := head(connection)) or found.format >= latest_format():
        return
    try:
        with locked(connection, timeout) as found:
            if found.format < latest_format():  # Else another node was quicker.
                connection.timeout = _MIGRATION_TIMEOUT
                connection.execute(
                    f"SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = '{timeout:f}s'"
                )
                # Restoring an older dump with --clean leaves the later formats' tables behind.
                for name in tables().keys() - tables(found.format).keys():
                    connection.execute(f"DROP TABLE IF EXISTS whyerr_{name}")
                record_commit(connection, _run_migrations(connection, found), {})
    except psycopg.Error as error:
        if connection.closed:
            raise
        raise WhyerrError(
            f"The store keeps format {found.format}, as its migration failed: {reason_of(error)}. "
            "This node takes no writes, and keeps trying."
        ) from None


def _run_migrations(connection: Connection, old: Head) -> Head:
    for migration in MIGRATIONS[old.format :]:
        for statement in migration.postgres:
            connection.execute(statement)
    return old._replace(format=latest_format())


@contextmanager
def reading(connection: Connection) -> Iterator[Head | None]:
    """Read one state of the store, however long that takes. Yields its head."""
    with connection.transaction():
        connection.execute(
            "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY;"
            "SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0"
        )
        connection.timeout = BULK_TIMEOUT
        yield head(connection)


@contextmanager
def locked(connection: Connection, timeout: float) -> Iterator[Head]:
    """Begin the store's one write transaction, by locking its head. Yields that."""
    checks.prepare_to_write(connection)
    with connection.transaction():
        connection.execute(
            "SET TRANSACTION ISOLATION LEVEL READ COMMITTED;"
            f"SET LOCAL lock_timeout = {max(1, int(timeout * 1000))};"
            f"SET LOCAL statement_timeout = {int((timeout + BULK_TIMEOUT) * 1000)};"
            f"SET LOCAL idle_in_transaction_session_timeout = {int(LEASE_SECONDS * 1000)};"
            # An acknowledged write must be on the disk.
            "SELECT set_config('synchronous_commit', 'on', true) "
            "WHERE current_setting('synchronous_commit') = 'off'"
        )
        connection.timeout = timeout + REPLY_TIMEOUT
        try:
            row, *_ = connection.execute(f"{_HEAD} FOR UPDATE").fetchall()
        except errors.LockNotAvailable:
            raise sqlite_errors.busy("the store", timeout) from None
        connection.execute("SET LOCAL lock_timeout = 0")
        connection.timeout = LEASE_SECONDS
        with _heartbeat(connection):
            yield Head(*row)


@contextmanager
def _heartbeat(connection: Connection) -> Iterator[None]:
    """Ping PostgreSQL, which would take a node that works on its copy for a frozen one."""
    done = threading.Event()

    def ping() -> None:
        with suppress(psycopg.Error):  # The transaction's next statement reports it.
            while not done.wait(LEASE_SECONDS / 5):
                connection.execute("SELECT 1")

    thread = threading.Thread(target=ping, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join(REPLY_TIMEOUT)


def record_commit(connection: Connection, old: Head, deleted: Deleted) -> Head:
    """Record the commit whose rows were just written with the next version."""
    new = old._replace(version=old.version + 1, token=secrets.token_hex(8))
    connection.execute(
        "WITH noted AS (INSERT INTO whyerr_commits VALUES (%(version)s, %(token)s, %(deleted)s)), "
        "pruned AS (DELETE FROM whyerr_commits WHERE version < %(oldest)s) "
        "UPDATE whyerr_head SET format = %(format)s, version = %(version)s, token = %(token)s",
        {**new._asdict(), "deleted": Jsonb(deleted), "oldest": new.version - COMMITS_KEPT},
    )
    return new


def has(connection: Connection, position: Head) -> bool:
    """Return whether this commit is in the store's history."""
    sql = "SELECT token FROM whyerr_commits WHERE version = %s"
    return connection.execute(sql, [position.version]).fetchone() == (position.token,)


def oldest(connection: Connection) -> int:
    """Return the first version that is still listed."""
    ((version,),) = connection.execute("SELECT min(version) FROM whyerr_commits").fetchall()
    return version or 0


def since(connection: Connection, position: Head) -> Deleted:
    """Return the tables that the later commits touched, and the rows that they deleted."""
    sql = "SELECT deleted FROM whyerr_commits WHERE version > %s ORDER BY version"
    merged: dict[str, list[int]] = {}
    for (deleted,) in connection.execute(sql, [position.version]):
        for table, row_ids in deleted.items():
            merged.setdefault(table, []).extend(row_ids)
    return merged
