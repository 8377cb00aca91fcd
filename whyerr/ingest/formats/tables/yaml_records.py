"""Read YAML: one record, a list of them, a list under a key, or several documents of those."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from index.errors import WhyerrError
from whyerr.ingest.formats.documents.error_codes import is_code
from whyerr.ingest.formats.documents.safe_yaml import InvalidYaml, YamlMap, load_all
from whyerr.ingest.formats.tables.columns import (
    CAUTIONS,
    Header,
    NotErrors,
    aside_of,
    has_column,
    not_errors,
    read_header,
    unknown_column,
)
from whyerr.ingest.formats.tables.grid import check_length, check_size
from whyerr.ingest.formats.tables.rows import Item, to_item
from whyerr.ingest.validation import Problem

MAX_YAML_CHARACTERS = 10_000_000
_SHARED = ("repo", "owner", "tags")
_OUR_KEY = re.compile(r"^[ \t-]{0,20}(?:error\w*|message|solutions?|fix):", re.I | re.M)


def read_yaml(text: str, name: str, mapping: Mapping[str, str]) -> Iterator[Item]:
    if len(text) > MAX_YAML_CHARACTERS:
        raise WhyerrError(
            f"YAML may hold {MAX_YAML_CHARACTERS:,} characters. Split it, or save it as JSON Lines"
        )
    try:
        documents = load_all(text)
    except InvalidYaml as error:
        # A Helm chart's template is no YAML until it is filled in.
        raise (error if _OUR_KEY.search(text) else NotErrors(str(error))) from None
    records = [record for document in documents for record in _records(document, mapping)]
    names = list(dict.fromkeys(key for record in records for key in record))
    check_size(len(records), len(names))
    for field, column in mapping.items():
        if not has_column(names, column):
            raise unknown_column(field, column, names)
    # Each record has its own keys, so one may say `error` and the next `message`.
    headers = {keys: _header(keys, mapping) for keys in dict.fromkeys(map(tuple, records))}
    if not any(_has_text(record, headers[tuple(record)]) for record in records):
        raise not_errors(names)
    return (
        to_item(f"{name}:{record.line}", enumerate(record.values()), found)
        if (found := headers[tuple(record)])
        else Problem(f"{name}:{record.line}", "the record has no errorMessage. Add one")
        for record in records
    )


def _records(document: Any, mapping: Mapping[str, str]) -> list[YamlMap]:
    if not isinstance(document, YamlMap):
        return _inner_records(document)
    # `errors:` may be a record's messages, or hold the records themselves.
    flat = tuple(key for key, value in document.items() if not _inner_records(value))
    if _header(flat, mapping):
        return [document]
    lists = [_inner_records(value) for value in document.values()]
    tables = [found for found in lists if any(_header(tuple(r), mapping) for r in found[:20])]
    records = [record for table in tables for record in table]
    cautions = [key for key in document if aside_of(key) in CAUTIONS]
    check_length(len(records) * sum(len(repr({key: document[key]})) for key in cautions))
    for record in records:
        record.update({k: document[k] for k in _SHARED if k in document and k not in record})
        record.update({key: [document[key], record.get(key)] for key in cautions})
    # With no errors anywhere, the longest list has the keys that are worth naming.
    return records or max([[document], *lists], key=len)


def _inner_records(value: Any) -> list[YamlMap]:
    """Return the records in a list, or in a mapping from names or codes to records."""
    if isinstance(value, list):
        return [record for record in value if isinstance(record, YamlMap)]
    records = []
    for name, record in value.items() if isinstance(value, YamlMap) else []:
        if isinstance(record, YamlMap):
            records.append(YamlMap({"code" if is_code(name) else "name": name, **record}))
            records[-1].line = record.line
    return records


def _header(keys: tuple[str, ...], mapping: Mapping[str, str]) -> Header | None:
    present = {field: column for field, column in mapping.items() if has_column(keys, column)}
    try:
        return read_header(keys, present)
    except NotErrors:
        return None


def _has_text(record: YamlMap, header: Header | None) -> bool:
    """Return whether the message is text. In settings or translations, `errors:` holds keys."""
    if not header:
        return False
    values = list(record.values())
    message = [values[at] for at in header.columns.get("errorMessage", [])]
    return not any(isinstance(v, YamlMap) or _inner_records(v) for v in message)
