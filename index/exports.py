"""How an export carries a record's provenance, and how `add` gets it back."""

from index.provenance import (
    ADDED,
    DOCUMENT,
    ORIGIN_FIELD,
    SOURCE_FIELD,
    TABLE,
    TEAM,
    Kind,
    Origin,
    Provenance,
    stored_kind,
)
from index.record import DerivedId, Record, derive_id

_ORIGINS = {origin.name.lower(): origin for origin in (Origin.SCANNED, Origin.SEED, Origin.SYNCED)}


def for_export(record: Record) -> Record:
    """Return the record with the fields from which `exported_provenance` gives its kind."""
    origin, key = record.provenance.columns
    if origin in _ORIGINS.values() or _is_portable_document(record.provenance):
        return record.model_copy(update={ORIGIN_FIELD: f"{origin.name.lower()}:{key}"})
    if exported_provenance(record).kind is not record.provenance.kind:
        return record.model_copy(update={SOURCE_FIELD: record.source})
    return record


def exported_provenance(record: Record) -> Provenance:
    """Return the provenance that a record has in an export, whyerr's or ErrLookup's."""
    fields = record.model_extra or {}
    origin, _, key = str(fields.get(ORIGIN_FIELD, "")).partition(":")
    if origin == "added":
        document = Provenance(stored_kind(Origin.ADDED, key, fields), key)
        key = key if _is_portable_document(document) else ""
        kind = document.kind
    elif origin in _ORIGINS:
        kind = stored_kind(_ORIGINS[origin], key, fields)
    elif SOURCE_FIELD in fields:
        if fields[SOURCE_FIELD] == "team" and record.team_fixes and not record.has_own_advice:
            return TEAM
        kind, key = stored_kind(Origin.ADDED, "", fields), ""
    elif record.analyzed_at and record.slug:
        kind = Kind.ERRLOOKUP_FILE
    else:
        kind, key = Kind.SCAN if _looks_scanned(record) else Kind.ADDED, ""
    if kind is Kind.SCAN and record.has_own_advice:  # A scan writes none, so a person did.
        return ADDED
    return Provenance(kind, key, restored=kind.origin is not Origin.ADDED)


def _is_portable_document(provenance: Provenance) -> bool:
    """Return whether it is a document's whose key, unlike a path, holds on another machine."""
    kind, key = provenance.kind, provenance.key
    is_path = key.startswith((DOCUMENT, TABLE))
    return kind in (Kind.DOCUMENT, Kind.MANUAL) and ":" in key and not is_path


def _looks_scanned(record: Record) -> bool:
    """Return whether it has a scan's fields and id. Earlier exports didn't mark such records."""
    has_fields = record.function_name or record.guard_condition or record.raises_doc
    is_exported = not isinstance(record.id, DerivedId) and record.line_number
    return bool(has_fields and is_exported and record.id == derive_id(*record.id_parts))
