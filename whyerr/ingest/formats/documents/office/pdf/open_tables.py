"""Find the tables of a PDF that have no grid, by how their text lines up."""

from dataclasses import replace

from whyerr.ingest.formats.documents.office.paragraphs import MARKER, Paragraph
from whyerr.ingest.formats.documents.office.pdf.page import Line


def with_open_tables(pieces: list[Line]) -> list[Line]:
    """Gather the tables that have no grid. A header gives the columns, and rows follow."""
    result, at = [], 0
    while at < len(pieces):
        first, end = pieces[at], at
        while end < len(pieces) and abs(pieces[end].y - first.y) < 2 and _is_word(pieces[end]):
            end += 1
        header = pieces[at:end]
        rows = [[[one] for one in header], *_rows(header, pieces[end:])] if len(header) > 1 else []
        if len(rows) > 1:
            result.append(replace(first, paragraph=Paragraph([], first.paragraph.line), rows=rows))
            at += sum(len(cell) for row in rows for cell in row)
        else:
            result.append(first)
            at += 1
    return result


def _is_word(piece: Line) -> bool:
    paragraph = piece.paragraph
    is_marker = paragraph.marker or MARKER.fullmatch(paragraph.text.rstrip() + "\t")
    return bool(paragraph.spans) and not (is_marker or paragraph.is_code)


def _rows(header: list[Line], pieces: list[Line]) -> list[list[list[Line]]]:
    """Return the rows under a header. Cells are drawn in turn, so going left starts a row."""
    rows: list[list[list[Line]]] = []
    last, bottom = len(header), header[0].y
    for piece in pieces:
        gaps = [max(one.left - piece.right, piece.left - one.right, 0) for one in header]
        if gaps.count(0) > 1 or not header[0].y < piece.y < bottom + 3.5 * piece.paragraph.size:
            break
        column = gaps.index(min(gaps))
        is_apart = piece.y - bottom > 1.35 * piece.paragraph.size
        if column < last or (column == 0 and is_apart):
            rows.append([[] for _ in header])
        rows[-1][column].append(piece)
        last, bottom = column, max(bottom, piece.y)
    return rows if rows and any(rows[-1][1:]) else rows[:-1]
