"""Parse Markdown and MDX into blocks."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from whyerr.ingest.formats.documents.blocks import (
    BOX,
    CODE_SPAN,
    MAX_NESTING,
    Block,
    BlockKind,
    code_span,
    link,
    too_deep,
    without_ticks,
)
from whyerr.ingest.formats.documents.markup.wrappers import wrapper

# A longer paragraph keeps its marks: the inline parser's cost is not linear on all text.
MAX_MARKED_UP_CHARACTERS = 10_000

_CONTAINERS: dict[str, BlockKind] = {
    "blockquote_open": "quote",
    "bullet_list_open": "list",
    "ordered_list_open": "list",
    "list_item_open": "item",
    "table_open": "table",
    "tr_open": "row",
    "th_open": "item",
    "td_open": "item",
}
# Any other tag is a placeholder, as in "cannot open <file>".
_TAG = re.compile(
    r"<(/?)(a|abbr|b|big|blockquote|br|center|code|d[dlt]|del|details|div|em|figure|font|h[1-6r]|i"
    r"|iframe|img|ins|kbd|li|mark|[ou]l|p|picture|pre|s|samp|script|small|span|strong|style|su[bp]"
    r"|summary|t[dhrt]|table|tbody|thead|u|var|video)(?=[\s/>])|<!--|<[A-Z]\w* [^>]*=",
)
_MARKUP = re.compile(r"[*\[<\\&~]|(?<!\w)_")
_NAMED = re.compile(r"<(?:a|span|div) [^<>]{0,200}?\b(?:id|name)=[\"']([^\"'<>]{1,200})")
_HEADING_ID = re.compile(r"\\?\{(?::? *#|/\* *#?)([\w.:-]+)[^{}]{0,100}\}$")
_CROSS_REFERENCE = re.compile(r"(?<!\w)\[([^\[\]]{1,200})\]\[(?:[a-z][\w.-]{0,200})?\]")
_CHECKBOX = re.compile(r"\A\[[ xX]\] +")
_ALERT = re.compile(r"\[!(\w+)\][+-]?")
# Text from a web page, or "#" on some keyboards, has a no-break space that hides the marker.
_NO_BREAK_AFTER_MARKER = re.compile(r"^( *(?:#{1,6}|[-*+]|\d{1,9}[.)]))\xa0", re.M)


@cache
def _parser(mdx: bool) -> MarkdownIt:
    # A list takes two levels, and markdown-it drops what lies past its limit without a word.
    parser = MarkdownIt("commonmark", {"maxNesting": 2 * MAX_NESTING + 4})
    interrupts = ["paragraph", "reference", "blockquote", "list"]
    parser.block.ruler.before("fence", "wrapper", wrapper, {"alt": interrupts})
    return parser.enable("table").disable(["code"] if mdx else [])


def parse_markdown(text: str, mdx: bool = False) -> list[Block]:
    return _Reader(_parser(mdx)).read(text)


class _Reader:
    def __init__(self, parser: MarkdownIt) -> None:
        self._parser = parser
        self._references: dict[str, Any] = {}
        self._slugs: Counter[str] = Counter()
        self._names: list[str] = []  # Of anchors that stand just above a heading.

    def read(self, text: str) -> list[Block]:
        tokens: list[Token] = []
        source = _NO_BREAK_AFTER_MARKER.sub(r"\1 ", text).replace("\0", "\ufffd") + "\n"
        self._parser.block.parse(source, self._parser, self._references, tokens)
        if any(token.level > 2 * MAX_NESTING for token in tokens):
            raise too_deep()
        stack = [Block("item")]
        for before, token in zip([None, *tokens], tokens, strict=False):
            line = token.map[0] + 1 if token.map else stack[-1].line
            if kind := _CONTAINERS.get(token.type):
                start = int(token.attrs.get("start", 1)) if token.tag == "ol" else None
                stack.append(Block(kind, line=line, start=start))
            elif token.type.replace("_close", "_open") in _CONTAINERS:
                block = stack.pop()
                stack[-1].children += _unquoted(block) if block.kind == "quote" else [block]
            elif before and before.type == "heading_open":
                stack[-1].children.append(self._heading(token.content, int(before.tag[1]), line))
            else:
                stack[-1].children += self._leaf(token, line)
        return stack[0].children

    def _leaf(self, token: Token, line: int) -> Iterator[Block]:
        content = token.content
        if token.type in ("fence", "code_block"):
            yield Block("code", content.strip("\n"), line, info=token.info.strip())
        elif token.type == "box":
            yield Block("heading", self._inline(content)[0], line, level=BOX)
        elif token.type == "end":
            yield Block("end")
        elif token.type == "html_block" and content.lstrip().startswith("<!--"):
            yield from self._text(content.partition("-->")[2], line)
        elif token.type == "html_block" and _TAG.search(content):
            from whyerr.ingest.formats.documents.markup.html import parse_fragment

            blocks = parse_fragment(content, line)
            self._names = [] if blocks else _NAMED.findall(content)
            yield from blocks
        elif content:
            yield from self._text(content, line)

    def _text(self, source: str, line: int) -> Iterator[Block]:
        text, bold = self._inline(_CHECKBOX.sub("", source))
        if text:
            self._names = []
            yield Block("text", text, line, bold=bold)
        else:
            self._names += _NAMED.findall(source)

    def _heading(self, source: str, level: int, line: int) -> Block:
        names, self._names = [*_NAMED.findall(source), *self._names], []
        if match := _HEADING_ID.search(source):
            source, names = source[: match.start()], [match[1], *names]
        text = self._inline(source, targets=False)[0]
        slug = re.sub(r"[^\w -]", "", without_ticks(text).lower()).replace(" ", "-")
        seen = self._slugs[slug]
        self._slugs[slug] += 1
        anchor = names[0] if names else f"{slug}-{seen}" if seen else slug
        return Block("heading", text, line, level=level, anchor=anchor, names=tuple(names))

    def _inline(self, source: str, targets: bool = True) -> tuple[str, tuple[str, ...]]:
        """Return the text without inline markup, and the parts of it that were in bold."""
        if len(source) > MAX_MARKED_UP_CHARACTERS or not _MARKUP.search(CODE_SPAN.sub("", source)):
            return source.strip(), ()
        out: list[str] = []
        bold: list[str] = []
        opened: dict[str, tuple[int, str]] = {}
        for token in self._parser.parseInline(source, self._references)[0].children or []:
            tag, nesting, target = token.tag, token.nesting, str(token.attrs.get("href", ""))
            if token.type == "html_inline" and (html := _TAG.match(token.content)):
                tag, nesting = html[2] or "", -1 if html[1] else 1
                href = re.search(r"href=[\"']([^\"']*)", token.content)
                target = href[1] if href else ""
            if token.type == "code_inline":
                out.append(code_span(token.content))
            elif tag == "br":
                out.append("\n")
            elif nesting > 0:
                opened[tag] = len(out), target if targets else ""
            elif nesting < 0 and tag in opened:
                start, target = opened.pop(tag)
                inner = "".join(out[start:])
                if token.markup == "__" and inner.islower() and inner.isidentifier():
                    inner = f"__{inner}__"  # Python's, not bold.
                out[start:] = [code_span(inner) if tag in ("code", "tt") else link(inner, target)]
                bold += [inner.strip()] if tag in ("strong", "b") else []
            elif not nesting and token.type != "image":
                out.append(token.content)
        text = "".join(out).strip()
        return _without_cross_references(text) if "][" in text else text, tuple(bold)


def _without_cross_references(text: str) -> str:
    """Reduce `[text][name]` to its text. Only the site's generator knows the target."""
    inside = {at for span in CODE_SPAN.finditer(text) for at in range(*span.span())}
    return _CROSS_REFERENCE.sub(lambda m: m[0] if m.start() in inside else m[1], text)


def _unquoted(quote: Block) -> list[Block]:
    """Turn a quote that starts with `[!NOTE]`, GitHub's admonition, into a label and its text."""
    alert = _ALERT.match(quote.children[0].text) if quote.children else None
    if not alert:
        return [quote]
    quote.children[0].text = quote.children[0].text[alert.end() :].strip()
    return [Block("label", alert[1].capitalize(), quote.line), *quote.children]
