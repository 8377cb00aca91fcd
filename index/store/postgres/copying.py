"""Moving rows between PostgreSQL and a copy in SQLite."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from index.store import fixes, schema, settings
from index.store.database import Database
from index.store.postgres import forks, history
from index.store.postgres.history import Deleted, Head
from index.store.postgres.link import Connection
from index.store.postgres.tables import Row, tables

OWN_SETTINGS = "own"
# What people can have left in a store that has only seeds, with how many columns make its key.
_KEPT_BY_UPLOAD = {"votes": 3, "gaps": 1}
_BULK_FROM = 1000  # Rows.
_LARGE_CACHE = "PRAGMA cache_size = -200000"  # The indexes on hashes are written all over.


def watch(copy: sqlite3.Connection) -> None:
    """Have this connection note each row that it changes."""
    copy.execute("PRAGMA temp_store = MEMORY")
    copy.execute("PRAGMA recursive_triggers = ON")  # So that what REPLACE deletes is noted too.
    copy.execute("CREATE TEMP TABLE changed (name TEXT, row_id INTEGER)")
    for name in tables():
        for event, row in (("INSERT", "new"), ("UPDATE", "new"), ("DELETE", "old")):
            copy.execute(
                f"CREATE TEMP TRIGGER {name}_{event} AFTER {event} ON main.{name} "
                f"BEGIN INSERT INTO changed VALUES ('{name}', {row}.rowid); END"
            )


def push(copy: Database, connection: Connection, head: Head) -> None:
    """Send what was noted, as the next commit."""
    changed: dict[str, list[int]] = {}
    for name, row_id in copy.execute("SELECT DISTINCT name, row_id FROM changed"):
        changed.setdefault(name, []).append(row_id)
    if not changed:
        return
    if sum(map(len, changed.values())) >= _BULK_FROM:
        connection.timeout = history.BULK_SECONDS
    # So that no copy which is ahead in days to come is taken for one that was settled.
    head = head._replace(version=max(head.version, forks.settled(copy).get(head.store_id, 0)))
    deleted = {}
    for name, row_ids in changed.items():
        table = tables()[name]
        noted = f"SELECT row_id FROM changed WHERE name = '{name}'"
        table.delete(connection, row_ids)
        rows = copy.execute(f"SELECT rowid, {table.listed} FROM {name} WHERE rowid IN ({noted})")
        table.insert(connection, rows, head.version + 1)
        gone = f"{noted} AND NOT EXISTS (SELECT 1 FROM {name} WHERE rowid = row_id) GROUP BY row_id"
        deleted[name] = [row_id for (row_id,) in copy.execute(gone)]
    copy.execute("DELETE FROM changed")
    settings.write(copy, "position", history.advance(connection, head, deleted))


def push_all(index: Database, copy: Database, connection: Connection, head: Head) -> None:
    """Put an index's rows in the place of the store's."""
    connection.timeout = history.BULK_SECONDS
    with index.transaction("DEFERRED"):
        for name, table in tables().items():
            table.clear(connection)
            rows = index.execute(f"SELECT rowid, {table.listed} FROM {name} WHERE rowid > 0")
            table.insert(connection, rows, head.version + 1)
            if name in _KEPT_BY_UPLOAD:
                table.insert(connection, _only_in(copy, index, name), head.version + 1)
    history.forget(connection)
    history.advance(connection, head, {})


def _only_in(copy: Database, index: Database, name: str) -> Iterator[Row]:
    size, sql = _KEPT_BY_UPLOAD[name], f"SELECT * FROM {name}"
    known = {row[:size] for row in index.execute(sql)}
    rows = (row for row in copy.execute(sql) if row[:size] not in known)
    last = index.value(f"SELECT max(rowid) FROM {name}") or 0
    return ((row_id, *row) for row_id, row in enumerate(rows, last + 1))


def predates_purge(copy: Database) -> bool:
    """Whether it was filled before the store's last `purge`."""
    sql = "(SELECT value FROM {} WHERE key = 'purged')"
    return bool(copy.value(f"SELECT {sql.format('meta')} IS NOT {sql.format(OWN_SETTINGS)}"))


def position(copy: Database) -> Head:
    return Head(*settings.read(copy, "position"))


def pull(copy: Database, connection: Connection, head: Head) -> bool:
    """Bring a copy that isn't watched to `head`. False if it is of another history."""
    start = position(copy)
    if start == head:
        return True
    if start.store_id != head.store_id or (deleted := history.since(connection, start)) is None:
        return False
    before = settings.makers(copy)
    copy.execute(_LARGE_CACHE)
    _take(copy.connection, connection, start.version, deleted)
    if "fixes" in deleted:
        fixes.scrub(copy, "fixes")
    if deleted.get("gaps"):
        fixes.scrub(copy, "gaps")
    for kind, maker in settings.makers(copy).items():
        if maker != before[kind]:
            settings.write(copy, f"base:{kind}", None)
    settings.write(copy, "position", head)
    return True


def fill(path: Path, connection: Connection, head: Head) -> None:
    """Make a new copy."""
    with closing(schema.create(path)) as copy:
        copy.execute(_LARGE_CACHE)
        copy.execute("BEGIN")
        copy.execute("DELETE FROM meta")
        _take(copy, connection, 0, {name: [] for name in tables()})
        copy.execute(f"CREATE TABLE {OWN_SETTINGS} (key TEXT PRIMARY KEY, value TEXT NOT NULL)")
        copy.execute(f"INSERT INTO {OWN_SETTINGS} VALUES ('position', ?)", [json.dumps(head)])
        copy.execute(f"INSERT INTO {OWN_SETTINGS} SELECT * FROM meta WHERE key = 'purged'")
        copy.commit()
        copy.execute("PRAGMA journal_mode = WAL")


def _take(copy: sqlite3.Connection, connection: Connection, after: int, deleted: Deleted) -> None:
    """All deletions come first, as a row's id may have been used again."""
    for name, row_ids in deleted.items():
        copy.executemany(f"DELETE FROM {tables()[name].name} WHERE rowid = ?", zip(row_ids))
    for name in deleted:
        table = tables()[name]
        sql = f"REPLACE INTO {name} (rowid, {table.listed}) VALUES (?{', ?' * len(table.columns)})"
        with closing(table.rows(connection, f"version > {after:d}")) as rows:
            copy.executemany(sql, rows)
    # An entry's number is never used again, even if this copy never had that entry.
    last = "SELECT seq FROM sqlite_sequence UNION ALL SELECT max(entry) FROM tombstones"
    ((highest,),) = copy.execute(f"SELECT max(seq) FROM ({last})")
    copy.execute("DELETE FROM sqlite_sequence")
    copy.execute("INSERT INTO sqlite_sequence VALUES ('entries', ?)", [highest or 0])
