"""The index's tables as PostgreSQL has them, and copying their rows in and out.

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

from index.store import migrations
from index.store.migrations.formats import MIGRATIONS, Migration
from index.store.postgres.pool import Connection

Row = tuple[Any, ...]  # Its id, then its columns.
_TYPES = {"INTEGER": "bigint", "TEXT": "text", "BLOB": "bytea"}
_ROWS_PER_STATEMENT = 5000
_ESCAPE = "\uffff"  # PostgreSQL's text can't hold NUL. This is no character, so it is rare.


@dataclass(frozen=True)
class Table:
    name: str
    columns: str  # Quoted and joined, for SQL.
    types: tuple[str, ...]

    def delete(self, connection: Connection, row_ids: list[int]) -> None:
        sql = f"DELETE FROM whyerr_{self.name} WHERE row_id = ANY(%s::bigint[])"
        for start in range(0, len(row_ids), _ROWS_PER_STATEMENT):
            connection.execute(sql, [row_ids[start : start + _ROWS_PER_STATEMENT]])

    def clear(self, connection: Connection) -> None:
        """Delete all rows but those that `timestamps` and `forks` keep below row 1 of `meta`."""
        connection.execute(f"DELETE FROM whyerr_{self.name} WHERE row_id > 0")

    def insert(self, connection: Connection, rows: Iterable[Row], version: int) -> None:
        sql = (
            f"COPY whyerr_{self.name} (row_id, {self.columns}, version) FROM STDIN (FORMAT BINARY)"
        )
        rows = iter(rows)
        for first in rows:
            with connection.cursor().copy(sql) as copy:
                copy.set_types(["bigint", *self.types, "bigint"])
                for row in chain([first], islice(rows, _ROWS_PER_STATEMENT)):
                    copy.write_row([*(_escaped(v) if type(v) is str else v for v in row), version])

    def rows(self, connection: Connection, condition: str) -> Generator[list[Any], None, None]:
        sql = (
            f"COPY (SELECT row_id, {self.columns} FROM whyerr_{self.name} WHERE {condition}) "
            "TO STDOUT (FORMAT BINARY)"
        )
        with connection.cursor().copy(sql) as copy:
            copy.set_types(["bigint", *self.types])
            for row in copy.rows():
                yield [_unescaped(v) if type(v) is str and _ESCAPE in v else v for v in row]


def tables(format_: int | None = None) -> dict[str, Table]:
    """Return the tables of this format, or of the latest."""
    return _tables(tuple(MIGRATIONS[:format_]))


@cache
def _tables(applied: tuple[Migration, ...]) -> dict[str, Table]:
    with closing(migrations.create(":memory:", len(applied))) as empty:
        names = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
        found = {}
        for (name,) in empty.execute(names).fetchall():
            rows = empty.execute(f"PRAGMA table_info({name})").fetchall()
            columns = ", ".join(f'"{row[1]}"' for row in rows)
            found[name] = Table(name, columns, tuple(_TYPES[row[2]] for row in rows))
        return found


def _escaped(text: str) -> str:
    if "\0" in text or _ESCAPE in text:
        return text.replace(_ESCAPE, f"{_ESCAPE}1").replace("\0", f"{_ESCAPE}0")
    return text


def _unescaped(text: str) -> str:
    return text.replace(f"{_ESCAPE}0", "\0").replace(f"{_ESCAPE}1", _ESCAPE)
