"""Put a PDF's lines in reading order, and join them into paragraphs."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from whyerr.ingest.formats.documents.office.paragraphs import MARKER, Paragraph, Style
from whyerr.ingest.formats.documents.office.pdf.page import Line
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


def in_reading_order(pieces: list[Line]) -> Iterator[Line]:
    """Yield whole lines from top to bottom, and a second column after the first."""
    for at, (last, piece) in enumerate(pairwise(pieces), 1):
        if piece.left > last.right and last.y - piece.y > 150 and piece.paragraph.spans:
            left = [one for one in pieces[:at] if one.y >= piece.y - 4]
            if len(left) > 4 and all(one.right < piece.left for one in left):
                edge = max(one.right for one in left)
                yield from in_reading_order([replace(one, edge=edge) for one in pieces[:at]])
                shift = piece.left - min(one.left for one in left)
                for one in in_reading_order(pieces[at:]):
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
    rows: list[list[list[Paragraph]]] = []
    for last, line in zip([None, *lines], lines, strict=False):
        own = replace(line.paragraph, indent=line.left, spans=list(line.paragraph.spans))
        if line.rows:
            more = [[_cell(cell) for cell in row] for row in line.rows]
            goes_on = last and last.rows and last.paragraph.line < own.line
            if goes_on and len(rows[0]) == len(more[0]):
                paragraphs.pop()
                more = rows + more[_texts(rows[0]) == _texts(more[0]) :]
            paragraphs.append(table(rows := more, line.left))
        elif _CONTENTS.search(own.text):
            continue
        elif last and paragraphs and _wraps(last, line, paragraphs[-1], last.edge or edge):
            spans = paragraphs[-1].spans
            text, style = spans[-1]
            if not re.search(r"\S[-/]$|[\s$(]$", text):  # Or else it broke inside a word, or a URL.
                spans.append((" ", style if style == own.spans[0][1] else Style(style.size)))
            spans += own.spans
        else:
            if last and own.is_code and last.paragraph.is_code and line.y - last.y > 2.1 * own.size:
                paragraphs.append(replace(own, spans=[("", own.spans[0][1])]))
            paragraphs.append(own)
    return paragraphs


def _cell(pieces: list[Line]) -> list[Paragraph]:
    return paragraphs_of(list(in_reading_order(pieces)), max((p.right for p in pieces), default=0))


def _texts(row: list[list[Paragraph]]) -> list[str]:
    return [paragraph.text.strip() for cell in row for paragraph in cell]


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
