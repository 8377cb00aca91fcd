"""Find a PDF's running headers and footers."""

from collections import Counter
from itertools import islice, pairwise

from whyerr.ingest.formats.documents.blocks import one_line
from whyerr.ingest.formats.documents.office.document import PAGE_NUMBER
from whyerr.ingest.formats.documents.office.paragraphs import MARKER, Paragraph, body_size
from whyerr.ingest.formats.documents.office.pdf.flow import by_baseline
from whyerr.ingest.formats.documents.office.pdf.page import Line


def take_running(pages: list[list[Line]], heights: list[float]) -> list[str]:
    """Remove the headers and footers from the pages, and return their text."""
    body = body_size(line.paragraph for page in pages for line in page)

    def key(row: list[Line]) -> tuple[int, str]:
        texts = (PAGE_NUMBER.sub("#", one_line(piece.paragraph.text)) for piece in row)
        return round(row[0].y / 4), " ".join(texts) or f"{row[0].left}{len(row[0].rows)}"

    every = [by_baseline(page) for page in pages]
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
