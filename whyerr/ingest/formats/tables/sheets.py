"""Find a sheet's header, and read the rows below it."""

import re
from collections.abc import Iterator, Mapping
from itertools import chain

from whyerr.ingest.formats.tables.banners import Banners, is_banner
from whyerr.ingest.formats.tables.columns import (
    Header,
    NotErrors,
    count_known,
    not_errors,
    read_header,
)
from whyerr.ingest.formats.tables.covers import cover_warnings, has_table
from whyerr.ingest.formats.tables.grid import Row, Sheet, check_length
from whyerr.ingest.formats.tables.rows import NAMING, Item, to_item
from whyerr.ingest.formats.tables.visible import unread_columns, visible_cells
from whyerr.ingest.validation import Problem

# A title, a date and notes may stand above the header.
HEADER_WITHIN_ROWS = 30
_HIDDEN = "skipped: {} is hidden. Unhide it to have it read"
_COVER = "its warnings go with every row of the workbook"
# Below a merged error, a row that fills one of these is another case, and not the next step.
_CASE_FIELDS = {*NAMING, "id", "ticket", "documentation", "triggerScenarios", "commonSituations"}
_CASE_NAMES = re.compile(
    r"env|environment|platform|os|region|version|if|when|case|scenario|condition|option|appliesto"
)


def read_sheets(sheets: list[Sheet], mapping: Mapping[str, str]) -> Iterator[Item]:
    """Read each sheet of errors, and report the others (a cover, a legend) as skipped."""
    tables: list[tuple[Sheet, int, Header]] = []
    skipped: list[tuple[Sheet, NotErrors]] = []
    length = 0
    for sheet in (sheet for sheet in sheets if sheet.rows):
        check_length(length := length + sum(map(_length, sheet.rows)))
        start = _header_index(sheet.rows, mapping)
        try:
            header = read_header(sheet.rows[start].cells, mapping)
            _reject_measurements(sheet, start, header)
        except NotErrors as error:
            skipped.append((sheet, error))
        else:
            tables.append((sheet, start, header))
    hidden = [sheet.name for sheet in sheets if sheet.is_hidden]
    if not tables:
        reason = max(skipped, key=lambda pair: len(pair[0].rows))[1] if skipped else not_errors([])
        raise (
            NotErrors(f"{reason}. Hidden, and so not read: {', '.join(hidden)}")
            if hidden
            else reason
        )
    shared: dict[str, None] = {}
    notes = []
    for sheet, reason in skipped:
        warnings = dict.fromkeys(cover_warnings(sheet))
        shared |= warnings
        notes.append(
            Problem(sheet.name, _why_skipped(sheet, reason, bool(warnings)), harmless=True)
        )
    notes += [Problem(name, _HIDDEN.format("the sheet"), harmless=True) for name in hidden]
    readers = []
    for sheet, start, header in tables:
        rows, banners = _body(sheet, start, header)
        if rows:
            banners.warnings = shared | banners.warnings
        check_length(length := length + len(rows) * banners.size)
        readers.append(_records(sheet, rows, header, banners))
    return chain(*readers, notes)


def _why_skipped(sheet: Sheet, error: NotErrors, warns: bool) -> str:
    if warns:
        return f"{_COVER}. The rest is skipped: {error}" if has_table(sheet) else _COVER
    has_columns = any(len(row.own) > 1 for row in sheet.rows)
    return f"skipped: {error if has_columns else 'it holds no table of errors'}"


def _length(row: Row) -> int:
    links = (cell.link for cell in row.styled.values())
    return sum(map(len, chain(row.cells, links, row.all_comments)))


def _header_index(rows: list[Row], mapping: Mapping[str, str]) -> int:
    """Return the first row that names most known columns, or else the first of the widest."""
    rows = rows[:HEADER_WITHIN_ROWS]
    known = [count_known(row.cells, mapping) for row in rows]
    if not any(known):
        widths = [len(row.cells) for row in rows]
        return widths.index(max(widths))
    start = known.index(max(known))
    # In a header of two rows, the lower has the names, and shares the others by merging.
    is_split = any(row.inherited and known[start + 1] > 1 for row in rows[start + 1 : start + 2])
    return start + is_split


def _reject_measurements(sheet: Sheet, start: int, header: Header) -> None:
    """Raise `NotErrors` if the "error" column holds only numbers."""
    if "errorMessage" in header.columns and "solutions" not in header.columns:
        [at] = header.columns["errorMessage"]
        values = [row.cells[at] for row in sheet.rows[start + 1 : start + 50] if row.cells[at:]]
        if values and all(re.fullmatch(r"[-+\d.,e%]*", value) for value in values):
            raise not_errors(header.names)


def _body(sheet: Sheet, start: int, header: Header) -> tuple[list[Row], Banners]:
    """Return the rows about errors, and what the others say."""
    banners, rows = Banners(), []
    for row in sheet.rows[:start]:
        banners.read_heading(row)
    for row in sheet.rows[start:]:
        if row.cells == header.names:
            banners.read_comments_on(row)
    banners.read_comments(sheet.comments)
    below = [row for row in sheet.rows[start + 1 :] if row.cells != header.names]
    alone = sum(len(row.own) == 1 and not row.widths for row in below)
    is_sparse = alone > max(3, len(below) / 2) or alone == len(below)
    for row in below:
        if is_banner(row, header, is_sparse):
            banners.read(row)
        else:
            rows.append(row)
    return rows, banners


def _records(sheet: Sheet, rows: list[Row], header: Header, banners: Banners) -> Iterator[Item]:
    unread = unread_columns(sheet, header)
    for group in _by_error(rows, header):
        for row in (row for row in group if row.is_hidden):
            yield Problem(f"{sheet.name}:{row.number}", _HIDDEN.format("the row"), harmless=True)
        if not (first := next((row for row in group if not row.is_hidden), None)):
            continue
        where = f"{sheet.name}:{first.number}"
        if len(first.cells) > len(header.names) and sheet.is_text:
            yield Problem(
                where,
                f"the row has {len(first.cells)} cells and the header {len(header.names)}. Put "
                "double quotes around a cell that holds the separator",
            )
            continue
        cells, remarks = visible_cells(group, header, unread)
        item = to_item(where, cells, header)
        if not isinstance(item, Problem):
            remarks.add_to(item[1])
            banners.add_to(item[1])
        yield item
    for name in filter(None, map(header.name, sorted(unread))):
        yield Problem(sheet.name, _HIDDEN.format(f"the column {name!r}"), harmless=True)
    yield from sheet.problems


def _by_error(rows: list[Row], header: Header) -> Iterator[list[Row]]:
    """Group each row with those below it that go on with its steps, under one merged error."""
    group: list[Row] = []
    for row in rows:
        if group and not _goes_on(row, header):
            yield group
            group = []
        group.append(row)
    yield from [group] if group else []


def _goes_on(row: Row, header: Header) -> bool:
    if not any(field in NAMING for at in row.inherited for field in header.fields.get(at, [])):
        return False
    return not any(
        _CASE_FIELDS.intersection(header.fields.get(at, []))
        or _CASE_NAMES.fullmatch(header.key(at))
        for at in row.own
    )
