"""A date, a time, or both."""

from rag.parse.dialects import Format

FORMAT = Format(
    prefix=r"""
      \d{4}[-/]\d\d[-/]\d\d(?:[T\ ]\d\d:\d\d[\d:.,]{0,14}(?:Z|\ ?[+-]\d\d:?\d\d|\ UTC)?)?:?
    | (?:\d\d[-/]\d\d(?:/\d\d)?\ )?\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?:\ [AP]M)?:?(?=\s|$)
    """,
    general=True,
)
