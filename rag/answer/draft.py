"""An answer being written: blocks of text, and citations whose quotes are verbatim."""

import re
from collections.abc import Mapping
from typing import Any

from index.entry import language_of
from index.record import Record, is_stub
from index.text.characters import printable
from rag.answer.prose import pieces, with_numbers
from rag.model import Block, Citation

# In characters. An explanation can be read on from its link, but half a fix is of no use.
_MAX_QUOTE, _MAX_FIX = 1200, 8000
_MAX_ITEMS, _MAX_STEPS = 8, 20
_FILLER = re.compile(r"\W*(?:see (?:the )?\w+(?: \w+)?|n/?a|none|unknown|tbd)\W*", re.IGNORECASE)


class Draft:
    def __init__(self, *, whole: bool = False) -> None:
        self.whole = whole  # Else long fields are cut to what an answer has room for.
        self.values: Mapping[str, str] = {}  # Of the paste, by their placeholders.
        self.blocks: list[Block] = []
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

    def quote(
        self, heading: str, kind: str, record: Record, first: int = 1, /, **fields: Any
    ) -> bool:
        """Quote the fields under a heading, steps from `first`. Return whether any has text."""
        texts = [
            (field, text)
            for field, value in fields.items()
            for text in (value if isinstance(value, list) else [value])
            if text and says_something(text)
        ]
        if texts and heading:
            self.say("heading", heading)
        most = _MAX_STEPS if kind == "step" else _MAX_ITEMS
        room = _MAX_FIX  # For all the steps together.
        for number, (field, text) in enumerate(texts, 1):
            if not self.whole and (number > most or room < 0):
                self.say("text", f"The record has {len(texts) - number + 1} more.")
                break
            limit = _MAX_FIX if kind in ("step", "code") else _MAX_QUOTE
            quote = text if self.whole else excerpt(text, limit)
            room -= len(quote)
            shown = quote if quote.strip() == text.strip() else f"{quote} …"
            citation = self.cite(record, field, quote)
            if kind == "code":
                language = language_of(record.file_path or "").replace("jvm", "java")
                self.say(kind, shown, citation=citation, language=language)
            else:
                self._prose(kind, shown, citation, first + number - 1)
        return bool(texts)

    def _prose(self, kind: str, text: str, citation: int, number: int) -> None:
        for n, piece in enumerate(pieces(text)):
            if kind == "step":
                piece = with_numbers(piece, self.values)
            if kind != "text" and not n:  # The item's own mark.
                lead = "" if piece.kind == "code" else piece.text
                step = number if kind == "step" else None
                self.say(kind, lead or "Use this:", citation=citation, number=step)
                if lead:
                    continue
            self.say(piece.kind, piece.text, citation=citation, language=piece.language or None)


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
