"""The index's tables as PostgreSQL has them, and their rows' way there and back.

Each has the SQLite table's columns, and two more: `row_id`, which is the row's in every copy, and
`version`, the commit that last wrote it. So no key is too long for an index, and the note that a
row was deleted holds none of its text.
"""

from collections.abc import Generator, Iterable
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice
from typing import Any

from index.store import schema
from index.store.postgres.link import Connection

Row = tuple[Any, ...]  # Its id, then its columns.
_TYPES = {"INTEGER": "bigint", "TEXT": "text", "BLOB": "bytea"}
_ROWS_PER_STATEMENT = 5000
_ESCAPE = "\uffff"  # PostgreSQL's text can't hold NUL. This is no character, so it is rare.


@dataclass(frozen=True)
class Table:
    name: str
    columns: tuple[str, ...]
    types: tuple[str, ...]

    @property
    def listed(self) -> str:
        return ", ".join(f'"{column}"' for column in self.columns)

    def create(self, connection: Connection) -> None:
        name, pairs = f"whyerr_{self.name}", zip(self.columns, self.types, strict=True)
        columns = ", ".join(f'"{column}" {kind}' for column, kind in pairs)
        connection.execute(
            f"CREATE TABLE {name} (row_id bigint PRIMARY KEY, {columns}, version bigint NOT NULL)"
        )
        connection.execute(f"CREATE INDEX ON {name} (version)")
        # Compressing a record that is barely over the usual 2 KB costs more than it saves.
        connection.execute(f"ALTER TABLE {name} SET (toast_tuple_target = 8000)")

    def delete(self, connection: Connection, row_ids: list[int]) -> None:
        for start in range(0, len(row_ids), _ROWS_PER_STATEMENT):
            some = row_ids[start : start + _ROWS_PER_STATEMENT]
            connection.execute(
                f"DELETE FROM whyerr_{self.name} WHERE row_id = ANY(%s::bigint[])", [some]
            )

    def clear(self, connection: Connection) -> None:
        """But for the store's own notes, which `stamps` and `forks` keep below row 1 of `meta`."""
        connection.execute(f"DELETE FROM whyerr_{self.name} WHERE row_id > 0")

    def insert(self, connection: Connection, rows: Iterable[Row], version: int) -> None:
        sql = f"COPY whyerr_{self.name} (row_id, {self.listed}, version) FROM STDIN (FORMAT BINARY)"
        rows = iter(rows)
        for first in rows:
            with connection.cursor().copy(sql) as copy:
                copy.set_types(["bigint", *self.types, "bigint"])
                for row in chain([first], islice(rows, _ROWS_PER_STATEMENT)):
                    copy.write_row([*(_escaped(v) if type(v) is str else v for v in row), version])

    def rows(self, connection: Connection, condition: str) -> Generator[list[Any], None, None]:
        sql = (
            f"COPY (SELECT row_id, {self.listed} FROM whyerr_{self.name} WHERE {condition}) "
            "TO STDOUT (FORMAT BINARY)"
        )
        with connection.cursor().copy(sql) as copy:
            copy.set_types(["bigint", *self.types])
            for row in copy.rows():
                yield [_plain(v) if type(v) is str and _ESCAPE in v else v for v in row]


@cache
def tables() -> dict[str, Table]:
    with closing(schema.create(":memory:")) as empty:
        names = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
        found = {}
        for (name,) in empty.execute(names).fetchall():
            columns = empty.execute(f"PRAGMA table_info({name})").fetchall()
            found[name] = Table(
                name, tuple(c[1] for c in columns), tuple(_TYPES[c[2]] for c in columns)
            )
        return found


def _escaped(text: str) -> str:
    if "\0" in text or _ESCAPE in text:
        return text.replace(_ESCAPE, f"{_ESCAPE}1").replace("\0", f"{_ESCAPE}0")
    return text


def _plain(text: str) -> str:
    return text.replace(f"{_ESCAPE}0", "\0").replace(f"{_ESCAPE}1", _ESCAPE)
