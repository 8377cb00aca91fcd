"""Read runbooks, troubleshooting guides and error manuals: a section for each problem in them.

`markup` parses a document into blocks, `outline` nests them, `sections` picks out the problems,
`sorting` tells each one's steps from its warnings and notes, `pages` adds what holds for all of
them, and `fields` makes a record's fields. Nothing is run, and no included file is read.
"""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from whyerr.ingest.formats.documents.blocks import MAX_CHARACTERS, Block, too_long, without_ticks
from whyerr.ingest.formats.documents.error_codes import leading_code
from whyerr.ingest.formats.documents.facts import owner_in
from whyerr.ingest.formats.documents.fields import (
    Reproduction,
    fields_of,
    pieces_of,
    reproduction_of,
)
from whyerr.ingest.formats.documents.markup import Kind, parse
from whyerr.ingest.formats.documents.messages import find_messages, own_messages
from whyerr.ingest.formats.documents.outline import outline
from whyerr.ingest.formats.documents.pages import Page
from whyerr.ingest.formats.documents.sections import find_sections
from whyerr.ingest.formats.documents.titles import is_readme

__all__ = ["Document", "Kind", "ParsedSection", "Reproduction", "kind_of", "read_document"]

_SUFFIXES: dict[str, Kind] = {
    **dict.fromkeys((".md", ".markdown", ".mdown", ".mkd"), "markdown"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
    **dict.fromkeys((".rst", ".rest"), "rst"),
    ".mdx": "mdx",
}
_HTML = re.compile(r"\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html|body|h[12])\b", re.I)
_RST = re.compile(r"^\.\. (?:_[^\n:]+:|[\w:-]+::)|\w::\n\n +\S|:\w{1,20}:`", re.M)
_MARKDOWN = re.compile(r"^```|^#{2,4} \w.*\n\n|\A---\n\w+:|\A# \w.*\n\n(?:.+\n)*?\w+ \w+ \w", re.M)
_UNDERLINED = re.compile(r"^\w.*\n([=~^*-])\1{3,}$", re.M)


@dataclass(frozen=True)
class ParsedSection:
    """One problem, with its record's `fields`. If it is the whole document, it has no `anchor`."""

    line: int
    anchor: str
    fields: dict[str, Any]
    reproduction: Reproduction | None = None


@dataclass(frozen=True)
class Document:
    front: dict[str, Any]  # The front matter, as `markup.front.normalised` gives it.
    sections: list[ParsedSection]


def kind_of(file_name: str, text: str) -> Kind | None:
    """Return a document's format, by its suffix or, for .txt and none, by how it starts."""
    suffix = PurePath(file_name).suffix.lower()
    if _SUFFIXES.get(suffix) == "html" and text.lstrip().startswith(("{%", "{#", "<%")):
        return None  # A template.
    if suffix not in ("", ".txt"):
        return _SUFFIXES.get(suffix)
    head = _plain_newlines(text[:20_000])
    if "\0" in head or head.lstrip().startswith(("#!", "{", "[{")):
        return None
    if _HTML.match(head):
        return "html"
    if _RST.search(head) and "\n```" not in head:
        return "rst"
    if _MARKDOWN.search(head):
        return "markdown"
    return "rst" if _UNDERLINED.search(head) else None


def read_document(text: str, kind: Kind, name: str, *, as_written: bool = False) -> Document:
    """Return the problems that the text treats. `name` is the file's stem, which may be a code.

    With `as_written`, all under "Fix" is a step, and each section stands alone.
    """
    if len(text) > MAX_CHARACTERS:
        raise too_long()
    return document_of(*parse(_plain_newlines(text), kind), name, as_written=as_written)


def document_of(
    front: dict[str, Any], blocks: list[Block], name: str, *, as_written: bool = False
) -> Document:
    """Return the problems in any format's blocks. `front` is normalised."""
    root = outline(blocks, front.get("title", ""))
    sections = find_sections(root, name)
    shared = {"owner": front.get("owner") or owner_in(root.blocks), "tags": front.get("tags")}
    messages = own_messages([find_messages(section) for section in sections])
    pairs = list(zip(sections, messages, strict=True))
    own = {one.node: pieces_of(one, texts, as_written) for one, texts in pairs}
    without_message = [one.node for one, texts in pairs if not texts] if any(messages) else []
    page = None if as_written else Page(root, front, own, without_message, is_readme(name))
    firsts = [leading_code(texts[0]) if texts and page else "" for texts in messages]
    shares = Counter(firsts)
    # With several sections, nothing says which one the page's alert is about.
    alerts = front.get("alert", "").split(", ") if len(sections) == 1 else []
    parsed = []
    for (one, texts), code in zip(pairs, firsts, strict=True):
        pieces = page.pieces(one) if page else own[one.node]
        about = {"pageTitle": without_ticks(root.title), **page.standing(one)} if page else {}
        fields = fields_of(
            one, texts, pieces, shared | about, [code] * (shares[code] == 1) + alerts
        )
        parsed.append(ParsedSection(one.line, one.anchor, fields, reproduction_of(one)))
    return Document(front, parsed)


def _plain_newlines(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
