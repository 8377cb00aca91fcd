"""An answer being written: blocks of text, and citations whose quotes are verbatim."""

import re
from collections.abc import Mapping
from typing import Any

from index.entry import language_of
from index.record import Record, is_stub
from index.text.characters import printable
from rag.answer.prose import pieces, with_numbers
from rag.model import Block, BlockPart, Caution, Citation

# In characters. An explanation can be read on from its link, but half a fix is of no use.
_MAX_QUOTE, MAX_FIX = 1200, 8000
_MAX_ITEMS = 8
_NEVER_ESCAPED = re.compile(r"[^\\'\x00-\x1f\x7f-\U0010ffff]+")
_FILLER = re.compile(r"\W*(?:see (?:the )?\w+(?: \w+)?|n/?a|none|unknown|tbd)\W*", re.IGNORECASE)


class Draft:
    def __init__(self, *, whole: bool = False) -> None:
        self.whole = whole  # Else long fields are cut to what an answer has room for.
        self.values: Mapping[str, str] = {}  # Of the paste, by their placeholders.
        self.blocks: list[Block] = []
        self.warnings: list[Caution] = []
        self.is_cut = False  # Steps or asides were left out for length.
        self._citations: dict[tuple[str, str, str], Citation] = {}
        self.citations = self._citations.values()  # A live view.

    def say(self, kind: str, text: str, **more: Any) -> None:
        text = printable(text, straighten=kind != "note")  # A note has an id, which is copied.
        self.blocks.append(Block.model_validate({"kind": kind, "text": text, **more}))

    def cite(self, record: Record, field: str, quote: str, *, unconfirmed: bool = False) -> int:
        """Return the number of this citation, adding it if it is new."""
        n, key = len(self._citations) + 1, (record.id, field, quote)
        new = Citation(n=n, record_id=record.id, field=field, quote=quote, url=record.link)
        new.unconfirmed = unconfirmed
        return self._citations.setdefault(key, new).n

    def mention(self, kind: str, text: str, record: Record, **more: Any) -> None:
        """Add a block that names a record, citing a document's title or any other's message."""
        if record.title and record.provenance.kind.is_document:
            citation = self.cite(record, "title", excerpt(record.title))
        else:
            citation = self.cite(record, "errorMessage", excerpt(record.error_message))
        self.say(kind, text, citation=citation, **more)

    def quote(self, heading: str, kind: str, record: Record, /, **fields: Any) -> bool:
        """Quote the fields under a heading. Return whether any has text."""
        texts = [
            (field, text)
            for field, value in fields.items()
            for text in (value if isinstance(value, list) else [value])
            if text and says_something(text)
        ]
        if texts and heading:
            self.say("heading", heading)
        for n, (field, text) in enumerate(texts):
            if not self.whole and n == _MAX_ITEMS:
                self.say("text", f"The record has {len(texts) - n} more.")
                break
            self.item(kind, record, field, text)
        return bool(texts)

    def item(
        self,
        kind: str,
        record: Record,
        field: str,
        text: str,
        *,
        number: int | None = None,
        part: BlockPart | None = None,
    ) -> None:
        """Quote one text of a field."""
        limit = MAX_FIX if kind in ("step", "code") else _MAX_QUOTE
        quote = text if self.whole else excerpt(text, limit)
        shown = quote if quote.strip() == text.strip() else f"{quote} …"
        marks = {"citation": self.cite(record, field, quote), "part": part}
        if kind == "code":
            language = language_of(record.file_path or "").replace("jvm", "java")
            self.say(kind, shown, language=language, **marks)
            return
        for n, piece in enumerate(pieces(shown)):
            if kind == "step":
                piece = with_numbers(piece, self.values)
            if kind != "text" and not n:  # The item's own mark.
                lead = "" if piece.kind == "code" else piece.text
                self.say(kind, lead or "Use this:", number=number, **marks)
                if lead:
                    continue
            self.say(piece.kind, piece.text, language=piece.language or None, **marks)


def nested_quote(text: str) -> str:
    """Return a part of a text in a nested field that stands verbatim in the field's repr too."""
    printed = repr(text)
    lines = (line.strip() for line in text.split("\n"))
    whole = (line for line in lines if line and line[:3] not in ("```", "~~~") and line in printed)
    part = next(whole, "") or max(_NEVER_ESCAPED.findall(text), key=len, default="").strip()
    return excerpt(part)


def says_something(text: str) -> bool:
    return bool(text.strip()) and not _FILLER.fullmatch(text[:100]) and not is_stub(text)


def excerpt(text: str, limit: int = _MAX_QUOTE) -> str:
    """Return the text, or as many of its first paragraphs or sentences as fit."""
    text = text.strip("\n").rstrip()
    if len(text) <= limit:
        return text
    text = text.lstrip()
    ends = (text.rfind(mark, limit // 3, limit) for mark in ("\n\n", ". ", "\n", " "))
    return text[: next((end + 1 for end in ends if end > 0), limit)].rstrip()
