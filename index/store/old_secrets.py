"""Mask the secrets that an earlier whyerr stored, wherever it put them."""

import shutil
import sqlite3

from index.store import fixes, scrubbing
from index.store.database import Database
from index.store.rows import stored_record
from index.text.masking import mask_message
from index.text.masking.records import masked, masked_fix


def in_table(db: Database | sqlite3.Connection, table: str) -> set[str]:
    """`records` or `shadowed`. Returns the secrets."""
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


def in_fixes(db: Database) -> list[str]:
    """Returns the ids of their records."""
    changed = []
    for record_id in fixes.fixed_ids(db):
        for fix in fixes.fixes_of(db, record_id):
            if (text := masked_fix(fix).text) != fix.text:
                db.execute("UPDATE fixes SET text = ? WHERE id = ?", [text, fix.id])
                changed.append(record_id)
    return changed


def in_gaps(db: Database) -> int:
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


def in_the_way_back(db: Database) -> None:
    """The copy of format 1 that a migration left. Safe to stop anywhere, and to repeat."""
    for path in scrubbing.files_of(db)[1:]:
        with scrubbing.connected(path) as old:
            old.execute("BEGIN IMMEDIATE")
            if in_table(old, "records") | in_table(old, "shadowed"):
                old.execute(
                    "UPDATE entries SET message = coalesce((SELECT json_extract(json, "
                    "'$.errorMessage') FROM records WHERE entry = number), message)"
                )
                old.execute("REPLACE INTO meta VALUES ('unpurged', 'true')")
            old.execute("COMMIT")
            if old.execute("SELECT 1 FROM meta WHERE key = 'unpurged'").fetchall():
                shutil.rmtree(path.with_name("search"), ignore_errors=True)
                old.execute("VACUUM")
                old.execute("DELETE FROM meta WHERE key = 'unpurged'")
