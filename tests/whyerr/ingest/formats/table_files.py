"""Tables to test with, and what is read from them."""

import csv
import io
import zipfile
from pathlib import Path
from textwrap import dedent

from openpyxl import Workbook

from whyerr.ingest.formats.tables import read_table


def read(data, name="t.csv", **mapping):
    data = dedent(data).encode() if isinstance(data, str) else data
    return list(read_table(Path(name), data, mapping))


def records(data, name="t.csv", **mapping):
    return [fields for _, fields in read(data, name, **mapping)]


def delimited(rows, **options):
    text = io.StringIO()
    csv.writer(text, **options).writerows(rows)
    return text.getvalue().encode()


def workbook(edit=None, **sheets):
    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    if edit:
        edit(book.worksheets[-1])
    data = io.BytesIO()
    book.save(data)
    return data.getvalue()


def with_sheet_xml(data, change):
    changed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(changed, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if "sheet1" in name else old.read(name))
    return changed.getvalue()
