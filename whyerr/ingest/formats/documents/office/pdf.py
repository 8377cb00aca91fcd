"""Parse a PDF into blocks, by where its text stands. A block's `line` is its page's number."""

import io
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice, pairwise
from typing import Any

import pdfplumber
from pdfminer.pdfdocument import PDFEncryptionError
from pdfminer.pdfpage import PDFPage
from pdfminer.pdftypes import stream_value
from pdfplumber.utils.exceptions import PdfminerException

from index.errors import WhyerrError
from whyerr.ingest.formats.documents.blocks import Block, one_line, walk
from whyerr.ingest.formats.documents.office.paragraphs import (
    MARKER,
    PAGE_NUMBER,
    Paragraph,
    Style,
    assemble,
    body_size,
    omitted,
    table,
)
from whyerr.ingest.formats.documents.office.pdf_page import UNNAMED, Line, read_page

MAX_PAGES = 300
MAX_PDF_CHARACTERS = 1_000_000
MAX_UNPACKED_BYTES = 50_000_000  # Without the pictures, which are never unpacked.
MAX_PAGE_BYTES = 2_000_000

_PRINTED_BY_BROWSER = re.compile(r"(?:file|https?|about):\S+|[\d/.-]{6,10},? \d+:\d\d(?:\s[AP]M)?")
_CONTENTS = re.compile(r"(?:\. ?){6}\s*\d+\s*$")
_SCANNED = "a scanned page, which has no text"


def parse_pdf(data: bytes) -> tuple[dict[str, Any], list[Block]]:
    _check_unpacked_size(data)
    try:
        pdf = pdfplumber.open(io.BytesIO(data), raise_unicode_errors=False)
    except PdfminerException as error:
        if isinstance(error.args[0], PDFEncryptionError):
            raise WhyerrError("it is encrypted. Save a copy without a password") from None
        raise
    if len(list(islice(PDFPage.create_pages(pdf.doc), MAX_PAGES + 1))) > MAX_PAGES:
        raise _too_large(f"{MAX_PAGES} pages")
    pages, margins = _pages(pdf)
    margins += _take_running(pages, [page.height for page in pdf.pages])
    lines = [line for page in pages for line in _in_reading_order(_with_open_tables(page))]
    margins = [text for text in margins if not _PRINTED_BY_BROWSER.fullmatch(text.strip())]
    # Where no line is long enough to show the right margin, it is like the left one.
    width, left = pdf.pages[0].width, min((line.left for line in lines), default=0)
    edge = max([min(width - left, 0.8 * width), *(one.right for one in lines if not one.rows)])
    day = re.match(r"D:(\d{4})(\d\d)(\d\d)", str(pdf.metadata.get("CreationDate")))
    title, date = str(pdf.metadata.get("Title") or ""), "-".join(day.groups()) if day else ""
    front, blocks = assemble(_paragraphs(lines, edge), margins, title, date)
    for block in walk(blocks):
        block.anchor = f"page={block.line}" if block.kind == "heading" else ""
    return front, blocks


def _too_large(limit: str) -> WhyerrError:
    return WhyerrError(f"a PDF may hold {limit}. Split it, or add the file that it was made from")


def _check_unpacked_size(data: bytes) -> None:
    """Unpack the streams within a limit, which pdfminer doesn't have."""
    room = MAX_UNPACKED_BYTES
    for match in re.finditer(rb"(?s)>>\s*stream\r?\n(.*?)(?:endstream|\Z)", data):
        header = data[max(0, match.start() - 400) : match.start()].rpartition(b"obj")[2]
        packed = b"" if re.search(rb"/Subtype\s*/Image", header) else match[1]
        with suppress(zlib.error):
            while packed := zlib.decompressobj().decompress(packed, room):  # Filters may be stacked.
                if (room := room - len(packed)) <= 0:
                    raise _too_large(f"{MAX_UNPACKED_BYTES // 10**6} MB unpacked, without pictures")


def _pages(pdf: Any) -> tuple[list[list[Line]], list[str]]:
    """Return each page's pieces of lines, and the watermarks."""
    pages, watermarks, characters, unread = [], [], 0, 0
    for page in pdf.pages:
        streams = [stream_value(one) for one in page.page_obj.contents]
        if sum(len(stream.get_data()) for stream in streams) > MAX_PAGE_BYTES:
            raise _too_large(f"{MAX_PAGE_BYTES // 10**6} MB of text and drawing on a page")
        if (characters := characters + len(page.chars)) > MAX_PDF_CHARACTERS:
            raise _too_large(f"{MAX_PDF_CHARACTERS:,} characters")
        lines, slanted = read_page(page)
        legible = sum(not char["text"].startswith(UNNAMED) for char in page.chars)
        covered = sum(i["width"] * i["height"] for i in page.images) / (page.width * page.height)
        # A scanner may stamp a few words on its picture.
        is_picture = (legible < 100 and covered > 0.5) if legible else page.images + page.curves
        if is_picture or 2 * legible < len(page.chars):
            lines = [line for line in lines if is_picture and line.paragraph.spans]
            lines.append(Line(omitted(Block("omitted", _SCANNED, page.page_number)), 0, 0, page.height / 2))
            unread += 1
        pages.append(lines)
        watermarks += slanted
        page.close()
    if not any(pages):
        raise WhyerrError("it is blank or damaged. Export it again")
    if unread == sum(map(bool, pages)):
        raise WhyerrError(
            "it is scanned, or has no text that can be copied. Run OCR on it, as with "
            "`ocrmypdf --force-ocr`, or add the file that it was made from"
        )
    return pages, watermarks


def _by_baseline(pieces: list[Line]) -> list[list[Line]]:
    rows: list[list[Line]] = []
    for piece in sorted(pieces, key=lambda one: one.y):
        first = rows[-1][0] if rows else None
        if first and piece.y - first.y < 4 and piece.paragraph.spans and first.paragraph.spans:
            rows[-1].append(piece)
        else:
            rows.append([piece])
    return [sorted(row, key=lambda one: one.left) for row in rows]


def _take_running(pages: list[list[Line]], heights: list[float]) -> list[str]:
    """Remove the headers and footers from the pages, and return their text."""
    body = body_size(line.paragraph for page in pages for line in page)

    def key(row: list[Line]) -> tuple[int, str]:
        texts = (PAGE_NUMBER.sub("#", one_line(piece.paragraph.text)) for piece in row)
        return round(row[0].y / 4), " ".join(texts) or f"{row[0].left}{len(row[0].rows)}"

    every = [_by_baseline(page) for page in pages]
    seen = Counter(key(row) for rows in every for row in rows)
    texts = []
    for page, rows, height in zip(pages, every, heights, strict=True):
        for side in (rows, rows[::-1]):
            for row, inner in islice(pairwise([*side, side[0]] if side else []), 3):
                y, size = row[0].y, max(piece.paragraph.size for piece in row)
                if 0.12 * height < y < 0.88 * height or row[0].rows or row[0] not in page:
                    break
                is_apart = abs(inner[0].y - y) > 1.8 * size and not _is_step(row[0].paragraph)
                is_repeated = seen[key(row)] >= max(2, len(pages) / 2)
                is_numbered = "#" in key(row)[1] and size <= body
                is_small = 0 < size < body and not 0.07 * height < y < 0.9 * height
                if not (is_repeated or (is_apart and (is_numbered or is_small))):
                    break
                texts += [piece.paragraph.text for piece in row]
                page[:] = [line for line in page if line not in row]
    return texts


def _is_step(paragraph: Paragraph) -> bool:
    return bool(paragraph.is_code or paragraph.marker or MARKER.match(f"{paragraph.text}\t"))


def _with_open_tables(pieces: list[Line]) -> list[Line]:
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


def _in_reading_order(pieces: list[Line]) -> Iterator[Line]:
    """Yield whole lines from top to bottom, and a second column after the first."""
    for at, (last, piece) in enumerate(pairwise(pieces), 1):
        if piece.left > last.right and last.y - piece.y > 150 and piece.paragraph.spans:
            left = [one for one in pieces[:at] if one.y >= piece.y - 4]
            if len(left) > 4 and all(one.right < piece.left for one in left):
                edge = max(one.right for one in left)
                yield from _in_reading_order([replace(one, edge=edge) for one in pieces[:at]])
                shift = piece.left - min(one.left for one in left)
                for one in _in_reading_order(pieces[at:]):
                    yield replace(one, left=one.left - shift, right=one.right - shift, edge=edge)
                return
    for first, *rest in _by_baseline(pieces):
        spans, right = list(first.paragraph.spans), first.right
        for piece in rest:
            width = round((piece.left - right) / (0.6 * piece.paragraph.size))
            gap = " " * width if first.paragraph.is_code and piece.paragraph.is_code else "\t"
            spans += [(gap, spans[-1][1]), *piece.paragraph.spans]
            right = piece.right
        yield replace(first, paragraph=replace(first.paragraph, spans=spans), right=right)


def _paragraphs(lines: list[Line], edge: float) -> list[Paragraph]:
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
    return _paragraphs(list(_in_reading_order(pieces)), max((p.right for p in pieces), default=0))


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
