"""How much of a table is read. YAML's nesting and aliases are limited where it is parsed."""

from index.errors import WhyerrError

MAX_BYTES = 50_000_000
MAX_YAML_CHARACTERS = 10_000_000
MAX_UNPACKED_BYTES = 200_000_000
MAX_ROWS = 200_000
MAX_COLUMNS = 2_000
MAX_CELLS = 20_000_000  # Of a workbook, with the empty ones that lie before or above others.
MAX_CELL_CHARACTERS = 1_000_000


def check_size(rows: int, columns: int) -> None:
    if rows > MAX_ROWS:
        raise WhyerrError(f"a table may have {MAX_ROWS:,} rows. Split it into several files")
    if columns > MAX_COLUMNS:
        raise WhyerrError(f"a table may have {MAX_COLUMNS:,} columns. Export only those needed")
