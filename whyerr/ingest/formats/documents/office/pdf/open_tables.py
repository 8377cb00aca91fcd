"""Find the tables of a PDF that have no grid, by how their text lines up."""

from dataclasses import replace
from itertools import takewhile

from whyerr.ingest.formats.documents.office.paragraphs import MARKER, Paragraph
from whyerr.ingest.formats.documents.office.pdf.page import Line, Row


def with_open_tables(pieces: list[Line]) -> list[Line]:
    """Return the pieces, with each such table as one. A header gives the columns."""
    result, at = [], 0
    while at < len(pieces):
        first, header = pieces[at], _header(pieces, at)
        rows = _rows(header, pieces, at + len(header)) if len(header) > 1 else []
        if rows:
            rows.insert(0, [[one] for one in header])
            result.append(replace(first, paragraph=Paragraph([], first.page), rows=rows))
        else:
            result.append(first)
        at += sum(len(cell) for row in rows for cell in row) or 1
    return result


def _header(pieces: list[Line], at: int) -> list[Line]:
    def is_name(piece: Line) -> bool:
        own = piece.paragraph
        is_marker = own.marker or MARKER.fullmatch(own.text.rstrip() + "\t")
        is_beside = piece.page == pieces[at].page and abs(piece.y - pieces[at].y) < 2
        return is_beside and bool(own.spans) and not (is_marker or own.is_code)

    names = list(takewhile(is_name, pieces[at : at + 30]))
    # Justified prose has wide gaps too.
    return names if all(len(one.paragraph.text) < 40 for one in names) else []


def _rows(header: list[Line], pieces: list[Line], start: int) -> list[Row]:
    """Return the rows under a header. Cells are drawn in turn, so going left starts a row."""
    rows: list[Row] = []
    last, last_column, bottom = header[-1], len(header), header[0].y
    largest = max(one.paragraph.size for one in header)
    for at in range(start, len(pieces)):
        piece = pieces[at]
        size, is_new_page = piece.paragraph.size, piece.page != last.page
        bottom = piece.y if is_new_page else bottom
        gaps = [max(one.left - piece.right, piece.left - one.right, 0) for one in header]
        is_above = piece.page == header[0].page and piece.y <= header[0].y
        is_heading = bool(rows) and size > largest + 0.5 and not piece.paragraph.is_code
        if gaps.count(0) > 1 or is_above or is_heading or not piece.y < bottom + 3.5 * size:
            break
        # A name may be centred over its cells, so those of the rows above are the better guide.
        lefts = [abs(cell[0].left - piece.left) < 1 if cell else 0 for cell in (rows or [[]])[0]]
        column = lefts.index(True) if True in lefts else gaps.index(min(gaps))
        is_apart = column == 0 and piece.y - last.y > 2 * largest
        follows_header = last.paragraph.text == header[-1].paragraph.text  # Pages repeat it.
        if is_new_page or column < last_column or is_apart or follows_header:
            rows.append([[] for _ in header])
        rows[-1][column].append(piece)
        last, last_column, bottom = piece, column, max(bottom, piece.y)
        largest = max(largest, size)
    while rows and not any(rows[-1][1:]):  # Short lines that follow the table.
        rows.pop()
    return rows
