"""Turning rows into records and entries, and records into an entry's details."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import xxhash

from index.entry import Entry, language_named
from index.errors import Damaged
from index.provenance import ERRLOOKUP_SITE, Kind, Origin, Provenance, stored_kind
from index.record import Record

SITE_OF = "site:"  # With a synced repository's name, the setting for a mirror's address.
# What `stored_record` takes.
RECORD_COLUMNS = (
    "records.json, records.origin, records.source, "
    f"CASE records.origin WHEN {Origin.SYNCED:d} THEN "
    f"(SELECT json_extract(value, '$') FROM meta WHERE key = '{SITE_OF}' || records.source) END"
)
# What `stored_entry` takes.
ENTRIES = (
    "SELECT details, number, family, repo, error_class, error_code, language, package, documented, "
    "message, language != '' FROM entries LEFT JOIN entry_details ON entry = number"
)
_DOCUMENT_SOURCE = "page_source"  # The stored name of `Entry.document_source`.
_NAME = re.compile(r"(?:[A-Z]{3,}[a-z]{2,}|[A-Z]+[a-z]+(?:[A-Z][a-z]*)+)(?<!Error)(?<!Exception)")


def hash64(*texts: str) -> int:
    return xxhash.xxh3_64_intdigest("\0".join(texts).encode()) - 2**63


@contextmanager
def parsing() -> Iterator[None]:
    """Raise `Damaged` if what we wrote ourselves can't be parsed."""
    try:
        yield
    except (ValueError, TypeError, AttributeError):
        raise Damaged("The index's records.sqlite", "a row can't be read") from None


def stored_record(text: str, origin: int, key: str, site: str | None = None) -> Record:
    """Return the record of a row, with its provenance."""
    with parsing():
        record = Record.model_validate_json(text)
    kind = stored_kind(origin, key, record.model_extra or {})
    if kind is Kind.ADDED and not key and _looks_like_errlookups(record):
        kind = Kind.ERRLOOKUP_FILE
    return record.set_provenance(
        Provenance(kind, key, site=ERRLOOKUP_SITE if site is None else site)
    )


def _looks_like_errlookups(record: Record) -> bool:
    """Format 1 gave added records no key. A saved page has no slug, but has these other signs."""
    return bool(record.analyzed_at and record.slug) or bool(
        len(record.analyzed_at or "") == len("2026-01-01")
        and record.analyzed_sha
        and record.severity
        and re.fullmatch(r"[0-9a-f]{16}", record.id)
    )


def other_codes_of(record: Record) -> list[str]:
    """Return its further codes, and its messages that are one name, such as ImagePullBackOff."""
    if not record.documented:
        return record.other_codes
    names = filter(_NAME.fullmatch, [record.error_message, *record.other_messages])
    return list(dict.fromkeys([*record.other_codes, *names]))


def details_of(record: Record) -> str:
    """Return, as JSON, what an entry needs beyond the usual columns. Mostly that is nothing."""
    details: dict[str, object] = {
        "other_messages": record.other_messages,
        "other_codes": other_codes_of(record),
    }
    if record.provenance.kind.is_document:
        names = [tag.lower() for tag in record.tags or []]
        details |= {_DOCUMENT_SOURCE: record.source, "names": names}
        if record.source == "handbook":
            # A key of its own would stop the older nodes that share a store.
            tool = record.as_given().get("tool", "")
            details |= {"language": language_named(names), "names": [tool, *names]}
    given = {name: value for name, value in details.items() if value}
    return json.dumps(given) if given else ""


def stored_entry(row: tuple[Any, ...]) -> Entry:
    entry = Entry(*row[1:])
    return entry._replace(**_details(row[0])) if row[0] else entry


@lru_cache(maxsize=4096)
def _details(text: str) -> dict[str, Any]:
    with parsing():
        details = {k: tuple(v) if isinstance(v, list) else v for k, v in json.loads(text).items()}
    return {"document_source": details.pop(_DOCUMENT_SOURCE, ""), **details}
