"""The SQLite file: its schema and format version, connections and transactions."""

import os
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from index.errors import WhyerrError

FORMAT_VERSION = 1
FILE_NAME = "records.sqlite"
WRITER_PATIENCE_SECONDS = 60

_SCHEMA = """
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);

-- What the search structures index. Records that differ only in where they are raised share one
-- entry. An entry's text never changes and its number is never reused, so a stale structure can
-- point at nothing, but not at the wrong record.
CREATE TABLE entries (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    family INTEGER NOT NULL,   -- hash of repo and wording
    identity INTEGER NOT NULL, -- hash of every column below, but `embedded`
    repo TEXT NOT NULL,
    error_class TEXT NOT NULL,
    error_code TEXT NOT NULL,
    language TEXT NOT NULL,
    package TEXT NOT NULL,
    severity TEXT NOT NULL,
    tags TEXT NOT NULL,
    documented INTEGER NOT NULL,
    text_hash INTEGER NOT NULL,
    embedded INTEGER,          -- the generation in which it got its vector
    message TEXT NOT NULL
);
CREATE UNIQUE INDEX entries_by_family ON entries (family, identity);
CREATE INDEX entries_by_repo ON entries (repo COLLATE NOCASE);
CREATE INDEX entries_by_code ON entries (error_code COLLATE NOCASE) WHERE error_code != '';
CREATE INDEX entries_by_embedding ON entries (embedded, documented);

CREATE TABLE records (
    id TEXT NOT NULL UNIQUE,
    entry INTEGER NOT NULL,
    origin INTEGER NOT NULL,
    source TEXT NOT NULL,      -- the synced repository or scanned package that brought it
    file_name TEXT NOT NULL,
    path TEXT NOT NULL,
    line INTEGER,
    json TEXT NOT NULL
);
CREATE INDEX records_by_entry ON records (entry, file_name);
CREATE INDEX records_by_file ON records (file_name, path, entry);
CREATE INDEX records_by_source ON records (origin, source);

-- Records that lost their id to one of another origin. They return if the winner is withdrawn.
CREATE TABLE shadowed (
    id TEXT NOT NULL,
    origin INTEGER NOT NULL,
    source TEXT NOT NULL,
    json TEXT NOT NULL,
    PRIMARY KEY (id, origin)
);
CREATE INDEX shadowed_by_source ON shadowed (origin, source);

CREATE TABLE tombstones (entry INTEGER PRIMARY KEY, generation INTEGER NOT NULL);
CREATE INDEX tombstones_by_generation ON tombstones (generation);

CREATE TABLE vectors (
    model TEXT NOT NULL,
    text_hash INTEGER NOT NULL,
    count INTEGER NOT NULL,    -- two for a text that is too long for the model
    data BLOB NOT NULL,        -- little-endian float16
    UNIQUE (text_hash, model)
);

CREATE TABLE synced_repos (repo TEXT PRIMARY KEY, json TEXT NOT NULL);
INSERT INTO meta VALUES ('generation', '0')
"""


class Database:
    """One connection a thread."""

    def __init__(self, folder: Path, *, read_only: bool = False) -> None:
        self.path = folder.absolute() / FILE_NAME
        self._local = threading.local()
        if read_only and not self.path.exists():
            raise WhyerrError(f"There is no index in {folder}. Make one with `whyerr backup`.")
        unwritable = self.path.exists() and not os.access(folder, os.W_OK)
        try:
            version = self._open(read_only or unwritable)
        except WhyerrError:
            if not self.path.exists():
                raise
            # Even reading makes files beside the store, and a full disk is when answers are needed.
            version = self._open(read_only=True)
        if version > FORMAT_VERSION:
            raise WhyerrError(
                f"The index in {folder} has format {version}, but this whyerr reads format "
                f"{FORMAT_VERSION} at most. Upgrade whyerr, or choose another --index."
            )
        if version == 0:
            self._create()

    def _open(self, read_only: bool) -> int:
        """Returns the format's version."""
        self.read_only = read_only
        self._file_state = self._look_at_file()
        with self._explained():
            self.path.parent.mkdir(parents=True, exist_ok=True)
            return int(self.value("PRAGMA user_version"))

    @property
    def connection(self) -> sqlite3.Connection:
        if getattr(self._local, "file_state", None) != self._file_state:
            self._local.connection, self._local.file_state = self._connect(), self._file_state
        connection: sqlite3.Connection = self._local.connection
        return connection

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> sqlite3.Cursor:
        try:
            return self.connection.execute(sql, parameters)
        except sqlite3.DatabaseError:
            with self._explained():
                raise

    def value(self, sql: str, parameters: Sequence[Any] = ()) -> Any:
        row = self.execute(sql, parameters).fetchone()
        return row[0] if row else None

    @contextmanager
    def transaction(self, kind: str = "IMMEDIATE") -> Iterator[None]:
        """All or nothing. DEFERRED gives a reader one unchanging view; an inner one joins in."""
        if self.connection.in_transaction:
            yield
            return
        if self.read_only and kind != "DEFERRED":
            raise disk_error(self.path.parent, "it is read-only")
        connection = self.connection
        with self._explained():
            connection.execute(f"BEGIN {kind}")
            try:
                yield
                connection.commit()
            finally:
                connection.rollback()

    def copy_to(self, path: Path) -> None:
        draft = path.with_suffix(".draft")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.unlink(missing_ok=True)
            with closing(sqlite3.connect(draft)) as copy:
                self.connection.backup(copy)
            draft.rename(path)
        except (OSError, sqlite3.OperationalError) as error:
            raise disk_error(path.parent, error) from error

    def close(self) -> None:
        self.connection.close()
        self._local.file_state = None

    def notice_other_writers(self) -> None:
        """An immutable connection sees no changes, so a read-only index reconnects after one."""
        self._file_state = self._look_at_file()

    def _look_at_file(self) -> tuple[int, ...]:
        if not self.read_only or not self.path.exists():
            return ()
        status = self.path.stat()
        return (status.st_ino, status.st_size, status.st_mtime_ns, self._has_log())

    def _has_log(self) -> bool:
        try:
            return Path(f"{self.path}-wal").stat().st_size > 0
        except FileNotFoundError:
            return False

    def _connect(self) -> sqlite3.Connection:
        # Without a write-ahead log, `immutable` spares SQLite the files it would create to read.
        mode = "mode=rwc" if not self.read_only else "mode=ro" if self._has_log() else "immutable=1"
        return sqlite3.connect(
            f"{self.path.as_uri()}?{mode}",
            uri=True,
            timeout=WRITER_PATIENCE_SECONDS,
            isolation_level=None,
            cached_statements=512,
        )

    def _create(self) -> None:
        if self.read_only:
            raise disk_error(self.path.parent, "it is empty, and read-only")
        # SQLite refuses at once, without waiting, when two processes switch the journal together.
        with self._explained(), FileLock(self.path.with_name("build.lock")):
            if self.value("PRAGMA user_version"):
                return
            self.execute("PRAGMA page_size = 16384")  # Several records to a page.
            self.execute("PRAGMA journal_mode = WAL")
            with self.transaction():
                for statement in _SCHEMA.split(";\n"):
                    self.execute(statement)
                self.execute(f"PRAGMA user_version = {FORMAT_VERSION}")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise disk_error(self.path.parent, error) from error
        except sqlite3.DatabaseError as error:
            name = getattr(error, "sqlite_errorname", "")
            if name.startswith("SQLITE_BUSY"):
                raise WhyerrError(
                    f"Another process has been writing to {self.path.parent} for over "
                    f"{WRITER_PATIENCE_SECONDS} seconds. Run this again when it has finished."
                ) from error
            if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
                raise WhyerrError(
                    f"{self.path} is damaged ({error}). Restore a backup, or move the folder "
                    "away and add the records again."
                ) from error
            if name.startswith(("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READ", "SQLITE_CANTOPEN")):
                raise disk_error(self.path.parent, error) from error
            raise


def disk_error(folder: Path, error: Exception | str) -> WhyerrError:
    return WhyerrError(
        f"Can't write to the index in {folder}: {error}. If the disk is full, free some space and "
        "run this again; what was added is safe."
    )
