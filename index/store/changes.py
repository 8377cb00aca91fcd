"""Changes to the records and the settings."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Literal

from index.entry import language_of, package_of
from index.record import DOCUMENT_SOURCES, Origin, Record
from index.store.database import Database
from index.store.rows import RECORD_COLUMNS, details_of, hash64, other_codes_of, stored_record
from index.text import RULES_VERSION
from index.text.searched import full_text
from index.text.template import short_class, wording

Outcome = Literal["added", "replaced", "unchanged", "outranked", "removed"]
Changes = Counter[Outcome]
# Few enough that other writers, who wait a minute, get their turn.
_DERIVED_PER_TRANSACTION = 20_000


class Store:
    def __init__(self, database: Database) -> None:
        self.db = database

    def setting(self, key: str) -> Any:
        text = self.db.value("SELECT value FROM meta WHERE key = ?", [key])
        return None if text is None else json.loads(text)

    def set_setting(self, key: str, value: Any) -> None:
        with self.changing():
            if self.setting(key) != value:
                self.db.execute("REPLACE INTO meta VALUES (?, ?)", [key, json.dumps(value)])

    @property
    def generation(self) -> int:
        """Rises with each transaction that changes anything."""
        return int(self.setting("generation"))

    def reading(self) -> AbstractContextManager[None]:
        """One unchanging view, whatever others write meanwhile."""
        return self.db.transaction("DEFERRED")

    @contextmanager
    def changing(self) -> Iterator[int]:
        """A write transaction. Gives the generation that its changes will belong to."""
        outermost = not self.db.connection.in_transaction
        with self.db.transaction():
            generation, before = self.generation + 1, self.db.connection.total_changes
            yield generation
            if outermost and self.db.connection.total_changes > before:
                self.db.execute("UPDATE meta SET value = ? WHERE key = 'generation'", [generation])

    def add(self, records: Iterable[Record], origin: Origin, source: str = "") -> Changes:
        # The indexes on hashes are written all over; a batch must not spill them to the log twice.
        self.db.execute("PRAGMA cache_size = -200000")
        with self.changing():
            model = self.db.value("SELECT model FROM vectors LIMIT 1") and self.setting("model")
            return Counter(
                self._put(record, origin, source or record.source, model) for record in records
            )

    def has_old_rules(self) -> bool:
        return bool((self.setting("rules") or 1) < RULES_VERSION)

    def derive_again(self) -> None:
        """Give each record the entry that today's rules make of it. Safe to stop anywhere."""
        after = 0
        while self.has_old_rules():
            with self.changing():
                model = self.setting("model")
                rows = self.db.execute(
                    f"SELECT rowid, entry, path, {RECORD_COLUMNS} FROM records WHERE rowid > ? "
                    "ORDER BY rowid LIMIT ?",
                    [after, _DERIVED_PER_TRANSACTION],
                ).fetchall()
                for after, old, path, *columns in rows:
                    new = self._entry_for(stored_record(*columns), path, model)
                    if new != old:
                        sql = "UPDATE records SET entry = ? WHERE rowid = ?"
                        self.db.execute(sql, [new, after])
                        self._drop_if_unused(old)
                if not rows:
                    self.set_setting("base:words", None)  # It holds templates and stems.
                    self.set_setting("rules", RULES_VERSION)

    def replace_source(self, records: Sequence[Record], origin: Origin, source: str) -> Changes:
        """Make `records` all that one repository, package or document contributes."""
        with self.changing():
            changes = self.add(records, origin, source)
            kept = {record.id for record in records}
            for table in ("shadowed", "records"):
                sql = f"SELECT id FROM {table} WHERE origin = ? AND source = ?"
                for (id_,) in self.db.execute(sql, [origin, source]).fetchall():
                    if id_ in kept:
                        continue
                    self._unshadow(id_, origin)
                    if table == "records":
                        changes["removed"] += self._delete(id_)
                        self._restore(id_)
            return changes

    def remove(self, ids: Iterable[str]) -> list[str]:
        """Returns the ids that were there."""
        removed = []
        with self.changing():
            for id_ in ids:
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
        return removed

    def synced_repos(self) -> dict[str, dict[str, Any]]:
        rows = self.db.execute("SELECT repo, json FROM synced_repos")
        return {repo: json.loads(text) for repo, text in rows}

    def set_synced_repo(self, repo: str, state: dict[str, Any] | None) -> None:
        with self.changing():
            if state is None:
                self.db.execute("DELETE FROM synced_repos WHERE repo = ?", [repo])
            else:
                self.db.execute(
                    "REPLACE INTO synced_repos VALUES (?, ?)", [repo, json.dumps(state)]
                )

    def sources(self, origin: Origin) -> list[str]:
        sql = "SELECT DISTINCT source FROM {} WHERE origin = ?1"
        rows = self.db.execute(f"{sql.format('records')} UNION {sql.format('shadowed')}", [origin])
        return [source for (source,) in rows]

    def has_source(self, origin: Origin, source: str) -> bool:
        sql = "SELECT 1 FROM records WHERE origin = ? AND source = ? LIMIT 1"
        return bool(self.db.value(sql, [origin, source]))

    def _put(self, record: Record, origin: Origin, source: str, model: str | None) -> Outcome:
        text = record.to_json()
        old = self.db.execute(
            "SELECT origin, source, json, documented, entry FROM records "
            "JOIN entries ON number = entry WHERE id = ?",
            [record.id],
        ).fetchone()
        if old:
            old_origin, old_source, old_text, old_documented, old_entry = old
            if (origin, source, text) == (old_origin, old_source, old_text):
                return "unchanged"
            if (record.documented, origin) < (old_documented, old_origin):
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
        self._drop_if_unused(old_entry)
        return "unchanged" if text == old_text else "replaced"

    def _entry_for(self, record: Record, path: str, model: str | None) -> int:
        details = details_of(record)
        # Two sections of a page are no copies of each other, whatever message they quote.
        from_page = details and record.source in DOCUMENT_SOURCES
        family = hash64(
            record.repo.lower(), record.id if from_page else wording(record.error_message)
        )
        text_hash = hash64(full_text(record))
        columns = [
            record.repo,
            short_class(record.error_class or ""),
            record.error_code or "",
            language_of(path),
            package_of(path),
            record.severity or "",
            "\n".join(record.tags or []).lower(),
            record.documented,
            text_hash,
        ]
        identity = hash64(record.error_message, *map(str, columns), *filter(None, [details]))
        sql = "SELECT number FROM entries WHERE family = ? AND identity = ?"
        if number := self.db.value(sql, [family, identity]):
            return int(number)
        sql = "SELECT 1 FROM vectors WHERE text_hash = ? AND model = ?"
        embedded = self.generation + 1 if model and self.db.value(sql, [text_hash, model]) else None
        cursor = self.db.execute(
            "INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [family, identity, *columns, embedded, record.error_message],
        )
        number = cursor.lastrowid or 0
        if details:
            self.db.execute("INSERT INTO entry_details VALUES (?, ?)", [number, details])
            for code in other_codes_of(record):
                self.db.execute("INSERT OR IGNORE INTO entry_codes VALUES (?, ?)", [code, number])
        return number

    def _delete(self, id_: str) -> bool:
        entry = self.db.value("SELECT entry FROM records WHERE id = ?", [id_])
        if entry:
            self.db.execute("DELETE FROM records WHERE id = ?", [id_])
            self._drop_if_unused(entry)
        return bool(entry)

    def _drop_if_unused(self, entry: int) -> None:
        if not self.db.value("SELECT 1 FROM records WHERE entry = ? LIMIT 1", [entry]):
            self.db.execute("DELETE FROM entries WHERE number = ?", [entry])
            self.db.execute("INSERT INTO tombstones VALUES (?, ?)", [entry, self.generation + 1])

    def _shadow(self, id_: str, origin: int, source: str, text: str) -> None:
        self.db.execute(
            "INSERT INTO shadowed VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE "
            "SET source = ?3, json = ?4 WHERE source != ?3 OR json != ?4",
            [id_, origin, source, text],
        )

    def _unshadow(self, id_: str, origin: int) -> None:
        self.db.execute("DELETE FROM shadowed WHERE id = ? AND origin = ?", [id_, origin])

    def _restore(self, id_: str) -> None:
        sql = "SELECT origin, source, json FROM shadowed WHERE id = ?"
        for origin, source, text in self.db.execute(sql, [id_]).fetchall():
            self._unshadow(id_, origin)
            self._put(stored_record(text, origin, source), origin, source, self.setting("model"))
