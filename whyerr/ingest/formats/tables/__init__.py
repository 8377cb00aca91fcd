"""Read tables of errors: CSV, TSV, XLSX and YAML, under our names or an issue tracker's."""

from collections.abc import Iterator, Mapping
from pathlib import Path, PurePath

from index.errors import WhyerrError
from whyerr.ingest.formats.decoding import decode
from whyerr.ingest.formats.tables.columns import NotErrors, checked_mapping, is_header
from whyerr.ingest.formats.tables.delimited import read_delimited
from whyerr.ingest.formats.tables.rows import Item
from whyerr.ingest.formats.tables.sheets import read_sheets
from whyerr.ingest.formats.tables.workbook import read_workbook
from whyerr.ingest.formats.tables.yaml_records import read_yaml

__all__ = ["MAX_BYTES", "WORKBOOKS", "NotErrors", "is_table", "read_table"]

MAX_BYTES = 50_000_000
_YAML = (".yaml", ".yml")
_SUFFIXES = (".csv", ".tsv", ".tab", ".xlsx", ".xlsm", ".xls", *_YAML)
WORKBOOKS = _ZIP, _OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"  # Their first bytes.


def is_table(file_name: str, head: bytes) -> bool:
    """Return whether a file is a table: by its suffix or, for .txt and none, by its header."""
    path = PurePath(file_name)
    if path.name.startswith("~$"):  # Excel's lock on an open workbook.
        return False
    if path.suffix.lower() not in ("", ".txt"):
        return path.suffix.lower() in _SUFFIXES
    if head.startswith(_ZIP):
        return b"xl/" in head
    first = decode(head[:4096]).lstrip().partition("\n")[0]
    rows = (first.split(separator) for separator in "\t,;")
    return first[:1] not in "{[#" and any(map(is_header, rows))


def read_table(path: Path, data: bytes, mapping: Mapping[str, str]) -> Iterator[Item]:
    """Return each row's location and fields. A fault of the whole file is raised at once."""
    mapping = checked_mapping(mapping)
    if len(data) > MAX_BYTES:
        raise WhyerrError(f"a table may hold {MAX_BYTES // 10**6} MB. Split it into several files")
    if data.startswith(_OLD_OFFICE):
        raise WhyerrError(
            "it is an old or password-protected Excel file. Save it as .xlsx or CSV, unprotected"
        )
    if data.startswith(_ZIP):
        return read_sheets(read_workbook(data, str(path)), mapping)
    text = decode(data).replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")
    if text.startswith("```"):  # Copied from a chat, with its fence.
        text = "\n" + text.partition("\n")[2].rstrip().removesuffix("```")
    if path.suffix.lower() in _YAML:
        return read_yaml(text, str(path), mapping)
    return read_sheets([read_delimited(text, str(path), mapping)], mapping)
