"""Read XLSX. A formula gives the value that was saved with it, and is never evaluated."""

import io
import warnings
import zipfile
from contextlib import closing
from typing import Any

from index.errors import WhyerrError
from whyerr.ingest.formats.tables.grid import Sheet, check_size

MAX_UNPACKED_BYTES = 200_000_000
MAX_CELLS = 20_000_000  # With the empty ones that lie before others.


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

    from whyerr.ingest.formats.tables.worksheet import read_sheet

    # zipfile reads no more of a member than its declared size, so that can be trusted.
    members = zipfile.ZipFile(io.BytesIO(data)).infolist()
    if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
        raise WhyerrError(
            f"it unpacks to over {MAX_UNPACKED_BYTES // 10**6} MB, which is the limit. "
            "Save the sheet of errors alone, or as CSV"
        )
    book: Any = load_workbook(io.BytesIO(data), read_only=True, keep_links=False, rich_text=True)
    sheets = []
    cells_seen = rows_seen = 0

    def charge(cells: int) -> None:
        nonlocal cells_seen
        cells_seen += cells
        if cells_seen > MAX_CELLS:
            raise WhyerrError(
                f"its sheets span over {MAX_CELLS:,} cells, which is the limit. Delete "
                "the unused rows and columns, or save it as CSV"
            )

    with closing(book):
        for sheet in book.worksheets:
            where = f"{name}:{sheet.title}"
            if sheet.sheet_state == "visible":
                sheets.append(read_sheet(sheet, where, charge))
            else:
                sheets.append(Sheet(where, [], is_hidden=True))
            check_size(rows_seen := rows_seen + len(sheets[-1].rows), 0)
    return sheets
