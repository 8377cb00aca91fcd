"""Find the ticket that a duplicate repeats, as that one has the fix."""

import re
from typing import Any

from whyerr.ingest.formats.tables.advice import UNKNOWN, Cells
from whyerr.ingest.formats.tables.cells import texts_in
from whyerr.ingest.formats.tables.columns import Header

_KEY = r"[A-Z][A-Z\d_]{0,19}-\d{1,12}|[A-Z]{2,6}\d{2,12}|#\d{1,12}"
# Jira's inward link names the tickets that duplicate this one.
_COLUMN = re.compile(r"outwardissuelinkduplicates?|(?:is)?dup(?:e|licate)(?:of|s)")
_LINKED = re.compile(rf"(?<!\w)(?:{_KEY})\b|^\d{{1,12}}$")
_SAID = re.compile(
    r"(?<!not a )(?<!not )\b(?i:dup(?:e|licate)? of|duplicates):? \[?"
    rf"({_KEY}|https?://[^\s|\])]{{1,300}}\d)\b"
)
_BARE = re.compile(r"(?:closed \W{0,2})?duplicated?\)?", re.I)


def name_original(fields: dict[str, Any], cells: Cells, header: Header) -> None:
    """Turn a resolution of "Duplicate" into "Duplicate of OPS-7", if the row tells which."""
    if not _BARE.fullmatch(fields.get("resolution") or fields.get("status", "")):
        return
    others = [(at, text) for at, value in cells.get(UNKNOWN, []) for text in texts_in(value)]
    links = [text for at, text in others if _COLUMN.fullmatch(header.key(at))]
    said = [text for _, value in cells.get("comments", []) for text in texts_in(value)]
    said += [text for _, text in others]
    keys = [key for text in links for key in _LINKED.findall(text)]
    keys += [key for text in reversed(said) for key in _SAID.findall(text)]
    if key := next((key for key in keys if key != fields.get("ticket")), None):
        fields["resolution"] = f"Duplicate of {key}"
