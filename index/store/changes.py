"""Writing records and settings: which record wins an id, and what happens to its fixes."""

import json
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Literal

from index.errors import Conflict
from index.links import site_of
from index.provenance import (
    ERRLOOKUP_SITE,
    HANDBOOK,
    TEAM,
    Kind,
    Origin,
    Provenance,
)
from index.record import Record
from index.record_masking import masked, masked_fix
from index.store import entries, fixes, settings, votes
from index.store.database import Database
from index.store.row_ids import RowIds
from index.store.rows import RECORD_COLUMNS, SITE_OF, parsing, stored_record
from index.store.spellings import Spellings
from index.successors import Successors
from index.text.characters import well_formed

# "masked" counts secrets, and the others records.
Outcome = Literal["added", "replaced", "unchanged", "outranked", "removed", "masked"]
Changes = Counter[Outcome]


class Store:
    def __init__(self, database: Database) -> None:
        self.db = database
        self._writing = 0  # The generation of the write in hand. There is only ever one.

    def setting(self, key: str) -> Any:
        return settings.read(self.db, key)

    def set_setting(self, key: str, value: Any) -> None:
        with self.db.local_transaction() if settings.is_local(key) else self.changing():
            settings.write(self.db, key, value)

    @property
    def generation(self) -> int:
        """A counter that rises with each transaction that changes anything."""
        return settings.generation(self.db)

    def count_entries(self) -> int:
        return int(self.db.value("SELECT count(*) FROM entries"))

    def reading(self) -> AbstractContextManager[None]:
        """Open a read transaction: one unchanging view, whatever others write meanwhile."""
        return self.db.transaction("DEFERRED")

    @contextmanager
    def changing(self) -> Iterator[int]:
        """Open a write transaction, and yield the generation that its changes will belong to."""
        outermost = not self.db.connection.in_transaction
        with self.db.transaction():
            generation, before = self.generation + 1, self.db.connection.total_changes
            self._writing = generation
            yield generation
            if outermost and self.db.connection.total_changes > before:
                self.db.execute("UPDATE meta SET value = ? WHERE key = 'generation'", [generation])

    def add(self, records: Iterable[Record], provenance: Provenance) -> Changes:
        """Store records with this provenance, masked. A derived id may be changed in place."""
        # The indexes on hashes are written all over; a batch must not spill them to the log twice.
        self.db.execute("PRAGMA cache_size = -200000")
        with self.changing():
            model = self.db.value("SELECT model FROM vectors LIMIT 1") and self.setting("model")
            changes, spellings, secrets = Changes(), Spellings(self.db), set()
            for record in records:
                if (id_ := spellings.id_for(record)) != record.id:
                    record.id = id_
                spellings.note(record)
                clean, found = masked(record.set_provenance(provenance))
                secrets |= found
                changes[self._put_with_feedback(clean, model)] += 1
            changes["masked"] = len(secrets)
            if provenance.restored and changes["added"]:
                self._mark_outdated(provenance)
            return +changes

    def _mark_outdated(self, provenance: Provenance) -> None:
        """Make the next sync or upgrade read this key again, though it hasn't changed upstream."""
        if provenance.kind is Kind.SYNCED:
            self.set_synced_repo(provenance.key, None)
        elif provenance.kind is Kind.HANDBOOK:
            self.set_setting(HANDBOOK.key, "restored")

    def _put_with_feedback(self, record: Record, model: str | None) -> Outcome:
        """Store a record, and the fixes and votes in it if the team itself is adding it."""
        brought, cast = record.team_fixes, (record.model_extra or {}).get(votes.EXPORT_KEY)
        if not (brought or cast):
            return self._put(record, model)
        record, provenance = (
            record.with_fixes([]).with_list(votes.EXPORT_KEY, []),
            record.provenance,
        )
        if not provenance.restored and provenance.kind.origin not in (Origin.ADDED, Origin.TEAM):
            return self._put(record, model)
        new = sum(fixes.insert(self.db, record.id, masked_fix(fix)) for fix in brought)
        stored = {(fix.id, fix.at) for fix in fixes.fixes_of(self.db, record.id)}
        unedited = {fix.id for fix in brought if (fix.id, fix.at) in stored}
        new += votes.restore(self.db, record.id, cast, unedited)
        outcome = self._put(record, model)
        self.reindex_fixes(record.id)
        return "replaced" if new and outcome != "added" else outcome

    def reindex_fixes(self, id_: str) -> None:
        """Update a record's entry for its fixes. A team record goes with the last of them."""
        sql = f"SELECT entry, path, {RECORD_COLUMNS} FROM records WHERE id = ?"
        old, path, text, origin, source, _ = self.db.execute(sql, [id_]).fetchone()
        if origin == Origin.TEAM and not fixes.fixes_of(self.db, id_):
            self.db.execute("DELETE FROM votes WHERE record_id = ?", [id_])
            self._delete(id_)
            return
        new = self._entry_for(stored_record(text, origin, source), path, self.setting("model"))
        if new != old:
            self.db.execute("UPDATE records SET entry = ? WHERE id = ?", [new, id_])
            self._drop_if_unused(old, origin)

    def has_old_rules(self) -> bool:
        return settings.has_old_rules(self.db)

    def renew_entry(self, record: Record, keeps_vectors: bool) -> None:
        """Give a stored record the entry that today's rules make of it."""
        model = self.setting("model")
        if record.team_fixes:  # An older whyerr kept them as an unknown key.
            self._put_with_feedback(record, model)
            return
        sql = "SELECT entry, path FROM records WHERE id = ?"
        old, path = self.db.execute(sql, [record.id]).fetchone()
        sql = "SELECT text_hash FROM entries WHERE number = ? AND embedded"
        kept = self.db.value(sql, [old]) if keeps_vectors and not record.has_stub else 0
        new = entries.entry_for(self.db, record, path, model, self._writing, kept)
        if new != old:
            self.db.execute("UPDATE records SET entry = ? WHERE id = ?", [new, record.id])
            self._drop_if_unused(old, record.provenance.kind.origin)
        if record.has_stub:  # It once won its id as a documented record.
            self._restore(record.id)

    def move_to(self, record: Record, provenance: Provenance) -> None:
        """Give a stored record another provenance. A record that it shadowed may then win."""
        self._delete(record.id)
        self._restore(record.id)
        self.add([record], provenance)

    def replace(self, records: Sequence[Record], provenance: Provenance) -> Changes:
        """Make `records` all that this provenance's key has."""
        with self.changing():
            if provenance.kind.is_document and provenance.kind.origin is Origin.ADDED:
                RowIds(self.db).assign_sections(records := list(records), provenance)
            kept = set(map(Spellings(self.db).id_for, records))
            needs_successors = any(id_ not in kept for id_ in self._ids_with_feedback(provenance))
            new = [id_ for id_ in kept if not self._stored(id_)] if needs_successors else []
            changes = self.add(records, provenance)
            successors = Successors(filter(None, map(self._stored, new)))
            return changes + self.prune(provenance, successors.of, kept)

    def prune(
        self,
        provenance: Provenance,
        successor: Callable[[Record], str | None],
        kept: Collection[str],
    ) -> Changes:
        """Remove a key's records, except the ids `kept`. Feedback moves to each `successor`."""
        changes = Changes()
        with self.changing():
            leaving = [id_ for id_ in self._ids_with_feedback(provenance) if id_ not in kept]
            records = list(filter(None, map(self._stored, leaving)))
            for table in ("shadowed", "records"):
                sql = f"SELECT id FROM {table} WHERE origin = ? AND source = ?"
                for (id_,) in self.db.execute(sql, provenance.columns).fetchall():
                    if id_ in kept:
                        continue
                    self._unshadow(id_, provenance.kind.origin)
                    if table == "records":
                        changes["removed"] += self._delete(id_)
                        self._restore(id_)
            for record in records:
                self._keep_feedback(record, successor(record))
        return changes

    def records_from(self, provenance: Provenance) -> Iterator[Record]:
        sql = f"SELECT {RECORD_COLUMNS} FROM records WHERE origin = ? AND source = ?"
        return (stored_record(*row) for row in self.db.execute(sql, provenance.columns))

    def _ids_with_feedback(self, provenance: Provenance) -> list[str]:
        rows = self.db.execute(
            "SELECT id FROM records WHERE origin = ? AND source = ? AND (id IN "
            "(SELECT record_id FROM fixes) OR id IN (SELECT record_id FROM votes))",
            provenance.columns,
        )
        return [id_ for (id_,) in rows]

    def _keep_feedback(self, gone: Record, successor: str | None) -> None:
        """Move a removed record's fixes and votes to its successor, or to a new team record."""
        if self._stored(gone.id):
            return
        if successor and self._stored(successor):
            votes.move(self.db, gone.id, successor)
            fixes.move(self.db, gone.id, successor)
            self.reindex_fixes(successor)
        elif fixes.fixes_of(self.db, gone.id):
            self._put(gone.as_teams().set_provenance(TEAM), self.setting("model"))

    def _stored(self, id_: str) -> Record | None:
        sql = f"SELECT {RECORD_COLUMNS} FROM records WHERE id = ?"
        row = self.db.execute(sql, [id_]).fetchone()
        return stored_record(*row) if row else None

    def remove(self, ids: Iterable[str], *, with_fixes: bool = False) -> list[str]:
        """Return the ids that were removed. Unless `with_fixes`, fixes move to a team record."""
        removed = []
        with self.changing():
            fixed = fixes.fixed_ids(self.db)
            wanted = {
                id_: self._stored(id_) if id_ in fixed else None for id_ in map(well_formed, ids)
            }
            own = [id_ for id_, record in wanted.items() if record and record.source == "team"]
            if own and not with_fixes:
                some = ", ".join(own[:5]) + f" and {len(own) - 5} more" * bool(own[5:])
                raise Conflict(
                    f"Nothing was removed, as your team's fixes would be erased with {some}. "
                    "`whyerr show ID` prints them. To erase them too, give --with-fixes."
                )
            for id_, record in wanted.items():
                # So that the next sync doesn't take the record's repository for complete.
                self.db.execute(
                    "DELETE FROM synced_repos WHERE repo IN (SELECT source FROM records WHERE "
                    "id = ?1 AND origin = ?2 UNION SELECT source FROM shadowed WHERE id = ?1 AND "
                    "origin = ?2)",
                    [id_, Origin.SYNCED],
                )
                self.db.execute("DELETE FROM shadowed WHERE id = ?", [id_])
                if self._delete(id_):
                    removed.append(id_)
                if record and with_fixes:
                    fixes.erase(self.db, [fix.id for fix in fixes.fixes_of(self.db, id_)])
                elif record:
                    self._keep_feedback(record, None)
        return removed

    def synced_repos(self) -> dict[str, dict[str, Any]]:
        rows = self.db.execute("SELECT repo, json FROM synced_repos")
        with parsing():
            return {repo: json.loads(text) for repo, text in rows}

    def set_synced_repo(self, repo: str, state: dict[str, Any] | None) -> None:
        with self.changing():
            if state is None:
                self.db.execute("DELETE FROM synced_repos WHERE repo = ?", [repo])
            else:
                self.db.execute(
                    "REPLACE INTO synced_repos VALUES (?, ?)", [repo, json.dumps(state)]
                )

    def set_mirror(self, repos: Iterable[str], location: str) -> None:
        """Note the site that these repositories' records link to, as a private mirror's differs."""
        site = site_of(location)
        with self.changing():
            for repo in repos:
                self.set_setting(SITE_OF + repo, None if site == ERRLOOKUP_SITE else site)

    def keys(self, origin: Origin) -> list[str]:
        sql = "SELECT DISTINCT source FROM {} WHERE origin = ?1"
        rows = self.db.execute(f"{sql.format('records')} UNION {sql.format('shadowed')}", [origin])
        return [source for (source,) in rows]

    def has_records(self, provenance: Provenance) -> bool:
        sql = "SELECT 1 FROM records WHERE origin = ? AND source = ? LIMIT 1"
        return bool(self.db.value(sql, provenance.columns))

    def _put(self, record: Record, model: str | None) -> Outcome:
        """Store the record if it beats the one with its id. The loser is kept as shadowed."""
        text, (origin, source) = record.to_json(), record.provenance.columns
        sql = "SELECT origin, source, json, entry FROM records WHERE id = ?"
        old = self.db.execute(sql, [record.id]).fetchone()
        if old:
            old_origin, old_source, old_text, old_entry = old
            if origin == old_origin and ":" in old_source and ":" not in source:
                source = old_source  # After its export is added, it still follows its file.
            if (origin, source, text) == (old_origin, old_source, old_text):
                return "unchanged"
            rival = stored_record(old_text, old_origin, old_source)
            is_stale = record.provenance.restored and origin == old_origin
            is_worse = (_quality(record, rival), origin) < (_quality(rival, record), old_origin)
            # A file's author may take its advice back, as by striking out the fix.
            is_edit = (
                origin == Origin.ADDED and ":" in source and record.provenance.key == old_source
            )
            if is_stale or (is_worse and not is_edit):
                if origin != old_origin:
                    self._shadow(record.id, origin, source, text)
                return "unchanged" if text == old_text else "outranked"
            if origin != old_origin:
                self._unshadow(record.id, origin)
                self._shadow(record.id, old_origin, old_source, old_text)
        path = (record.file_path or "").replace("\\", "/")
        entry = self._entry_for(record, path, model)
        self.db.execute(
            "REPLACE INTO records VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            [
                record.id,
                entry,
                origin,
                source,
                path.rpartition("/")[2],
                path,
                record.line_number,
                text,
            ],
        )
        if not old:
            return "added"
        self._drop_if_unused(old_entry, old_origin)
        return "unchanged" if text == old_text else "replaced"

    def _entry_for(self, record: Record, path: str, model: str | None) -> int:
        return entries.entry_for(self.db, record, path, model, self._writing)

    def _delete(self, id_: str) -> bool:
        row = self.db.execute("SELECT entry, origin FROM records WHERE id = ?", [id_]).fetchone()
        if row:
            self.db.execute("DELETE FROM records WHERE id = ?", [id_])
            self._drop_if_unused(*row)
        return bool(row)

    def _drop_if_unused(self, entry: int, origin: int) -> None:
        """Drop an entry without records. A team record's vectors hold its fixes, so they go too."""
        entries.drop_if_unused(self.db, entry, self._writing, with_vectors=origin == Origin.TEAM)

    def _shadow(self, id_: str, origin: int, source: str, text: str) -> None:
        if origin == Origin.TEAM:  # It is made anew when needed.
            return
        self.db.execute(
            "INSERT INTO shadowed VALUES (?1, ?2, ?3, ?4) ON CONFLICT (id, origin) DO UPDATE "
            "SET source = ?3, json = ?4 WHERE source != ?3 OR json != ?4",
            [id_, origin, source, text],
        )

    def _unshadow(self, id_: str, origin: int) -> None:
        self.db.execute("DELETE FROM shadowed WHERE id = ? AND origin = ?", [id_, origin])

    def _restore(self, id_: str) -> None:
        sql = "SELECT origin, source, json FROM shadowed WHERE id = ?"
        for origin, source, text in self.db.execute(sql, [id_]).fetchall():
            self._unshadow(id_, origin)
            self._put(stored_record(text, origin, source), self.setting("model"))


def _quality(record: Record, rival: Record) -> tuple[bool, ...]:
    """Return how much a record says, to compare with a rival that has the same id."""
    scanned = record.guard_condition or record.raises_doc or record.function_name
    return (
        record.documented and not record.has_stub,
        record.documented,
        rival.has_stub and bool(scanned),
    )
