"""Find what a sheet says to all its rows: above the header, below the table, or across it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from index.runbook import is_deprecated
from whyerr.ingest.formats.documents.cautions import is_condition, is_marked
from whyerr.ingest.formats.documents.classify import count_words, is_error_line, says_problem
from whyerr.ingest.formats.tables.cells import warns
from whyerr.ingest.formats.tables.columns import CAUTIONS, Header, aside_of
from whyerr.ingest.formats.tables.grid import Row
from whyerr.ingest.formats.tables.rows import NAMING

_FOOTER = re.compile(r"#|(?:total|generated|exported|printed|source|notes?)\b|\(?\d+ rows?\b", re.I)
_COMMANDS = re.compile(r"\W*(?:Never|NEVER|Do not|Do NOT|DO NOT|Don['’]t|Always|ALWAYS|Before) ")
_LOGGED = re.compile(r"\[?warning\]?:? ", re.I)
_FEWEST_WORDS = 5  # Of a remark. Fewer are a title.
_MAX_NOTE_CHARACTERS = 5_000


@dataclass
class Banners:
    warnings: dict[str, None] = field(default_factory=dict)  # In order, and once each.
    notes: dict[str, None] = field(default_factory=dict)
    status: str = ""

    @property
    def size(self) -> int:
        # Each also costs its quotes and keys.
        return sum(len(text) + 30 for text in [*self.warnings, *self.notes]) + len(self.status)

    def read(self, row: Row) -> None:
        text = text_of(row)
        if is_caution(text):
            self.warnings[text] = None
        elif text.endswith((".", "!")) and count_words(text) >= _FEWEST_WORDS and not row.is_hidden:
            self.notes[text] = None
        self.read_comments_on(row)

    def read_comments_on(self, row: Row) -> None:
        comments = row.all_comments
        self.read_comments(filter(is_caution, comments) if row.is_hidden else comments)

    def read_comments(self, comments: Iterable[str]) -> None:
        for text in comments:
            if is_caution(text):
                self.warnings[text] = None
            else:
                cut = " […]" * (len(text) > _MAX_NOTE_CHARACTERS)
                self.notes[text[:_MAX_NOTE_CHARACTERS] + cut] = None

    def read_heading(self, row: Row) -> None:
        """Read a row above the header, which may also retire the sheet."""
        if is_deprecated(text := text_of(row)) and not row.is_hidden:
            self.status = text
            self.read_comments_on(row)
        else:
            self.read(row)

    def add_to(self, fields: dict[str, Any]) -> None:
        if self.warnings:
            fields["warnings"] = list(dict.fromkeys([*self.warnings, *fields.get("warnings", [])]))
        if self.notes:
            fields["notes"] = [*fields.get("notes", []), *({"text": one} for one in self.notes)]
        if self.status and "ticket" not in fields:
            fields["status"] = self.status
        elif self.status:  # A ticket's status is its own.
            fields["warnings"] = [self.status, *fields.get("warnings", [])]


def is_banner(row: Row, header: Header, is_sparse: bool) -> bool:
    """Return whether a row below the header is about no one error.

    In a sparse table, many errors have only their message.
    """
    own = row.own
    if not own or len(own) > 2 or len(header.names) < 2:
        return False
    at, text = own[0], text_of(row)
    names_error = any(one in NAMING for one in header.fields.get(at, []))
    if len(own) == 2:  # "Warning:", and its text in the next cell.
        label = row.cells[at]
        is_label = aside_of(label) == "warnings" and (names_error or label.endswith(":"))
        return is_label and not row.inherited
    if row.inherited:
        return _is_wide(row, at, header, len(header.columns) - len(row.inherited))
    is_error = names_error and is_error_line(text) and not _LOGGED.match(text)
    if _FOOTER.match(text) or (_is_wide(row, at, header, 2) and not is_error):
        return True
    if not is_caution(text):
        return False
    return not names_error or _addresses_reader(text, is_sparse)


def _is_wide(row: Row, at: int, header: Header, fewest: int) -> bool:
    spanned = header.names[at : at + row.widths.get(at, 1)]
    return sum(map(bool, spanned)) >= max(2, fewest)


def _addresses_reader(text: str, is_sparse: bool) -> bool:
    """Tell a warning from a message such as "Warning: disk is full" or "id must not be null"."""
    if logged := _LOGGED.match(text):
        rest = text[logged.end() :]
        return warns(rest) or not (is_sparse or says_problem(rest))
    if is_marked(text):
        return True
    is_sentence = text[0].isupper() and text.endswith((".", "!"))
    return not is_sparse and bool(is_sentence or _COMMANDS.match(text))


def is_caution(text: str) -> bool:
    label, _, rest = text.partition(":")
    is_labelled = bool(rest) and aside_of(label) in CAUTIONS
    return is_labelled or warns(text) or is_condition(text)


def text_of(row: Row) -> str:
    """Return a row's own text as one, less what is struck out."""
    texts = [row.styled[at].with_link if at in row.styled else row.cells[at] for at in row.own]
    first, *rest = list(filter(None, texts)) or [""]
    if rest and (first.endswith(":") or aside_of(first)):
        return f"{first.rstrip(':')}: {', '.join(rest)}"
    return ", ".join([first, *rest])
