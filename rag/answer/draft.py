"""An answer in the making: blocks of text, and citations whose quotes are verbatim."""

import re
from typing import Any

from index.entry import language_of
from index.record import Record
from rag.model import Block, Citation
from rag.paste.cleaning import printable

_MAX_QUOTE = 1200
_MAX_ITEMS = 8
_FILLER = re.compile(r"\W*(?:see (?:the )?\w+(?: \w+)?|n/?a|none|unknown|tbd)\W*", re.IGNORECASE)


class Draft:
    def __init__(self, *, whole: bool = False) -> None:
        self.whole = whole  # Else long fields are cut to what an answer has room for.
        self.blocks: list[Block] = []
        self.citations: list[Citation] = []

    def say(self, kind: str, text: str, **more: Any) -> None:
        self.blocks.append(Block.model_validate({"kind": kind, "text": printable(text), **more}))

    def cite(self, record: Record, field: str, quote: str) -> int:
        for known in self.citations:
            if (known.record_id, known.field, known.quote) == (record.id, field, quote):
                return known.n
        n = len(self.citations) + 1
        self.citations.append(
            Citation(n=n, record_id=record.id, field=field, quote=quote, url=record.source_url)
        )
        return n

    def cite_message(self, record: Record) -> int:
        return self.cite(record, "errorMessage", excerpt(record.error_message))

    def quote(self, heading: str, kind: str, record: Record, *fields: tuple[str, Any]) -> bool:
        """A section that quotes these fields, if the record says anything in them."""
        quotes = [
            (field, text if self.whole else excerpt(text), text)
            for field, value in fields
            for text in (value if isinstance(value, list) else [value])
            if text and text.strip() and not _FILLER.fullmatch(text[:100])
        ]
        if quotes and heading:
            self.say("heading", heading)
        for field, quote, text in quotes[: None if self.whole else _MAX_ITEMS]:
            shown = quote if quote.strip() == text.strip() else f"{quote} …"
            extra = {"language": _language(record)} if kind == "code" else {}
            self.say(kind, shown, citation=self.cite(record, field, quote), **extra)
        return bool(quotes)


def excerpt(text: str) -> str:
    """The text, or as many of its first paragraphs or sentences as fit."""
    text = text.strip("\n").rstrip()
    if len(text) <= _MAX_QUOTE:
        return text
    text = text.lstrip()
    ends = (text.rfind(mark, _MAX_QUOTE // 3, _MAX_QUOTE) for mark in ("\n\n", ". ", "\n", " "))
    return text[: next((end + 1 for end in ends if end > 0), _MAX_QUOTE)].rstrip()


def _language(record: Record) -> str:
    language = language_of(record.file_path or "")
    return "java" if language == "jvm" else language
