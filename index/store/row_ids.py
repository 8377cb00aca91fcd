"""Ids for the rows of a table and the sections of a document, which have none of their own.

A derived id comes from a code, a message, a number or a title, which several may share. So each
takes the id of the stored record that it is, and a new one an id that no other has.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import islice, product
from typing import NamedTuple

from index.provenance import TABLE, Origin, Provenance, is_gone
from index.record import DerivedId, Record, derive_id
from index.record_masking import masked
from index.store.database import Database
from index.store.rows import RECORD_COLUMNS, hash64, stored_record
from index.store.spellings import Spellings
from index.text.characters import plain_spelling
from index.text.template import wording
from index.text.words import words

_STORED = (
    f"SELECT {RECORD_COLUMNS}, EXISTS (SELECT 1 FROM fixes WHERE record_id = records.id "
    "UNION ALL SELECT 1 FROM votes WHERE record_id = records.id) FROM records"
)
_ALIKE = 0.5  # The share of their words that two versions of one row's advice have in common.
_MOST_PAIRS = 10_000  # Of one message, that are compared.


class _Stored(NamedTuple):
    record: Record
    origin: int
    source: str
    has_feedback: bool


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
    """Assigns ids within one run of `add`, in which no row may overwrite another."""

    def __init__(self, db: Database, taken: set[str] | None = None) -> None:
        self._db = db
        self._given = set() if taken is None else taken
        self._is_gone: dict[str, bool] = {}
        self._families: dict[int, dict[Hashable, list[_Stored]]] = {}

    def assign(self, records: Iterable[Record], provenance: Provenance) -> None:
        """Set the ids of a table's rows, or of loose records, whose provenance has no key."""
        table, records = provenance.key, [record.set_provenance(provenance) for record in records]
        groups: defaultdict[str, list[Record]] = defaultdict(list)
        spellings = Spellings(self._db)
        for record in self._not_renumbered(records, table) if table else records:
            if isinstance(record.id, DerivedId):
                groups[spellings.id_for(record)].append(record)
            elif table and _has_its_tickets_id(record):
                groups[record.id].append(record)
        for usual, group in groups.items():
            if table or group[1:] or group[0].error_code or usual in self._given:
                self._assign_group(usual, [_Row(one, masked(one)[0]) for one in group], table)
            else:
                self._given.add(usual)

    def assign_sections(self, records: Sequence[Record], document: Provenance) -> None:
        """Set sections' ids, which come from their titles, and their order among equal titles."""
        stored = self._stored_from(document.columns[1])
        waiting = {record.id: masked(record.set_provenance(document))[0] for record in records}
        ids = _paired(waiting, stored, lambda record: (record.title, _advice(record)))
        ids |= _paired(waiting, stored, lambda record: (record.title, _message(record)))
        ids |= _paired(waiting, stored, lambda record: (record.id, *record.prose))
        self._given.update(ids.values())
        for usual, record in waiting.items():
            old = self._stored(usual)  # It may be this section, as an export or a clone has it.
            is_same = old and (not old.has_feedback or _message(old.record) == _message(record))
            if is_same and usual not in self._given:
                ids[usual] = usual
            else:
                ids[usual] = self._first_free([usual], derive_id(usual, _message(record)), record)
        for record in records:
            record.id = ids[record.id]

    def _not_renumbered(self, records: Iterable[Record], table: str) -> list[Record]:
        """Give renumbered rows their stored ids, and return the others."""
        records = list(records)
        rows = {
            str(at): masked(record)[0]
            for at, record in enumerate(records)
            if _ticket(record).isdigit() and _has_its_tickets_id(record)
        }
        numbers = set(map(_ticket, rows.values()))
        stored = self._stored_from(table) if rows else {}
        stored = {id_: one for id_, one in stored.items() if _ticket(one.record) in numbers}
        ids = _paired(rows, stored, _content)
        ids |= _paired(rows, stored, lambda record: (record.title, _advice(record)))
        ids |= _closest(rows, stored, lambda _: True)
        self._given.update(ids.values())
        for at, id_ in ids.items():
            records[int(at)].id = id_
        return [record for at, record in enumerate(records) if str(at) not in ids]

    def _assign_group(self, usual: str, rows: list[_Row], table: str) -> None:
        """Give distinct ids to rows that would all have the id `usual`."""
        distinct: defaultdict[str, list[_Row]] = defaultdict(list)
        for row in rows:
            distinct[_content(row.clean) if table else repr(_advice(row.clean))].append(row)
        waiting = {key: same[-1].clean for key, same in distinct.items()}
        messages = list(map(_message, waiting.values()))
        stored = self._stored_like(usual, list(waiting.values()))
        repeated = Counter(_message(one.record) for one in stored.values()) | Counter(messages)

        def is_sole(old: _Stored) -> bool:
            """Return whether its message alone says which row it is."""
            is_ours = not table or old.source.startswith(TABLE)
            return is_ours and repeated[_message(old.record)] == 1

        ids = _paired(waiting, stored, _content)
        editable = {id_: one for id_, one in stored.items() if self._is_editable(one, usual, table)}
        ids |= _paired(waiting, editable, _advice)
        ids |= _closest(waiting, editable, is_sole)
        if len(waiting) == len(editable) == 1:
            ((key, record),), ((id_, old),) = waiting.items(), editable.items()
            if self._is_reworded(old, record, table):
                ids[key], waiting = id_, {}
        self._given.update(ids.values())
        is_alone, differ = len(distinct) == 1, len(set(messages)) == len(messages)
        for key, record in waiting.items():
            wanted = [usual] * is_alone + [derive_id(usual, _message(record))] * differ
            ids[key] = self._first_free(wanted, derive_id(usual, key), record)
        for key, same in distinct.items():
            for row in same:
                if row.record.id != ids[key]:
                    row.record.id = ids[key]

    def _stored_like(self, usual: str, records: list[Record]) -> dict[str, _Stored]:
        """Return the stored records that any of these may be a version of."""
        ids = {usual, *(derive_id(usual, _message(record)) for record in records)}
        found = [self._stored(id_) for id_ in ids]
        for family in {hash64(r.repo.lower(), wording(r.error_message)) for r in records}:
            found += self._family(family).get(_key(records[0]), [])
        return {one.record.id: one for one in found if one and one.origin == Origin.ADDED}

    def _family(self, family: int) -> dict[Hashable, list[_Stored]]:
        """Return the records of one wording. Cached, as thousands of tickets may quote it."""
        if family not in self._families:
            by_key = self._families.setdefault(family, {})
            sql = f"{_STORED} JOIN entries ON number = entry WHERE family = ?"
            for one in map(_as_stored, self._db.execute(sql, [family])):
                by_key.setdefault(_key(one.record), []).append(one)
        return self._families[family]

    def _stored_from(self, source: str) -> dict[str, _Stored]:
        rows = self._db.execute(
            f"{_STORED} WHERE origin = ? AND source = ?", [Origin.ADDED, source]
        )
        return {one.record.id: one for one in map(_as_stored, rows)}

    def _stored(self, id_: str) -> _Stored | None:
        row = self._db.execute(f"{_STORED} WHERE id = ?", [id_]).fetchone()
        return _as_stored(row) if row else None

    def _is_editable(self, old: _Stored, usual: str, table: str) -> bool:
        """Return whether a row may take the place of this other version of it."""
        if old.record.id in self._given:
            return False
        if not old.source.startswith(TABLE):
            return old.record.id in (usual, derive_id(usual, _message(old.record)))
        if old.source not in self._is_gone:
            self._is_gone[old.source] = is_gone(old.source)
        # A tracker's next export has another name.
        is_a_ticket = (ticket := _ticket(old.record)) and (old.record.title or not ticket.isdigit())
        return old.source == table or self._is_gone[old.source] or bool(is_a_ticket)

    def _is_reworded(self, old: _Stored, new: Record, table: str) -> bool:
        """Return whether a row with a new message may keep the old id, and so its fixes."""
        ticket = _ticket(new)
        if ticket and (not ticket.isdigit() or (new.title and new.title == old.record.title)):
            return True  # A plain number may be only a row's.
        is_own = old.source == table if table else not old.source.startswith(TABLE)
        return is_own and not old.has_feedback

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
        """Return whether the id is unused, or held by a record that an added one replaces."""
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
    """Return the stored id for each row with an equal `likeness`. Removes both from the inputs."""
    by_likeness = defaultdict(list)
    for id_, one in stored.items():
        by_likeness[likeness(one.record)].append(id_)
    ids = {}
    for key, record in list(waiting.items()) if stored else []:
        if alike := by_likeness.get(likeness(record)):
            ids[key] = alike.pop()
            del waiting[key], stored[ids[key]]
    return ids


def _closest(
    waiting: dict[str, Record], stored: dict[str, _Stored], is_sole: Callable[[_Stored], bool]
) -> dict[str, str]:
    """Pair edited rows by message and shared words. No fix or vote moves on a guess."""
    rows, olds = defaultdict(list), defaultdict(list)
    for key, record in waiting.items() if stored else []:
        rows[_message(record)].append((key, _words(record)))
    for id_, one in stored.items():
        olds[_message(one.record)].append((id_, _words(one.record)))
    ids = {}
    for message in rows.keys() & olds.keys():
        pairs = islice(product(rows[message], olds[message]), _MOST_PAIRS)
        scored = [(len(a & b) / (len(a | b) or 1), key, id_) for (key, a), (id_, b) in pairs]
        for share, key, id_ in sorted(scored, reverse=True):
            old = stored.get(id_)
            is_only = old and len(scored) == 1 and is_sole(old)
            if key in waiting and old and (share >= _ALIKE or is_only or not old.has_feedback):
                ids[key] = id_
                del waiting[key], stored[id_]
    return ids


def _words(record: Record) -> set[str]:
    return set(words(" ".join([record.title or "", *record.prose])))


def _has_its_tickets_id(record: Record) -> bool:
    return record.id == derive_id(record.repo, _ticket(record))


def _as_stored(row: tuple[str, int, str, str | None, bool]) -> _Stored:
    return _Stored(stored_record(*row[:4]), row[1], row[2], row[4])


def _ticket(record: Record) -> str:
    return str((record.model_extra or {}).get("ticket") or "")


def _key(record: Record) -> Hashable:
    """Return what its id would be derived from. A sheet may come to show its code 42 as 0042."""
    return tuple(plain_spelling(part).lstrip("0") for part in (*record.id_parts, _ticket(record)))
