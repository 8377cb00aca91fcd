"""Checks of how the database is set up: its schemas, roles and replication."""

import logging
from contextlib import suppress

from psycopg import errors

from index.errors import Unavailable
from index.store.postgres.pool import Connection

_HEAD = "to_regclass('whyerr_head')"
_HIDDEN = (
    "SELECT relnamespace::regnamespace::text, relowner::regrole::text, quote_ident(user), "
    "quote_ident(current_database()) FROM pg_class WHERE relname = 'whyerr_head' "
    "AND relkind = 'r' AND NOT pg_table_is_visible(oid)"
)
_PATH_SET_BY = "(SELECT source FROM pg_settings WHERE name = 'search_path')"
log = logging.getLogger("whyerr")


def check_none_is_hidden(connection: Connection) -> None:
    """Raise if the database has a store that this role's search path doesn't reach."""
    if hidden := connection.execute(f"{_HIDDEN} AND {_PATH_SET_BY} != 'client'").fetchone():
        schema, owner, role, database = hidden
        raise Unavailable(
            f"This database has a store in the schema {schema}, which the role {role} doesn't see. "
            f"Connect as {owner}, or have an administrator run: "
            + f"GRANT {owner} TO {role}; "
            * (owner != role)
            + f"ALTER ROLE {role} IN DATABASE {database} SET search_path = {schema}; "
            "For a second store, name its schema in the URL: ?options=-csearch_path%3DSCHEMA"
        )


def warn_of_another_store(connection: Connection) -> None:
    """Warn of a second store, which an older whyerr made for a role that has its own schema."""
    sql = f"{_HIDDEN} AND current_schema = user AND {_PATH_SET_BY} = 'default'"
    if hidden := connection.execute(sql).fetchone():
        log.warning(
            "This database has another store, in the schema %s. To join this node's to it, connect "
            "as %s, run `whyerr rescue`, and give that URL to every node of this store from then "
            "on. To keep both, name this one's schema in the URL.",
            *hidden[:2],
        )


def permission_error(connection: Connection) -> Unavailable:
    """Return the error for a role that sees the tables, and may not read them."""
    sql = f"SELECT relowner::regrole::text, quote_ident(user) FROM pg_class WHERE oid = {_HEAD}"
    ((owner, role),) = connection.execute(sql).fetchall()
    return Unavailable(
        f"The role {role} may not use the store. Connect as {owner}, or have an administrator "
        f"run: GRANT {owner} TO {role}"
    )


def prepare_to_write(connection: Connection) -> None:
    """Refuse a logical replica, and give the head the replica identity that a publication needs."""
    found = connection.execute(
        "SELECT relreplident = 'd' AND pg_has_role(relowner, 'USAGE'), EXISTS (SELECT FROM "
        "pg_subscription_rel JOIN pg_subscription ON pg_subscription.oid = srsubid "
        f"WHERE srrelid = pg_class.oid AND subenabled) FROM pg_class WHERE oid = {_HEAD}"
    ).fetchone()
    lacks_identity, is_subscribed = found or (False, False)
    if is_subscribed:
        raise Unavailable(
            "The store here is a logical replica, so it takes no writes. Give the publisher as "
            "--store, or disable the subscription."
        )
    if lacks_identity:
        with suppress(errors.LockNotAvailable), connection.transaction():  # As during a dump.
            connection.execute(
                "SET LOCAL lock_timeout = 500; ALTER TABLE whyerr_head REPLICA IDENTITY FULL"
            )
