"""Parse HTML, as wikis and site generators export it, into blocks."""

import re
import warnings
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from bs4 import BeautifulSoup, ParserRejectedMarkup
from bs4.element import CData, NavigableString, PageElement, Tag

from index.errors import WhyerrError
from whyerr.ingest.formats.documents.blocks import (
    BOX,
    Block,
    BlockKind,
    box,
    code_span,
    image,
    link,
    one_line,
    render,
    walk,
    without_ticks,
)
from whyerr.ingest.formats.documents.markup import wikis
from whyerr.ingest.formats.documents.markup.wikis import attribute

MAX_TAG_NESTING = 150

_CONTAINERS: dict[str, BlockKind] = {
    "blockquote": "quote",
    **dict.fromkeys(("ul", "ol"), "list"),
    **dict.fromkeys(("li", "td", "th"), "item"),
    "table": "table",
    "tr": "row",
}
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_CODE = ("pre", "ac:plain-text-body")
_BLOCKS = {*_CONTAINERS, *_HEADINGS, *_CODE}
_BLOCKS |= set(
    "p div section article main body html header aside figure details summary dl dt dd hr tbody "
    "thead center form ac:rich-text-body".split()
)
_HIDDEN = set("head title script style nav footer button svg noscript template".split())
_MAX_SPANNED_COLUMNS = 50
_MAX_BOLD = 200  # Parts of one paragraph.
_BOX = re.compile(r"expand-container|admonition(?!-)")
_BOX_TITLE = re.compile(r"expand-control(?!-)|admonition-title|panelHeader")
_BOILERPLATE = re.compile(
    r"(?:^| )(?:toc|toc-macro|table_of_contents|breadcrumbs?|breadcrumb-section|footer|sidebar"
    r"|sphinxsidebar|headerlink|hash-link|mw-editsection|mw-jump-link|printfooter|catlinks|linenos"
    r"|siteSub|page-metadata|navigation)(?: |$)"
)
_STRAY = re.compile(r"""<(?!!--|!\[CDATA\[|(?:[^<>=]++|="[^"]*"|='[^']*'|=){0,200}+>)""")
_LANGUAGE = re.compile(r"(?:language-|lang-|highlight-(?!lang)(?:source-)?|brush: *)([\w+#]+)")
# HTML lets these go unclosed, and Python's parser would nest each in the last.
_CLOSES = {"li": ("li",), "dt": ("dt", "dd"), "dd": ("dt", "dd"), "tr": ("tr", "td", "th")}
_CLOSES |= {"td": ("td", "th"), "th": ("td", "th")}


class _Soup(BeautifulSoup):
    def handle_starttag(self, name: str, *args: Any, **kwargs: Any) -> Tag | None:
        while name in _BLOCKS and self.tagStack[-1].name in ("p", *_CLOSES.get(name, ())):
            self.endData()
            self.popTag()
        if len(self.tagStack) > MAX_TAG_NESTING:
            raise WhyerrError(
                f"HTML tags are nested over {MAX_TAG_NESTING} levels deep. Close those left open"
            )
        return super().handle_starttag(name, *args, **kwargs)


def parse_html(text: str) -> tuple[dict[str, Any], list[Block]]:
    soup = _soup(text)
    front = {
        attribute(meta, "name") or attribute(meta, "property"): attribute(meta, "content")
        for meta in soup.find_all("meta", content=True)
    }
    front.pop("", None)
    if canonical := soup.find("link", rel="canonical"):
        front["url"] = attribute(canonical, "href")
    front |= wikis.dates(soup)
    main = soup.find("main") or soup.find(role="main") or soup
    blocks = _blocks(main.children, 0)
    if soup.title and (title := one_line(soup.title.get_text())):
        # A <title> adds the site's name, which the document's own heading leaves out.
        first = next((without_ticks(block.text) for block in blocks if block.level == 1), "")
        only = sum(block.level == 1 for block in blocks) == 1 and blocks[0].level == 1
        front["title"] = first if first and (only or first in title) else title
    return front, blocks


def parse_fragment(text: str, line: int) -> list[Block]:
    return _blocks(_soup(text).children, line - 1)


def _soup(text: str) -> BeautifulSoup:
    # From each "<" that never closes, Python's parser would search to the end again.
    text = _STRAY.sub("&lt;", text)
    for opening, closing in (("<!--", "-->"), ("<![CDATA[", "]]>")):
        closed, mark, rest = text.rpartition(closing)
        text = closed + mark + rest.replace(opening, f"&lt;{opening[1:]}")
    try:
        with warnings.catch_warnings(action="ignore"):
            soup = _Soup(text, "html.parser")
    except ParserRejectedMarkup:
        raise WhyerrError("its HTML is too broken to parse. Export it again") from None
    wikis.to_plain_html(soup)
    return soup


def _is_hidden(tag: Tag) -> bool:
    marks = f"{attribute(tag, 'class')} {'' if tag.name == 'section' else attribute(tag, 'id')}"
    return tag.name in _HIDDEN or (tag.name not in _HEADINGS and bool(_BOILERPLATE.search(marks)))


def _blocks(nodes: Iterable[PageElement], offset: int) -> list[Block]:
    blocks: list[Block] = []
    run: list[PageElement] = []
    for node in nodes:
        if isinstance(node, Tag) and _is_hidden(node):
            continue
        if isinstance(node, Tag) and (node.name in _BLOCKS or _holds_blocks(node)):
            blocks += [*_paragraph(run, offset), *_block(node, offset)]
            run = []
        else:
            run.append(node)
    return blocks + _paragraph(run, offset)


def _holds_blocks(tag: Tag) -> bool:
    return any(isinstance(node, Tag) and node.name in _BLOCKS for node in tag.descendants)


def _paragraph(run: list[PageElement], offset: int) -> list[Block]:
    line = offset + ((run[0].parent.sourceline if run and run[0].parent else None) or 1)
    marks = Block("text", line=line)
    lines = "".join(_inline(node, marks) for node in run).split("\n")
    text = "\n".join(map(one_line, lines)).strip()
    block = replace(marks, text=text, children=[])
    return [block] * bool(text or block.struck) + marks.children


def _block(tag: Tag, offset: int) -> list[Block]:
    blocks = _unmarked_block(tag, offset)
    if wikis.is_struck(tag):
        for block in list(walk(blocks)):
            if block.kind in ("text", "code", "heading"):
                struck = render([block]) if block.kind == "code" else block.text
                block.struck, block.text = (*block.struck, struck), ""
                block.kind = "text" if block.kind == "code" else block.kind
    elif wikis.is_stressed(tag) and [block.kind for block in blocks] == ["text"]:
        blocks[0].bold = (one_line(blocks[0].text),)
    return blocks


def _unmarked_block(tag: Tag, offset: int) -> list[Block]:
    line = offset + (tag.sourceline or 1)
    if tag.name in _CODE:
        return [Block("code", _verbatim(tag).strip("\n").rstrip(), line, info=_language(tag))]
    if tag.name in _HEADINGS:
        return [_heading(tag, line, int(tag.name[1]))]
    if omitted := attribute(tag, wikis.OMITTED):
        return [Block("omitted", omitted, line)]
    classes = attribute(tag, "class")
    if tag.name in ("summary", "dt") or _BOX_TITLE.search(classes):
        return [_heading(tag, line, BOX)]
    children = _blocks(tag.children, offset)
    style = "" if tag.name in _CONTAINERS and tag.name != "blockquote" else wikis.box_style(tag)
    if tag.name == "dd":
        return [*children, Block("end")]
    if style or tag.name == "details" or _BOX.search(classes):
        is_titled = tag.find(_is_box_title, recursive=False) and children and children[0].level
        if not is_titled:
            return box(style.capitalize(), line, children)
        return [replace(children[0], info=style), *children[1:], Block("end")]
    kind = _CONTAINERS.get(tag.name)
    if kind is None:
        return children
    if kind in ("list", "table", "row"):
        wanted: BlockKind = "row" if kind == "table" else "item"
        children = [c if c.kind == wanted else Block(wanted, "", line, [c]) for c in children]
    number = _number(tag, "start")
    block = Block(kind, "", line, children, start=number if tag.name == "ol" else None)
    if tag.name in ("td", "th"):
        block.span = _number(tag, "rowspan"), _number(tag, "colspan")
    elif kind == "table":
        _fill_spans(block)
    return _without_layout(block)


def _is_box_title(tag: Tag) -> bool:
    return tag.name == "summary" or bool(_BOX_TITLE.search(attribute(tag, "class")))


def _number(tag: Tag, name: str) -> int:
    text = attribute(tag, name).strip()
    return int(text) if re.fullmatch(r"[0-9]{1,6}", text) else 1


def _fill_spans(table: Block) -> None:
    """Put a cell in each row that it spans, and an empty one in each further column."""
    above: dict[int, tuple[Block, int]] = {}  # By column: a cell, and the row after its last.
    for number, row in enumerate(table.children):
        above = {column: held for column, held in above.items() if held[1] > number}
        own, cells = row.children[::-1], list[Block]()
        while own or len(cells) <= max(above, default=-1):
            if len(cells) in above:
                cells.append(above[len(cells)][0])
                continue
            cell = own.pop() if own else Block("item", line=row.line)
            rows, columns = cell.span
            columns = min(columns, _MAX_SPANNED_COLUMNS - len(cells)) if own or rows > 1 else 1
            for one in [cell, *(Block("item", line=row.line) for _ in range(columns - 1))]:
                if rows > 1 and len(cells) < _MAX_SPANNED_COLUMNS:
                    above[len(cells)] = one, number + rows
                cells.append(one)
        row.children = cells


def _without_layout(block: Block) -> list[Block]:
    """Unwrap a table that only lays things out, or a list that only holds collapsible boxes."""
    cells = block.children
    if block.kind == "table":
        cells = [cell for row in block.children for cell in row.children]
    content = [inner for cell in cells for inner in cell.children]
    if block.kind == "table" and (len(cells) == 1 or any(0 < b.level < BOX for b in content)):
        return box("", block.line, content) if len(cells) == 1 else content
    if block.kind == "list" and all(cell.children and cell.children[0].level for cell in cells):
        return content
    return [block]


def _inline(node: PageElement, marks: Block, targets: bool = True) -> str:
    """Return the node's text. `marks` gets what is bold or struck out, and images as children."""
    if not isinstance(node, Tag):
        return re.sub(r"\s+", " ", str(node)) if type(node) in (NavigableString, CData) else ""
    if node.name == "br":
        return "\n"
    if _is_hidden(node):
        return ""
    if node.name == "img":
        marks.children.append(image(attribute(node, "alt"), marks.line))
    if wikis.is_code(node) and not node.find(wikis.is_struck):
        text = code_span(_verbatim(node))
    else:
        text = "".join(_inline(child, marks, targets) for child in node.children)
    if wikis.is_struck(node):
        marks.struck += (one_line(text),) * bool(text.strip())
        return ""
    if wikis.is_stressed(node) and len(marks.bold) < _MAX_BOLD:
        marks.bold += (one_line(text),)
    return link(text, attribute(node, "href")) if node.name == "a" and targets else text


def _heading(tag: Tag, line: int, level: int) -> Block:
    marks = Block("text")
    text = "".join(_inline(child, marks, targets=False) for child in tag.children)
    title = one_line(text).rstrip("¶#\u200b ")
    return Block("heading", title, line, level=level, anchor=_anchor(tag), struck=marks.struck)


def _verbatim(tag: Tag) -> str:
    parts = (
        "\n" if isinstance(node, Tag) and node.name == "br" else str(node)
        for node in tag.descendants
        if type(node) in (NavigableString, CData) or getattr(node, "name", "") == "br"
    )
    return "".join(parts).replace("\xa0", " ")


def _language(pre: Tag) -> str:
    around = [pre.find("code"), pre, pre.parent, pre.parent and pre.parent.parent]
    for tag in filter(None, around):
        marks = f"{attribute(tag, 'class')} {attribute(tag, 'data-syntaxhighlighter-params')}"
        if match := _LANGUAGE.search(marks):
            return "" if match[1] in ("default", "none") else match[1]
    return ""


def _anchor(heading: Tag) -> str:
    """Return the heading's id, an id inside it, or that of the section that it opens."""
    for tag in [heading, *heading.find_all(True, limit=5)]:
        if name := attribute(tag, "id") or attribute(tag, "name"):
            return name
    parent = heading.parent or heading
    is_section = parent.name in ("section", "details") or "section" in attribute(parent, "class")
    return attribute(parent, "id") if is_section else ""
