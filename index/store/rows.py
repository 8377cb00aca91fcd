"""Between records and the rows that hold them."""

import re

import xxhash

from index.record import Origin, Record

# What `stored_record` takes.
RECORD_COLUMNS = "records.json, records.origin, records.source"


def hash64(*texts: str) -> int:
    return xxhash.xxh3_64_intdigest("\0".join(texts).encode()) - 2**63


def stored_record(text: str, origin: int, source: str) -> Record:
    record = Record.model_validate_json(text)
    if origin == Origin.SCANNED:
        return record.credit("scan")
    if origin != Origin.ADDED or source == "errlookup" or (not source and _from_a_page(record)):
        return record.credit("errlookup")
    return record


def _from_a_page(record: Record) -> bool:
    """Format 1 didn't note which records were read from ErrLookup's pages. These signs tell."""
    return bool(
        len(record.analyzed_at or "") == len("2026-01-01")
        and record.analyzed_sha
        and record.severity
        and re.fullmatch(r"[0-9a-f]{16}", record.id)
    )
