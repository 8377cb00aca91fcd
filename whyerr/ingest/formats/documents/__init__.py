"""Read runbooks, troubleshooting pages and error manuals: a section for each problem in them.

`formats` turns a page into blocks, `outline` nests them, `entries` picks out the problems, and
`fields` says what each one holds. Nothing in a page is run, and nothing that it includes is read.
"""

import re
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from index.errors import WhyerrError
from whyerr.ingest.formats.documents.blocks import MAX_CHARACTERS
from whyerr.ingest.formats.documents.entries import find_entries
from whyerr.ingest.formats.documents.fields import (
    Reproduction,
    fields_of,
    owner_in,
    reproduction_of,
)
from whyerr.ingest.formats.documents.markup import Kind, parse
from whyerr.ingest.formats.documents.messages import find_messages, without_borrowed
from whyerr.ingest.formats.documents.outline import outline

__all__ = ["Document", "Kind", "Reproduction", "Section", "kind_of", "read_document"]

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
class Section:
    """One problem. `fields` are a record's, and the `anchor` of a whole page is empty."""

    line: int
    anchor: str
    fields: dict[str, Any]
    reproduction: Reproduction | None = None


@dataclass(frozen=True)
class Document:
    front: dict[str, Any]
    sections: list[Section]


def kind_of(file_name: str, text: str) -> Kind | None:
    """A file's format, by its suffix or, where that says nothing, by how it starts."""
    suffix = PurePath(file_name).suffix.lower()
    if _SUFFIXES.get(suffix) == "html" and text.lstrip().startswith(("{%", "{#", "<%")):
        return None  # A template, of which pages are made.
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


def read_document(text: str, kind: Kind, name: str) -> Document:
    """`name` is the file's stem, which some manuals use as the error's code."""
    if len(text) > MAX_CHARACTERS:
        raise WhyerrError(
            f"a document may hold {MAX_CHARACTERS:,} characters. Split it into smaller pages"
        )
    front, blocks = parse(_plain_newlines(text), kind)
    page = outline(blocks, front.get("title", ""))
    entries = find_entries(page, name)
    shared = {"owner": front.get("owner") or owner_in(page.blocks), "tags": front.get("tags")}
    messages = without_borrowed([find_messages(entry) for entry in entries])
    sections = [
        Section(entry.line, entry.anchor, fields_of(entry, lines, shared), reproduction_of(entry))
        for entry, lines in zip(entries, messages, strict=True)
    ]
    return Document(front, sections)


def _plain_newlines(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
