"""Find the rows and columns that someone hid. A filter or a folded group is only a view."""

from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Any

from openpyxl.utils.cell import range_boundaries

from whyerr.ingest.formats.tables.grid import MAX_COLUMNS
from whyerr.ingest.formats.tables.parts import Charge, Parts

_Lines = dict[int, Mapping[str, str]]  # The attributes of rows or of columns, by number.
_LEVELS = range(1, 8)  # Of an outline.


def hidden_rows(parser: Any, parts: Parts, charge: Charge) -> set[int]:
    hidden = _hidden({int(number): row for number, row in parser.row_dimensions.items()})
    for reference in _filtered(parser, parts) if hidden else []:
        charge(len(hidden))
        _, top, _, bottom = range_boundaries(reference)
        if top and bottom:
            hidden = {number for number in hidden if not top < number <= bottom}
        else:  # Whole columns.
            hidden = set()
    return hidden


def hidden_columns(parser: Any, charge: Charge) -> frozenset[int]:
    columns: _Lines = {}
    for column in parser.column_dimensions.values():
        first = int(column["min"])
        span = range(first - 1, min(int(column.get("max", first)), MAX_COLUMNS))
        charge(len(span))
        columns |= dict.fromkeys(span, column)
    return frozenset(_hidden(columns))


def _filtered(parser: Any, parts: Parts) -> Iterator[str]:
    """Yield the ranges of the filters that are in use: the sheet's own, and its tables'."""
    own = getattr(parser, "auto_filter", None)
    if own and own.ref and own.filterColumn:
        yield own.ref
    for _, element in parts.elements("table", "autoFilter"):
        # A column without a condition only sets how its button looks.
        if element.get("ref") and element.find("{*}filterColumn/*") is not None:
            yield element.get("ref")


def _hidden(lines: _Lines) -> set[int]:
    hidden = {number for number, line in lines.items() if line.get("hidden") in ("1", "true")}
    folded: set[int] = set()
    for level in _LEVELS if hidden else []:
        grouped = sorted(
            n for n, line in lines.items() if int(line.get("outlineLevel", 0)) >= level
        )
        for _, run in groupby(enumerate(grouped), lambda pair: pair[1] - pair[0]):
            if (group := {number for _, number in run}) <= hidden:
                folded |= group
    return hidden - folded
