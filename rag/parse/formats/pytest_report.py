"""pytest's report, which lists the whole failing function, docstring and all."""

import re

from rag.parse.dialects import Format, Listing

FORMAT = Format(
    prefix=r"(?P<letter>E)(?=\ {3}|$)",
    section=r"_+ (?:ERROR \w+ )?\S.{0,180} _+$",
    summary=r"(?:FAILED |ERROR )?\S+\.py(?:::\S+)?(?: - |$)|\d+ (?:failed|errors?)\b",
    listing=Listing(re.compile(r"^E {3}", re.MULTILINE), context="    ", failing=">   "),
)
