"""Find the headings among paragraphs, by their style or their size."""

import re

from whyerr.ingest.formats.documents.office.paragraphs import Colour, Paragraph, body_size

_NO_HEADING = re.compile(
    r"\W*(?:(?:warning|caution|danger|important|deprecated|draft)\W*$|do not|don['’]t|never)", re.I
)


def rank_headings(paragraphs: list[Paragraph]) -> None:
    """Give each heading a level from 1. Short paragraphs in large type are headings too."""
    body = body_size(p for p in paragraphs if p.level is None)
    styled = [p for p in paragraphs if p.level is not None]
    large = [p for p in paragraphs if p.level is None and _stands_out(p, body)]
    # A small heading, such as a message in a code font, is known by the colour of the others.
    colours = {s.colour for p in large for s in p.styles if not s.red and max(s.colour) > 0.3}
    large += (p for p in paragraphs if p.level is None and _is_bold_in(p, colours))
    sizes = {p.size for p in [*styled, *large]}
    has_title = any(p.level == 0 for p in styled) or max(sizes, default=0) > max(
        (p.size for p in styled), default=0
    )
    for paragraph in styled:
        paragraph.level = min(6, (paragraph.level or 0) + has_title)
    levels = {size: rank for rank, size in enumerate(sorted(sizes, reverse=True), 1)}
    levels |= {p.size: p.level or 1 for p in styled}
    for paragraph in large:
        paragraph.level = min(6, levels[paragraph.size])


def _is_bold_in(paragraph: Paragraph, colours: set[Colour]) -> bool:
    looks_so = all(style.bold and style.colour in colours for style in paragraph.styles)
    return looks_so and not paragraph.marker and _stands_out(paragraph, 0)


def _stands_out(paragraph: Paragraph, body: float) -> bool:
    text, is_bold = paragraph.text.strip(), all(style.bold for style in paragraph.styles)
    if not 0 < len(text) < 200 or _NO_HEADING.match(text):
        return False
    warns = paragraph.callout == "Warning" or any(style.red for style in paragraph.styles)
    if text.endswith((".", "!")) and (warns or not is_bold):
        return False
    return paragraph.size >= body * (1.04 if is_bold else 1.08)
