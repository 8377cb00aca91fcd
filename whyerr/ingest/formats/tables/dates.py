"""Read a date as trackers and spreadsheets write it."""

import re
from contextlib import suppress
from datetime import date, timedelta

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?"
_FORMS = [
    re.compile(rf"{_WEEKDAY}{form}(?![\d:])", re.I | re.A)
    for form in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        rf"{_DAY}[-/ ]{_MONTH}[-/ ](?P<year>(?:\d\d)?\d\d)",
        rf"{_MONTH} {_DAY},? (?P<year>\d{{4}})",
        r"(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>\d{4})",
        r"(?P<day>\d\d?)[-/](?P<month>\d\d?)[-/](?P<year>\d{4})",
        r"(?P<month>\d\d?)[-/](?P<day>\d\d?)[-/](?P<year>\d{4})",
    )
]
# CSV may hold a spreadsheet's count of days. From 2000 to 2049, it is unmistakable.
_SERIAL = re.compile(r"([0-9]{5})(?:[.,][0-9]+)?")
_SERIALS, _DAY_ZERO = range(36_526, 54_789), date(1899, 12, 30)


def iso_date(text: str) -> str:
    """Return the day as 2026-11-02, or the text itself unless it can be read in just one way."""
    if (serial := _SERIAL.fullmatch(text)) and int(serial[1]) in _SERIALS:
        return (_DAY_ZERO + timedelta(int(serial[1]))).isoformat()
    days = set()
    for found in filter(None, (form.match(text) for form in _FORMS)):
        year, month = int(found["year"]), found["month"].lower()
        number = int(month) if month.isdigit() else _MONTHS.index(month) + 1
        with suppress(ValueError):
            days.add(date(year + 2000 * (year < 100), number, int(found["day"])))
    return days.pop().isoformat() if len(days) == 1 else text
