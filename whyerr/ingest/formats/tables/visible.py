"""Choose the cells of an error's rows that are read. Of hidden ones, only warnings are kept."""

from collections.abc import Iterator

from whyerr.ingest.formats.documents.classify import sentences
from whyerr.ingest.formats.tables.banners import Banners, is_caution
from whyerr.ingest.formats.tables.cells import warns
from whyerr.ingest.formats.tables.columns import CAUTIONS, Header
from whyerr.ingest.formats.tables.grid import Row, Sheet, Styled
from whyerr.ingest.formats.tables.outcomes import is_verdict
from whyerr.ingest.formats.tables.rows import NAMING

# These say which error a row is, and whether it still holds. People hide them to save room.
_ALWAYS_READ = {*NAMING, *CAUTIONS, "id", "ticket", "repo", "status", "resolution", "date", "url"}


def unread_columns(sheet: Sheet, header: Header) -> set[int]:
    hidden = (at for at in sheet.hidden_columns if at < len(header.names))
    return {at for at in hidden if _ALWAYS_READ.isdisjoint(header.fields.get(at, []))}


def visible_cells(
    rows: list[Row], header: Header, unread: set[int]
) -> tuple[list[tuple[int, str | Styled]], Banners]:
    """Return the cells with their positions, and what comments and hidden cells add to them."""
    cells: list[tuple[int, str | Styled]] = []
    remarks = Banners()
    for row, at, is_shown in _places(rows):
        value = row.styled.get(at, row.cells[at])
        text = value.text if isinstance(value, Styled) else value
        is_outcome = header.key(at) == "resolution" and is_verdict(text)
        is_read = is_shown and (at not in unread or is_outcome)
        if is_read or CAUTIONS.intersection(header.fields.get(at, [])):
            cells.append((at, value))
        else:
            said = (one for line in text.split("\n") for one in sentences(line))
            remarks.warnings |= dict.fromkeys(filter(warns, said))
    for row in rows:
        for at, comments in row.comments.items():
            is_hidden = row.is_hidden or at in unread
            remarks.read_comments(filter(is_caution, comments) if is_hidden else comments)
    return cells, remarks


def _places(rows: list[Row]) -> Iterator[tuple[Row, int, bool]]:
    """Yield each filled cell once, and whether any of the rows that it spans is shown."""
    waiting: dict[int, Row] = {}  # The cells that only hidden rows have had so far.
    for row in rows:
        for at in row.own if row is not rows[0] else sorted({*row.own, *row.inherited}):
            if at in waiting:
                yield waiting[at], at, False
            waiting[at] = row
        if not row.is_hidden:
            yield from ((one, at, one is row or at in row.inherited) for at, one in waiting.items())
            waiting = {}
    yield from ((row, at, False) for at, row in waiting.items())
