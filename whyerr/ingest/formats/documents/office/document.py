"""Make a document of a file's paragraphs, margins and properties."""

import re
from dataclasses import replace
from typing import Any

from whyerr.ingest.formats.documents.blocks import Block, one_line, without_ticks
from whyerr.ingest.formats.documents.cautions import is_warning
from whyerr.ingest.formats.documents.office.headings import rank_headings
from whyerr.ingest.formats.documents.office.paragraphs import Paragraph
from whyerr.ingest.formats.documents.office.structure import blocks_of

PAGE_NUMBER = re.compile(
    r"\b(?:page|p\.) ?\d+(?: ?(?:of|/) ?\d+)?|(?<!\S)\d+ ?(?:of|/) ?\d+(?!\S)"
    r"|^\W*\d{1,3}\W*$|[|·•–—-] \d{1,3}$",
    re.I,
)
_ABOUT_PAGE = re.compile(
    r"\b(?:deprecated|obsolete|superseded|archived|retired|outdated|out of date|no longer|draft)\b"
    r"|^(?:owner|status|(?:last )?(?:reviewed|updated))\b",
    re.I,
)
_JUNK_TITLE = re.compile(
    r"\W*(?:untitled.*|(?:word )?document ?\d*|anonymous|unspecified|title|about:blank)?\W*"
    r"|microsoft word - .*|.*\.(?:docx?|odt|pdf|html?|md|txt)",
    re.I,
)


def assemble(
    paragraphs: list[Paragraph], margins: list[str], title: str, date: str = ""
) -> tuple[dict[str, Any], list[Block]]:
    """Return the front matter and blocks. `margins` are the headers, footers and watermarks."""
    if all(p.is_code for p in paragraphs if p.styles):  # As by a typewriter.
        for paragraph in paragraphs:
            paragraph.spans = [(text, replace(s, code=False)) for text, s in paragraph.spans]
    shown = [p for p in paragraphs if p.styles][:2]
    if len(shown) == 2 and shown[0].text.strip() == shown[1].text.strip():
        paragraphs = [p for p in paragraphs if p is not shown[0]]  # A title, then its heading.
    rank_headings(paragraphs)
    blocks = blocks_of(paragraphs)
    titles = [without_ticks(block.text) for block in blocks if block.level == 1]
    # A file's properties often keep the title of the file that it was copied from.
    title = titles[0] if len(titles) == 1 else "" if _JUNK_TITLE.fullmatch(title) else title
    texts = (PAGE_NUMBER.sub("", one_line(text)).strip(" |·•–—-") for text in margins)
    kept = [
        Block("text", text) for text in dict.fromkeys(texts) if text != title and _matters(text)
    ]
    front = {"title": one_line(title), "date": date}
    return {name: value for name, value in front.items() if value}, kept + blocks


def _matters(margin: str) -> bool:
    """Return whether a header or footer warns, or gives the page's status, owner or date."""
    return bool(_ABOUT_PAGE.search(margin)) or is_warning(margin)
