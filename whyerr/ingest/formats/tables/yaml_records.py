"""Read YAML: one record, a list of them, a list under a key, or several documents of those."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from index.errors import WhyerrError
from whyerr.ingest.formats.documents.error_codes import is_code
from whyerr.ingest.formats.documents.safe_yaml import InvalidYaml, YamlMap, load_all
from whyerr.ingest.formats.tables.columns import (
    Columns,
    NotErrors,
    find_columns,
    has_column,
    not_errors,
    unknown_column,
)
from whyerr.ingest.formats.tables.rows import Item, to_item
from whyerr.ingest.formats.tables.sheets import check_size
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
    columns = {keys: _columns(keys, mapping) for keys in dict.fromkeys(map(tuple, records))}
    if not any(_has_text(record, columns[tuple(record)]) for record in records):
        raise not_errors(names)
    return (
        to_item(f"{name}:{record.line}", list(record.values()), found)
        if (found := columns[tuple(record)])
        else Problem(f"{name}:{record.line}", "the record has no errorMessage. Add one")
        for record in records
    )


def _records(document: Any, mapping: Mapping[str, str]) -> list[YamlMap]:
    if not isinstance(document, YamlMap):
        return _inner_records(document)
    # `errors:` may be a record's messages, or hold the records themselves.
    flat = tuple(key for key, value in document.items() if not _inner_records(value))
    if _columns(flat, mapping):
        return [document]
    lists = [_inner_records(value) for value in document.values()]
    tables = [found for found in lists if any(_columns(tuple(r), mapping) for r in found[:20])]
    records = [record for table in tables for record in table]
    for record in records:
        record.update({k: document[k] for k in _SHARED if k in document and k not in record})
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


def _columns(keys: tuple[str, ...], mapping: Mapping[str, str]) -> Columns:
    present = {field: column for field, column in mapping.items() if has_column(keys, column)}
    try:
        return find_columns(keys, present)
    except NotErrors:
        return {}


def _has_text(record: YamlMap, columns: Columns) -> bool:
    """Return whether the message is text. In settings or translations, `errors:` holds keys."""
    values = list(record.values())
    message = [values[at] for at in columns.get("errorMessage", [])]
    return bool(columns) and not any(isinstance(v, YamlMap) or _inner_records(v) for v in message)
