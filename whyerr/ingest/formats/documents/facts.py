"""Read what a page says of itself: its owner, its codes, its date and whether it still holds."""

import re

from index.runbook import is_deprecated
from whyerr.ingest.formats.documents.blocks import CODE_SPAN, Block, one_line, walk, without_ticks

METADATA = re.compile(r"(?:(Owners?|Owning team)|(?:Error )?[Cc]odes?|Alert(?: ?name)?): *(\S.*)")
_OLD = r"deprecated|obsolete|archived|superseded|retired|outdated|out of date|withdrawn"
_STATUS = re.compile(
    rf"\b(?:status|state|lifecycle): \W{{0,3}}((?:{_OLD})\b[^|·•\n]{{0,100}}"
    r"|(?:active|current|approved|published|draft|in review|verified)(?=\W*$| *[|·•(,]))",
    re.I,
)
_DATE = re.compile(
    r"\b(?:(?:last )?(?:reviewed|updated|modified|edited|revised|verified|tested)|last \w+"
    r"|effective(?: date)?|issued|(?:review|issue) date|^date)(?: on)?:? (\d{4}-\d\d(?:-\d\d)?"
    r"|\d\d?[./]\d\d?[./]\d{2,4}|(?:\d\d? )?[A-Z][a-z]{2,8}\.? (?:\d\d?, )?\d{4})",
    re.I,
)
# "x is deprecated" is what many errors say, so only a page that speaks of itself counts.
_OLD_TITLE = re.compile(rf"(?i:[\[(](?:{_OLD})\b[^\])]*[\])])|\b(?:{_OLD.upper()})\b")
_OLD_PAGE = re.compile(
    r"^\W*No longer (?:maintained|in use|used)\.|"
    rf"^\W*(?:\w+: )?(?:{_OLD.upper()})\b|(?i:^\W*(?:{_OLD})(?:\.|\W*$| (?:since|as of|by|on)\b)"
    r"|\bthis (?:page|runbook|playbook|procedure|document|doc|guide|article|sop|section) "
    rf"(?:is|was|has been) (?:now )?(?:{_OLD}|replaced"
    r"|no longer (?:maintained|valid|current|used)))"
)


def is_fact(line: str) -> bool:
    """Return whether the line gives an owner, codes, a status or a date, and little else."""
    match = _STATUS.match(line[:200]) or _DATE.match(line[:200])
    return bool(METADATA.match(line) or (match and len(line) < match.end() + 3))


def is_metadata(block: Block) -> bool:
    if block.kind != "text" or not is_fact(block.text):
        return False
    return not METADATA.match(block.text) or bool(owner_in([block]) or listed_codes(block))


def owner_in(blocks: list[Block]) -> str | None:
    matches = (METADATA.match(block.text) for block in blocks if block.kind == "text")
    return next((without_ticks(m[2]).rstrip(".") for m in matches if m and m[1]), None)


def listed_codes(block: Block) -> list[str]:
    """Return the codes of a "Codes: …" line, if it holds nothing else."""
    match = METADATA.match(block.text) if block.kind == "text" else None
    if not match or match[1]:
        return []
    if not CODE_SPAN.sub("", match[2]).strip(",. "):
        return [span[2].strip() for span in CODE_SPAN.finditer(match[2])]
    codes = [code.strip() for code in match[2].rstrip(".").split(",")]
    return codes if all(re.fullmatch(r"[\w.:-]+", code) for code in codes) else []


def says_deprecated(text: str) -> bool:
    return bool(_OLD_PAGE.search(text[:500]))


def standing_of(title: str, blocks: list[Block]) -> dict[str, str]:
    """Return the `status` and `date` that a page or a section gives, where it gives them."""
    texts = [one_line(b.text)[:500] for b in walk(blocks) if b.kind in ("text", "label", "heading")]
    status = next((m[1].strip(". ") for text in texts if (m := _STATUS.search(text))), "")
    is_old = _OLD_TITLE.search(CODE_SPAN.sub("", title)) or any(map(says_deprecated, texts))
    found = {
        "status": "deprecated" if is_old and not is_deprecated(status) else status,
        "date": next((m[1] for text in texts if (m := _DATE.search(text))), ""),
    }
    return {name: value for name, value in found.items() if value}
