"""Read CSV and TSV, with whichever separator gives the best header."""

import csv
import io
import re
from collections.abc import Mapping

from whyerr.ingest.formats.tables.columns import count_known
from whyerr.ingest.formats.tables.grid import Row, Sheet, check_size, trimmed
from whyerr.ingest.formats.tables.sheets import HEADER_WITHIN_ROWS
from whyerr.ingest.validation import Problem

MAX_CELL_CHARACTERS = 1_000_000
_SEPARATORS = ",;\t|"
_HEAD = 200_000


def read_delimited(text: str, name: str, mapping: Mapping[str, str]) -> Sheet:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
    lines = [line for line in text[:_HEAD].split("\n") if re.search(r"\w", line)]

    def fit(separator: str) -> tuple[int, int]:
        rows = [line.split(separator) for line in lines[:HEADER_WITHIN_ROWS]]
        return max(((count_known(row, mapping), len(row)) for row in rows), default=(0, 0))

    separator = max(_SEPARATORS, key=fit)
    sheet = _read(text, name, separator, quoted=True)
    # Much TSV has no quoting, and many messages start with a quotation mark.
    if sheet.problems and separator == "\t":
        return _read(text, name, separator, quoted=False)
    return sheet


def _read(text: str, name: str, separator: str, quoted: bool) -> Sheet:
    reader = csv.reader(
        io.StringIO(text),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    rows: list[Row] = []
    problems: list[Problem] = []
    while True:
        line = reader.line_num + 1
        try:
            cells = trimmed(next(reader))
        except StopIteration:
            return Sheet(name, rows, True, tuple(problems))
        except csv.Error as error:
            cells = []
            problems.append(Problem(f"{name}:{line}", _explain(error)))
        if cells:
            rows.append(Row(line, cells))
        check_size(len(rows) + len(problems), len(cells))


def _explain(error: csv.Error) -> str:
    if "limit" in str(error):
        return f"a cell may hold {MAX_CELL_CHARACTERS:,} characters. Shorten it, or close its quote"
    if "end of data" in str(error):
        return "a quote opens here and never closes, so the rest was not read. Close it"
    return 'a quoted cell has text after its closing quote. Write a quote inside it as ""'
