"""The team's fixes. Their text is in this table alone, and joins a record as that is loaded."""

import json
from typing import Any, Literal

from index.record import Record, TeamFix
from index.store import settings
from index.store.database import Database, Queryable
from index.store.rows import parsing

_COLUMNS = "id, text, author, at, agent"
_AS_TYPED = "as-typed:"  # With a fix's id, the setting that keeps it from being masked.
# With a fix's id, the setting [the `at` of the text that was confirmed, when, by whom]. An earlier
# whyerr leaves it behind when it edits the fix.
CONFIRMED = "confirmed:"
# These entries are searched from memory and never written to a segment, so that deleting a fix
# needs no segment rebuilt to erase its words.
FIXED_ENTRIES = "(SELECT entry FROM records WHERE id IN (SELECT record_id FROM fixes))"


def fixes_of(db: Queryable, record_id: str) -> list[TeamFix]:
    """Return a record's fixes, the newest first."""
    rows = db.execute(
        f"SELECT {_COLUMNS}, EXISTS (SELECT 1 FROM meta WHERE key = '{_AS_TYPED}' || id), "
        f"(SELECT value FROM meta WHERE key = '{CONFIRMED}' || id) "
        "FROM fixes WHERE record_id = ? ORDER BY at DESC, id",
        [record_id],
    )
    with parsing():
        return list(map(_from_row, rows))


def _from_row(row: tuple[Any, ...]) -> TeamFix:
    id_, text, author, at, agent, as_typed, confirmation = row
    fix = TeamFix(id=id_, text=text, author=author, at=at, agent=agent, as_typed=as_typed)
    text_at, when, by = json.loads(confirmation or "null") or (None, None, None)
    return fix.with_confirmation(when, by) if text_at == at else fix


def with_fixes(db: Database, record: Record) -> Record:
    fixes = fixes_of(db, record.id)
    return record.with_fixes(fixes) if fixes else record


def fixed_ids(db: Queryable) -> set[str]:
    """Return the ids of the records that have a fix."""
    return {id_ for (id_,) in db.execute("SELECT DISTINCT record_id FROM fixes")}


def record_id_of(db: Database, fix_id: str) -> str | None:
    id_: str | None = db.value("SELECT record_id FROM fixes WHERE id = ?", [fix_id])
    return id_


def find(db: Database, fix_id: str) -> tuple[str, TeamFix] | None:
    """Return the record's id and the fix, or None."""
    if not (record_id := record_id_of(db, fix_id)):
        return None
    return record_id, next(fix for fix in fixes_of(db, record_id) if fix.id == fix_id)


def insert(db: Database, record_id: str, fix: TeamFix) -> bool:
    """Store a fix. Return False if there is one with its id already."""
    cursor = db.execute(
        f"INSERT INTO fixes (record_id, {_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?) "
        "ON CONFLICT (id) DO NOTHING",
        [record_id, fix.id, fix.text, fix.author, fix.at, fix.agent],
    )
    if cursor.rowcount and fix.as_typed:
        settings.write(db, _AS_TYPED + fix.id, True)
    if cursor.rowcount and fix.agent and fix.confirmed_at:
        confirm(db, fix, fix.confirmed_at, fix.confirmed_by)
    return cursor.rowcount > 0


def confirm(db: Database, fix: TeamFix, at: str, by: str | None) -> TeamFix:
    """Store who vouches for the fix's present text, and return the fix with that."""
    settings.write(db, CONFIRMED + fix.id, [fix.at, at, by])
    return fix.with_confirmation(at, by)


def move(db: Database, old_id: str, new_id: str) -> None:
    db.execute("UPDATE fixes SET record_id = ? WHERE record_id = ?", [new_id, old_id])


def erase(db: Database, fix_ids: list[str]) -> None:
    """Delete fixes and their votes. The write-ahead log keeps the text until `finish_erasing`."""
    for id_ in fix_ids:
        db.execute("DELETE FROM votes WHERE fix_id = ?", [id_])
        db.execute("DELETE FROM fixes WHERE id = ?", [id_])
        db.execute("DELETE FROM meta WHERE key IN (?, ?)", [_AS_TYPED + id_, CONFIRMED + id_])
    scrub(db, "fixes")


def scrub(db: Database, table: Literal["fixes", "gaps"]) -> None:
    """Rewrite all rows, as one that once moved between SQLite's pages can leave a copy behind."""
    found = db.execute(f"SELECT rowid AS rowid, * FROM {table}")
    names, rows = [column[0] for column in found.description], found.fetchall()
    db.execute(f"DELETE FROM {table}")
    sql = f"INSERT INTO {table} ({', '.join(names)}) VALUES ({', '.join('?' * len(names))})"
    db.connection.executemany(sql, rows)
    settings.write(db, "erasing", True)


def finish_erasing(db: Database, timeout: float) -> None:
    """Empty the write-ahead log of erased text. If a reader is in the way, a later call does it."""
    if db.read_only or not settings.read(db, "erasing"):
        return
    before = settings.generation(db)
    with db.lock_timeout(timeout):
        if db.checkpoint():
            with db.local_transaction():
                if settings.generation(db) == before:  # Else another fix may just have been erased.
                    settings.write(db, "erasing", None)
