"""Parse Markdown and MDX into blocks."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import pairwise
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from whyerr.ingest.formats.documents.blocks import (
    BOX,
    CODE_SPAN,
    MAX_NESTING,
    Block,
    BlockKind,
    box,
    code_span,
    image,
    included,
    link,
    mask_code_spans,
    style_of,
    too_deep,
    without_ticks,
)
from whyerr.ingest.formats.documents.markup.wrappers import wrapper
from whyerr.ingest.formats.documents.roles import Role, role_of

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
    r"|iframe|img|ins|kbd|li|mark|[ou]l|p|picture|pre|s|samp|script|small|span|strike|strong|style"
    r"|su[bp]|summary|t[dhrt]|table|tbody|thead|u|var|video)(?=[\s/>])|<!--|<[A-Z]\w* [^>]*=",
)
_MARKUP = re.compile(r"[*\[<\\&~]|(?<!\w)_")
_NAMED = re.compile(r"<(?:a|span|div) [^<>]{0,200}?\b(?:id|name)=[\"']([^\"'<>]{1,200})")
_HEADING_ID = re.compile(r"\\?\{(?::? *#|/\* *#?)([\w.:-]+)[^{}]{0,100}\}$")
_CROSS_REFERENCE = re.compile(r"(?<!\w)\[([^\[\]]{1,200})\]\[(?:[a-z][\w.-]{0,200})?\]")
_CHECKBOX = re.compile(r"\A\[[ xX]\] +")
_ALERT = re.compile(r"\[!(\w+)\][+-]?")
_PLAIN_ALERT = re.compile(r"[^\w`]{0,4}(\w+)[:!]? *(?:\n|\Z)")
_MYST = re.compile(r"\{(include|warning|danger|caution|important|attention|note|tip)\} *(.*)")
_PIPE = re.compile(r"(?<!\\)\|")
_STRUCK = ("s", "del", "strike")
# Text from a web page, or "#" on some keyboards, has a no-break space that hides the marker.
_NO_BREAK_AFTER_MARKER = re.compile(r"^( *(?:#{1,6}|[-*+]|\d{1,9}[.)]))\xa0", re.M)


@cache
def _parser(mdx: bool) -> MarkdownIt:
    # A list takes two levels, and markdown-it drops what lies past its limit without a word.
    parser = MarkdownIt("commonmark", {"maxNesting": 2 * MAX_NESTING + 4})
    interrupts = ["paragraph", "reference", "blockquote", "list"]
    parser.block.ruler.before("fence", "wrapper", wrapper, {"alt": interrupts})
    return parser.enable(["table", "strikethrough"]).disable(["code"] if mdx else [])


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
        _restore_pipes(tokens, source.split("\n"))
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
        if token.type == "fence" and (directive := _MYST.fullmatch(token.info.strip())):
            if directive[1] == "include":
                yield included(directive[2], line)
            else:
                inner = self.read("\n" * line + content)
                title = directive[2] or directive[1].capitalize()
                yield from box(title, line, inner, style_of(directive[1]))
        elif token.type in ("fence", "code_block"):
            yield Block("code", content.strip("\n"), line, info=token.info.strip())
        elif token.type == "box":
            yield Block("heading", self._inline(content).text, line, level=BOX, info=token.info)
        elif token.type == "include":
            yield included(content, line)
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
        block = self._inline(_CHECKBOX.sub("", source))
        if block.text or block.struck:
            self._names = []
            yield replace(block, line=line, children=[])
        else:
            self._names += _NAMED.findall(source)
        yield from (replace(one, line=line) for one in block.children)

    def _heading(self, source: str, level: int, line: int) -> Block:
        names, self._names = [*_NAMED.findall(source), *self._names], []
        if match := _HEADING_ID.search(source):
            source, names = source[: match.start()], [match[1], *names]
        block = self._inline(source, targets=False)
        text, struck = block.text, block.struck
        slug = re.sub(r"[^\w -]", "", without_ticks(text).lower()).replace(" ", "-")
        seen = self._slugs[slug]
        self._slugs[slug] += 1
        anchor = names[0] if names else f"{slug}-{seen}" if seen else slug
        return Block("heading", text, line, [], level, anchor, tuple(names), struck=struck)

    def _inline(self, source: str, targets: bool = True) -> Block:
        """Return the text without inline markup, and with its images as children."""
        if len(source) > MAX_MARKED_UP_CHARACTERS or not _MARKUP.search(CODE_SPAN.sub("", source)):
            return Block("text", source.strip())
        out: list[str] = []
        bold: list[str] = []
        struck: list[str] = []
        images: list[Block] = []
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
                if tag in _STRUCK:
                    struck.append(out.pop().strip())
            elif token.type == "image":
                images.append(image(token.content, 1))
            elif not nesting:
                out.append(token.content)
        text = "".join(out).strip()
        text = _without_cross_references(text) if "][" in text else text
        return Block("text", text, children=images, bold=tuple(bold), struck=tuple(struck))


def _restore_pipes(tokens: list[Token], lines: list[str]) -> None:
    """Split again the rows that have more cells than their header, which the parser cuts short."""
    names: list[str] = []
    cells: list[str] = []
    for before, token in pairwise(tokens):
        if token.type == "table_open":
            names = []
        elif before.type == "th_open":
            names.append(token.content)
        elif token.type == "tr_open" and token.map:
            cells = _cells(lines[token.map[0]], names)[::-1] if names else []
        elif before.type == "td_open" and cells:
            token.content = cells.pop()


def _cells(line: str, names: list[str]) -> list[str]:
    """Return a row's cells. A pipe in code is text, and any other one too many is the fix's."""
    line = re.sub(r"^\||(?<!\\)\|$", "", line.strip("> \t"))
    if len(_PIPE.findall(line)) == len(names) - 1 and not _has_open_span(_PIPE.split(line)):
        return []
    cuts = [pipe.start() for pipe in _PIPE.finditer(mask_code_spans(line))]
    while len(cuts) >= len(names) and not line[cuts[-1] + 1 :].strip():  # Empty cells too many.
        line = line[: cuts.pop()]
    roles = [role_of(name) for name in names]
    fix = roles.index(Role.FIX) if Role.FIX in roles else len(names) - 1
    del cuts[fix : fix + max(0, len(cuts) + 1 - len(names))]
    cells = [line[a + 1 : b].strip() for a, b in pairwise([-1, *cuts, len(line)])]
    return [cell.replace("\\|", "|") for cell in cells] + [""] * (len(names) - len(cells))


def _has_open_span(cells: list[str]) -> bool:
    return sum(cell.count("`") % 2 for cell in cells) > 1


def _without_cross_references(text: str) -> str:
    """Reduce `[text][name]` to its text. Only the site's generator knows the target."""
    inside = {at for span in CODE_SPAN.finditer(text) for at in range(*span.span())}
    return _CROSS_REFERENCE.sub(lambda m: m[0] if m.start() in inside else m[1], text)


def _unquoted(quote: Block) -> list[Block]:
    """Turn a quote that starts with `[!NOTE]`, or with a line of just "Warning", into a box."""
    first, *rest = quote.children or [quote]
    alert = _ALERT.match(first.text) or _PLAIN_ALERT.match(first.text)
    if not alert or first.kind != "text" or not (alert[0].startswith("[") or style_of(alert[1])):
        return [quote]
    first.text = first.text[alert.end() :].strip()
    return box(alert[1].capitalize(), quote.line, [first, *rest] if first.text else rest)
