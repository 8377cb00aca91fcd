"""Bring an index that an earlier whyerr wrote to today's rules: its entries, and what is masked."""

import logging

from index.exports import exported_provenance
from index.provenance import Origin
from index.store import old_secrets, settings
from index.store.changes import Store
from index.store.rows import RECORD_COLUMNS, stored_record
from index.store.spellings import Spellings
from index.text.masking.records import masked

# Few enough that other writers, who wait a minute, get their turn.
_RECORDS_PER_TRANSACTION = 20_000
_UNPURGED = "unpurged"  # Set while the file may hold traces of what was masked.
log = logging.getLogger("whyerr")


def derive_again(store: Store) -> None:
    """Safe to stop anywhere."""
    after, secrets = 0, set[str]()
    # Format 1 didn't say by which rule a text was made, so its vectors stay.
    keeps_vectors = (rules := store.setting("rules")) is None
    while store.has_old_rules():
        with store.changing():
            rows = store.db.execute(
                f"SELECT rowid, {RECORD_COLUMNS} FROM records WHERE rowid > ? "
                "ORDER BY rowid LIMIT ?",
                [after, _RECORDS_PER_TRANSACTION],
            ).fetchall()
            for _, text, origin, source, _ in rows:
                record = stored_record(text, origin, source)
                Spellings(store.db).note(record)
                record, found = masked(record)
                if found:
                    sql = "UPDATE records SET json = ? WHERE id = ?"
                    store.db.execute(sql, [record.to_json(), record.id])
                    store.set_setting(_UNPURGED, True)
                    secrets |= found
                store.renew_entry(record, keeps_vectors and not found)
                # Before rules 5, all that an export brought was stored as the user's own.
                is_loose = (rules or 1) < 5 and origin == Origin.ADDED and ":" not in source
                if is_loose and (exported := exported_provenance(record)).restored:
                    store.move_to(record, exported)
            if rows:
                after = rows[-1][0]
            else:
                _finish(store, secrets)
    purge_if_due(store)


def _finish(store: Store, secrets: set[str]) -> None:
    db = store.db
    if (store.setting("rules") or 1) < 3 and (last := store.setting("sync")):
        store.set_mirror(store.keys(Origin.SYNCED), last["location"])
    secrets |= old_secrets.in_table(db, "shadowed")
    old_secrets.in_the_way_back(db)
    for id_ in (fixed := old_secrets.in_fixes(db)):
        store.lay_fixes(id_)
    if count := len(secrets) + len(fixed) + old_secrets.in_gaps(db):
        log.warning("Secrets masked in the index: %d. Its older backups still hold them.", count)
        store.set_setting(_UNPURGED, True)
    if store.setting(_UNPURGED):
        db.execute("DELETE FROM vectors WHERE text_hash NOT IN (SELECT text_hash FROM entries)")
        store.set_setting("base:vectors", None)
    store.set_setting("base:words", None)  # It holds templates and stems.
    settings.note_todays_rules(db)


def purge_if_due(store: Store) -> None:
    """It copies the whole file, so after a failure it waits until the index is next opened."""
    if store.setting(_UNPURGED) and not store.has_old_rules():
        store.db.purge()
        store.set_setting(_UNPURGED, None)
        store.set_setting("erasing", True)
