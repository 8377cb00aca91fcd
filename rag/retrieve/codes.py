"""Find error codes in a text, and match them with an entry's."""

import re

from index.entry import Entry
from index.text.template import codes_in

# Codes are distinctive in themselves (E0597, arg-type), or by where they stand ([type=missing]).
_MAYBE_CODE = re.compile(
    r"(?<![\w-])(?:[A-Z]{4,30}|(?=[A-Za-z]{0,30}[\d_-])[\w-]{3,60}|[A-Z][a-z]+[A-Z]\w{1,60})(?![\w-])"
    r"|(?<=[\[=])[a-z]{3,30}(?=[\],])"
    r"|(?<=/)[a-z]{4,30}(?=[)\s]|$)"  # The end of a link to its manual.
)


def possible_codes(text: str) -> dict[str, str]:
    """Map each possible code, in lower case, to its spelling. A lone word may be a code."""
    is_one_word = " " not in text.strip()
    codes = [text.strip(" ?"), *codes_in(text)] if is_one_word else _MAYBE_CODE.findall(text)[:40]
    return {c.lower(): c for c in codes if not c.isdigit() or len(c) > 3 or " " not in text}


def shared_code(entry: Entry, codes: dict[str, str]) -> str:
    if not codes:
        return ""
    own, start = [entry.error_code, *entry.other_codes], entry.message[:200]
    if entry.documented and any(map(start.lower().__contains__, codes)):
        own += codes_in(start)
    return next((code for code in own if code.lower() in codes), "")
