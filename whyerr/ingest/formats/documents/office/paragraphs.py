"""Formatted paragraphs, as both Word and PDF hold them."""

import colorsys
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from whyerr.ingest.formats.documents.blocks import Block

MONOSPACE = re.compile(
    r"mono(?!type)|courier|consol|menlo|monaco|code(?!c)|typewriter|cascadia|(?:cm|sf)tt\d", re.I
)
# Symbol and Wingdings keep their bullets in the private use area.
MARKER = re.compile(
    r"\s*(?:[•◦▪■●○‣⁃·□☐☑☒➢➤►\uf000-\uf0ff]\s*|[-*–]\s+|o\t"
    r"|\(?(?:(?P<number>\d{1,3})|(?P<letter>[a-z]|[ivx]{2,4}))[.)]\s+"
    r"|\d{1,2}\.(?P<part>\d{1,2})\.?\s+(?=[A-Z][a-z]))"
)
Colour = tuple[float, ...]  # Red, green and blue, from 0 to 1.


@dataclass(frozen=True)
class Style:
    size: float = 0
    bold: bool = False
    code: bool = False
    struck: bool = False
    colour: Colour = (0, 0, 0)
    url: str = ""

    @property
    def red(self) -> bool:
        return self.colour[0] > 0.5 and max(self.colour[1:]) < 0.45 * self.colour[0]

    @property
    def stressed(self) -> bool:
        return self.bold or (self.red and not self.code)  # Many themes show all code in red.


Span = tuple[str, Style]


@dataclass
class Paragraph:
    """Text without line breaks, or the finished `blocks` of a table or an image."""

    spans: list[Span]
    line: int
    indent: float = 0  # In points. Of an item: that of its marker.
    level: int | None = None  # Of a heading: 0 for the title.
    marker: str = ""  # Of an item, as it would be typed.
    callout: str = ""  # "Warning" or "Note".
    blocks: list[Block] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join(text for text, _ in self.spans)

    @property
    def styles(self) -> list[Style]:
        return [style for text, style in self.spans if text.strip()]

    @property
    def size(self) -> float:
        """The size of its smallest prose, or else of its code."""
        return min(((style.code, style.size) for style in self.styles), default=(False, 0))[1]

    @property
    def is_code(self) -> bool:
        styles = self.styles or [style for _, style in self.spans]
        return bool(styles) and not self.marker and all(style.code for style in styles)


def callout_of(colours: Iterable[Colour]) -> str:
    """Return the box that a background and borders make: red to yellow warn, and white is none."""
    shades = [colorsys.rgb_to_hsv(*colour) for colour in colours if min(colour) < 0.99]
    if any(saturation > 0.04 and not 0.18 < hue < 0.93 for hue, saturation, _ in shades):
        return "Warning"
    return "Note" if shades else ""


def omitted(block: Block) -> Paragraph:
    return Paragraph([], block.line, blocks=[block])


def body_size(paragraphs: Iterable[Paragraph]) -> float:
    """Return the size of most of the plain prose."""
    sizes: Counter[float] = Counter()
    for paragraph in paragraphs:
        for text, style in paragraph.spans:
            sizes[style.size] += 1 if style.bold or style.code else len(text)
    return max(sizes, key=sizes.__getitem__, default=0)
