"""Rows of cells to records, wherever their header is."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from whyerr.ingest.formats.tables.columns import (
    Columns,
    NotErrors,
    count_known,
    find_columns,
    not_errors,
)
from whyerr.ingest.formats.tables.rows import to_item
from whyerr.ingest.validation import Problem

# A title, a date and notes may stand above the header.
HEADER_WITHIN_ROWS = 30
_FOOTER = re.compile(r"#|(?:total|generated|exported|printed|source|notes?)\b|\(?\d+ rows?\b", re.I)

Item = tuple[str, dict[str, Any]] | Problem
Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Sheet:
    name: str
    rows: list[Row]  # Those that aren't empty, by their number, without empty cells at the end.
    is_text: bool = False  # There, a cell too many means that the others may have shifted.
    problems: tuple[Problem, ...] = ()


def trimmed(cells: list[str]) -> list[str]:
    cells = [cell.strip("\ufeff").strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def header_at(rows: list[Row], mapping: Mapping[str, str]) -> int:
    """The first row that names most known columns or, failing that, the first of the widest."""
    scores = [(count_known(cells, mapping), len(cells)) for _, cells in rows[:HEADER_WITHIN_ROWS]]
    known = [count for count, _ in scores]
    return known.index(max(known)) if any(known) else scores.index(max(scores))


def read_sheets(sheets: list[Sheet], mapping: Mapping[str, str]) -> Iterator[Item]:
    """Beside a sheet of errors, a workbook may have a cover or a legend, which is passed over."""
    readers: list[Iterator[Item]] = []
    skipped: list[tuple[Sheet, NotErrors]] = []
    for sheet in (sheet for sheet in sheets if sheet.rows):
        start = header_at(sheet.rows, mapping)
        try:
            columns = find_columns(sheet.rows[start][1], mapping)
            _check_not_figures(sheet, start, columns)
        except NotErrors as error:
            skipped.append((sheet, error))
        else:
            readers.append(_records(sheet, start, columns))
    if not readers:
        raise max(skipped, key=lambda pair: len(pair[0].rows))[1] if skipped else not_errors([])
    notes = [Problem(sheet.name, f"skipped: {error}", harmless=True) for sheet, error in skipped]
    return chain(*readers, notes)


def _check_not_figures(sheet: Sheet, start: int, columns: Columns) -> None:
    """In a table of measurements, "error" is a number."""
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
