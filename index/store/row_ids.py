"""Ids for rows that have none of their own.

A derived id comes from the code, or else the message, which several rows may share. So each row
takes the id of the stored record that it is, and a new one an id that no other has.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple

from index.record import DerivedId, Origin, Record, derive_id
from index.store.database import Database
from index.store.rows import RECORD_COLUMNS, hash64, stored_record
from index.store.source_names import TABLE, is_gone
from index.store.twins import Twins
from index.text.characters import plain_spelling
from index.text.masking.records import masked
from index.text.template import wording

_STORED = (
    f"SELECT {RECORD_COLUMNS}, EXISTS (SELECT 1 FROM fixes WHERE record_id = records.id) "
    "FROM records"
)


class _Stored(NamedTuple):
    record: Record
    origin: int
    source: str
    has_fixes: bool


class _Row(NamedTuple):
    record: Record
    clean: Record  # As it will be stored.


def _message(record: Record) -> str:
    return plain_spelling(record.error_message)


def _advice(record: Record) -> Hashable:
    return _message(record), *record.prose


def _content(record: Record) -> str:
    return plain_spelling(record.model_dump_json(exclude_unset=True, exclude={"id"}))


class RowIds:
    """For one run of `add`, in which no row may overwrite another."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._given: set[str] = set()
        self._is_gone: dict[str, bool] = {}

    def assign(self, records: Iterable[Record], table: str = "") -> None:
        """`table` is their source. Loose records have none, and update the one of their message."""
        groups: defaultdict[str, list[_Row]] = defaultdict(list)
        twins = Twins(self._db)
        for record in records:
            if isinstance(record.id, DerivedId) and (table or record.error_code):
                groups[twins.id_for(record)].append(_Row(record, masked(record)[0]))
            elif (
                table
                and (ticket := _ticket(record))
                and record.id == derive_id(record.repo, ticket)
            ):
                groups[record.id].append(_Row(record, masked(record)[0]))
        for usual, rows in groups.items():
            self._assign_group(usual, rows, table)

    def _assign_group(self, usual: str, rows: list[_Row], table: str) -> None:
        """`usual` is the id that they would all have."""
        distinct: defaultdict[str, list[_Row]] = defaultdict(list)
        for row in rows:
            distinct[_content(row.clean) if table else _message(row.clean)].append(row)
        waiting = {key: same[0].clean for key, same in distinct.items()}
        stored = self._stored_like(usual, list(waiting.values()), table)
        ids = _paired(waiting, stored, _content)
        editable = {id_: one for id_, one in stored.items() if self._is_editable(one, usual, table)}
        for likeness in (_advice, _message):
            ids |= _paired(waiting, editable, likeness)
        if len(waiting) == len(editable) == 1:
            ((key, record),), ((id_, old),) = waiting.items(), editable.items()
            if self._is_reworded(old, record, table):
                ids[key], waiting = id_, {}
        self._given.update(ids.values())
        messages = [_message(same[0].clean) for same in distinct.values()]
        is_alone, differ = len(distinct) == 1, len(set(messages)) == len(messages)
        for key, record in waiting.items():
            wanted = [usual] * is_alone + [derive_id(usual, _message(record))] * differ
            ids[key] = self._first_free(wanted, derive_id(usual, key), record)
        for key, same in distinct.items():
            for row in same:
                if row.record.id != ids[key]:
                    row.record.id = ids[key]

    def _stored_like(self, usual: str, records: list[Record], table: str) -> dict[str, _Stored]:
        """The added records that any of these may be."""
        first = records[0]
        ids = [usual, *(derive_id(usual, _message(record)) for record in records)]
        found = [self._stored(id_) for id_ in ids]
        if table:
            by_entry = f"{_STORED} JOIN entries ON number = entry WHERE"
            for family in {hash64(r.repo.lower(), wording(r.error_message)) for r in records}:
                rows = self._db.execute(
                    f"{by_entry} family = ? AND origin = ?", [family, Origin.ADDED]
                )
                found += (one for one in map(_as_stored, rows) if _same_key(one.record, first))
        return {one.record.id: one for one in found if one and one.origin == Origin.ADDED}

    def _stored(self, id_: str) -> _Stored | None:
        row = self._db.execute(f"{_STORED} WHERE id = ?", [id_]).fetchone()
        return _as_stored(row) if row else None

    def _is_editable(self, old: _Stored, usual: str, table: str) -> bool:
        """Whether a row may take the place of this other version of it."""
        if table and old.record.id in self._given:
            return False
        if not old.source.startswith(TABLE):
            return old.record.id in (usual, derive_id(usual, _message(old.record)))
        if old.source not in self._is_gone:
            self._is_gone[old.source] = is_gone(old.source)
        # A tracker's next export has another name.
        return old.source == table or self._is_gone[old.source] or bool(_ticket(old.record))

    def _is_reworded(self, old: _Stored, new: Record, table: str) -> bool:
        """Its message is another. That may be another error, to which no fix must move."""
        ticket = _ticket(new)
        if ticket and (not ticket.isdigit() or (new.title and new.title == old.record.title)):
            return True  # A bare number may be only a row's.
        is_own = old.source == table if table else not old.source.startswith(TABLE)
        return is_own and not old.has_fixes and old.record.id not in self._given

    def _first_free(self, wanted: list[str], last_resort: str, record: Record) -> str:
        for id_ in wanted:
            if self._is_free(id_, record):
                break
        else:
            id_ = last_resort
            while not self._is_free(id_, record):
                id_ = derive_id(id_)
        self._given.add(id_)
        return id_

    def _is_free(self, id_: str, record: Record) -> bool:
        """A scanned or synced record gives way, as does one that only holds its fixes."""
        if id_ in self._given:
            return False
        if not (holder := self._stored(id_)):
            return True
        if holder.origin == Origin.TEAM:
            return _message(holder.record) == _message(record)
        return holder.origin != Origin.ADDED


def _paired(
    waiting: dict[str, Record], stored: dict[str, _Stored], likeness: Callable[[Record], Hashable]
) -> dict[str, str]:
    """The id for each row that is like a stored record. Both are taken out of what is given."""
    by_likeness = defaultdict(list)
    for id_, one in stored.items():
        by_likeness[likeness(one.record)].append(id_)
    ids = {}
    for key, record in list(waiting.items()) if stored else []:
        if alike := by_likeness.get(likeness(record)):
            ids[key] = alike.pop()
            del waiting[key], stored[ids[key]]
    return ids


def _as_stored(row: tuple[str, int, str, str | None, bool]) -> _Stored:
    return _Stored(stored_record(*row[:4]), row[1], row[2], row[4])


def _ticket(record: Record) -> str:
    return str((record.model_extra or {}).get("ticket") or "")


def _same_key(a: Record, b: Record) -> bool:
    def key(record: Record) -> list[str]:
        return [*map(plain_spelling, record.id_parts), _ticket(record)]

    return key(a) == key(b)
