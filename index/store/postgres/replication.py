"""Moving rows between PostgreSQL and a copy in SQLite."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from index.store import fixes, migrations, settings
from index.store.database import Database
from index.store.postgres import forks, history
from index.store.postgres.history import Deleted, Head
from index.store.postgres.pool import Connection
from index.store.postgres.tables import Row, tables

LOCAL_SETTINGS = "own"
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
    """Send the rows that `watch` noted, as the next commit."""
    changed: dict[str, list[int]] = {}
    for name, row_id in copy.execute("SELECT DISTINCT name, row_id FROM changed"):
        changed.setdefault(name, []).append(row_id)
    if not changed:
        return
    if sum(map(len, changed.values())) >= _BULK_FROM:
        connection.timeout = history.BULK_TIMEOUT
    # Skip the rescued versions, or a copy that is ahead later on could pass for a rescued one.
    head = head._replace(version=max(head.version, forks.rescued(copy).get(head.store_id, 0)))
    deleted = {}
    for name, row_ids in changed.items():
        table = tables()[name]
        noted = f"SELECT row_id FROM changed WHERE name = '{name}'"
        table.delete(connection, row_ids)
        rows = copy.execute(f"SELECT rowid, {table.columns} FROM {name} WHERE rowid IN ({noted})")
        table.insert(connection, rows, head.version + 1)
        gone = f"{noted} AND NOT EXISTS (SELECT 1 FROM {name} WHERE rowid = row_id) GROUP BY row_id"
        deleted[name] = [row_id for (row_id,) in copy.execute(gone)]
    copy.execute("DELETE FROM changed")
    settings.write(copy, "position", history.record_commit(connection, head, deleted))


def push_all(index: Database, copy: Database, connection: Connection, head: Head) -> None:
    """Replace the store's rows with an index's."""
    connection.timeout = history.BULK_TIMEOUT
    with index.transaction("DEFERRED"):
        for name, table in tables().items():
            table.clear(connection)
            rows = index.execute(f"SELECT rowid, {table.columns} FROM {name} WHERE rowid > 0")
            table.insert(connection, rows, head.version + 1)
            if name in _KEPT_BY_UPLOAD:
                table.insert(connection, _only_in(copy, index, name), head.version + 1)
    connection.execute("DELETE FROM whyerr_commits")  # So every copy is filled anew.
    history.record_commit(connection, head, {})


def _only_in(copy: Database, index: Database, name: str) -> Iterator[Row]:
    size, sql = _KEPT_BY_UPLOAD[name], f"SELECT * FROM {name}"
    known = {row[:size] for row in index.execute(sql)}
    rows = (row for row in copy.execute(sql) if row[:size] not in known)
    last = index.value(f"SELECT max(rowid) FROM {name}") or 0
    return ((row_id, *row) for row_id, row in enumerate(rows, last + 1))


def predates_purge(copy: Database) -> bool:
    """Return whether the copy was filled before the store's last `purge`."""
    sql = "(SELECT value FROM {} WHERE key = 'purged')"
    return bool(copy.value(f"SELECT {sql.format('meta')} IS NOT {sql.format(LOCAL_SETTINGS)}"))


def position(copy: Database) -> Head:
    """Return the store's head as of the last commit that the copy has."""
    return Head(*settings.read(copy, "position"))


def pull(copy: Database, connection: Connection, head: Head) -> bool:
    """Bring an unwatched copy up to `head`. Return False if its history or format differs."""
    start = position(copy)
    if start == head:
        return True
    if start.format != head.format or not history.has(connection, start):
        return False
    before, deleted = settings.segment_inputs(copy), history.since(connection, start)
    copy.execute(_LARGE_CACHE)
    _apply(copy.connection, connection, start, deleted)
    if "fixes" in deleted:
        fixes.scrub(copy, "fixes")
    if deleted.get("gaps"):
        fixes.scrub(copy, "gaps")
    for key, inputs in settings.segment_inputs(copy).items():
        if inputs != before[key]:
            settings.write(copy, key, None)
    settings.write(copy, "position", head)
    return True


def fill(path: Path, connection: Connection, head: Head) -> None:
    """Make a new copy, in the store's format."""
    with closing(migrations.create(path, head.format)) as copy:
        copy.execute(_LARGE_CACHE)
        copy.execute("BEGIN")
        copy.execute("DELETE FROM meta")
        _apply(copy, connection, head._replace(version=0), dict.fromkeys(tables(head.format), ()))
        copy.execute(f"CREATE TABLE {LOCAL_SETTINGS} (key TEXT PRIMARY KEY, value TEXT NOT NULL)")
        copy.execute(f"INSERT INTO {LOCAL_SETTINGS} VALUES ('position', ?)", [json.dumps(head)])
        copy.execute(f"INSERT INTO {LOCAL_SETTINGS} SELECT * FROM meta WHERE key = 'purged'")
        copy.commit()
        copy.execute("PRAGMA journal_mode = WAL")


def _apply(copy: sqlite3.Connection, connection: Connection, start: Head, deleted: Deleted) -> None:
    """Apply the commits after `start`. Deletions come first, as a row's id may be used again."""
    changed = [tables(start.format)[name] for name in deleted]
    for table in changed:
        copy.executemany(f"DELETE FROM {table.name} WHERE rowid = ?", zip(deleted[table.name]))
    for table in changed:
        values = ", ?" * len(table.types)
        sql = f"REPLACE INTO {table.name} (rowid, {table.columns}) VALUES (?{values})"
        with closing(table.rows(connection, f"version > {start.version:d}")) as rows:
            copy.executemany(sql, rows)
    # An entry's number is never used again, even if this copy never had that entry.
    last = "SELECT seq FROM sqlite_sequence UNION ALL SELECT max(entry) FROM tombstones"
    ((highest,),) = copy.execute(f"SELECT max(seq) FROM ({last})")
    copy.execute("DELETE FROM sqlite_sequence")
    copy.execute("INSERT INTO sqlite_sequence VALUES ('entries', ?)", [highest or 0])
