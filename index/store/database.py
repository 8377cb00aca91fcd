"""The SQLite file: its connections and transactions, and bringing it to today's format."""

import logging
import os
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from index.errors import WhyerrError, disk_error
from index.store import schema
from index.store.schema import FORMAT_VERSION

FILE_NAME = "records.sqlite"
WRITER_PATIENCE_SECONDS = 60
log = logging.getLogger("whyerr")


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
        elif version < FORMAT_VERSION and not self.read_only:
            try:
                self._migrate()
            except WhyerrError as error:
                log.warning("The index keeps its old format for now, and is only read. %s", error)
                self._open(read_only=True)

    def _open(self, read_only: bool) -> int:
        """Returns the format's version."""
        self.read_only = read_only
        self._file_state = self._look_at_file()
        with self._explained():
            self.path.parent.mkdir(parents=True, exist_ok=True)
            return self.format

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
            raise disk_error(self.folder, "it is read-only")
        connection = self.connection
        with self._explained():
            connection.execute(f"BEGIN {kind}")
            try:
                yield
                connection.commit()
            finally:
                connection.rollback()

    @contextmanager
    def waiting_at_most(self, seconds: float) -> Iterator[None]:
        """For other writers, in this thread."""
        self.execute(f"PRAGMA busy_timeout = {int(seconds * 1000)}")
        self._local.patience = seconds
        try:
            yield
        finally:
            del self._local.patience
            self.execute(f"PRAGMA busy_timeout = {int(WRITER_PATIENCE_SECONDS * 1000)}")

    def empty_log(self) -> bool:
        """Fold the write-ahead log into the file. False if a reader or a writer is in the way."""
        try:
            return not self.value("PRAGMA wal_checkpoint(TRUNCATE)")
        except sqlite3.OperationalError:  # This very thread is reading.
            return False

    @property
    def folder(self) -> Path:
        return self.path.parent

    @property
    def format(self) -> int:
        return int(self.value("PRAGMA user_version"))

    def copy_to(self, path: Path) -> None:
        draft = path.with_suffix(".draft")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.unlink(missing_ok=True)
            # A connection of its own, as one that is writing can't be copied from.
            with closing(self._connect()) as original, closing(sqlite3.connect(draft)) as copy:
                original.backup(copy)
            draft.replace(path)
        except (OSError, sqlite3.OperationalError) as error:
            with suppress(OSError):
                draft.unlink()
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
        connection = sqlite3.connect(
            f"{self.path.as_uri()}?{mode}",
            uri=True,
            timeout=WRITER_PATIENCE_SECONDS,
            isolation_level=None,
            cached_statements=512,
        )
        connection.create_function(schema.WRITER_CHECK, 0, lambda: None)
        connection.execute("PRAGMA secure_delete = ON")  # Not every build's default.
        if self.read_only or connection.execute("PRAGMA user_version").fetchone() == (2,):
            present = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
            for table in schema.TABLES_2:
                if table.split()[0] not in present:
                    connection.execute("PRAGMA temp_store = MEMORY")
                    kind = "TEMP TABLE" if self.read_only else "TABLE"
                    connection.execute(f"CREATE {kind} IF NOT EXISTS {table}")
        return connection

    def _create(self) -> None:
        if self.read_only:
            raise disk_error(self.folder, "it is empty, and read-only")
        # SQLite refuses at once, without waiting, when two processes switch the journal together.
        with self._explained(), FileLock(self.path.with_name("build.lock")):
            if self.format:
                return
            self.execute("PRAGMA page_size = 16384")  # Several records to a page.
            self.execute("PRAGMA journal_mode = WAL")
            with self.transaction():
                for statement in [*schema.FORMAT_1, *schema.FORMAT_2, *schema.WHEN_NEW]:
                    self.execute(statement)

    def _migrate(self) -> None:
        """One transaction, which also keeps writers out while the way back is copied."""
        way_back = self.path.with_name("format-1")
        with self.transaction():
            if self.format != 1:  # Another process was quicker.
                return
            self.copy_to(way_back / FILE_NAME)
            for statement in schema.FORMAT_2:
                self.execute(statement)
        log.info(
            "The index now has format %d. An older whyerr that is running keeps answering, but "
            "can't write. To go back to one, give it --index %s, which is the index as it was; "
            "otherwise you can delete that folder.",
            FORMAT_VERSION,
            way_back,
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise disk_error(self.folder, error) from error
        except sqlite3.DatabaseError as error:
            name = getattr(error, "sqlite_errorname", "")
            if name.startswith("SQLITE_BUSY"):
                patience = getattr(self._local, "patience", WRITER_PATIENCE_SECONDS)
                raise WhyerrError(
                    f"Another process has been writing to {self.path.parent} for over "
                    f"{patience:g} seconds. Run this again when it has finished."
                ) from error
            if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
                raise WhyerrError(
                    f"{self.path} is damaged ({error}). Restore a backup, or move the folder "
                    "away and add the records again."
                ) from error
            if name.startswith(("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READ", "SQLITE_CANTOPEN")):
                raise disk_error(self.folder, error) from error
            raise
