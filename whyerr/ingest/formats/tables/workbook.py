"""Read XLSX. A formula gives the value that was saved with it, and is never evaluated."""

import io
import warnings
import zipfile
from contextlib import closing
from typing import Any

from index.errors import WhyerrError
from whyerr.ingest.formats.tables.sheets import Row, Sheet, check_size, trimmed

MAX_UNPACKED_BYTES = 200_000_000
MAX_CELLS = 20_000_000  # With the empty ones that lie before or above others.


def read_workbook(data: bytes, name: str) -> list[Sheet]:
    try:
        with warnings.catch_warnings(action="ignore"):
            return _sheets(data, name)
    except WhyerrError:
        raise
    except Exception as error:  # openpyxl lets through whatever a damaged file causes.
        raise WhyerrError(
            f"it is no readable XLSX workbook ({str(error)[:200]}). Save it again, or as CSV"
        ) from None


def _sheets(data: bytes, name: str) -> list[Sheet]:
    from openpyxl import load_workbook

    # zipfile reads no more of a member than its declared size, so that can be trusted.
    members = zipfile.ZipFile(io.BytesIO(data)).infolist()
    if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
        raise WhyerrError(
            f"it unpacks to over {MAX_UNPACKED_BYTES // 10**6} MB, which is the limit. "
            "Save the sheet of errors alone, or as CSV"
        )
    book: Any = load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
    sheets = []
    cells_seen = rows_seen = 0
    with closing(book):
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # What a sheet declares may be huge, or too small.
            rows: list[Row] = []
            for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
                cells_seen += max(4, len(values))
                if cells_seen > MAX_CELLS:
                    raise WhyerrError(
                        f"its sheets span over {MAX_CELLS:,} cells, which is the limit. Delete "
                        "the unused rows and columns, or save it as CSV"
                    )
                if any(values) and (cells := trimmed([_text(value) for value in values])):
                    rows.append((number, cells))
                    rows_seen += 1
                    check_size(rows_seen, len(cells))
            sheets.append(Sheet(f"{name}:{sheet.title}", rows))
    return sheets


def _text(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    # Excel writes the CR of a Windows line break as an escape.
    return str(value).replace("_x000D_", "").replace("\r\n", "\n")
