"""The SQLite file: opening it, its connections and its transactions.

This class is the seam between the two stores. `postgres.Cache` is a `Database` whose writes also go
to PostgreSQL, so all other SQL is written once.
"""

import logging
import os
import sqlite3
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from itertools import islice
from pathlib import Path
from typing import Any
from weakref import WeakSet, finalize

from filelock import FileLock

from index.errors import Damaged, NoIndex, WhyerrError, disk_error
from index.permissions import make_folder, make_private
from index.store import migrations, sqlite_errors
from index.store.migrations import latest_format

FILE_NAME = "records.sqlite"
CACHE_MANIFEST = "cache.json"  # The folder of a shared store's cache has this instead.
WRITER_TIMEOUT_SECONDS = 60
_MIGRATE_AGAIN_AFTER = 60
log = logging.getLogger("whyerr")


class _Connection(sqlite3.Connection):
    file_state: tuple[int, ...] | None = None  # When it was opened. None once it is closed.


def _close(connections: Iterable[_Connection]) -> None:
    for connection in list(connections):
        connection.file_state = None
        connection.close()


class Database:
    """An index's file, with one connection a thread."""

    local_settings = "meta"  # The table for settings of this folder alone, such as its segments.
    store_name: str | None = None  # A cache's store, without its password.
    is_ahead = False  # Whether it is a cache that has writes which its store has lost.

    def __init__(
        self,
        folder: Path,
        *,
        read_only: bool = False,
        create: bool = True,
        timeout: float | None = None,
    ) -> None:
        """`timeout` is how many seconds to wait for another writer."""
        self.home = self.folder = folder.absolute()  # `home` is what --index names.
        self.path = self.folder / FILE_NAME
        self.damage: Damaged | None = None  # Once some is seen, nothing more is written.
        self._wants_to_write, self._timeout = not read_only, timeout
        self._local = threading.local()
        self._connections: WeakSet[_Connection] = WeakSet()  # Those of every thread.
        # Each is in a cycle, which a server never collects: it would hold a deleted copy open.
        finalize(self, _close, self._connections).atexit = False
        self._claimed: set[str] = set()
        self._claiming = threading.Lock()
        self._retry_at = 0.0
        sqlite_errors.check_is_readable(self.path)
        if (self.home / CACHE_MANIFEST).exists() and not self.path.exists():
            raise WhyerrError(
                f"{folder} is the cache of a PostgreSQL store. Give its --store, or choose another "
                "--index."
            )
        sqlite_errors.check_before_opening(self.path)
        if not self.path.exists():
            if read_only or not create:
                raise NoIndex(
                    f"There is no index in {folder}. Check --index, or make one with "
                    "`whyerr learn` or `whyerr add`."
                )
            self._create()
        try:
            self._open(read_only or not os.access(folder, os.W_OK))
        except Damaged:
            _close(self._connections)
            raise
        except WhyerrError:
            # Even reading makes files beside the store, and a full disk is when answers are needed.
            self._open(read_only=True)
        self._check_format()
        if self.has_old_format and not self.read_only:
            try:
                self._migrate()
            except WhyerrError as error:
                log.warning("The index keeps its old format for now, and is only read. %s", error)
                self._retry_at = time.monotonic() + _MIGRATE_AGAIN_AFTER
                self._open(read_only=True)

    def _open(self, read_only: bool) -> None:
        self.read_only = read_only
        self._file_state = self._stat()
        self.has_old_format = self.format < latest_format()

    def _check_format(self) -> None:
        if (found := self.format) < 1:
            raise Damaged(self.path, "it holds no index")
        if found > latest_format():
            raise WhyerrError(
                f"The index in {self.folder} has format {found}, but this whyerr reads format "
                f"{latest_format()} at most. Upgrade whyerr, or choose another --index."
            )

    @property
    def format(self) -> int:
        return int(self.value("PRAGMA user_version"))

    @property
    def takes_writes(self) -> bool:
        return not self.read_only

    @property
    def lag(self) -> float | None:
        """Seconds since a cache was last known to be up to date."""
        return None

    @property
    def is_abandoned(self) -> bool:
        """Whether it is a cache's copy that can never be brought up to date."""
        return False

    @property
    def connection(self) -> sqlite3.Connection:
        connection: _Connection | None = getattr(self._local, "connection", None)
        if connection is None or connection.file_state != self._file_state:
            with self.translating_errors():
                connection = self._local.connection = self._connect()
            connection.file_state = self._file_state
            self._connections.add(connection)
        return connection

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> sqlite3.Cursor:
        cursor = sqlite_errors.Cursor(self.connection)
        cursor.translating_errors = self.translating_errors
        cursor.call(cursor.execute, sql, parameters)
        return cursor

    def value(self, sql: str, parameters: Sequence[Any] = ()) -> Any:
        """Return the first column of the first row, or None."""
        row = self.execute(sql, parameters).fetchone()
        return row[0] if row else None

    def transaction(self, kind: str = "IMMEDIATE") -> AbstractContextManager[None]:
        """Begin a transaction, or join the open one. DEFERRED gives a reader an unchanging view."""
        return self.local_transaction(kind)

    @contextmanager
    def local_transaction(self, kind: str = "IMMEDIATE") -> Iterator[None]:
        """Like `transaction`, but a cache sends nothing to its store."""
        connection, writes = self.connection, kind != "DEFERRED"
        if connection.in_transaction:
            yield
            return
        if writes and (self.read_only or self.damage):
            raise self.damage or disk_error(self.folder, "it is read-only")
        with self.translating_errors():
            connection.execute(f"BEGIN {kind}")
            try:
                if writes:
                    self._check_format()  # A newer whyerr may have migrated it meanwhile.
                yield
                connection.commit()
            finally:
                connection.rollback()

    def without_timestamps(self) -> AbstractContextManager[None]:
        """Leave this thread's writes undated, so that they override no others in a rescue."""
        return nullcontext()

    @property
    def timeout(self) -> float:
        """How many seconds this thread waits for another writer."""
        usual = WRITER_TIMEOUT_SECONDS if self._timeout is None else self._timeout
        return getattr(self._local, "timeout", usual)

    @contextmanager
    def lock_timeout(self, seconds: float) -> Iterator[None]:
        """Set this thread's `timeout` for the length of the block."""
        before, self._local.timeout = self.timeout, seconds
        self.execute(f"PRAGMA busy_timeout = {int(seconds * 1000)}")
        try:
            yield
        finally:
            self._local.timeout = before
            self.execute(f"PRAGMA busy_timeout = {int(before * 1000)}")

    def claim(self, jobs: Iterable[str], most: int) -> list[str]:
        """Take the first jobs that nobody holds, until they are released, and return them."""
        with self._claiming:
            taken = list(islice((job for job in jobs if job not in self._claimed), most))
            self._claimed.update(taken)
            return taken

    def release(self, jobs: Iterable[str]) -> None:
        with self._claiming:
            self._claimed.difference_update(jobs)

    def holds(self, job: str) -> bool:
        return job in self._claimed

    def checkpoint(self) -> bool:
        """Empty the write-ahead log. Return False if a reader or a writer is in the way."""
        try:
            return not self.value("PRAGMA wal_checkpoint(TRUNCATE)")
        except sqlite3.OperationalError:  # This very thread is reading.
            return False

    def purge(self) -> None:
        """Leave no trace of deleted text in the files, as free space can hold some."""
        self.execute("VACUUM")

    def check_integrity(self, *, thorough: bool = False) -> None:
        """Read the whole file for damage. If `thorough`, compare each table with its indexes."""
        if self.value(f"PRAGMA {'integrity' if thorough else 'quick'}_check(1)") != "ok":
            raise Damaged(self.path, "it fails SQLite's check")

    def copy_to(self, path: Path) -> None:
        draft = path.with_suffix(".draft")
        try:
            make_folder(path.parent)
            draft.unlink(missing_ok=True)
            # A connection of its own, as one that is writing can't be copied from.
            with closing(self._connect()) as original, closing(sqlite3.connect(draft)) as copy:
                original.backup(copy)
            draft.replace(path)
            make_private(path.parent)
        except (OSError, sqlite3.DatabaseError) as error:
            with suppress(OSError):
                draft.unlink()
            if isinstance(error, (OSError, sqlite3.OperationalError)):
                raise disk_error(path.parent, error) from error
            with self.translating_errors():
                raise

    def replace_all(self, index: "Database", is_expendable: Callable[[], bool]) -> bool:
        """Replace a shared store's rows with an index's. Return False if they aren't expendable."""
        raise WhyerrError("Say where to, with --store. To copy to a folder, use `whyerr backup`.")

    def close(self) -> None:
        """Close every thread's connection. None may be in use."""
        _close(self._connections)

    def poll(self) -> None:
        """Take in others' writes. An immutable connection sees none, so it is then replaced."""
        self._file_state = self._stat()

    def catch_up(self) -> None:
        """Like `poll`, but raise if some writes may be missing."""
        self.poll()

    def is_outdated(self) -> bool:
        """Return whether to switch to `reopened()`: here, once a full disk has room again."""
        if not (self.read_only and self._wants_to_write) or time.monotonic() < self._retry_at:
            return False
        try:
            with tempfile.TemporaryFile(dir=self.folder) as probe:
                probe.write(bytes(2**17))
        except OSError:
            return False
        return os.access(self.path, os.W_OK)

    def reopened(self) -> "Database":
        self._retry_at = time.monotonic() + 1
        again = Database(self.home, timeout=self._timeout)
        again._retry_at = max(again._retry_at, self._retry_at)
        return again

    def delete_old_copies(self) -> None:
        """Delete the copies that a cache has replaced."""

    def _stat(self) -> tuple[int, ...]:
        if not self.read_only or not self.path.exists():
            return ()
        status = self.path.stat()
        return (status.st_ino, status.st_size, status.st_mtime_ns, sqlite_errors.has_wal(self.path))

    def _connect(self) -> _Connection:
        # Without a write-ahead log, `immutable` spares SQLite the files it would create to read.
        mode = "mode=rw"
        if self.read_only:
            mode = "mode=ro" if sqlite_errors.has_wal(self.path) else "immutable=1"
        sqlite_errors.check_is_not_empty(self.path)
        connection = sqlite3.connect(
            f"{self.path.as_uri()}?{mode}",
            uri=True,
            timeout=self.timeout,
            isolation_level=None,
            cached_statements=512,
            check_same_thread=False,  # For `close`.
            factory=_Connection,
        )
        try:
            migrations.allow_writes(connection)
            connection.execute("PRAGMA secure_delete = ON")  # Not every build's default.
            self._prepare(connection)
        except BaseException:
            connection.close()
            raise
        return connection

    def _prepare(self, connection: sqlite3.Connection) -> None:
        if self.read_only:
            migrations.add_shims(connection)

    def _create(self) -> None:
        """Make the file whole or not at all, so that one without the tables is a damaged one."""
        draft = self.path.with_suffix(".draft")
        with self.translating_errors():
            make_folder(self.folder)
            with FileLock(self.folder / "build.lock"):
                if self.path.exists():
                    return
                draft.unlink(missing_ok=True)
                with closing(migrations.create(draft, latest_format())) as connection:
                    connection.execute("PRAGMA journal_mode = WAL")
                make_private(self.folder)
                draft.replace(self.path)

    def _migrate(self) -> None:
        """Use one transaction, which also keeps writers out while the old format is copied."""
        with self.local_transaction():
            rollback_copy = self.folder / f"format-{self.format}"
            if is_due := self.format < latest_format():  # Else another process was quicker.
                self.copy_to(rollback_copy / FILE_NAME)
                migrations.migrate(self.connection, latest_format())
        self.has_old_format = False
        if is_due:
            log.info(
                "The index now has format %d. An older whyerr that is running keeps answering, but "
                "can't write. To go back to one, give it --index %s, which is the index as it was; "
                "otherwise you can delete that folder.",
                latest_format(),
                rollback_copy,
            )

    @contextmanager
    def translating_errors(self) -> Iterator[None]:
        """Raise the errors of SQLite and the disk as `WhyerrError`s, and remember any damage."""
        try:
            yield
        except Damaged as damage:
            self.damage = damage
            raise
        except sqlite_errors.ERRORS as error:
            if not (translated := sqlite_errors.translate(error, self.path, self.timeout)):
                raise
            if isinstance(translated, Damaged):
                self.damage = translated
            raise translated from error


Queryable = Database | sqlite3.Connection
