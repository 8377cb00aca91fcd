"""Bringing the rows that an earlier whyerr wrote to today's `RULES_VERSION`.

These steps go through `Store`, so they serve both stores. Changes to the tables are `migrations`.
"""

import logging

from index.exports import exported_provenance
from index.provenance import DOCUMENT, Kind, Origin, Provenance
from index.record_masking import masked
from index.store import settings
from index.store.changes import Store
from index.store.rows import RECORD_COLUMNS, stored_record
from index.store.spellings import Spellings
from index.store.upgrades import secrets

# Few enough that other writers, who wait a minute, get their turn.
_RECORDS_PER_TRANSACTION = 20_000
_UNPURGED = "unpurged"  # Set while the file may hold traces of what was masked.
log = logging.getLogger("whyerr")


def derive_again(store: Store) -> None:
    """Mask each record again, and give it the entry of today's rules. Safe to stop anywhere."""
    after, found, rules = 0, set[str](), settings.rules(store.db)
    sql = f"SELECT rowid, {RECORD_COLUMNS} FROM records WHERE rowid > ? ORDER BY rowid LIMIT ?"
    while store.has_old_rules():
        with store.changing():
            rows = store.db.execute(sql, [after, _RECORDS_PER_TRANSACTION]).fetchall()
            for _, text, origin, source, _ in rows:
                found |= _upgrade_record(store, text, origin, source, rules)
            if rows:
                after = rows[-1][0]
            else:
                _upgrade_the_rest(store, found, rules)
    purge_if_due(store)


def _upgrade_record(store: Store, text: str, origin: int, source: str, rules: int) -> set[str]:
    """Upgrade one row of `records`, and return the secrets that were masked in it."""
    record = stored_record(text, origin, source)
    Spellings(store.db).note(record)
    record, found = masked(record)
    if found:
        store.db.execute("UPDATE records SET json = ? WHERE id = ?", [record.to_json(), record.id])
        store.set_setting(_UNPURGED, True)
    # Format 1 didn't say by which rule a text was made, so its vectors stay.
    store.renew_entry(record, rules == 1 and not found)
    # Before rules 5, all that an export brought was stored as the user's own.
    is_loose = rules < 5 and origin == Origin.ADDED and ":" not in source
    if is_loose and (exported := exported_provenance(record)).restored:
        # Only one handbook was released before, so a copy that differs from it was edited.
        sql = "SELECT json FROM shadowed WHERE id = ? AND origin = ?"
        is_edited = store.db.value(sql, [record.id, Origin.SEED]) not in (None, text)
        store.move_to(record, Provenance(Kind.DOCUMENT) if is_edited else exported)
    return found


def _upgrade_the_rest(store: Store, found: set[str], rules: int) -> None:
    """Upgrade all but the records, in the transaction that records the new rules."""
    db = store.db
    if secrets.remove_login(db, move_to=db.home):
        store.set_setting(_UNPURGED, True)
    if rules < 3 and (last := store.setting("sync")):  # Synced records didn't name their mirror.
        store.set_mirror(store.keys(Origin.SYNCED), last["location"])
    if rules < 7:  # A runbook's warnings and rollback were among its steps. Only its file can tell.
        keys = [key for key in store.keys(Origin.ADDED) if key.startswith(DOCUMENT)]
        store.set_setting(settings.OLD_DOCUMENTS, dict.fromkeys(keys, False) or None)
    found |= secrets.mask_table(db, "shadowed")
    secrets.mask_rollback_copies(db.folder)
    for id_ in (fixed := secrets.mask_fixes(db)):
        store.reindex_fixes(id_)
    if count := len(found) + len(fixed) + secrets.mask_gaps(db):
        log.warning("Secrets masked in the index: %d. Its older backups still hold them.", count)
        store.set_setting(_UNPURGED, True)
    if store.setting(_UNPURGED):
        db.execute("DELETE FROM vectors WHERE text_hash NOT IN (SELECT text_hash FROM entries)")
        store.set_setting(settings.VECTORS_SEGMENT, None)
    store.set_setting(settings.WORDS_SEGMENT, None)  # It holds templates and stems.
    settings.save_todays_rules(db)


def purge_if_due(store: Store) -> None:
    """Remove the traces of masked secrets. After a failure, this waits for the next opening."""
    if store.setting(_UNPURGED) and not store.has_old_rules():
        store.db.purge()
        store.set_setting(_UNPURGED, None)
        store.set_setting("erasing", True)
