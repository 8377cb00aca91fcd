"""When each record, fix, vote and setting was last written or erased.

A timestamp outlives what it is about, and holds none of its text. So of two copies that have
diverged, each can tell what the other has yet to learn from what it has since undone.

Timestamps are the rows of `meta` whose id is below 0, and so are replicated as any other row is.
"""

import sqlite3
import time
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import xxhash

from index.provenance import Origin
from index.store.database import Database

Key = tuple[Any, ...]


class Kind(NamedTuple):
    """A kind of thing that is dated. In the SQL, `$` stands for a row."""

    tables: tuple[str, ...]
    key: tuple[str, ...]
    value: tuple[str, ...]
    condition: str = "1"

    @property
    def hashes(self) -> str:
        """SQL for the hash of a row's key, which is its timestamp's id, and that of its value."""
        parts = ((f"'{self.tables[0]}'", *self.key), self.value)
        return ", ".join(f"digest({', '.join(f'CAST({p} AS BLOB)' for p in ps)})" for ps in parts)


# The team's own records follow from its fixes.
RECORDS = Kind(
    ("records", "shadowed"),
    ("$.id", "$.origin"),
    ("$.source", "$.json"),
    f"$.origin != {Origin.TEAM:d}",
)
# Each wording of a fix counts as a thing of its own, and a vote is on one wording.
FIXES = Kind(("fixes",), ("$.id", "$.at"), ("$.record_id",))
VOTES = Kind(
    ("votes",),
    (
        "CASE $.fix_id WHEN '' THEN $.record_id ELSE '' END",
        "$.fix_id",
        "coalesce((SELECT at FROM fixes WHERE id = $.fix_id), '')",
        "$.voter",
    ),
    ("$.helpful",),
)
SYNCED = Kind(("synced_repos",), ("$.repo",), ("$.json",))
SETTINGS = Kind(
    ("meta",),
    ("$.key",),
    ("$.value",),
    "$.rowid > 0 AND $.key NOT IN ('generation', 'rules', 'unpurged', 'purged') "
    "AND $.key NOT GLOB 'as-typed:*'",
)


def digest(*parts: bytes | None) -> int:
    return ~(xxhash.xxh3_64_intdigest(b"\xff".join(part or b"" for part in parts)) >> 1)


def watch(copy: sqlite3.Connection) -> None:
    """Have this connection note what each row said before and after a change."""
    copy.execute("CREATE TEMP TABLE touched (item INTEGER, state INTEGER, sign INTEGER)")
    for kind in (RECORDS, FIXES, VOTES, SYNCED, SETTINGS):
        note = f"INSERT INTO touched SELECT {kind.hashes}, {{}} WHERE {kind.condition};"
        old, new = note.format(-1).replace("$", "old"), note.format(1).replace("$", "new")
        for table in kind.tables:
            for event, notes in (("INSERT", new), ("UPDATE", old + new), ("DELETE", old)):
                copy.execute(
                    f"CREATE TEMP TRIGGER {table}_{event}_touches AFTER {event} ON main.{table} "
                    f"BEGIN {notes} END"
                )


def update(copy: Database, *, skip: bool) -> None:
    """Date each noted row that now differs. Its time rises, even if this clock is behind."""
    if not skip:
        copy.execute(
            "REPLACE INTO meta (rowid, key, value) SELECT DISTINCT item, 'stamp' || item, "
            "max(?, 1 + coalesce((SELECT value FROM meta WHERE rowid = item), 0)) "
            "FROM touched GROUP BY item, state HAVING sum(sign)",
            [time.time_ns() // 1000],
        )
    copy.execute("DELETE FROM touched")


def exists(copy: Database, kind: Kind, key: Key) -> bool:
    return bool(_time_of(copy, digest(*(str(part).encode() for part in (kind.tables[0], *key)))))


def later_changes(ahead: Database, store: Database, kind: Kind) -> tuple[list[Key], list[Key]]:
    """Return the keys that `ahead` has written later than the store, and those it erased later.

    What neither has dated came by `upload` or from an older whyerr, and `ahead` saw it last.
    """
    held = {item: state for item, state, *_ in _rows(store, kind)}
    written = [
        tuple(key)
        for item, state, *key in _rows(ahead, kind)
        if held.pop(item, None) != state and (_time_of(ahead, item) or 1) > _time_of(store, item)
    ]
    gone = {item for item in held if _time_of(ahead, item) > _time_of(store, item)}
    rows = _rows(store, kind) if gone else ()
    return written, [tuple(key) for item, _, *key in rows if item in gone]


def copy_later(ahead: Database, store: Database) -> None:
    """Give the store each timestamp of `ahead` that is later than its own."""
    store.connection.executemany(
        "REPLACE INTO meta (rowid, key, value) SELECT ?1, 'stamp' || ?1, ?2 "
        "WHERE ?2 > 0 + coalesce((SELECT value FROM meta WHERE rowid = ?1), 0)",
        ahead.execute("SELECT rowid, 0 + value FROM meta WHERE rowid < 0"),
    )


def none_is_later(copy: Database, others: Iterable[tuple[int, int]]) -> bool:
    """Return whether each of the copy's timestamps has one in `others` that is no earlier."""
    matched = sum(0 < _time_of(copy, item) <= at for item, at in others)
    return bool(matched == copy.value("SELECT count(*) FROM meta WHERE rowid < 0"))


def _time_of(copy: Database, item: int) -> int:
    return int(copy.value("SELECT value FROM meta WHERE rowid = ?", [item]) or 0)


def _rows(copy: Database, kind: Kind) -> Iterator[tuple[Any, ...]]:
    for table in kind.tables:
        sql = f"SELECT {kind.hashes}, {', '.join(kind.key)} FROM {table} WHERE {kind.condition}"
        yield from copy.execute(sql.replace("$", table))
