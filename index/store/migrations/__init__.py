"""Running the list in formats.py on a SQLite file. postgres/history.py runs it on PostgreSQL."""

import sqlite3
from pathlib import Path

from index.store.migrations.formats import MIGRATIONS
from index.text import RULES_VERSION


def latest_format() -> int:
    return len(MIGRATIONS)


def format_of(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def migrate(connection: sqlite3.Connection, target: int) -> None:
    """Run the steps up to the `target` format, in the caller's transaction."""
    for migration in MIGRATIONS[format_of(connection) : target]:
        for statement in migration.sqlite:
            connection.execute(statement)
    # An older whyerr that is still running lacks this function, so its writes fail.
    for table in ("meta", "records", "vectors"):
        connection.execute(f"DROP TRIGGER IF EXISTS {table}_writer")
        connection.execute(
            f"CREATE TRIGGER {table}_writer BEFORE INSERT ON {table} "
            f"BEGIN SELECT whyerr_format_{target}(); END"
        )
    connection.execute(f"PRAGMA user_version = {target}")


def allow_writes(connection: sqlite3.Connection) -> None:
    """Give a connection the functions that the triggers of every known format call."""
    for number in range(1, latest_format() + 1):
        connection.create_function(f"whyerr_format_{number}", 0, lambda: None)


def add_shims(connection: sqlite3.Connection) -> None:
    """Let this connection read a file of an old format as the latest, without changing it."""
    for migration in MIGRATIONS[format_of(connection) :]:
        connection.execute("PRAGMA temp_store = MEMORY")
        for statement in migration.shims:
            connection.execute(statement)


def create(path: Path | str, target: int) -> sqlite3.Connection:
    """Make an empty index. It has no journal yet, so the file is a draft until it is closed."""
    connection = sqlite3.connect(path, isolation_level=None)
    allow_writes(connection)
    connection.execute("PRAGMA page_size = 16384")  # Several records to a page.
    connection.execute("PRAGMA journal_mode = OFF")
    connection.execute("BEGIN")
    migrate(connection, target)
    connection.execute("INSERT INTO meta VALUES ('rules', ?)", [RULES_VERSION])
    connection.commit()
    return connection
