"""Put a PDF's lines in reading order, and join them into paragraphs."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, pairwise

from whyerr.ingest.formats.documents.office.paragraphs import MARKER, Paragraph, Style
from whyerr.ingest.formats.documents.office.pdf.page import Line, Row
from whyerr.ingest.formats.documents.office.structure import table

_CONTENTS = re.compile(r"(?:\. ?){6}\s*\d+\s*$")


def by_baseline(pieces: list[Line]) -> list[list[Line]]:
    rows: list[list[Line]] = []
    for piece in sorted(pieces, key=lambda one: one.y):
        first = rows[-1][0] if rows else None
        if first and piece.y - first.y < 4 and piece.paragraph.spans and first.paragraph.spans:
            rows[-1].append(piece)
        else:
            rows.append([piece])
    return [sorted(row, key=lambda one: one.left) for row in rows]


def in_reading_order(pieces: list[Line]) -> list[Line]:
    """Return whole lines from top to bottom, and a page's second column after its first."""
    pages = groupby(pieces, lambda piece: piece.page)
    return [line for _, page in pages for line in _page_in_order(list(page))]


def _page_in_order(pieces: list[Line]) -> Iterator[Line]:
    for at, (last, piece) in enumerate(pairwise(pieces), 1):
        if piece.left > last.right and last.y - piece.y > 150 and piece.paragraph.spans:
            left = [one for one in pieces[:at] if one.y >= piece.y - 4]
            if len(left) > 4 and all(one.right < piece.left for one in left):
                edge = max(one.right for one in left)
                yield from _page_in_order([replace(one, edge=edge) for one in pieces[:at]])
                shift = piece.left - min(one.left for one in left)
                for one in _page_in_order(pieces[at:]):
                    yield replace(one, left=one.left - shift, right=one.right - shift, edge=edge)
                return
    for first, *rest in by_baseline(pieces):
        spans, right = list(first.paragraph.spans), first.right
        for piece in rest:
            width = round((piece.left - right) / (0.6 * piece.paragraph.size))
            gap = " " * width if first.paragraph.is_code and piece.paragraph.is_code else "\t"
            spans += [(gap, spans[-1][1]), *piece.paragraph.spans]
            right = piece.right
        yield replace(first, paragraph=replace(first.paragraph, spans=spans), right=right)


def paragraphs_of(lines: list[Line], edge: float) -> list[Paragraph]:
    """Join the lines that were wrapped, and the parts of a table that a page's end divides."""
    paragraphs: list[Paragraph] = []
    rows: list[Row] = []
    for last, line in zip([None, *lines], lines, strict=False):
        own = replace(line.paragraph, indent=line.left, spans=list(line.paragraph.spans))
        if line.rows:
            if last and last.rows and last.page < line.page and len(rows[0]) == len(line.rows[0]):
                paragraphs.pop()
            else:
                rows = []
            rows += line.rows
            cells = [[_cell(cell) for cell in row] for row in _across_pages(rows)]
            paragraphs.append(table(cells, line.left))
        elif _CONTENTS.search(own.text):
            continue
        elif last and paragraphs and _wraps(last, line, paragraphs[-1], last.edge or edge):
            spans = paragraphs[-1].spans
            style = spans[-1][1]
            if _broke_at_space(last.paragraph, own):
                spans.append((" ", style if style == own.spans[0][1] else Style(style.size)))
            spans += own.spans
        else:
            is_apart = last and last.paragraph.is_code and line.y - last.y > 2.5 * own.size
            if is_apart and own.is_code and not paragraphs[-1].text.rstrip().endswith("\\"):
                paragraphs.append(replace(own, spans=[("", own.spans[0][1])]))
            paragraphs.append(own)
    return paragraphs


def _cell(pieces: list[Line]) -> list[Paragraph]:
    return paragraphs_of(in_reading_order(pieces), max((p.right for p in pieces), default=0))


def _across_pages(rows: list[Row]) -> list[Row]:
    """Drop the header that each page repeats, and join a row that a page's end divides."""

    def texts(row: Row) -> list[str]:
        return ["".join(piece.paragraph.text for piece in cell).replace(" ", "") for cell in row]

    def page(row: Row) -> int:
        return max(piece.page for cell in row for piece in cell)

    joined = rows[:1]
    for row in rows[1:]:
        if (own := texts(row)) == texts(rows[0]):
            continue
        is_rest = any(text[:1].islower() for text in own) or not any(own[:-1])
        if page(row) > page(joined[-1]) and is_rest and not all(row[:2]):
            joined[-1] = [above + cell for above, cell in zip(joined[-1], row, strict=True)]
        else:
            joined.append(row)
    return joined


def _broke_at_space(above: Paragraph, below: Paragraph) -> bool:
    """Return whether a space was lost at a line's end. It may also end inside a word or a URL."""
    if above.text.endswith(" -") and below.text.startswith("-"):  # As in "--force".
        return False
    is_one_token = above.is_code and len(above.text) > 50 and " " not in above.text
    return not (is_one_token or re.search(r"\S[-/]$|[\s$(]$", above.text))


def _wraps(last: Line, line: Line, whole: Paragraph, edge: float) -> bool:
    """Return whether `line` goes on from `last`, which ends the paragraph `whole`."""
    above, own = last.paragraph, line.paragraph
    if not (above.styles and own.styles and whole.spans) or own.marker:
        return False
    before, text = above.text.rstrip(), own.text.strip()
    size = max(style.size for style in above.styles)
    pitch = (line.y - last.y) / size if above.line == own.line else 0
    word = re.split(r"(?<=\w-)|\s", text)[0]
    is_full = last.right + (len(word) + 2) * (line.right - line.left) / len(text) > edge
    if whole.is_code and own.is_code:
        is_new = before.endswith(("\\", ";")) or word in ("$", "#", whole.text.split()[0])
        return is_full and pitch < 2 and line.left < whole.indent + 2 and not is_new
    sizes = {style.size for style in above.styles} & {style.size for style in own.styles}
    if above.callout != own.callout or not (sizes or own.is_code or above.is_code):
        return False
    if MARKER.match(own.text) and not own.is_code:
        return False
    if own.is_code or whole.is_code:
        return is_full and 0 < pitch < 1.55 and not before.endswith((":", "."))
    if before.endswith((".", ":", "!", "?")) or text[0].isupper():
        looks = [{(s.bold, s.red, s.struck) for s in one.styles} for one in (above, own)]
        is_new_page = not pitch and before.endswith((".", ":", "!", "?"))
        is_label = own.styles[0].bold and not above.styles[-1].bold
        is_alike = bool(looks[0] & looks[1])
        return is_full and pitch < 1.7 and is_alike and not (is_new_page or is_label)
    return pitch < 2.5 if is_full else 0 < pitch < 1.6 and text[0].islower() and len(before) > 40
