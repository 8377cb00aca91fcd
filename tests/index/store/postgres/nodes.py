"""Writing to a node, and seeing what it holds."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

from index.provenance import ADDED
from index.record import Record
from index.store import settings
from index.store.postgres import history
from index.store.postgres.tables import tables
from index.text import RULES_VERSION
from tests.support import sqlite_file


def add(library, rows):
    library.writer.add([Record.model_validate(row) for row in rows], ADDED)


def first(library, text):
    return next((match.id for match in library.ask(text).matches), None)


def rows_of(library):
    library.index.refresh()
    with closing(sqlite3.connect(sqlite_file(library.index.folder))) as db:
        rows = {name: db.execute(f"SELECT rowid, * FROM {name}").fetchall() for name in tables()}
    return rows | {"last": library.reader.lookup.last_entry()}


def upgrade(monkeypatch):
    """To a whyerr that has newer rules."""
    for module in (settings, history):
        monkeypatch.setattr(module, "RULES_VERSION", RULES_VERSION + 1)


def files(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def open_files(folder, pid=None):
    """Deleted ones too."""
    links = Path(f"/proc/{pid or os.getpid()}/fd").iterdir()
    paths = [os.path.realpath(link) for link in links]
    return [path for path in paths if path.startswith(str(folder))]
