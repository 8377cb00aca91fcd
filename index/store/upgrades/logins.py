"""Taking a mirror's login out of the `sync` setting, where an earlier whyerr kept it."""

import logging

from index import mirror_login
from index.errors import WhyerrError
from index.store.database import Database, Queryable
from index.store.upgrades import secrets

_STATE = (  # As bytes, for a folder's name needn't be UTF-8.
    "SELECT CAST(json_extract(value, '$.location') AS BLOB), json_extract(value, '$.unscrubbed') "
    "FROM meta WHERE key = 'sync'"
)
_CHANGE = "UPDATE meta SET value = {} WHERE key = 'sync'"
log = logging.getLogger("whyerr")


def stored(db: Queryable) -> tuple[str, mirror_login.Login | None]:
    """Return the last sync's address, and the login that is stored in it, if any."""
    location, _ = db.execute(_STATE).fetchone() or (None, None)
    return mirror_login.split((location or b"").decode(errors="replace"))


def move_to_file(db: Database) -> None:
    """Move the login to its own file. What can't be done now is left for the next opening."""
    if db.read_only:
        return
    try:
        address, login = stored(db)
        if login:
            mirror_login.remember(db.home, address, login)
        scrub(db)
    except WhyerrError as error:
        log.warning("The mirror's password may still be in the index. %s", error)


def scrub(db: Database) -> None:
    """Erase the login. Safe to stop anywhere: the setting is marked until no trace is left."""
    for path in [db.path, *secrets.rollback_copies(db)]:
        with secrets.connect(path) as connection:
            address, login = stored(connection)
            if login:
                marked = "json_set(value, '$.location', ?, '$.unscrubbed', 1)"
                connection.execute(_CHANGE.format(marked), [address])
            if any(unscrubbed for _, unscrubbed in connection.execute(_STATE).fetchall()):
                connection.execute("VACUUM")  # Free pages hold what each earlier sync wrote.
                if not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                    connection.execute(_CHANGE.format("json_remove(value, '$.unscrubbed')"))
