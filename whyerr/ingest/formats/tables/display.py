"""Write a workbook's value as its cell shows it."""

import re
from datetime import datetime, time
from typing import Any

from openpyxl.cell.rich_text import CellRichText

from whyerr.ingest.formats.tables.grid import Styled

_FORMAT_PART = re.compile(r'"([^"]*)"|\\(.)|(.)')
# Digits and literal text, as in `0000`, `00-000` and `"E"0000`.
_CODE_FORMAT = re.compile(r'(?:"[^"]*"|\\.|[-0 ()])+')
_DECIMALS = re.compile(r"(0+)\.(0+)")


def shown(value: Any, number_format: str) -> str:
    if value is None:
        return ""
    if type(value) in (int, float):
        return _number(value, number_format[:100].partition(";")[0])
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    # Excel writes the CR of a Windows line break as an escape.
    return str(value).replace("_x000D_", "").replace("\r\n", "\n")


def struck_out(value: Any, text: str, is_font_struck: bool) -> Styled | None:
    """Return a cell's text apart from what is struck out, if any is."""
    if not isinstance(value, CellRichText):
        return Styled("", (text,)) if is_font_struck else None
    kept, struck = list[str](), [""]
    for run in value:
        part = shown(run, "")
        if is_font_struck if isinstance(run, str) else run.font.strike:
            struck[-1] += part
            kept += ["\n"] * part.count("\n")  # Or the steps around it would become one.
        else:
            is_after_space = struck[-1] and kept and kept[-1].endswith(" ")
            kept.append(part.removeprefix(" ") if is_after_space else part)
            struck.append("")
    parts = tuple(filter(None, map(str.strip, struck)))
    return Styled("".join(kept).strip(), parts) if parts else None


def _number(value: float, number_format: str) -> str:
    if decimals := _DECIMALS.fullmatch(number_format):
        return f"{value:0{len(number_format)}.{len(decimals[2])}f}"
    if value % 1:
        return str(value)
    digits = str(int(value))
    parts = _FORMAT_PART.findall(number_format) if _CODE_FORMAT.fullmatch(number_format) else []
    places = [at for at, part in enumerate(parts) if part[2] == "0"]
    if value < 0 or not places:
        return digits
    texts = ["".join(part) for part in parts]
    digits = digits.zfill(len(places))
    extra = len(digits) - len(places) + 1  # The first place takes the digits that have none.
    for at, digit in zip(places, [digits[:extra], *digits[extra:]], strict=True):
        texts[at] = digit
    return "".join(texts)
