"""Merging a copy that is ahead into the store. Of two changes to one thing, the later wins.

The two have numbered their rows and entries apart, so all goes in by the usual statements.
"""

import hashlib
from collections import Counter
from itertools import chain
from typing import Any

from index.provenance import TEAM, Origin
from index.record import TeamFix
from index.store import fixes, settings, vectors, votes
from index.store.changes import Store
from index.store.database import Database
from index.store.lookup import Lookup
from index.store.postgres import timestamps
from index.store.rows import stored_record
from index.store.team import dismissal

_IDS_AT_ONCE = 1000
_VERSIONS = (
    "SELECT origin, source, json FROM records WHERE id = ?1 "
    "UNION ALL SELECT origin, source, json FROM shadowed WHERE id = ?1"
)


def merge(ahead: Database, store: Store) -> Counter[str]:
    """Return how many records, fixes and votes were put back, and how many removals."""
    counts = Counter[str]()
    _settings(ahead, store)
    _records(ahead, store, counts)
    _fixes(ahead, store, counts)
    _confirmations(ahead, store.db, counts)
    _votes(ahead, store.db, counts)
    _gaps(ahead, store.db)
    _vectors(Store(ahead), store)
    if settings.rules(ahead) < settings.rules(store.db):  # What came must be derived again.
        store.set_setting("rules", settings.rules(ahead))
    return counts


def _settings(ahead: Database, store: Store) -> None:
    keys = {key for (key,) in timestamps.later_changes(ahead, store.db, timestamps.SETTINGS)[0]}
    # A node that made a fresh store chose its model by default, however late.
    is_fresh = Lookup(store.db).holds_only_seeds()
    if (model := settings.read(ahead, "model")) and (is_fresh or "model" in keys):
        vectors.use_model(store, model)
    if model and (is_fresh or "revisions" in keys):
        vectors.use_revision(store, model, vectors.revision(Store(ahead), model))
    for key in keys - {"model", "revisions", "learnt"}:
        if not key.startswith(fixes.CONFIRMED):
            store.set_setting(key, settings.read(ahead, key))
    if folders := settings.read(ahead, "learnt"):
        store.set_setting("learnt", sorted({*folders, *(store.setting("learnt") or [])}))


def _records(ahead: Database, store: Store, counts: Counter[str]) -> None:
    written, erased = timestamps.later_changes(ahead, store.db, timestamps.RECORDS)
    changed = {*written, *erased}
    ids = list(dict.fromkeys(id_ for id_, _ in written + erased))
    for start in range(0, len(ids), _IDS_AT_ONCE):
        held, wanted = [], []
        for id_ in ids[start : start + _IDS_AT_ONCE]:
            ours = [row for row in store.db.execute(_VERSIONS, [id_]) if row[0] != Origin.TEAM]
            held += [id_] if ours else []
            wanted += [row for row in ours if (id_, row[0]) not in changed]
            wanted += [row for row in ahead.execute(_VERSIONS, [id_]) if (id_, row[0]) in changed]
        store.remove(held)  # Their fixes and votes stay.
        for origin, source, text in wanted:
            record = stored_record(text, origin, source)
            store.add([record], record.provenance)
    counts += Counter(records=len(written), removals=len(erased))
    # Only now, as `remove` forgets the state of a record's repository.
    for repo, *_ in chain(*timestamps.later_changes(ahead, store.db, timestamps.SYNCED)):
        store.db.execute("DELETE FROM synced_repos WHERE repo = ?", [repo])
        for row in ahead.execute("SELECT * FROM synced_repos WHERE repo = ?", [repo]):
            store.db.execute("INSERT INTO synced_repos VALUES (?, ?)", row)


def _fixes(ahead: Database, store: Store, counts: Counter[str]) -> None:
    db = store.db
    written, erased = timestamps.later_changes(ahead, db, timestamps.FIXES)
    touched = {fixes.record_id_of(db, id_) for id_, _ in written + erased}
    if erased:
        fixes.erase(db, [id_ for id_, _ in erased])
    for id_, _ in written:
        if (found := fixes.find(ahead, id_)) and _put_fix(ahead, db, *found):
            touched.add(found[0])
            counts["fixes"] += 1
    counts += Counter(removals=len({id_ for id_, _ in erased} - {id_ for id_, _ in written}))
    for record_id in filter(None, touched):
        if Lookup(db).entry_of(record_id) is not None:
            store.reindex_fixes(record_id)
        elif record := Lookup(ahead).record(record_id):
            store.add([record.as_teams()], TEAM)


def _put_fix(ahead: Database, db: Database, record_id: str, fix: TeamFix) -> bool:
    """Merge one fix into `db`, and return whether that changed it."""
    if found := fixes.find(db, fix.id):
        held_by, held = found
        if held.at == fix.at:  # It has followed its error to another record.
            db.execute("UPDATE fixes SET record_id = ? WHERE id = ?", [record_id, fix.id])
            votes.move_on_fix(db, fix.id, record_id, fix.id)
            return True
        side, later = (ahead, fix) if fix.at > held.at else (db, held)
        if timestamps.exists(side, timestamps.FIXES, (later.id, later.at)):
            # Its writer never saw the other wording, so both stay.
            new_id = hashlib.sha256(f"{held.id} {held.at}".encode()).hexdigest()[:16]
            fixes.insert(db, held_by, held.model_copy(update={"id": new_id}))
            votes.move_on_fix(db, held.id, held_by, new_id)
        elif later is held:
            return False
        fixes.erase(db, [held.id])
    for other in fixes.fixes_of(db, record_id):  # Its writer missed it, and typed it again.
        if (other.text, other.author) == (fix.text, fix.author) and not fixes.find(ahead, other.id):
            votes.move_on_fix(db, other.id, record_id, fix.id)
            fixes.erase(db, [other.id])
            if fix.unconfirmed and not other.agent:
                fix = fix.with_confirmation(other.at, other.author)
            elif fix.unconfirmed:
                fix = fix.with_confirmation(other.confirmed_at, other.confirmed_by)
    return fixes.insert(db, record_id, fix)


def _confirmations(ahead: Database, db: Database, counts: Counter[str]) -> None:
    """Confirm each text that `ahead` has confirmed. Only a new text ever undoes that."""
    for record_id in fixes.fixed_ids(db):
        for held in fixes.fixes_of(db, record_id):
            if held.unconfirmed and (found := fixes.find(ahead, held.id)):
                fix = found[1]
                if fix.confirmed_at and fix.at == held.at:
                    fixes.confirm(db, held, fix.confirmed_at, fix.confirmed_by)
                    counts["fixes"] += 1


def _votes(ahead: Database, db: Database, counts: Counter[str]) -> None:
    written, erased = timestamps.later_changes(ahead, db, timestamps.VOTES)
    one = "votes WHERE record_id = ? AND fix_id = ? AND voter = ?"

    def row(side: Database, record_id: str, fix_id: str, voter: str) -> list[Any]:
        return [fixes.record_id_of(side, fix_id) if fix_id else record_id, fix_id, voter]

    for record_id, fix_id, _, voter in erased:
        db.execute(f"DELETE FROM {one}", row(db, record_id, fix_id, voter))
    for record_id, fix_id, at, voter in written:
        if not fix_id or db.value("SELECT at FROM fixes WHERE id = ?", [fix_id]) == at:
            helpful = ahead.value(
                f"SELECT helpful FROM {one}", row(ahead, record_id, fix_id, voter)
            )
            vote = [*row(db, record_id, fix_id, voter), helpful]
            db.execute("REPLACE INTO votes VALUES (?, ?, ?, ?)", vote)
            counts["votes"] += 1


def _gaps(ahead: Database, db: Database) -> None:
    """Give each gap the higher count, as a sum would count twice what both have seen."""
    db.connection.executemany(
        "INSERT INTO gaps VALUES (?1, ?2, ?3) ON CONFLICT (message) DO UPDATE "
        "SET times = max(times, ?2), last_seen = max(last_seen, ?3)",
        ahead.execute("SELECT * FROM gaps"),
    )
    messages = {message for (message,) in db.execute("SELECT message FROM gaps")}
    if dismissed := [message for message in messages if dismissal(message) in messages]:
        db.connection.executemany("DELETE FROM gaps WHERE message = ?", zip(dismissed))
        fixes.scrub(db, "gaps")


def _vectors(ahead: Store, store: Store) -> None:
    model = store.setting("model")
    if model and vectors.revision(ahead, model) in (None, vectors.revision(store, model)):
        vectors.fill_vectors(store, model, lambda _, text: vectors.vectors_of(ahead, model, text))
