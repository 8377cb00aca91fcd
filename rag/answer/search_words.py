"""The words with which to look an unknown error up elsewhere."""

import re

from index.text.masking import mask_message
from index.text.template import CODE_WORDS, codes_in, short_class
from rag.parse import Message

_MAX_WORDS = 12
_PARTICULAR = re.compile(
    r"""\S*[/\\@]\S* | \{\w+\}\S*                     # paths, addresses and what was masked
    | (?<!\w)(?:'[^']*'|"[^"]*"|`[^`']*[`']|‘[^’]*’)(?!\w)
    | \b[\w-]+(?:\.[a-z\d][\w-]*)+(?::\d+)*\b(?![.(]\w)  # hosts, files and versions
    """,
    re.VERBOSE,
)
_QUOTES = "'\"`‘’"
_TOKEN = re.compile(r"\w(?:[\w.'-]*\w)?")


def search_words(error: Message, tool: str) -> str:
    """Return the tool, the class and the message's own words, without the user's particulars."""
    first = error.text.partition("\n")[0][:600]
    line = mask_message(f"{first} {continuation(error)}", eagerly=True)
    tokens = _TOKEN.findall(_PARTICULAR.sub(_sentence_inside, line))
    kept = [
        token
        for before, token in zip(["", *tokens], tokens, strict=False)
        if not any(map(str.isdigit, token)) or _is_a_code(token, before)
    ]
    labels = [tool, short_class(error.error_class)]
    return " ".join([*(x for x in labels if x and x not in kept), *kept][:_MAX_WORDS])


def continuation(error: Message) -> str:
    """Return the lines below its first, if that only leads up to them, as `ZodError: [` does."""
    first, _, rest = error.text[:600].partition("\n")
    return rest if first.endswith(":") or not any(map(str.isalpha, first)) else ""


def _sentence_inside(found: re.Match[str]) -> str:
    """Keep a quoted sentence, which is the message of another error and no value."""
    is_sentence = found[0][0] in _QUOTES and found[0].count(" ") > 2
    return _PARTICULAR.sub(" ", found[0][1:-1]) if is_sentence else " "


def _is_a_code(token: str, before: str) -> bool:
    is_status = len(token) <= 5 and before.lower() in {*CODE_WORDS, "errno", "statuscode"}
    is_status |= not before and bool(re.fullmatch(r"[45]\d\d", token))
    return is_status or (codes_in(token) == [token] and (not before or "-" not in token))
