"""A markdown-it rule for what site generators wrap content in: admonitions, tabs, components.

Each becomes a box, whose title may turn out to be a problem or a role.
"""

import re

from markdown_it.rules_block import StateBlock

from whyerr.ingest.formats.documents.blocks import style_of

_MAX_TAG_CHARACTERS = 2000
_INDENTED = re.compile(r"(?:!!!|\?\?\?\+?) *([\w-]+)[\w -]*(?:\"(.*)\")?|===[!+]? +()\"(.*)\"")
_COLONS = re.compile(r"(?::{3,}|/{3,}) *\{?([\w-]*)\}?[ |\[]*(.*?)\]?")
_ATTRIBUTES = r"(?:\s(?:\"[^\"]*\"|'[^']*'|\{[^{}]*\}|[^>])*+)?"
_COMPONENT = re.compile(rf"<(/?)([A-Z][a-z][\w.]*|details|div|section|aside){_ATTRIBUTES}/?>")
_SHORTCODE = re.compile(r"\{(?:\{[<%]|%-?) *(/|end)?([\w-]+)[^\n]*?(?:[>%]\}|%)\}")
_SUMMARY = re.compile(r"(?:<details[^>]*>\s*)?<summary[^>]*>(.*?)</summary>", re.S)
_TITLE = re.compile(r"\b(?:title|label|summary|header|question|name)=(?:\"([^\"]*)\"|'([^']*)')")
_TYPE = re.compile(r"\b(?:type|style|variant|color|class|className)=[\"']?([\w -]+)|^\S+ (\w+) ")
_NOISE = re.compile(r"\{:[^{}]*\}|\{/\*.*?\*/\}|\[\[?(?:_?TOC_?|toc)\]\]?", re.S)
_INCLUDE = re.compile(
    r"(?:-+8<-+|\{!>?|\{(?:\{[<%#]?|%-?) *(?:include[\w-]*|readfile|reuse)|\[!INCLUDE ?\[.*\]\("
    r"|!INCLUDE|:{1,3}include|@include:?|<<<|!\[\[)[ {]*(?:file=|src=)?[\"']?([^\s\"'!})\]]+).*",
    re.I,
)
_MODULE_LINE = re.compile(r"import .*['\"];?$|import \{$|export (?:const|default|function) ")
_UNTITLED = ("code-group", "tabs", "tab", "tab-set", "details", "div", "container")


def wrapper(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    start = state.bMarks[line] + state.tShift[line]
    if state.src[start : start + 1] not in "!?=:/<{[-ie@" or state.is_code_block(line):
        return False
    source = state.src[start : start + _MAX_TAG_CHARACTERS]
    first = source.partition("\n")[0].rstrip()
    if _MODULE_LINE.match(first) and not silent and not state.level:
        while line < end and not state.isEmpty(line):
            line += 1
        state.line = line
        return True
    found = _tokens(source, first)
    if found is None:
        return False
    if silent:
        return True
    tokens, length = found
    for kind, title, *style in tokens:
        token = state.push(kind, "", 0)
        token.content, token.info, token.map = title, "".join(style), [line, line + 1]
    state.line = min(end, line + source.count("\n", 0, length) + 1)
    if not tokens or tokens[-1][0] not in ("end", "include"):
        _indented_content(state, state.sCount[line], end)
    if _INDENTED.fullmatch(first):
        state.push("end", "", 0)
    return True


def _tokens(source: str, first: str) -> tuple[list[tuple[str, ...]], int] | None:
    """Return the tokens for a line that only opens or closes a wrapper, and its source's length.

    A token is its kind, its text and, for a box, its style.
    """
    if match := _INCLUDE.fullmatch(first):
        return [("include", match[1])], 0
    if match := _INDENTED.fullmatch(first):
        title = match[2] or match[4] or (match[1] or "").capitalize()
        return [("box", title, style_of(match[1] or "tab"))], 0
    if match := _COLONS.fullmatch(first):
        name = "" if match[1] in _UNTITLED else match[1].capitalize()
        return [("box", match[2] or name, style_of(match[1])) if match[1] else ("end", "")], 0
    if match := _SUMMARY.match(source):
        rest = source[match.end() :].partition("\n")[0]
        closed = [("end", "")] if "</details>" in rest else []
        return [("box", match[1].strip()), ("prose", rest), *closed], match.end()
    match = _NOISE.match(source) or _COMPONENT.match(source) or _SHORTCODE.match(source)
    if not match:
        return None
    rest = source[match.end() :].partition("\n")[0]
    if rest.strip() and (match.re is not _COMPONENT or match[2] in ("div", "section")):
        return None
    tokens: list[tuple[str, ...]] = []
    if match.re is not _NOISE and match[0].endswith("/>"):  # MDX's way to include a file.
        tokens = [("include", f"<{match[2]} />")]
    elif match.re is not _NOISE:
        title = _TITLE.search(match[0])
        if match[1]:
            tokens = [("end", "")]
        elif match[2] != "details" or title:
            tokens = [("box", title[1] or title[2] or "" if title else "", _style(match))]
    if rest.strip():
        text, closing, _ = rest.partition(f"</{match[2]}>")
        if not closing:
            return None
        tokens += [("prose", text), ("end", "")]
    return tokens, match.end()


def _style(tag: re.Match[str]) -> str:
    """Return a component's style, by its type or else its name: <Callout type="warning">."""
    types = " ".join(one[1] or one[2] for one in _TYPE.finditer(tag[0].lstrip("<{%- ")))
    words = re.findall(r"\w+", types)[::-1]  # In "alert alert-info", the last one counts.
    return next(filter(None, map(style_of, [*words, tag[2]])), "")


def _indented_content(state: StateBlock, indent: int, end: int) -> None:
    """Parse what is indented under a wrapper as prose, where CommonMark would see code."""
    first = state.skipEmptyLines(state.line)
    if first < end and state.sCount[first] > indent:
        outer, state.blkIndent = state.blkIndent, min(state.sCount[first], indent + 4)
        state.level += 1
        state.md.block.tokenize(state, first, end)
        state.level -= 1
        state.blkIndent = outer
