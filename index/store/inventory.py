"""What the index holds, by project, by source and by family."""

import json
from collections import Counter
from typing import NamedTuple

from index.provenance import SourceName
from index.record import Record
from index.store.changes import Store
from index.store.lookup import Lookup
from index.store.rows import RECORD_COLUMNS, stored_record

# Records that one thing brought into one project have one source, so one of them tells it for all.
_BROUGHT_BY = "origin || ':' || source"
_RECORDS = "entries JOIN records ON number = entry"


class Holding(NamedTuple):
    repo: str
    source: SourceName
    count: int  # type: ignore[assignment]


class Family(NamedTuple):
    """The records with one `backgroundTag`."""

    tag: str
    records: int
    repos: int


class _Group(NamedTuple):
    holding: Holding
    brought_by: str


class Inventory:
    def __init__(self, store: Store) -> None:
        self._store, self._db = store, store.db
        self._lookup = Lookup(store.db)
        self._counted: tuple[int, list[_Group]] = (-1, [])
        self._families: tuple[int, list[Family]] = (-1, [])

    def holdings(self) -> list[Holding]:
        counts: Counter[tuple[str, SourceName]] = Counter()
        for (repo, source, count), _ in self._groups():
            counts[repo, source] += count
        return [Holding(repo, source, count) for (repo, source), count in sorted(counts.items())]

    def records(self, repo: str, source: str, offset: int, limit: int) -> list[Record]:
        wanted = [by for holding, by in self._groups() if holding[:2] == (repo, source)]
        ids = self._db.execute(
            f"SELECT id FROM {_RECORDS} WHERE repo = ?1 COLLATE NOCASE AND repo = ?1 AND "
            f"{_BROUGHT_BY} IN (SELECT value FROM json_each(?2)) "
            "ORDER BY documented DESC, message, id LIMIT ?3 OFFSET ?4",
            [repo, json.dumps(wanted), *(min(max(n, 0), 2**31) for n in (limit, offset))],
        )
        return list(filter(None, (self._lookup.record(id_) for (id_,) in ids)))

    def families(self) -> list[Family]:
        """Return the families, the largest first."""
        with self._store.reading():
            if self._families[0] != (generation := self._store.generation):
                rows = self._db.execute(
                    "SELECT json_extract(json, '$.backgroundTag') AS tag, count(*) AS size, "
                    "count(DISTINCT repo) FROM records CROSS JOIN entries ON number = entry "
                    "WHERE instr(json, '\"backgroundTag\"') AND tag != '' "
                    "GROUP BY tag ORDER BY size DESC, tag"
                )
                self._families = (generation, list(map(Family._make, rows)))
        return self._families[1]

    def _groups(self) -> list[_Group]:
        with self._store.reading():
            if self._counted[0] != (generation := self._store.generation):
                rows = self._db.execute(
                    f"SELECT repo, {_BROUGHT_BY}, count(*), min(id) FROM {_RECORDS} "
                    "GROUP BY repo, origin, source"
                )
                groups = [
                    _Group(Holding(repo, self._record(id_).source, count), by)
                    for repo, by, count, id_ in rows
                ]
                self._counted = (generation, groups)
        return self._counted[1]

    def _record(self, id_: str) -> Record:
        sql = f"SELECT {RECORD_COLUMNS} FROM records WHERE id = ?"
        return stored_record(*self._db.execute(sql, [id_]).fetchone())
