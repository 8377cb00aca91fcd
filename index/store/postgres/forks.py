"""A copy whose last commit the store doesn't list: is it ahead, or only left behind?

`whyerr rescue` merges a history up to the version that its node had reached. Row 0 of `meta` keeps
that version for each store's id, so it is lost in a restore just when the rescue is.
"""

import json
from contextlib import closing

from index.store.database import Database
from index.store.postgres import history, timestamps
from index.store.postgres.history import Head
from index.store.postgres.pool import Connection
from index.store.postgres.tables import tables


def rescued(copy: Database) -> dict[str, int]:
    """Return, for each store's id, the version up to which its history has been rescued."""
    return dict(json.loads(copy.value("SELECT value FROM meta WHERE rowid = 0") or "{}"))


def rescued_in_store(connection: Connection) -> tuple[dict[str, int], int]:
    """Return `rescued` as PostgreSQL has it, and the version of the last rescue."""
    row = connection.execute("SELECT value, version FROM whyerr_meta WHERE row_id = 0").fetchone()
    return (json.loads(row[0]), row[1]) if row else ({}, 0)


def mark_rescued(ahead: Database, position: Head, store: Database) -> None:
    versions = rescued(store)
    for store_id, version in [*rescued(ahead).items(), (position.store_id, position.version)]:
        versions[store_id] = max(version, versions.get(store_id, 0))
    sql = "REPLACE INTO meta (rowid, key, value) VALUES (0, 'settled', ?)"
    store.execute(sql, [json.dumps(versions)])
    timestamps.copy_later(ahead, store)


def is_ahead(copy: Database, position: Head, connection: Connection, head: Head) -> bool:
    """Return whether the copy may hold what the store doesn't."""
    is_same_store = position.store_id == head.store_id
    if history.has(connection, position):
        return False
    is_rescued = position.version <= rescued_in_store(connection)[0].get(position.store_id, 0)
    if not (is_rescued or (is_same_store and position.version < history.oldest(connection))):
        return True
    # A number proves nothing, as each restore gives the same ones out again.
    with closing(tables()["meta"].rows(connection, "row_id < 0")) as rows:
        return not timestamps.none_is_later(copy, ((item, int(at)) for item, _, at in rows))
