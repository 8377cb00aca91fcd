"""Parse Word's .docx into blocks. A paragraph's `line` is its number in the document."""

import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import docx
from docx.oxml import parse_xml

from index.errors import WhyerrError
from whyerr.ingest.formats.documents.blocks import MAX_CHARACTERS, Block, image, render, too_long
from whyerr.ingest.formats.documents.office.document import assemble
from whyerr.ingest.formats.documents.office.paragraphs import (
    Paragraph,
    Span,
    Style,
    callout_of,
    omitted,
)
from whyerr.ingest.formats.documents.office.structure import table
from whyerr.ingest.formats.documents.office.word.styles import Styles, W, colours_of, value_of

MAX_UNPACKED_BYTES = 200_000_000
MAX_XML_BYTES = 20_000_000
MAX_PARAGRAPHS = 100_000
MAX_COLUMNS = 63  # Word's own limit.

_ID = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_OMITTED = {"altChunk": "an embedded document", "commentReference": "a reviewer's comment"}
_HYPERLINK = re.compile(r'HYPERLINK +"?([^" ]+)')
_TEMPLATE_DATE = "2013-12-23"  # Of every file that python-docx writes.


def parse_word(data: bytes) -> tuple[dict[str, Any], list[Block]]:
    archive = zipfile.ZipFile(io.BytesIO(data))
    # zipfile reads no more of a member than its declared size, so that can be trusted.
    members = archive.infolist()
    xml = sum(member.file_size for member in members if member.filename.endswith((".xml", ".rels")))
    if xml > MAX_XML_BYTES or sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
        raise WhyerrError(
            f"it unpacks to over {MAX_UNPACKED_BYTES // 10**6} MB, or {MAX_XML_BYTES // 10**6} MB "
            "without its pictures, which is the limit. Split it into smaller files"
        )
    if b"purl.oclc.org/ooxml" in archive.read("_rels/.rels"):
        raise WhyerrError('it is in Strict Open XML. Save it as a plain "Word Document (.docx)"')
    document: Any = docx.Document(io.BytesIO(data))
    if document.element.xpath("count(//w:p | //w:tc)") > MAX_PARAGRAPHS:
        raise WhyerrError(f"a Word file may hold {MAX_PARAGRAPHS:,} paragraphs and cells. Split it")
    reader = _Reader(document.part)
    paragraphs = list(reader.paragraphs(document.element.body))
    kinds = {block.kind for paragraph in paragraphs for block in paragraph.blocks}
    if kinds == {"omitted"} and not any(paragraph.styles for paragraph in paragraphs):
        raise WhyerrError("it holds only scans, pictures or embedded files. Add their text instead")
    core = reader.parts("core-properties", document.part.package)
    title = "".join(part.findtext("{*}title", "") for part in core)
    date = "".join(part.findtext("{*}modified", "") for part in core)[:10]
    return assemble(paragraphs, list(reader.margins()), title, date.replace(_TEMPLATE_DATE, ""))


def _name(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


def _find(element: Any, *names: str) -> Iterator[Any]:
    """Yield the outermost elements of these names. A fallback repeats what is before it."""
    for child in element:
        if _name(child) in names:
            yield child
        elif _name(child) != "Fallback":
            yield from _find(child, *names)


class _Reader:
    def __init__(self, part: Any) -> None:
        self._part = part
        self._styles = Styles(self.parts("styles", part), self.parts("numbering", part))
        notes = [*self.parts("footnotes", part), *self.parts("endnotes", part)]
        self._notes = {(_name(note), note.get(f"{W}id")): note for some in notes for note in some}
        self._line = self._characters = 0
        self._field = ""  # The instruction of the field that is open, such as a hyperlink.

    @staticmethod
    def parts(kind: str, source: Any) -> list[Any]:
        related = (one for one in source.rels.values() if one.reltype.endswith(f"/{kind}"))
        return [parse_xml(one.target_part.blob) for one in related]

    def margins(self) -> Iterator[str]:
        """Yield the text of the headers, footers and watermarks that the sections show."""
        main = self._part
        shown = (
            reference.get(_ID)
            for reference in main.element.iter(f"{W}headerReference", f"{W}footerReference")
            if reference.get(f"{W}type") != "first"
            or value_of(reference.getparent(), "titlePg") is not None
        )
        for id_ in dict.fromkeys(shown):
            self._part = main.related_parts[id_]
            root = self._part.element
            yield from (mark.get("string", "") for mark in root.iter("{*}textpath"))
            for paragraph in (p for one in _find(root, "p") for p in self._paragraph(one)):
                yield from "".join(t for t, s in paragraph.spans if not s.struck).split("\t")

    def paragraphs(self, parent: Any) -> Iterator[Paragraph]:
        for element in _find(parent, "p", "tbl", "altChunk"):
            if _name(element) == "altChunk":
                yield omitted(Block("omitted", _OMITTED["altChunk"], self._line))
            else:
                yield from (self._paragraph if _name(element) == "p" else self._table)(element)

    def _paragraph(self, element: Any) -> Iterator[Paragraph]:
        self._line += 1
        paragraph, style = self._styles.paragraph(element.find(f"{W}pPr"), self._line)
        after: list[Paragraph] = []
        spans = list(self._spans(element, style, after))
        if paragraph is None:
            return
        if paragraph.level is not None:
            spans = [(text.replace("\n", " "), style) for text, style in spans]
        lines = [paragraph]
        # After a line break, an item goes on under its marker.
        indent = paragraph.indent + 18 * bool(paragraph.marker)
        for text, own in spans or [("", style)]:
            first, *rest = text.split("\n")
            lines[-1].spans.append((first, own))
            lines += [replace(paragraph, spans=[(t, own)], marker="", indent=indent) for t in rest]
        for line in lines:
            typed = line.text[: len(line.text) - len(line.text.lstrip())]
            line.indent += 0 if line.is_code else 4 * len(typed.expandtabs())
        yield from lines
        yield from (replace(one, indent=one.indent + indent) for one in after)

    def _spans(self, parent: Any, style: Style, after: list[Paragraph]) -> Iterator[Span]:
        """Yield the text. Text boxes, pictures and footnotes go in `after`."""
        for element in parent:
            name = _name(element)
            if name == "r":
                if own := self._styles.run(element.find(f"{W}rPr"), style):
                    yield from self._spans(element, own, after)
            elif name in ("t", "delText") or name in _CHARACTERS:
                text = _CHARACTERS.get(name) or element.text or ""
                self._count(len(text))
                target = _HYPERLINK.search(self._field)
                yield text, replace(style, url=target[1]) if target else style
            elif name in ("instrText", "fldChar"):
                is_end = element.get(f"{W}fldCharType") == "end"
                self._field = "" if is_end else self._field[:2000] + (element.text or "")
            elif name in ("hyperlink", "fldSimple"):
                yield from self._spans(element, replace(style, url=self._url(element)), after)
            elif name in ("del", "moveFrom"):
                if name == "del":  # Text that was moved still holds, in its new place.
                    yield from self._spans(element, replace(style, struck=True), [])
            elif name in ("drawing", "pict", "object"):
                after += self._drawing(element)
            elif name in ("footnoteReference", "endnoteReference"):
                note = self._notes.pop((name.removesuffix("Reference"), element.get(f"{W}id")), ())
                line, found = self._line, list(self.paragraphs(note))
                after += [replace(one, line=line) for one in found]
            elif name in _OMITTED:
                after.append(omitted(Block("omitted", _OMITTED[name], self._line)))
            elif name not in ("pPr", "rPr", "Fallback"):
                yield from self._spans(element, style, after)

    def _count(self, characters: int) -> None:
        self._characters += characters
        if self._characters > MAX_CHARACTERS:
            raise too_long()

    def _url(self, element: Any) -> str:
        if related := self._part.rels.get(element.get(_ID)):
            anchor = element.get(f"{W}anchor")
            return f"{related.target_ref}#{anchor}" if anchor else str(related.target_ref)
        target = _HYPERLINK.search(element.get(f"{W}instr", ""))
        return target[1] if target else ""

    def _drawing(self, element: Any) -> list[Paragraph]:
        inside = [p for content in _find(element, "txbxContent") for p in self.paragraphs(content)]
        if inside:
            return _boxed(inside, callout_of(colours_of(element)))
        if not list(_find(element, "graphicData", "imagedata")) or list(_find(element, "wsp")):
            return []  # A line or an arrow.
        alt = " ".join(one.get("descr", "") for one in _find(element, "docPr"))
        return [omitted(image(alt, self._line))]

    def _table(self, element: Any) -> list[Paragraph]:
        rows: list[list[list[Paragraph]]] = []
        for row in _find(element, "tr"):
            skipped = min(MAX_COLUMNS, int(value_of(row, "trPr/gridBefore") or 0))
            cells: list[list[Paragraph]] = [[] for _ in range(skipped)]
            for cell in _find(row, "tc"):
                content = list(self.paragraphs(cell))
                above = rows[-1][len(cells) :] if rows else []
                if above and value_of(cell, "tcPr/vMerge") in ("", "continue"):
                    content = above[0]
                    self._count(sum(len(one.text + render(one.blocks)) for one in content))
                width = min(MAX_COLUMNS - len(cells), int(value_of(cell, "tcPr/gridSpan") or 1))
                cells += [content, *([] for _ in range(width - 1))]
            rows += [cells] if any(cells) else []
        inside = [paragraph for row in rows for cell in row for paragraph in cell]
        # A box may have a cell for its icon, or a row for its title.
        if all(sum(any(re.search(r"\w", p.text) for p in c) for c in row) < 2 for row in rows):
            looks = [*element.iterfind(f"{W}tblPr"), *element.iter(f"{W}tcPr")]
            callout = callout_of(colour for one in looks for colour in colours_of(one))
            if len(rows) < 3 or callout == "Warning":
                return _boxed(inside, callout)
            return inside
        if any(paragraph.level is not None for row in rows[1:] or rows for paragraph in row[0]):
            return inside  # It only lays out the page.
        return [table(rows)]


def _boxed(paragraphs: list[Paragraph], callout: str) -> list[Paragraph]:
    if callout != "Warning" and any(paragraph.level is not None for paragraph in paragraphs):
        return paragraphs
    warns = callout == "Warning" or any(p.callout == "Warning" for p in paragraphs)
    return [replace(p, callout="Warning" if warns else "Note", level=None) for p in paragraphs]
