"""Take a secret out of the `sync` setting, and every older copy of it out of the file.

It has connections of its own, as opening the way back to format 1 as a `Database` would migrate it.
"""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from index.errors import disk_error
from index.store.database import FILE_NAME, Database

_TIMEOUT_SECONDS = 2  # Nobody should wait long for what can be done next time.
_STATE = (  # As bytes, for a folder's name needn't be UTF-8.
    "SELECT CAST(json_extract(value, '$.location') AS BLOB), json_extract(value, '$.unscrubbed') "
    "FROM meta WHERE key = 'sync'"
)
_CHANGE = "UPDATE meta SET value = {} WHERE key = 'sync'"


def files_of(db: Database) -> list[Path]:
    way_back = db.folder / "format-1" / FILE_NAME
    return [db.path, way_back] if os.access(way_back, os.W_OK) else [db.path]


def sync_location(db: Database) -> str:
    """Without parsing the listing beside it, which is long."""
    return _text(db.value(_STATE))


def change_sync_location(path: Path, change: Callable[[str], str]) -> None:
    """Safe to stop anywhere: the setting is marked until no trace is left."""
    with connected(path) as connection:
        old, unscrubbed = connection.execute(_STATE).fetchone() or (None, False)
        if (new := change(_text(old))) != _text(old):
            marked = "json_set(value, '$.location', ?, '$.unscrubbed', 1)"
            connection.execute(_CHANGE.format(marked), [new])
        elif not unscrubbed:
            return
        connection.execute("VACUUM")  # Free pages hold what each earlier sync wrote.
        if not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            connection.execute(_CHANGE.format("json_remove(value, '$.unscrubbed')"))


def _text(location: bytes | None) -> str:
    return (location or b"").decode(errors="replace")


@contextmanager
def connected(path: Path) -> Iterator[sqlite3.Connection]:
    address = f"{path.as_uri()}?mode=rw"
    try:
        with closing(
            sqlite3.connect(address, timeout=_TIMEOUT_SECONDS, isolation_level=None, uri=True)
        ) as connection:
            yield connection
    except sqlite3.DatabaseError as error:
        raise disk_error(path.parent, error) from error
