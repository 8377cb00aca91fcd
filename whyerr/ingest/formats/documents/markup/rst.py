"""Parse reStructuredText into blocks.

docutils gives the structure. It is shown every directive as a comment, so that none of them runs,
and no inline markup, as it knows neither Sphinx's roles nor its directives.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from docutils import frontend, nodes, utils
from docutils.parsers.rst import Parser, states

from index.errors import WhyerrError
from whyerr.ingest.formats.documents.blocks import (
    BOX,
    MAX_CHARACTERS,
    MAX_NESTING,
    Block,
    BlockKind,
    box,
    code_span,
    image,
    included,
    link,
    one_line,
    style_of,
    too_deep,
    without_ticks,
)

# docutils copies the rest of the text for each list and comment, so long documents cost far more.
MAX_LINES = 20_000

_MASK = "\ue000"  # For a directive's first colon. It is as wide, so tables stay aligned.
_DIRECTIVE_COLON = re.compile(r"(\.\. +(?:\|[^|\n]{1,200}\| +)?[\w.:+-]{1,200} ?):(?=:(?:\s|$))")
# An option is ":name: value". A line that starts with a role, as ":file:`a`" does, is text.
_OPTIONS = r"(?: *:[\w-]+:(?: .*)?(?:\n|$))*"
_DIRECTIVE = re.compile(rf"(?:\|(.+?)\| +)?([\w.:+-]+) ?{_MASK}: *(.*)\n?({_OPTIONS})")
_INLINE = re.compile(
    r"(?<!`)``(?P<code>\S.{0,2000}?)``(?!`)"
    r"|(?<![\w`])(?::(?P<role>[\w:-]{1,40}):)?`(?P<text>[^`]{1,1000})`(?P<link>__?)?"
    r"|(?<![\w*])\*\*(?P<bold>[^\s*][^*]{0,1000})\*\*"
    r"|(?<![\w*])\*(?P<emphasis>[^\s*][^*]{0,1000})(?<!\s)\*(?!\w)"
    r"|\|(?P<substitution>\w[\w -]{0,100})\|_{0,2}"
    r"|(?<![\w.-])(?P<word>[A-Za-z][\w.-]{0,100})_(?!\w)"
    r"|\\(?P<escaped>[ *`_|\\]|(?<=`\\)\w)",
    re.S,
)
_PROSE_ROLES = set("ref doc term abbr guilabel menuselection dfn emphasis strong pep rfc".split())
_CODE_DIRECTIVES = set("code code-block sourcecode parsed-literal doctest console math".split())
_NOT_TEXT = set(
    "raw toctree contents index highlight module currentmodule sectionauthor moduleauthor role "
    "default-role".split()
)
_ADMONITIONS = set("note warning tip hint important caution danger attention seealso todo".split())
_FIELDS = ("repo", "owner", "url", "tags", "title")
_CONTAINERS: dict[str, BlockKind] = {
    **dict.fromkeys(("bullet_list", "enumerated_list"), "list"),
    **dict.fromkeys(("list_item", "entry"), "item"),
    "block_quote": "quote",
    "table": "table",
    "row": "row",
}


class _NoInlineMarkup(states.Inliner):
    def parse(self, text: str, *args: Any, **kwargs: Any) -> Any:
        return [nodes.Text(text)], []

    def init_customizations(self, settings: Any) -> None:
        pass

    def adjust_uri(self, uri: str) -> str:
        return uri


@cache
def _settings() -> Any:
    settings = frontend.get_default_settings(Parser)
    settings.report_level = settings.halt_level = 5
    settings.file_insertion_enabled = settings.raw_enabled = settings.warning_stream = False
    settings.line_length_limit = MAX_CHARACTERS
    return settings


def parse_rst(text: str) -> tuple[dict[str, Any], list[Block]]:
    if text.count("\n") > MAX_LINES:
        raise WhyerrError(f"reStructuredText may have {MAX_LINES:,} lines. Split the file")
    tree = _tree(_DIRECTIVE_COLON.sub(rf"\1{_MASK}", text))
    reader = _Reader(tree)
    return reader.front, list(reader.blocks(tree.children, 0, 0))


def _tree(text: str) -> nodes.document:
    document = utils.new_document("document", _settings())
    Parser(inliner=_NoInlineMarkup()).parse(text, document)
    return document


def _source(node: nodes.Node) -> str:
    return node.astext().replace(_MASK, ":")


class _Reader:
    def __init__(self, tree: nodes.document) -> None:
        self.front: dict[str, Any] = {}
        self._targets = {
            name: target.get("refuri", "")
            for target in tree.findall(nodes.target)
            for name in target["names"]
        }
        found = (_DIRECTIVE.match(comment.astext()) for comment in tree.findall(nodes.comment))
        self._substitutions = {m[1]: m[3][:200] for m in found if m and m[2] == "replace"}
        self._labels: list[str] = []
        self._ids: Counter[str] = Counter()
        self._level = 0

    def blocks(self, children: Iterable[Any], offset: int, depth: int) -> Iterator[Block]:
        if depth > 2 * MAX_NESTING:
            raise too_deep()
        for node in children:
            yield from self._block(node, offset, depth + 1)

    def _block(self, node: Any, offset: int, depth: int) -> Iterator[Block]:
        name = node.tagname
        line = offset + next((n.line for n in node.findall(nodes.Element) if n.line), 1)
        if name == "target":
            self._labels += [] if node.get("refuri") else node["names"]
        elif name == "section":
            self._level += 1
            yield self._heading(node[0], max(1, offset + node[0].line - 1))
            yield from self.blocks(node[1:], offset, depth)
            self._level -= 1
        elif name == "comment":
            yield from self._directive(node.astext(), line, depth)
        elif name in ("literal_block", "doctest_block"):
            yield Block("code", _source(node), line)
        elif name == "system_message":
            # Where docutils gives up on some text, this is all that is left of it.
            lost = node.findall(nodes.literal_block) if node["level"] > 2 else []
            yield from (self._text(_source(text), line) for text in lost)
        elif name == "field":
            key, value = _source(node[0]), one_line(_source(node[1]))
            if self._level <= 1 and key.lower() in _FIELDS:
                self.front.setdefault(key.lower(), value)
            elif value:
                yield self._text(f"**{key}:** {value}", line)
        elif name == "definition_list_item":
            title = self._text(" : ".join(map(_source, node[:-1])), line).text
            yield from box(title, line, list(self.blocks(node[-1], offset, depth)))
        elif kind := _CONTAINERS.get(name):
            children = list(self.blocks(node, offset, depth))
            if kind == "quote" and all(child.kind == "list" for child in children):
                yield from children  # Only indented for the eye.
            else:
                start = node.get("start", 1) if name == "enumerated_list" else None
                yield Block(kind, "", line, children, start=start)
        elif isinstance(node, nodes.TextElement):
            self._labels = []
            yield self._text(_source(node), line)
        elif isinstance(node, nodes.Element):
            yield from self.blocks(node, offset, depth)

    def _heading(self, title: nodes.Node, line: int) -> Block:
        text = self._text(_source(title), line).text
        labels, self._labels = tuple(self._labels), []
        slug = nodes.make_id(labels[0] if labels else without_ticks(text))
        seen = self._ids[slug]
        self._ids[slug] += 1
        anchor = f"{slug}-{seen}" if seen else slug
        level = min(self._level, BOX - 1)
        return Block("heading", text, line, level=level, anchor=anchor, names=labels)

    def _directive(self, source: str, line: int, depth: int) -> Iterator[Block]:
        match = _DIRECTIVE.match(source)
        if not match or match[1] or match[2] in _NOT_TEXT:
            return
        name, argument, body = match[2].lower(), match[3], source[match.end() :].strip("\n")
        if name == "meta":
            self.front.update(re.findall(r":([\w-]+): *(.*)", match[4]))
            return
        file = re.search(r":(?:file|url): *(.*)", match[4])
        if name in ("include", "literalinclude") or file:
            yield included(file[1] if file else argument, line)
            return
        if name == "image":
            yield image("", line)
            return
        if name in _CODE_DIRECTIVES or name == "csv-table":
            yield Block("code", body.replace(_MASK, ":"), line, info=argument)
            return
        title, classes = argument, re.findall(r":class: *(\S+)", match[4])
        style = style_of("".join(classes[:1])) or style_of("danger" if name == "error" else name)
        if name in _ADMONITIONS or name == "error":
            gap = "\n" if source[match.end() :].startswith("\n") else ""
            title = name.replace("seealso", "see also").replace("error", "danger").title()
            body = f"{argument}\n{gap}{body}"
        elif name.startswith(("version", "deprecated")):
            title = f"{name.removeprefix('version').title()} in {argument}"
            style = "note"
        content = list(self.blocks(_tree(body).children, line, depth + 1)) if body.strip() else []
        if name == "list-table" and content and content[0].kind == "list":
            rows = [item.children[0] for item in content[0].children if item.children]
            yield Block("table", "", line, [Block("row", "", r.line, r.children) for r in rows])
        else:
            yield from box(self._text(title, line).text, line, content, style)

    def _text(self, source: str, line: int) -> Block:
        bold: list[str] = []
        struck: list[str] = []

        def plain(match: re.Match[str]) -> str:
            if match["code"]:
                return code_span(match["code"])
            if match["role"] in ("strike", "del", "strikethrough"):  # The usual custom roles.
                struck.append(one_line(match["text"]))
                return ""
            if match["text"]:
                return self._interpreted(one_line(match["text"]), match["role"], match["link"])
            if match["bold"]:
                bold.append(_INLINE.sub(plain, match["bold"]))
                return bold[-1]
            if match["word"] and match["word"].lower() in self._targets:
                return link(match["word"], self._targets[match["word"].lower()])
            if match["escaped"]:
                return match["escaped"].strip()
            return match["emphasis"] or self._substitutions.get(match["substitution"], match[0])

        text = _INLINE.sub(plain, source).strip()
        return Block("text", text, line, bold=tuple(bold), struck=tuple(struck))

    def _interpreted(self, text: str, role: str | None, is_link: str | None) -> str:
        shown, bracket, target = text.rpartition("<")
        if not (bracket and text.endswith(">") and (role or is_link)):
            shown, target = text, ""
        shown, target = shown.strip() or target[:-1], target[:-1].replace(" ", "")
        if is_link:
            return link(shown, target or self._targets.get(shown.lower(), ""))
        if role in _PROSE_ROLES:
            return shown
        if role and shown.startswith("~"):
            shown = shown[1:].rpartition(".")[2]
        return code_span(shown.lstrip(".!") if role and role != "file" else shown)
