"""From what SQLite or the disk says, to what happened and what to do."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

from index.errors import Busy, Damaged, WhyerrError, disk_error

FAULTS = (OSError, sqlite3.DatabaseError, UnicodeDecodeError)
_OF_THE_DISK = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY", "SQLITE_CANTOPEN")
# Our own statements fail like this only if the file isn't what we wrote.
_SIGNS_OF_DAMAGE = ("no such", "malformed", "Could not decode", "unsupported file format")


def explain(error: Exception, file: Path, timeout: float) -> WhyerrError | None:
    """None for what can only be a fault of our own."""
    name, text = getattr(error, "sqlite_errorname", None) or "", str(error)
    if isinstance(error, OSError) or name.startswith(_OF_THE_DISK):
        return disk_error(file.parent, error)
    if name.startswith("SQLITE_BUSY"):
        return Busy(
            f"Another process has been writing to {file.parent} for over {timeout:g} seconds. "
            "Run this again when it has finished."
        )
    if isinstance(error, UnicodeDecodeError):  # SQLite's own message quotes garbage.
        return Damaged(file, "its list of tables can't be read")
    if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")) or any(
        sign in text for sign in _SIGNS_OF_DAMAGE
    ):
        return Damaged(file, text.partition(" with text")[0][:80])  # The rest quotes a record.
    return None


def log_of(file: Path) -> Path:
    return Path(f"{file}-wal")


def has_log(file: Path) -> bool:
    try:
        return log_of(file).stat().st_size > 0
    except (FileNotFoundError, NotADirectoryError):
        return False


def check_is_allowed(file: Path) -> None:
    try:
        file.stat()
        is_allowed = os.access(file, os.R_OK)
    except PermissionError:
        is_allowed = False
    except OSError:  # It isn't there.
        return
    if not is_allowed:
        raise WhyerrError(
            f"{file.parent} is private to another user. Run this as that user, or have them share "
            "it with a group of yours: chgrp -R GROUP DIR && chmod -R g+rwX DIR"
        )


def check_is_not_empty(file: Path) -> None:
    """SQLite would take it for a new one, and delete its log."""
    if not file.stat().st_size:
        raise Damaged(file, "it has 0 bytes")


def check_before_opening(file: Path) -> None:
    """Opening a damaged file in the usual way would leave SQLite's own files beside it."""
    if not file.exists():
        has_remains = has_log(file) or any(file.parent.glob("search/words-*"))
        if has_remains and not file.exists():
            raise Damaged(file.parent, f"its {file.name} is missing")
        return
    check_is_not_empty(file)
    if log_of(file).exists():
        return
    try:
        with closing(sqlite3.connect(f"{file.as_uri()}?mode=ro&immutable=1", uri=True)) as peek:
            peek.execute("SELECT count(*) FROM sqlite_master")
    except FAULTS as error:
        fault = explain(error, file, 0)
        if isinstance(fault, Damaged) and not log_of(file).exists():  # Else a writer came between.
            raise fault from error
