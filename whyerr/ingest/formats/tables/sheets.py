"""Find a sheet's header, and read the rows below it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, islice

from index.errors import WhyerrError
from whyerr.ingest.formats.tables.columns import (
    Columns,
    NotErrors,
    count_known,
    find_columns,
    not_errors,
)
from whyerr.ingest.formats.tables.rows import Item, to_item
from whyerr.ingest.validation import Problem

MAX_ROWS = 200_000
MAX_COLUMNS = 2_000
# A title, a date and notes may stand above the header.
HEADER_WITHIN_ROWS = 30
_FOOTER = re.compile(r"#|(?:total|generated|exported|printed|source|notes?)\b|\(?\d+ rows?\b", re.I)

Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Sheet:
    name: str
    rows: list[Row]  # The non-empty rows with their numbers, without trailing empty cells.
    is_text: bool = False  # In CSV, a cell too many means that the others may have shifted.
    problems: tuple[Problem, ...] = ()


def check_size(rows: int, columns: int) -> None:
    if rows > MAX_ROWS:
        raise WhyerrError(f"a table may have {MAX_ROWS:,} rows. Split it into several files")
    if columns > MAX_COLUMNS:
        raise WhyerrError(f"a table may have {MAX_COLUMNS:,} columns. Export only those needed")


def trimmed(cells: list[str]) -> list[str]:
    cells = [cell.strip("\ufeff").strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _header_index(rows: list[Row], mapping: Mapping[str, str]) -> int:
    """Return the first row that names most known columns, or else the first of the widest."""
    scores = [(count_known(cells, mapping), len(cells)) for _, cells in rows[:HEADER_WITHIN_ROWS]]
    known = [count for count, _ in scores]
    return known.index(max(known)) if any(known) else scores.index(max(scores))


def read_sheets(sheets: list[Sheet], mapping: Mapping[str, str]) -> Iterator[Item]:
    """Read each sheet of errors, and report the others (a cover, a legend) as skipped."""
    readers: list[Iterator[Item]] = []
    skipped: list[tuple[Sheet, NotErrors]] = []
    for sheet in (sheet for sheet in sheets if sheet.rows):
        start = _header_index(sheet.rows, mapping)
        try:
            columns = find_columns(sheet.rows[start][1], mapping)
            _reject_measurements(sheet, start, columns)
        except NotErrors as error:
            skipped.append((sheet, error))
        else:
            readers.append(_records(sheet, start, columns))
    if not readers:
        raise max(skipped, key=lambda pair: len(pair[0].rows))[1] if skipped else not_errors([])
    notes = [Problem(sheet.name, f"skipped: {error}", harmless=True) for sheet, error in skipped]
    return chain(*readers, notes)


def _reject_measurements(sheet: Sheet, start: int, columns: Columns) -> None:
    """Raise `NotErrors` if the "error" column holds only numbers."""
    if "errorMessage" in columns and "solutions" not in columns:
        [at] = columns["errorMessage"]
        values = [cells[at] for _, cells in sheet.rows[start + 1 : start + 50] if cells[at:]]
        if values and all(re.fullmatch(r"[-+\d.,e%]*", value) for value in values):
            raise not_errors(sheet.rows[start][1])


def _records(sheet: Sheet, start: int, columns: Columns) -> Iterator[Item]:
    header = sheet.rows[start][1]
    for number, cells in islice(sheet.rows, start + 1, None):
        where = f"{sheet.name}:{number}"
        filled = [cell for cell in cells if cell]
        if cells == header or (len(filled) == 1 < len(header) and _FOOTER.match(filled[0])):
            continue
        if len(cells) > len(header) and sheet.is_text:
            yield Problem(
                where,
                f"the row has {len(cells)} cells and the header {len(header)}. Put double quotes "
                "around a cell that holds the separator",
            )
        else:
            yield to_item(where, cells, columns)
    yield from sheet.problems
