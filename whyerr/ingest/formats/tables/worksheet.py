"""Read one sheet of a workbook: its cells, their links and what is merged.

openpyxl's public readers either drop links and merged ranges, or make an object for every cell
that a range spans, which may be billions. So this drives its parser.
"""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

from whyerr.ingest.formats.tables.cell_comments import Comments, read_comments
from whyerr.ingest.formats.tables.display import shown, struck_out
from whyerr.ingest.formats.tables.grid import Row, Sheet, Styled, check_size
from whyerr.ingest.formats.tables.hidden import hidden_columns, hidden_rows
from whyerr.ingest.formats.tables.parts import Charge, Parts

_MAX_LINK = 2_100  # Excel's own limit is about this.
_TERM = r'"(?:[^"]|"")*"|\$?[A-Z]{1,3}\$?\d{1,7}'
_JOINED = rf"(?:{_TERM})(?:\s*&\s*(?:{_TERM})){{0,9}}"
_HYPERLINK = re.compile(rf"=\s*HYPERLINK\(\s*({_JOINED})\s*(?:[,;]\s*({_JOINED})\s*\)|[,;)])", re.I)


class _Cell(NamedTuple):
    text: str
    styled: Styled | None = None

    def linked(self, address: str) -> "_Cell":
        return _Cell(self.text, replace(self.styled or Styled(self.text), link=address))


class _Range(NamedTuple):
    """Its rows count from 1, and its columns from 0."""

    top: int
    bottom: int
    left: int
    width: int


_Cells = dict[int, dict[int, _Cell]]  # The filled ones, by row and position.


class _Parser(WorkSheetParser):
    """Gives a HYPERLINK formula beside the value that was saved with it."""

    def parse_cell(self, element: Any) -> Any:
        cell: Any = super().parse_cell(element)
        if (formula := element.find(FORMULA_TAG)) is not None:
            text = formula.text or ""
            is_link = len(text) < _MAX_LINK and "HYPERLINK" in text.upper()
            if is_link or formula.get("si") in self.shared_formulae:
                cell["formula"] = str(self.parse_formula(element))  # type: ignore[no-untyped-call]
        return cell


def read_sheet(sheet: Any, name: str, charge: Charge) -> Sheet:
    book = sheet.parent
    with sheet._get_source() as source:
        parser = _Parser(
            source,
            sheet._shared_strings,
            data_only=True,
            epoch=book.epoch,
            date_formats=book._date_formats,
            timedelta_formats=book._timedelta_formats,
            rich_text=True,
        )
        cells = _read_cells(sheet, parser, charge)
    parts = Parts(sheet, charge)
    links = dict(_links(parts, parser))
    for number, span in _covered(links, cells, charge):
        if cell := cells[number].get(span.left):
            cells[number][span.left] = cell.linked(links[span])
    merged = [_range(one.ref) for one in getattr(parser.merged_cells, "mergeCell", [])]
    merged = [span for span in merged if span.left in cells.get(span.top, ())]
    comments, hidden = read_comments(parts), hidden_rows(parser, parts, charge)
    rows = _rows(cells, merged, comments, charge)
    for row in rows:
        row.comments, row.is_hidden = comments.pop(row.number, {}), row.number in hidden
    loose = tuple(text for row in comments.values() for texts in row.values() for text in texts)
    return Sheet(name, rows, hidden_columns=hidden_columns(parser, charge), comments=loose)


def _read_cells(sheet: Any, parser: _Parser, charge: Charge) -> _Cells:
    cells: _Cells = defaultdict(dict)
    formulas: dict[tuple[int, int], str] = {}
    for number, row in parser.parse():
        charge(max(4, row[-1]["column"] if row else 0))
        for parsed in row:
            at, value = parsed["column"] - 1, parsed["value"]
            if formula := parsed.pop("formula", None):
                formulas[number, at] = formula
            if value is None:
                continue
            style = ReadOnlyCell(sheet, **parsed)
            if text := shown(value, style.number_format or "").strip("\ufeff").strip():
                cells[number][at] = _Cell(text, struck_out(value, text, bool(style.font.strike)))
                check_size(len(cells), at + 1)
    for (number, at), formula in formulas.items():
        if call := _HYPERLINK.match(formula):
            address = _joined(call[1], cells)
            # Other programs than spreadsheets save no value with a formula.
            cell = cells[number].get(at) or _Cell(_joined(call[2] or call[1], cells))
            cells[number][at] = cell if address.startswith("#") else cell.linked(address)
    return cells


def _joined(argument: str, cells: _Cells) -> str:
    """Return the text of an argument such as `"https://jira.example/browse/" & A2`."""
    texts = []
    for term in re.findall(_TERM, argument, re.I):
        if term.startswith('"'):
            texts.append(term[1:-1].replace('""', '"'))
        else:
            number, column = coordinate_to_tuple(term.replace("$", ""))
            texts.append(cells.get(number, {}).get(column - 1, _Cell("")).text[:_MAX_LINK])
    return "".join(texts)[:_MAX_LINK]


def _links(parts: Parts, parser: _Parser) -> Iterator[tuple[_Range, str]]:
    """Yield the links that lead out of the workbook."""
    targets = {one.Id: one.Target for one in parts.related}
    for link in parser.hyperlinks.hyperlink:
        if target := targets.get(link.id):
            anchor = f"#{link.location}" if link.location else ""
            yield _range(link.ref), (target[:_MAX_LINK] + anchor)[:_MAX_LINK]


def _range(reference: str) -> _Range:
    left, top, right, bottom = (edge or 1 for edge in range_boundaries(reference))
    return _Range(top, bottom, left - 1, right - left + 1)


def _covered(
    spans: Iterable[_Range], cells: _Cells, charge: Charge
) -> Iterator[tuple[int, _Range]]:
    """Yield each filled row with each range that it is in. A range's empty rows cost nothing."""
    waiting, active = deque(sorted(spans)), list[_Range]()
    for number in sorted(cells):
        while waiting and waiting[0].top <= number:
            active.append(waiting.popleft())
        active = [span for span in active if span.bottom >= number]
        charge(len(active))
        yield from ((number, span) for span in active)


def _rows(cells: _Cells, merged: list[_Range], comments: Comments, charge: Charge) -> list[Row]:
    inherited: dict[int, set[int]] = defaultdict(set)
    widths: dict[int, dict[int, int]] = defaultdict(dict)
    for number, span in _covered(merged, cells, charge):
        widths[number][span.left] = span.width
        if number > span.top:
            cells[number][span.left] = cells[span.top][span.left]
            inherited[number].add(span.left)
            if shared := comments.get(span.top, {}).get(span.left):
                charge(len(shared))
                comments[number][span.left] += shared
    rows = []
    for number in sorted(cells):
        row = cells.pop(number)
        texts = [row[at].text if at in row else "" for at in range(max(row) + 1)]
        if number in inherited:
            charge(len(texts))
        styled = {at: cell.styled for at, cell in row.items() if cell.styled}
        above = frozenset(inherited.get(number, ()))
        rows.append(Row(number, texts, styled, above, widths.get(number, {})))
    return rows
