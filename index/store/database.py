"""The SQLite file: its connections and transactions, and bringing it to today's format.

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
from index.store import faults, schema
from index.store.cursor import Rows
from index.store.schema import FORMAT_VERSION

FILE_NAME = "records.sqlite"
CACHE_MARK = "cache.json"  # What a folder has in its place, if it is a shared store's cache.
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
    """One connection a thread."""

    own_settings = "meta"  # The table for what holds of this folder alone, such as its segments.
    store_name: str | None = None  # A cache's store, as it may be shown.

    def __init__(
        self,
        folder: Path,
        *,
        read_only: bool = False,
        create: bool = True,
        timeout: float | None = None,
    ) -> None:
        """`timeout` is how many seconds to wait for another writer."""
        self.home = folder.absolute()  # What --index names.
        self.path = self.home / FILE_NAME
        self.damage: Damaged | None = None  # Once some is seen, nothing more is written.
        self._wants_to_write, self._timeout = not read_only, timeout
        self._local = threading.local()
        self._connections: WeakSet[_Connection] = WeakSet()  # Those of every thread.
        # Each is in a cycle, which a server never collects: it would hold a deleted copy open.
        finalize(self, _close, self._connections).atexit = False
        self._claimed: set[str] = set()
        self._claiming = threading.Lock()
        self._retry_at = 0.0
        faults.check_is_allowed(self.path)
        if (self.home / CACHE_MARK).exists() and not self.path.exists():
            raise WhyerrError(
                f"{folder} is the cache of a PostgreSQL store. Give its --store, or choose another "
                "--index."
            )
        faults.check_before_opening(self.path)
        if not self.path.exists():
            if read_only or not create:
                raise NoIndex(
                    f"There is no index in {folder}. Check --index, or make one with "
                    "`whyerr learn` or `whyerr add`."
                )
            self._create()
        try:
            version = self._open(read_only or not os.access(folder, os.W_OK))
        except Damaged:
            self._disconnect()
            raise
        except WhyerrError:
            # Even reading makes files beside the store, and a full disk is when answers are needed.
            version = self._open(read_only=True)
        if version > FORMAT_VERSION:
            raise WhyerrError(
                f"The index in {folder} has format {version}, but this whyerr reads format "
                f"{FORMAT_VERSION} at most. Upgrade whyerr, or choose another --index."
            )
        if version < 1:
            raise Damaged(self.path, "it holds no index")
        if version < FORMAT_VERSION and not self.read_only:
            try:
                self._migrate()
            except WhyerrError as error:
                log.warning("The index keeps its old format for now, and is only read. %s", error)
                self._retry_at = time.monotonic() + _MIGRATE_AGAIN_AFTER
                self._open(read_only=True)

    def _open(self, read_only: bool) -> int:
        """Returns the format's version."""
        self.read_only = read_only
        self._file_state = self._look_at_file()
        with self.explained():
            return self.format

    @property
    def takes_writes(self) -> bool:
        return not self.read_only

    @property
    def lag(self) -> float | None:
        """Seconds since a cache was last known to be up to date."""
        return None

    @property
    def is_ahead(self) -> bool:
        """Whether it is a cache that has writes which its store has lost."""
        return False

    @property
    def connection(self) -> sqlite3.Connection:
        connection: _Connection | None = getattr(self._local, "connection", None)
        if connection is None or connection.file_state != self._file_state:
            with self.explained():
                connection = self._local.connection = self._connect()
            connection.file_state = self._file_state
            self._connections.add(connection)
        return connection

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> sqlite3.Cursor:
        rows = Rows(self.connection)
        rows.explained = self.explained
        try:
            return rows.execute(sql, parameters)
        except (sqlite3.DatabaseError, UnicodeDecodeError):
            with self.explained():
                raise

    def value(self, sql: str, parameters: Sequence[Any] = ()) -> Any:
        row = self.execute(sql, parameters).fetchone()
        return row[0] if row else None

    def transaction(self, kind: str = "IMMEDIATE") -> AbstractContextManager[None]:
        """All or nothing. DEFERRED gives a reader one unchanging view; an inner one joins in."""
        return self.own_transaction(kind)

    @contextmanager
    def own_transaction(self, kind: str = "IMMEDIATE") -> Iterator[None]:
        """The same, for `own_settings`, which a cache shares with nobody."""
        connection = self.connection
        if connection.in_transaction:
            yield
            return
        if kind != "DEFERRED" and (self.read_only or self.damage):
            raise self.damage or disk_error(self.folder, "it is read-only")
        with self.explained():
            connection.execute(f"BEGIN {kind}")
            try:
                yield
                connection.commit()
            finally:
                connection.rollback()

    def without_new_stamps(self) -> AbstractContextManager[None]:
        """What this thread writes meanwhile is no news, so in a rescue it outdates nobody's."""
        return nullcontext()

    @property
    def timeout(self) -> float:
        """How long this thread waits for another writer."""
        usual = WRITER_TIMEOUT_SECONDS if self._timeout is None else self._timeout
        return getattr(self._local, "timeout", usual)

    @contextmanager
    def lock_timeout(self, seconds: float) -> Iterator[None]:
        """For other writers, in this thread."""
        before, self._local.timeout = self.timeout, seconds
        self.execute(f"PRAGMA busy_timeout = {int(seconds * 1000)}")
        try:
            yield
        finally:
            self._local.timeout = before
            self.execute(f"PRAGMA busy_timeout = {int(before * 1000)}")

    def claim(self, jobs: Iterable[str], most: int) -> list[str]:
        """Take the first of these that nobody has. They are ours until released, or we die."""
        with self._claiming:
            taken = list(islice((job for job in jobs if job not in self._claimed), most))
            self._claimed.update(taken)
            return taken

    def release(self, jobs: Iterable[str]) -> None:
        with self._claiming:
            self._claimed.difference_update(jobs)

    def holds(self, job: str) -> bool:
        return job in self._claimed

    def empty_log(self) -> bool:
        """Fold the write-ahead log into the file. False if a reader or a writer is in the way."""
        try:
            return not self.value("PRAGMA wal_checkpoint(TRUNCATE)")
        except sqlite3.OperationalError:  # This very thread is reading.
            return False

    def purge(self) -> None:
        """Leave no trace of deleted text in the files, as free space can hold some."""
        self.execute("VACUUM")

    @property
    def folder(self) -> Path:
        return self.path.parent

    @property
    def format(self) -> int:
        return int(self.value("PRAGMA user_version"))

    def check_is_whole(self, *, thorough: bool = False) -> None:
        """It reads the whole file. If `thorough`, it compares each table with its indexes too."""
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
            with self.explained():
                raise

    def replace_all(self, index: "Database", is_expendable: Callable[[], bool]) -> bool:
        """Give a shared store an index's rows for its own, if those are expendable."""
        raise WhyerrError("Say where to, with --store. To copy to a folder, use `whyerr backup`.")

    def close(self) -> None:
        """Close every thread's connection. None may be in use."""
        self._disconnect()

    def _disconnect(self) -> None:
        _close(self._connections)

    def notice_other_writers(self) -> None:
        """An immutable connection sees no changes, so a read-only index reconnects after one."""
        self._file_state = self._look_at_file()

    def catch_up(self) -> None:
        """The same, but it fails if it can't be sure of having everything."""
        self.notice_other_writers()

    @property
    def is_abandoned(self) -> bool:
        """Whether it is a cache's copy that can never be brought up to date."""
        return False

    def is_outdated(self) -> bool:
        """Whether to go on with `reopened`: here, once a full disk has room again."""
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

    def tidy(self) -> None:
        """Delete what this one was `reopened` from. An index of its own has nothing of the kind."""

    def _look_at_file(self) -> tuple[int, ...]:
        if not self.read_only or not self.path.exists():
            return ()
        status = self.path.stat()
        return (status.st_ino, status.st_size, status.st_mtime_ns, faults.has_log(self.path))

    def _connect(self) -> _Connection:
        # Without a write-ahead log, `immutable` spares SQLite the files it would create to read.
        mode = "mode=rw"
        if self.read_only:
            mode = "mode=ro" if faults.has_log(self.path) else "immutable=1"
        faults.check_is_not_empty(self.path)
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
            self._prepare(connection)
        except BaseException:
            connection.close()
            raise
        return connection

    def _prepare(self, connection: sqlite3.Connection) -> None:
        connection.create_function(schema.WRITER_CHECK, 0, lambda: None)
        connection.execute("PRAGMA secure_delete = ON")  # Not every build's default.
        if self.read_only:
            present = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
            for table in schema.TABLES_2:
                if table.split()[0] not in present:
                    connection.execute("PRAGMA temp_store = MEMORY")
                    connection.execute(f"CREATE TEMP TABLE {table}")

    def _create(self) -> None:
        """Whole or not at all, so that a file without the tables is always a damaged one."""
        draft = self.path.with_suffix(".draft")
        with self.explained():
            make_folder(self.folder)
            with FileLock(self.path.with_name("build.lock")):
                if self.path.exists():
                    return
                draft.unlink(missing_ok=True)
                with closing(schema.create(draft)) as connection:
                    connection.execute("PRAGMA journal_mode = WAL")
                make_private(self.folder)
                draft.replace(self.path)

    def _migrate(self) -> None:
        """One transaction, which also keeps writers out while the way back is copied."""
        way_back = self.path.with_name("format-1")
        with self.own_transaction():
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
    def explained(self) -> Iterator[None]:
        """Turn what SQLite or the disk says into what happened."""
        try:
            yield
        except Damaged as damage:
            self.damage = damage
            raise
        except faults.FAULTS as error:
            if not (fault := faults.explain(error, self.path, self.timeout)):
                raise
            if isinstance(fault, Damaged):
                self.damage = fault
            raise fault from error
