"""Turn formatted paragraphs, as Word and PDF hold them, into blocks: structure from looks."""

import colorsys
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from textwrap import dedent
from typing import Any

from whyerr.ingest.formats.documents.blocks import (
    MAX_NESTING,
    Block,
    box,
    code_span,
    link,
    one_line,
    too_deep,
    without_ticks,
)
from whyerr.ingest.formats.documents.cautions import is_marked

MONOSPACE = re.compile(
    r"mono(?!type)|courier|consol|menlo|monaco|code(?!c)|typewriter|cascadia|(?:cm|sf)tt\d", re.I
)
# Symbol and Wingdings keep their bullets in the private use area.
MARKER = re.compile(
    r"\s*(?:[•◦▪■●○‣⁃·□☐☑☒➢➤►\uf000-\uf0ff]\s*|[-*–]\s+|o\t"
    r"|\(?(?:(?P<number>\d{1,3})|(?P<letter>[a-z]|[ivx]{2,4}))[.)]\s+"
    r"|\d{1,2}\.(?P<part>\d{1,2})\.?\s+(?=[A-Z][a-z]))"
)
PAGE_NUMBER = re.compile(
    r"\b(?:page|p\.) ?\d+(?: ?(?:of|/) ?\d+)?|(?<!\S)\d+ ?(?:of|/) ?\d+(?!\S)"
    r"|^\W*\d{1,3}\W*$|[|·•–—-] \d{1,3}$",
    re.I,
)
_JUNK_TITLE = re.compile(
    r"\W*(?:untitled.*|(?:word )?document ?\d*|anonymous|unspecified|title|about:blank)?\W*"
    r"|microsoft word - .*|.*\.(?:docx?|odt|pdf|html?|md|txt)",
    re.I,
)
_NO_HEADING = re.compile(
    r"\W*(?:(?:warning|caution|danger|important|deprecated|draft)\W*$|do not|don['’]t|never)", re.I
)
_SAME_INDENT = 7  # Points. "10." starts a digit further left than "9.".
_TYPOGRAPHY = str.maketrans({"\xa0": " ", "\xad": "", "\u200b": "", "\0": ""})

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


def table(rows: Sequence[Sequence[list[Paragraph]]], indent: float = 0) -> Paragraph:
    """Return a table, given the paragraphs of each cell. Each row must hold some."""
    made = []
    for row in rows:
        line = max(paragraph.line for cell in row for paragraph in cell)
        cells = [Block("item", "", line, _cell(cell)) for cell in row]
        made.append(Block("row", "", line, cells))
    return Paragraph([], made[0].line, indent, blocks=[Block("table", "", made[0].line, made)])


def body_size(paragraphs: Iterable[Paragraph]) -> float:
    """Return the size of most of the plain prose."""
    sizes: Counter[float] = Counter()
    for paragraph in paragraphs:
        for text, style in paragraph.spans:
            sizes[style.size] += 1 if style.bold or style.code else len(text)
    return max(sizes, key=sizes.__getitem__, default=0)


def assemble(
    paragraphs: list[Paragraph], margins: list[str], title: str, date: str
) -> tuple[dict[str, Any], list[Block]]:
    """Return the front matter and blocks. `margins` are the headers, footers and watermarks."""
    if all(p.is_code for p in paragraphs if p.styles):  # As by a typewriter.
        for paragraph in paragraphs:
            paragraph.spans = [(text, replace(s, code=False)) for text, s in paragraph.spans]
    shown = [p for p in paragraphs if p.styles][:2]
    if len(shown) == 2 and shown[0].text.strip() == shown[1].text.strip():
        paragraphs = [p for p in paragraphs if p is not shown[0]]  # A title, then its heading.
    _rank_headings(paragraphs)
    blocks = _blocks(paragraphs)
    titles = [without_ticks(block.text) for block in blocks if block.level == 1]
    # A file's properties often keep the title of the file that it was copied from.
    title = titles[0] if len(titles) == 1 else "" if _JUNK_TITLE.fullmatch(title) else title
    texts = (PAGE_NUMBER.sub("", one_line(text)).strip(" |·•–—-") for text in margins)
    kept = [Block("text", text) for text in dict.fromkeys(texts) if text not in ("", title)]
    front = {"title": one_line(title), "date": date}
    return {name: value for name, value in front.items() if value}, kept + blocks


def _rank_headings(paragraphs: list[Paragraph]) -> None:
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


def _cell(paragraphs: list[Paragraph]) -> list[Block]:
    filled = [paragraph for paragraph in paragraphs if paragraph.styles or paragraph.blocks]
    if len(filled) == 1 and filled[0].is_code:
        return [_text(filled[0].spans, filled[0].line)]
    # A column's name on a colour is no box.
    return _blocks([p if len(p.text.split()) > 2 else replace(p, callout="") for p in filled])


def _blocks(paragraphs: list[Paragraph]) -> list[Block]:
    top: list[Block] = []
    lists: list[tuple[float, bool, Block]] = []  # The open ones: indent, whether a sublist, list.

    def holder() -> list[Block]:
        return lists[-1][2].children[-1].children if lists else top

    for paragraph in _grouped(paragraphs):
        indent, line = paragraph.indent, paragraph.line
        marker, spans = _marker(paragraph)
        if marker is None:
            # A step's command is seldom indented under it.
            if lists and lists[-1][2].start and [b.kind for b in paragraph.blocks[:1]] == ["code"]:
                indent = max(indent, lists[0][0] + _SAME_INDENT)
            while lists and (paragraph.level or indent < lists[-1][0] + _SAME_INDENT):
                lists.pop()
            holder().extend(paragraph.blocks or _leaf(paragraph))
            continue
        number, is_sub = _number(marker), bool(marker["letter"] or marker["part"])
        block = Block("list", "", line, start=number)
        while lists and indent < lists[-1][0] + _SAME_INDENT:
            left, was_sub, last = lists[-1]
            is_level = indent > left - _SAME_INDENT
            if is_level and is_sub and not was_sub:  # "a." under "1.", though not indented.
                break
            lists.pop()
            following = None if last.start is None else last.start + len(last.children)
            if is_level and (was_sub, following) == (is_sub, number):
                block = last
                break
        if not block.children:
            holder().append(block)
        block.children.append(Block("item", "", line, [_text(spans, line)]))
        lists.append((indent, is_sub, block))
        if len(lists) > MAX_NESTING:
            raise too_deep()
    return top


def _grouped(paragraphs: list[Paragraph]) -> Iterator[Paragraph]:
    """Yield the paragraphs that show something, with each box and run of code as one."""
    for callout, group in groupby(paragraphs, lambda p: "" if p.level else p.callout):
        run = list(group)
        if callout and (title := _box_title(callout, [p for p in run if p.styles])):
            content = _blocks([replace(paragraph, callout="") for paragraph in run])
            yield Paragraph([], run[0].line, run[0].indent, blocks=box(title, run[0].line, content))
            continue
        for is_code, lines in groupby(run, lambda p: p.is_code and p.level is None):
            run = list(lines)
            shown = [paragraph for paragraph in run if paragraph.styles or paragraph.blocks]
            if is_code and shown:
                shown = [Paragraph([], shown[0].line, shown[0].indent, blocks=_code(run))]
            yield from shown


def _box_title(callout: str, shown: list[Paragraph]) -> str:
    """Return "Warning" or "Note", or nothing where the colour only decorates code or steps."""
    prose = [paragraph for paragraph in shown if not paragraph.is_code]
    if not prose:
        return ""
    if is_marked(f"{prose[0].text.strip().rstrip(':')}: "):
        return "Warning"
    is_step = [bool(marker and _number(marker)) for marker, _ in map(_marker, prose)]
    return "" if is_step[0] or (callout == "Note" and any(is_step)) else callout


def _code(lines: list[Paragraph]) -> list[Block]:
    left = min(line.indent for line in lines if line.styles)
    kept, struck = [], []
    for line in lines:
        text = "".join(text for text, style in line.spans if not style.struck)
        struck += _text(line.spans, line.line).struck
        if text.strip() or not line.styles:
            spaces = round((line.indent - left) / (0.6 * (line.size or 10)))
            kept.append(" " * min(spaces, 200) + text.translate(_TYPOGRAPHY).rstrip())
    code, start = dedent("\n".join(kept)).strip("\n"), lines[0].line
    blocks = [Block("code", code, start), Block("text", "", start, struck=tuple(struck))]
    return [block for block in blocks if block.text or block.struck]


def _marker(paragraph: Paragraph) -> tuple[re.Match[str] | None, list[Span]]:
    """Return an item's marker, real or typed, and its spans without that."""
    if paragraph.level or paragraph.marker:
        return None if paragraph.level else MARKER.match(paragraph.marker), paragraph.spans
    match = MARKER.match(paragraph.text)
    rest, spans = match.end() if match else 0, []
    for text, style in paragraph.spans:
        spans.append((text[rest:], style))
        rest = max(0, rest - len(text))
    return match, spans


def _number(marker: re.Match[str]) -> int | None:
    if letter := marker["letter"]:
        romans = "i ii iii iv v vi vii viii ix x".split()
        return romans.index(letter) + 1 if letter in romans else ord(letter[0]) - ord("a") + 1
    digits = marker["number"] or marker["part"]
    return int(digits) if digits else None


def _leaf(paragraph: Paragraph) -> list[Block]:
    if not paragraph.level:
        return [_text(paragraph.spans, paragraph.line)]
    block = _text([(text, replace(s, url="")) for text, s in paragraph.spans], paragraph.line)
    heading = Block("heading", block.text, block.line, level=paragraph.level)
    return [b for b in (heading, replace(block, text="", bold=())) if b.text or b.struck]


def _text(spans: list[Span], line: int) -> Block:
    def joined(group: Iterable[Span]) -> str:
        return "".join(text for text, _ in group).translate(_TYPOGRAPHY)

    def marked(group: Iterable[Span]) -> str:
        runs = ((code, joined(run)) for code, run in groupby(group, lambda span: span[1].code))
        return "".join(_inside(text, code_span(text)) if code else text for code, text in runs)

    kept = [span for span in spans if not span[1].struck]
    links = ((url, marked(group)) for url, group in groupby(kept, lambda span: span[1].url))
    text = "".join(_inside(text, link(text.strip(), url)) for url, text in links)
    bold = (marked(group) for on, group in groupby(kept, lambda span: span[1].stressed) if on)
    struck = (marked(group) for on, group in groupby(spans, lambda span: span[1].struck) if on)
    return Block("text", one_line(text), line, bold=_parts(bold), struck=_parts(struck))


def _inside(text: str, new: str) -> str:
    """Return `new` with the spaces that surround the text."""
    return " " * text[:1].isspace() + new + " " * text[-1:].isspace()


def _parts(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(filter(None, map(one_line, texts)))
