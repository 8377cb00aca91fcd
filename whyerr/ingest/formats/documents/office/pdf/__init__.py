"""Parse a PDF into blocks, by where its text stands. A block's `line` is its page's number."""

from typing import Any

from index.errors import WhyerrError
from whyerr.ingest.formats.documents.blocks import Block, walk
from whyerr.ingest.formats.documents.office.document import assemble
from whyerr.ingest.formats.documents.office.paragraphs import omitted
from whyerr.ingest.formats.documents.office.pdf.file import open_pdf, pages_of
from whyerr.ingest.formats.documents.office.pdf.flow import in_reading_order, paragraphs_of
from whyerr.ingest.formats.documents.office.pdf.margins import take_running
from whyerr.ingest.formats.documents.office.pdf.open_tables import with_open_tables
from whyerr.ingest.formats.documents.office.pdf.page import UNNAMED, Line, is_level, read_page

_OCR = "Run OCR on it, as with `ocrmypdf --force-ocr`, or add the file that it was made from"
# What may keep a page from being read, and the message if that is so of them all.
_FLAWS = {
    "scanned": f"it is scanned, or has no text that can be copied. {_OCR}",
    "garbled": f"its fonts don't say which letters they show. {_OCR}",
    "turned": "its text is sideways or upside down. Rotate its pages, and save it",
}


def parse_pdf(data: bytes) -> tuple[dict[str, Any], list[Block]]:
    pdf = open_pdf(data)
    pages, watermarks = _read_pages(pdf)
    margins = watermarks + take_running(pages, [page.height for page in pdf.pages])
    lines = in_reading_order(with_open_tables([piece for page in pages for piece in page]))
    # Where no line is long enough to show the right margin, it is like the left one.
    width, left = pdf.pages[0].width, min((line.left for line in lines), default=0)
    edge = max([min(width - left, 0.8 * width), *(one.right for one in lines if not one.rows)])
    title = str(pdf.metadata.get("Title") or "")
    # No date: a PDF's own is that of its printing, which would make an old page look fresh.
    front, blocks = assemble(paragraphs_of(lines, edge), margins, title)
    for block in walk(blocks):
        block.anchor = f"page={block.line}" if block.kind == "heading" else ""
    return front, blocks


def _read_pages(pdf: Any) -> tuple[list[list[Line]], list[str]]:
    """Return each page's pieces of lines, and the watermarks."""
    pages, watermarks, flaws = [], [], []
    for page in pages_of(pdf):
        lines, watermark = read_page(page)
        if flaw := _flaw(page):
            note = Block("omitted", f"page {page.page_number}, which is {flaw}", page.page_number)
            lines, watermark = [Line(omitted(note), 0, 0, page.height / 2)], ""
            flaws.append(flaw)
        pages.append(lines)
        watermarks.append(watermark)
    if not any(pages):
        raise WhyerrError("it is blank or damaged. Export it again")
    if len(flaws) == sum(map(bool, pages)):
        raise WhyerrError(_FLAWS[flaws[0]])
    return pages, watermarks


def _flaw(page: Any) -> str:
    if not page.chars:
        return "scanned" if page.images or page.curves else ""
    covered = sum(one["width"] * one["height"] for one in page.images) / (page.width * page.height)
    if covered > 0.9 and len(page.chars) < 100:  # A scanner may stamp a few words on its picture.
        return "scanned"
    if 2 * sum(char["text"].startswith(UNNAMED) for char in page.chars) > len(page.chars):
        return "garbled"
    turned = [char["text"] for char in page.chars if not is_level(char)]
    # A watermark may fill the page too, but with few different letters.
    return "turned" if 2 * len(turned) > len(page.chars) and len(set(turned)) > 25 else ""
