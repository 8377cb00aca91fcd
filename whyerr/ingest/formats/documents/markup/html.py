"""Parse HTML, as wikis and site generators export it, into blocks."""

import re
import warnings
from collections.abc import Iterable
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
    link,
    one_line,
    without_ticks,
)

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
    "thead center form ac:structured-macro ac:rich-text-body".split()
)
_HIDDEN = set(
    "head title script style nav footer button svg noscript template ac:parameter".split()
)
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
        _attribute(meta, "name") or _attribute(meta, "property"): _attribute(meta, "content")
        for meta in soup.find_all("meta", content=True)
    }
    front.pop("", None)
    if canonical := soup.find("link", rel="canonical"):
        front["url"] = _attribute(canonical, "href")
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
            return _Soup(text, "html.parser")
    except ParserRejectedMarkup:
        raise WhyerrError("its HTML is too broken to parse. Export it again") from None


def _attribute(tag: Tag, name: str) -> str:
    value = tag.get(name) or ""
    return value if isinstance(value, str) else " ".join(value)


def _is_hidden(tag: Tag) -> bool:
    marks = f"{_attribute(tag, 'class')} {'' if tag.name == 'section' else _attribute(tag, 'id')}"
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
    bold: list[str] = []
    lines = "".join(_inline(node, bold) for node in run).split("\n")
    text = "\n".join(map(one_line, lines)).strip()
    if not text:
        return []
    line = run[0].parent.sourceline if run[0].parent else None
    return [Block("text", text, offset + (line or 1), bold=tuple(bold))]


def _block(tag: Tag, offset: int) -> list[Block]:
    line = offset + (tag.sourceline or 1)
    if tag.name in _CODE:
        return [Block("code", _verbatim(tag).strip("\n").rstrip(), line, info=_language(tag))]
    if tag.name in _HEADINGS:
        return [Block("heading", _title(tag), line, level=int(tag.name[1]), anchor=_anchor(tag))]
    classes = _attribute(tag, "class")
    if tag.name in ("summary", "dt") or re.search(r"expand-control|admonition-title", classes):
        return [Block("heading", _title(tag), line, level=BOX, anchor=_anchor(tag))]
    children = _blocks(tag.children, offset)
    if tag.name in ("details", "dd") or re.search(r"expand-container|admonition(?!-)", classes):
        return [*children, Block("end")]
    kind = _CONTAINERS.get(tag.name)
    if kind is None:
        return children
    if kind in ("list", "table", "row"):
        wanted: BlockKind = "row" if kind == "table" else "item"
        children = [c if c.kind == wanted else Block(wanted, "", line, [c]) for c in children]
    start = _attribute(tag, "start")
    number = int(start) if re.fullmatch(r"[0-9]{1,6}", start) else 1
    block = Block(kind, "", line, children, start=number if tag.name == "ol" else None)
    return _without_layout(block)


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


def _inline(node: PageElement, bold: list[str], targets: bool = True) -> str:
    if not isinstance(node, Tag):
        return re.sub(r"\s+", " ", str(node)) if type(node) is NavigableString else ""
    if node.name == "br":
        return "\n"
    if _is_hidden(node):
        return ""
    if node.name in ("code", "tt", "samp"):
        return code_span(_verbatim(node))
    text = "".join(_inline(child, bold, targets) for child in node.children)
    if node.name in ("b", "strong") or re.search(r"weight: *(bold|700)", _attribute(node, "style")):
        bold.append(one_line(text))
    return link(text, _attribute(node, "href")) if node.name == "a" and targets else text


def _title(tag: Tag) -> str:
    return one_line(_inline(tag, [], targets=False)).rstrip("¶#\u200b ")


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
        marks = f"{_attribute(tag, 'class')} {_attribute(tag, 'data-syntaxhighlighter-params')}"
        if match := _LANGUAGE.search(marks):
            return "" if match[1] in ("default", "none") else match[1]
    return ""


def _anchor(heading: Tag) -> str:
    """Return the heading's id, an id inside it, or that of the section that it opens."""
    for tag in [heading, *heading.find_all(True, limit=5)]:
        if name := _attribute(tag, "id") or _attribute(tag, "name"):
            return name
    parent = heading.parent or heading
    is_section = parent.name in ("section", "details") or "section" in _attribute(parent, "class")
    return _attribute(parent, "id") if is_section else ""
