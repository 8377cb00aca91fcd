"""Parse a PDF into blocks, by where its text stands. A block's `line` is its page's number."""

import colorsys
import io
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import groupby, islice, pairwise
from textwrap import dedent
from typing import Any

import pdfplumber
from pdfminer.pdfdocument import PDFEncryptionError
from pdfminer.pdfpage import PDFPage
from pdfminer.pdftypes import stream_value
from pdfplumber.utils.exceptions import PdfminerException

from index.errors import WhyerrError
from whyerr.ingest.formats.documents.blocks import (
    MAX_NESTING,
    Block,
    box,
    code_span,
    link,
    one_line,
    too_deep,
    walk,
    without_ticks,
)
from whyerr.ingest.formats.documents.cautions import is_marked, is_warning
from whyerr.ingest.formats.documents.office.document import PAGE_NUMBER, assemble
from whyerr.ingest.formats.documents.office.paragraphs import (
    MARKER,
    Colour,
    Paragraph,
    Span,
    Style,
    body_size,
    omitted,
)
from whyerr.ingest.formats.documents.office.pdf.flow import (
    by_baseline,
    in_reading_order,
    paragraphs_of,
)
from whyerr.ingest.formats.documents.office.pdf.margins import take_running
from whyerr.ingest.formats.documents.office.pdf.open_tables import with_open_tables
from whyerr.ingest.formats.documents.office.pdf.page import UNNAMED, Line, read_page
from whyerr.ingest.formats.documents.office.structure import table

MAX_PAGES = 300
MAX_PDF_CHARACTERS = 1_000_000
MAX_UNPACKED_BYTES = 50_000_000  # Without the pictures, which are never unpacked.
MAX_PAGE_BYTES = 2_000_000
_PRINTED_BY_BROWSER = re.compile(r"(?:file|https?|about):\S+|[\d/.-]{6,10},? \d+:\d\d(?:\s[AP]M)?")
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
    margins += take_running(pages, [page.height for page in pdf.pages])
    lines = [line for page in pages for line in in_reading_order(with_open_tables(page))]
    margins = [text for text in margins if not _PRINTED_BY_BROWSER.fullmatch(text.strip())]
    # Where no line is long enough to show the right margin, it is like the left one.
    width, left = pdf.pages[0].width, min((line.left for line in lines), default=0)
    edge = max([min(width - left, 0.8 * width), *(one.right for one in lines if not one.rows)])
    day = re.match(r"D:(\d{4})(\d\d)(\d\d)", str(pdf.metadata.get("CreationDate")))
    title, date = str(pdf.metadata.get("Title") or ""), "-".join(day.groups()) if day else ""
    front, blocks = assemble(paragraphs_of(lines, edge), margins, title, date)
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
            while packed := zlib.decompressobj().decompress(
                packed, room
            ):  # Filters may be stacked.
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
            lines.append(
                Line(omitted(Block("omitted", _SCANNED, page.page_number)), 0, 0, page.height / 2)
            )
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
