"""Find what a sheet without errors, such as "Read me first", warns the whole workbook of."""

from collections.abc import Iterator

from whyerr.ingest.formats.tables.banners import is_caution, text_of
from whyerr.ingest.formats.tables.cells import forbidden
from whyerr.ingest.formats.tables.columns import CAUTIONS, aside_of, count_known
from whyerr.ingest.formats.tables.grid import Row, Sheet


def has_table(sheet: Sheet) -> bool:
    """Return whether a sheet has columns. Two may be only labels or numbers beside its text."""
    wide = sum(len(row.own) > 2 for row in sheet.rows)
    return wide > 1 or any(
        len(row.own) > 1 and count_known(row.cells, {}) > 1 for row in sheet.rows[:1]
    )


def cover_warnings(sheet: Sheet) -> Iterator[str]:
    # In a table, such as a list of changes, a row speaks only of itself.
    is_table = has_table(sheet)
    heading, last = None, 0
    for row in sheet.rows:
        if is_table and not _is_prose(row):
            heading = None
            continue
        text = text_of(row)
        if len(row.own) == 1 and (aside_of(text) or text.endswith(":")):
            heading = aside_of(text) or ("warnings" if is_caution(text) else None)
            yield from [text] * (not aside_of(text) and is_caution(text))
        elif text and heading in CAUTIONS and row.number == last + 1:
            yield forbidden(text) if heading == "whatNotToDo" else text
        else:
            heading = None
            yield from [text] * is_caution(text)
        yield from filter(is_caution, row.all_comments)
        last = row.number
    yield from filter(is_caution, sheet.comments)


def _is_prose(row: Row) -> bool:
    own = row.own
    return len(own) == 1 or (len(own) == 2 and aside_of(row.cells[own[0]]) is not None)
