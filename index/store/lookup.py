"""Reading the store: records, entries and places."""

import json
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from pydantic_core import from_json

from index.entry import Entry, Filter, Place
from index.exports import for_export
from index.provenance import Origin
from index.record import Record
from index.record_masking import masked, masked_fix
from index.searched_text import PROSE_KEYS, joined
from index.store import votes
from index.store.database import Database
from index.store.fixes import FIXED_ENTRIES, with_fixes
from index.store.rows import ENTRIES, RECORD_COLUMNS, stored_entry, stored_record
from index.store.settings import has_old_rules
from index.text.characters import well_formed
from index.text.template import short_class

MAX_PLACES = 300
_LIST = "(SELECT value FROM json_each(?))"
_HAS_FIXES = "EXISTS (SELECT 1 FROM fixes WHERE record_id = records.id)"
_PROSE_PATHS = ", ".join(f"'$.{key}'" for key in PROSE_KEYS)
# Of an entry's records, the one to show when nothing points to another.
_FIRST_RECORD = "(SELECT rowid FROM records WHERE entry = number LIMIT 1)"


def _list(values: Collection[Any]) -> str:
    return json.dumps(list(values))


class Lookup:
    def __init__(self, database: Database) -> None:
        self.db = database
        self._is_masked = False

    def _shown(self, row: Sequence[Any]) -> Record:
        """Return a row's record with its fixes. In an old, read-only index, mask it too."""
        record = stored_record(*row[1:])
        record = with_fixes(self.db, record) if row[0] else record
        if self._holds_no_secrets():
            return record
        return masked(record)[0].with_fixes(list(map(masked_fix, record.team_fixes)))

    def _holds_no_secrets(self) -> bool:
        self._is_masked = self._is_masked or not has_old_rules(self.db)
        return self._is_masked

    def record(self, id_: str) -> Record | None:
        return self._record("WHERE id = ?", id_)

    def record_of(self, entry: int) -> Record | None:
        """Return the entry's record of the highest origin, as that one knows its link."""
        return self._record(
            "WHERE rowid = "
            "(SELECT rowid FROM records WHERE entry = ? ORDER BY origin DESC, id LIMIT 1)",
            entry,
        )

    def documented_copies(self, family: int, only: Filter) -> list[Record]:
        condition, parameters = _condition(only)
        rows = self.db.execute(
            f"SELECT {_HAS_FIXES}, {RECORD_COLUMNS} FROM entries INDEXED BY entries_by_family "
            "JOIN records ON number = entry "
            f"WHERE family = ? AND documented AND {condition} ORDER BY id LIMIT 20",
            [family, *parameters],
        )
        return list(map(self._shown, rows))

    def copy_with_fixes(self, family: int, only: Filter) -> Record | None:
        """Return a copy that has fixes: one with a person's, if there is one."""
        condition, parameters = _condition(only)
        rows = self.db.execute(
            f"SELECT 1, {RECORD_COLUMNS} FROM records "
            "JOIN entries INDEXED BY entries_by_family ON number = entry WHERE family = ? AND "
            f"{_HAS_FIXES} AND {condition} LIMIT 20",
            [family, *parameters],
        )
        copies = map(self._shown, rows.fetchall())
        return max(copies, key=lambda copy: bool(copy.trusted_fixes), default=None)

    def fixes_by_entry(self, numbers: Collection[int]) -> dict[int, str]:
        """Return the text of the team's fixes, for those of these entries that have any."""
        if not numbers:
            return {}
        rows = self.db.execute(
            "SELECT entry, text FROM records JOIN fixes ON record_id = records.id "
            f"WHERE entry IN {_LIST} ORDER BY at DESC",
            [_list(numbers)],
        )
        texts: dict[int, str] = {}
        for number, text in rows:
            texts[number] = f"{texts.get(number, '')} {text}"
        return texts

    def record_by_slug(self, repo: str, slug: str) -> Record | None:
        return self._record(
            "JOIN entries ON number = entry "
            "WHERE repo = ? COLLATE NOCASE AND json_extract(json, '$.slug') = ?",
            well_formed(repo),
            well_formed(slug),
        )

    def _record(self, condition: str, *parameters: str | int) -> Record | None:
        sql = f"SELECT {_HAS_FIXES}, {RECORD_COLUMNS} FROM records {condition}"
        row = self.db.execute(sql, parameters).fetchone()
        return self._shown(row) if row else None

    def export(self) -> Iterator[str]:
        voted = votes.voted_ids(self.db)
        rows = self.db.execute(f"SELECT {_HAS_FIXES}, {RECORD_COLUMNS} FROM records ORDER BY id")
        for record in map(self._shown, rows):
            if record.id in voted:
                record = record.with_list(votes.EXPORT_KEY, votes.exported(self.db, record.id))
            yield for_export(record).to_json()

    def count_fixes(self, ids: Collection[str]) -> int:
        sql = f"SELECT count(*) FROM fixes WHERE record_id IN {_LIST}"
        return int(self.db.value(sql, [_list(ids)]))

    def ids_in(self, repo: str) -> list[str]:
        sql = "SELECT id FROM records JOIN entries ON number = entry WHERE repo = ? COLLATE NOCASE"
        return [id_ for (id_,) in self.db.execute(sql, [well_formed(repo)])]

    def entries(self, numbers: Collection[int]) -> list[Entry]:
        if not numbers:
            return []
        rows = self.db.execute(f"{ENTRIES} WHERE number IN {_LIST}", [_list(numbers)])
        return list(map(stored_entry, rows))

    def entries_after(self, number: int) -> Iterator[Entry]:
        return map(stored_entry, self.db.execute(f"{ENTRIES} WHERE number > ?", [number]))

    def prose(self, numbers: Collection[int]) -> dict[int, str]:
        """Return each entry's explanation and steps. Far quicker than parsing the records."""
        if not numbers:
            return {}
        rows = self.db.execute(
            f"SELECT number, json_extract(json, {_PROSE_PATHS}) FROM entries JOIN records "
            f"ON records.rowid = {_FIRST_RECORD} WHERE number IN {_LIST}",
            [_list(numbers)],
        )
        fixes = self.fixes_by_entry(numbers)
        return {number: joined([fixes.get(number), *from_json(texts)]) for number, texts in rows}

    def entries_with_records(self, after: int) -> Iterator[tuple[int, Record]]:
        """Yield each later entry's number and first record, except the `entries_with_fixes`."""
        rows = self.db.execute(
            f"SELECT number, {RECORD_COLUMNS} FROM entries "
            f"JOIN records ON records.rowid = {_FIRST_RECORD} "
            f"WHERE number > ? AND number NOT IN {FIXED_ENTRIES} ORDER BY number",
            [after],
        )
        return ((number, stored_record(*columns)) for number, *columns in rows)

    def entries_with_fixes(self) -> list[tuple[int, Record]]:
        rows = self.db.execute(
            f"SELECT entry, {RECORD_COLUMNS} FROM records WHERE id IN (SELECT record_id FROM fixes)"
        )
        return [(number, with_fixes(self.db, stored_record(*row))) for number, *row in rows]

    def entry_of(self, id_: str) -> int | None:
        number: int | None = self.db.value("SELECT entry FROM records WHERE id = ?", [id_])
        return number

    def last_entry(self) -> int:
        """Return the highest number that an entry has ever had."""
        return int(self.db.value("SELECT max(seq) FROM sqlite_sequence") or 0)

    def count_entries(self, after: int) -> int:
        return int(self.db.value("SELECT count(*) FROM entries WHERE number > ?", [after]))

    def removed_since(self, generation: int) -> list[int]:
        rows = self.db.execute("SELECT entry FROM tombstones WHERE generation > ?", [generation])
        return [entry for (entry,) in rows]

    def last_removal(self) -> int:
        """Return the generation in which an entry was last removed."""
        return int(self.db.value("SELECT max(generation) FROM tombstones") or 0)

    def with_codes(self, codes: Collection[str], only: Filter) -> list[int]:
        condition, parameters = _condition(only)
        rows = self.db.execute(
            "SELECT number FROM entry_codes CROSS JOIN entries ON number = entry "
            f"WHERE code IN {_LIST} AND {condition} UNION ALL "
            "SELECT number FROM entries INDEXED BY entries_by_code WHERE error_code != '' AND "
            f"error_code COLLATE NOCASE IN {_LIST} AND {condition} LIMIT 30",
            [_list(codes), *parameters] * 2,
        )
        return [number for (number,) in rows]

    def with_keys(self, keys: Collection[str], only: Filter) -> list[int]:
        """Return the entries that have the most of these keys of `index.names`."""
        condition, parameters = _condition(only)
        rows = self.db.execute(
            "SELECT number FROM entry_codes CROSS JOIN entries ON number = entry "
            f"WHERE code IN {_LIST} AND {condition} "
            "GROUP BY number ORDER BY count(*) DESC, number LIMIT 100",
            [_list(keys), *parameters],
        )
        return [number for (number,) in rows]

    def passing(self, only: Filter) -> list[int]:
        """Return the entries that pass the filter."""
        condition, parameters = _condition(only)
        rows = self.db.execute(f"SELECT number FROM entries WHERE {condition}", parameters)
        return [number for (number,) in rows]

    def in_file(self, name: str, ending: str) -> list[int]:
        """Return the entries raised in files with this name whose path has this ending."""
        rows = self.db.execute(
            "SELECT DISTINCT entry FROM records WHERE file_name = ?1 "
            f"AND substr(path, -length(?2)) = ?2 LIMIT {MAX_PLACES}",
            [name, ending],
        )
        return [number for (number,) in rows]

    def places(self, entries: Collection[int], file_names: Collection[str]) -> list[Place]:
        rows = self.db.execute(
            "SELECT entry, id, path, line FROM records INDEXED BY records_by_entry "
            f"WHERE entry IN {_LIST} AND file_name IN {_LIST} ORDER BY origin DESC",
            [_list(entries), _list(file_names)],
        )
        return list(map(Place._make, rows))

    def count_places(self, family: int) -> int:
        """Count the files that raise this message. A path that ends another is the same file."""
        rows = self.db.execute(
            "SELECT DISTINCT file_name, path FROM records JOIN entries ON number = entry "
            "WHERE family = ?",
            [family],
        )
        by_name: dict[str, list[str]] = {}
        for name, path in rows:
            by_name.setdefault(name, []).append(path)
        return sum(
            len(paths) > MAX_PLACES or not any(other.endswith(f"/{path}") for other in paths)
            for paths in by_name.values()
            for path in paths
        )

    def counts(self) -> tuple[int, int]:
        """Return how many records there are, and how many of them are embedded."""
        with self.db.transaction("DEFERRED"):
            total = self.db.value("SELECT count(*) FROM records")
            waiting = self.db.value(
                "SELECT count(*) FROM entries JOIN records ON number = entry WHERE embedded IS NULL"
            )
        return total, total - waiting

    def is_empty(self) -> bool:
        return not self.db.value("SELECT 1 FROM records LIMIT 1")

    def holds_only_seeds(self) -> bool:
        """Return whether it has only what whyerr ships with, or nothing."""
        sql = "SELECT 1 FROM records WHERE origin < ?1 OR origin > ?1 LIMIT 1"
        return not self.db.value(sql, [Origin.SEED])

    def repo_sizes(self) -> dict[str, int]:
        sql = "SELECT repo, count(*) FROM entries JOIN records ON number = entry GROUP BY repo"
        return dict(self.db.execute(sql).fetchall())

    def sample(self, count: int, repo: str = "") -> list[Record]:
        """Return records spread over the index or a repository, documented ones if possible."""
        last = self.db.value("SELECT max(number) FROM entries") or 0
        within = "AND repo = ?2 COLLATE NOCASE" if repo else "AND ?2 = ''"
        for documented in ("AND documented", ""):
            sql = f"SELECT number FROM entries WHERE number > ?1 {within} {documented} LIMIT 1"
            numbers = {self.db.value(sql, [last * n // count, repo]) for n in range(count)}
            if records := [r for n in sorted(numbers - {None}) if (r := self.record_of(n))]:
                return records
        return []


def _condition(only: Filter) -> tuple[str, list[str]]:
    conditions = {
        f"repo COLLATE NOCASE IN {_LIST}": only.repos and _list(only.repos),
        "error_class = ? COLLATE NOCASE": short_class(only.error_class),
        "severity = ?": only.severity.lower(),
    }
    given = [(sql, value) for sql, value in conditions.items() if value]
    given += [("instr(char(10) || tags || char(10), ?)", f"\n{t.lower()}\n") for t in only.tags]
    return " AND ".join(sql for sql, _ in given) or "1", [value for _, value in given]
