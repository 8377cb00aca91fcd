"""Turning the errors of SQLite and the disk into ones that name the cause and the next step."""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing
from pathlib import Path
from typing import Any

from index.errors import Busy, Damaged, WhyerrError, disk_error

ERRORS = (OSError, sqlite3.DatabaseError, UnicodeDecodeError)
_DISK_ERRORS = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY", "SQLITE_CANTOPEN")
# Our own statements fail like this only if the file isn't what we wrote.
_SIGNS_OF_DAMAGE = ("no such", "malformed", "Could not decode", "unsupported file format")


def translate(error: Exception, file: Path, timeout: float) -> WhyerrError | None:
    """Return the error to show, or None if it can only be a bug in whyerr."""
    name, text = getattr(error, "sqlite_errorname", None) or "", str(error)
    if isinstance(error, OSError) or name.startswith(_DISK_ERRORS):
        return disk_error(file.parent, error)
    if name.startswith("SQLITE_BUSY"):
        return busy(file.parent, timeout)
    if isinstance(error, UnicodeDecodeError):  # SQLite's own message quotes garbage.
        return Damaged(file, "its list of tables can't be read")
    if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")) or any(
        sign in text for sign in _SIGNS_OF_DAMAGE
    ):
        return Damaged(file, text.partition(" with text")[0][:80])  # The rest quotes a record.
    return None


def busy(target: Path | str, timeout: float) -> Busy:
    return Busy(
        f"Another process has been writing to {target} for over {timeout:g} seconds. Run this "
        "again when it has finished."
    )


class Cursor(sqlite3.Cursor):
    """SQLite reads a page only when a row on it is fetched, so fetching can meet damage too."""

    translating_errors: Callable[[], AbstractContextManager[None]]

    def fetchone(self) -> Any:
        return self.call(super().fetchone)

    def fetchall(self) -> Any:
        return self.call(super().fetchall)

    def __iter__(self) -> Iterator[Any]:  # type: ignore[override]
        while rows := self.call(self.fetchmany, 64):
            yield from rows

    def call(self, method: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return method(*arguments)
        except ERRORS:
            with self.translating_errors():  # Not around the call, which is on the hot path.
                raise


def wal_of(file: Path) -> Path:
    return Path(f"{file}-wal")


def has_wal(file: Path) -> bool:
    """Return whether the write-ahead log holds anything."""
    try:
        return wal_of(file).stat().st_size > 0
    except (FileNotFoundError, NotADirectoryError):
        return False


def check_is_readable(file: Path) -> None:
    try:
        file.stat()
        is_readable = os.access(file, os.R_OK)
    except PermissionError:
        is_readable = False
    except OSError:  # It isn't there.
        return
    if not is_readable:
        raise WhyerrError(
            f"{file.parent} is private to another user. Run this as that user, or have them share "
            "it with a group of yours: chgrp -R GROUP DIR && chmod -R g+rwX DIR"
        )


def check_is_not_empty(file: Path) -> None:
    """Refuse an empty file, which SQLite would take for a new one, deleting its log."""
    if not file.stat().st_size:
        raise Damaged(file, "it has 0 bytes")


def check_before_opening(file: Path) -> None:
    """Raise `Damaged` without a real open, which would leave SQLite's own files in the folder."""
    if not file.exists():
        has_remains = has_wal(file) or any(file.parent.glob("search/words-*"))
        if has_remains and not file.exists():
            raise Damaged(file.parent, f"its {file.name} is missing")
        return
    check_is_not_empty(file)
    if wal_of(file).exists():
        return
    try:
        with closing(sqlite3.connect(f"{file.as_uri()}?mode=ro&immutable=1", uri=True)) as peek:
            peek.execute("SELECT count(*) FROM sqlite_master")
    except ERRORS as error:
        damage = translate(error, file, 0)
        if isinstance(damage, Damaged) and not wal_of(file).exists():  # Else a writer came between.
            raise damage from error
