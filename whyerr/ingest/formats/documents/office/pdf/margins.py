"""Find a PDF's running headers and footers."""

import re
from collections import Counter
from itertools import islice, pairwise

from whyerr.ingest.formats.documents.blocks import one_line
from whyerr.ingest.formats.documents.office.document import PAGE_NUMBER
from whyerr.ingest.formats.documents.office.paragraphs import MARKER, body_size
from whyerr.ingest.formats.documents.office.pdf.flow import by_baseline
from whyerr.ingest.formats.documents.office.pdf.page import Line

_NUMBERED = re.compile(rf"(?:{PAGE_NUMBER.pattern})\W*$", re.I)


def take_running(pages: list[list[Line]], heights: list[float]) -> list[str]:
    """Remove the headers and footers from the pages, and return their text."""
    body = body_size(line.paragraph for page in pages for line in page)
    every = [by_baseline(page) for page in pages]
    seen = Counter(_key(row) for rows in every for row in rows)
    texts: list[str] = []
    for page, rows, height in zip(pages, every, heights, strict=True):
        taken: list[Line] = []
        for side in (rows, rows[::-1]):
            for row, inner in islice(pairwise([*side, *side[:1]]), 3):
                margin = min(row[0].y, height - row[0].y) / height
                if margin > 0.12 or row[0].rows or _is_step(row[0]):
                    break
                is_repeated = seen[_key(row)] >= _repeats_needed(row, body, len(pages))
                if not (is_repeated or _looks_running(row, inner, body, margin)):
                    break
                taken += row
        page[:] = [line for line in page if line not in taken]
        texts += _unwrapped(taken)
    return texts


def _key(row: list[Line]) -> tuple[int, str]:
    """Return what a header has in common from page to page. A logo has only its place."""
    texts = (PAGE_NUMBER.sub("#", one_line(piece.paragraph.text)) for piece in row)
    return round(row[0].y / 4), " ".join(texts) or str(row[0].left)


def _is_step(line: Line) -> bool:
    paragraph = line.paragraph
    is_item = MARKER.match(f"{paragraph.text}\t") and not _NUMBERED.match(paragraph.text.strip())
    return bool(paragraph.is_code or paragraph.marker or is_item)


def _repeats_needed(row: list[Line], body: float, pages: int) -> float:
    """Return on how many pages a row must stand. A heading may start a few of them by chance."""
    styles = [style for piece in row for style in piece.paragraph.styles]
    if all(style.bold or style.size > body for style in styles):
        return max(2, min(pages, 3), pages - 1)
    return max(2, pages / 2)


def _looks_running(row: list[Line], inner: list[Line], body: float, margin: float) -> bool:
    """Return whether a row stands apart, with a page's number or in small type. No note does."""
    size = max(piece.paragraph.size for piece in row)
    texts = [piece.paragraph.text.strip() for piece in row]
    if abs(inner[0].y - row[0].y) < 1.8 * size or size > body or texts[-1].endswith("."):
        return False
    return any(map(_NUMBERED.search, texts)) or (0 < size < body and margin < 0.08)


def _unwrapped(pieces: list[Line]) -> list[str]:
    texts: list[str] = []
    for row in by_baseline(pieces):
        own = [piece.paragraph.text.strip() for piece in row]
        if texts and len(own) == 1 and re.match(r"[a-z]+(?: |$)", own[0]):
            texts[-1] += f" {own.pop()}"
        texts += own
    return texts
