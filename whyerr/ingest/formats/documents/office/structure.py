"""Turn paragraphs into blocks: lists, boxes, code and tables."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from textwrap import dedent

from whyerr.ingest.formats.documents.blocks import (
    MAX_NESTING,
    Block,
    box,
    code_span,
    link,
    one_line,
    too_deep,
)
from whyerr.ingest.formats.documents.cautions import is_marked
from whyerr.ingest.formats.documents.office.paragraphs import MARKER, Paragraph, Span

_SAME_INDENT = 7  # Points. "10." starts a digit further left than "9.".
_TYPOGRAPHY = str.maketrans({"\xa0": " ", "\xad": "", "\u200b": "", "\0": ""})


def blocks_of(paragraphs: list[Paragraph]) -> list[Block]:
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
            holder().extend(paragraph.blocks or [_leaf(paragraph)])
            continue
        number, is_sub = _number(marker), not marker["number"]
        block = Block("list", "", line, start=number)
        while lists and indent < lists[-1][0] + _SAME_INDENT:
            left, was_sub, last = lists[-1]
            is_level = indent > left - _SAME_INDENT
            if is_level and is_sub and not was_sub:  # "a." or "-" under "1.", not indented.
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


def table(rows: Sequence[Sequence[list[Paragraph]]], indent: float = 0) -> Paragraph:
    """Return a table, given the paragraphs of each cell. Each row must hold some."""
    made = []
    for row in rows:
        line = max(paragraph.line for cell in row for paragraph in cell)
        cells = [Block("item", "", line, _cell(cell)) for cell in row]
        made.append(Block("row", "", line, cells))
    return Paragraph([], made[0].line, indent, blocks=[Block("table", "", made[0].line, made)])


def _cell(paragraphs: list[Paragraph]) -> list[Block]:
    filled = [paragraph for paragraph in paragraphs if paragraph.styles or paragraph.blocks]
    if len(filled) == 1 and filled[0].is_code:
        return [_text(filled[0].spans, filled[0].line)]
    # A column's name on a colour is no box.
    return blocks_of([p if len(p.text.split()) > 2 else replace(p, callout="") for p in filled])


def _grouped(paragraphs: list[Paragraph]) -> Iterator[Paragraph]:
    """Yield the paragraphs that show something, with each box and run of code as one."""
    for callout, group in groupby(paragraphs, lambda p: "" if p.level else p.callout):
        run = list(group)
        if callout and (title := _box_title(callout, [p for p in run if p.styles])):
            content = blocks_of([replace(paragraph, callout="") for paragraph in run])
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
    kept: list[str] = []
    struck: list[str] = []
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


def _leaf(paragraph: Paragraph) -> Block:
    if not paragraph.level:
        return _text(paragraph.spans, paragraph.line)
    block = _text([(text, replace(s, url="")) for text, s in paragraph.spans], paragraph.line)
    return replace(block, kind="heading", level=paragraph.level, bold=())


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
