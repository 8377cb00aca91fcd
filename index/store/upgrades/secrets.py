"""Masking the secrets that an earlier whyerr stored, wherever it put them."""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from index import mirror_login
from index.errors import disk_error
from index.record_masking import masked, masked_fix
from index.store import fixes, migrations
from index.store.database import FILE_NAME, Queryable
from index.store.rows import stored_record
from index.text.masking import mask_message


def mask_table(db: Queryable, table: str) -> set[str]:
    """Mask the rows of `records` or `shadowed`, and return the secrets."""
    secrets: set[str] = set()
    changed = []
    for row, text, origin, source in db.execute(f"SELECT rowid, json, origin, source FROM {table}"):
        record, found = masked(stored_record(text, origin, source))
        if found:
            secrets |= found
            changed.append((record.to_json(), row))
    for values in changed:
        db.execute(f"UPDATE {table} SET json = ? WHERE rowid = ?", values)
    return secrets


def mask_fixes(db: Queryable) -> list[str]:
    """Mask the fixes, and return the record's id for each that changed."""
    changed = []
    for record_id in fixes.fixed_ids(db):
        for fix in fixes.fixes_of(db, record_id):
            if (text := masked_fix(fix).text) != fix.text:
                db.execute("UPDATE fixes SET text = ? WHERE id = ?", [text, fix.id])
                changed.append(record_id)
    return changed


def mask_gaps(db: Queryable) -> int:
    """Mask the gaps, and return how many changed."""
    count = 0
    for message, times, seen in db.execute("SELECT * FROM gaps WHERE times").fetchall():
        if (clean := mask_message(message)) != message:
            count += db.execute("DELETE FROM gaps WHERE message = ?", [message]).rowcount
            db.execute(
                "INSERT INTO gaps VALUES (?1, ?2, ?3) ON CONFLICT (message) "
                "DO UPDATE SET times = times + ?2, last_seen = max(last_seen, ?3)",
                [clean, times, seen],
            )
    return count


def remove_login(db: Queryable, move_to: Path | None = None) -> bool:
    """Take the mirror's login out of the `sync` setting. Return whether traces may be left."""
    (text,) = db.execute("SELECT value FROM meta WHERE key = 'sync'").fetchone() or ["null"]
    state = json.loads(text) or {}
    address, login = mirror_login.split(state.get("location", ""))
    # An earlier whyerr left this mark until it had vacuumed.
    if not (state.pop("unscrubbed", False) or login):
        return False
    if login and move_to:
        mirror_login.remember(move_to, address, login)
    sql = "UPDATE meta SET value = ? WHERE key = 'sync'"
    db.execute(sql, [json.dumps(state | {"location": address})])
    return True


def mask_rollback_copies(folder: Path) -> None:
    """Mask the copies that migrations left. Safe to stop anywhere, and to repeat."""
    for path in folder.glob(f"format-*/{FILE_NAME}"):
        if os.access(path, os.W_OK):
            try:  # Opening it as a `Database` would migrate it.
                with closing(sqlite3.connect(path, timeout=2, isolation_level=None)) as old:
                    _mask_copy(old, path.parent)
            except sqlite3.DatabaseError as error:
                raise disk_error(path.parent, error) from error


def _mask_copy(old: sqlite3.Connection, folder: Path) -> None:
    migrations.allow_writes(old)
    old.execute("BEGIN IMMEDIATE")
    remove_login(old)
    if mask_table(old, "records") | mask_table(old, "shadowed"):
        old.execute(
            "UPDATE entries SET message = coalesce((SELECT json_extract(json, '$.errorMessage') "
            "FROM records WHERE entry = number), message)"
        )
    if migrations.format_of(old) > 1:
        mask_fixes(old)
        mask_gaps(old)
    if old.total_changes:
        old.execute("REPLACE INTO meta VALUES ('unpurged', 'true')")
    old.execute("COMMIT")
    if old.execute("SELECT 1 FROM meta WHERE key = 'unpurged'").fetchall():
        shutil.rmtree(folder / "search", ignore_errors=True)
        old.execute("VACUUM")
        old.execute("DELETE FROM meta WHERE key = 'unpurged'")
