"""Sort a ticket's comments into its fix, the attempts that failed, warnings and mere talk."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from whyerr.ingest.formats.documents.blocks import mask_code_spans
from whyerr.ingest.formats.documents.cautions import is_warning
from whyerr.ingest.formats.documents.classify import is_input, is_instruction, sentences
from whyerr.ingest.formats.tables.tickets import as_markdown

FIX, FAILED, WARNING, TALK = "solutions", "failedAttempts", "warnings", "comments"

_SIGNATURE = re.compile(r"\d[^;\n]{5,30};[^;\n]{1,130};")  # Jira's "time;author;" before a comment.
_ENTRY = re.compile(r"^\d[\d/.: -]{10,20} - [^\n]{1,100} \([\w ]{1,30}\)$", re.M)  # ServiceNow's.
_BLOCK = re.compile(r"^```[^`\n]*\n.*?(?:^```|\Z)|^[^\n]+", re.M | re.S)
_SOLVED = r"(?:fixed|resolved|solved|mitigated|worked around)"
_TURN = re.compile(rf"(?<=[,;]) (?=(?:(?:but|then|finally|eventually) ){{1,2}}{_SOLVED} )|(?<=;) ")
_FIXES = re.compile(
    rf"\b{_SOLVED}(?: it| this)? (?:by|with|via|after|in v?\d)|\b{_SOLVED} (?:it|this|the \w+)\b"
    r"|\b(?:fixes|solves) (?:it|this)|\bthe (?:\w+ )?(?:fix|solution|workaround) (?:is|was)\b"
    rf"|^\W*(?:\w+ )?(?:fix|solution|workaround|resolution|{_SOLVED})\W{{0,2}}(?::| [-–—] )"
    r"|^to (?:fix|resolve|solve)\b|\bdid the trick|\b(?:that|this|which) (?:worked|helped)\b",
    re.I,
)
_DOUBTS = re.compile(
    r"\?|\b(?:maybe|perhaps|might|may|could|would|should|probably|hope\w*|thought|wonder|whether"
    r"|not sure|will be|to be|none|nothing|neither|if (?:that|this|it))\b"
    r"|(?:\bnot|n['’]t|\bnever) (?:\w+ ){0,2}(?:fix|resolv|solv|mitigat|think|known|clear|ready)",
    re.I,
)
_FAILS = re.compile(
    r"\bno (?:luck|joy|dice|(?:effect|change|difference|improvement)(?! (?:on|to|in|needed|req)))"
    r"|(?:\bdid|\bdoes|\bhas) ?n[o'’]?t (?:help|fix|solve|resolve|work(?:ed)?(?:\W*$|,| either))"
    r"(?! the (?:root|underlying))|\bto no avail|\bdid nothing|\bwithout success|\bnothing changed"
    r"|\b(?:made|makes) (?:it|things) worse|\bstill (?:fail|broken|happen|occur|see|get|the same)"
    r"|\b(?:error|issue|problem|bug) (?:is|came) back|\bsame (?:error|result|problem)\W*$"
    r"|\btried\b.*\b(?:but|failed)\b|^\W*reopen(?:ing|ed)[.,:]",
    re.I,
)
# A sentence that only gives the outcome of what was said before it.
_REFERS_BACK = re.compile(
    r"\W*(?:(?:but|and|thanks|yes|no|nope|sadly|unfortunately|update)\W+){0,2}"
    r"(?:that|this|it|no|still|same|nothing|did\w*|does\w*|made|reopen\w+"
    r"|(?:the )?(?:error|issue|problem|bug))\b",
    re.I,
)
_BARE_FIX = re.compile(
    r"\W*(?:(?:and|thanks|yes|ok|great|that|this|it|i|we|have|has)\W+){0,4}"
    r"(?:fix\w+|(?:re)?solve[sd]|worked|helped|did the trick)"
    r"(?: it| this| the \w+)?(?: for (?:me|us))?(?:\W+(?:thanks?|you|closing))*\W*",
    re.I,
)
_REACH = 50  # How many sentences back an outcome may refer.
_CONDITION = re.compile(r"\W*(?:if|when|unless|should)\b", re.I)
_LISTED = re.compile(r"```|`|(?:\d{1,2}[.)]|[-*#•$]) ")


@dataclass
class _Sentence:
    comment: int
    gap: str  # What parts it from the one before.
    text: str
    kind: str


def comments_in(cell: str) -> list[str]:
    """Return a cell's comments, the oldest first, without their authors and times."""
    signature = _SIGNATURE.match(cell)
    entries = _ENTRY.split(cell[signature.end() if signature else 0 :])[::-1]
    # GitHub's column holds their number.
    return [
        text for text in map(as_markdown, map(str.strip, entries)) if text and not text.isdigit()
    ]


def sort_comments(comments: list[str], default: str = TALK) -> Iterator[tuple[str, str]]:
    """Yield the parts of a fixed ticket's comments, each after its kind.

    `default` is the kind of what says nothing of an outcome.
    """
    read: list[_Sentence] = []
    for number, comment in enumerate(comments):
        for gap, text in _sentences(comment):
            read.append(_Sentence(number, gap, text, _kind(text) or default))
            _relate(read)
    for (_, kind), group in groupby(read, lambda one: (one.comment, one.kind)):
        yield kind, "".join(one.gap + one.text for one in group).strip()


def _sentences(comment: str) -> Iterator[tuple[str, str]]:
    for block in _BLOCK.findall(comment):
        if _LISTED.match(block) or is_input(block):
            yield "\n", block
            continue
        parts = (
            part
            for sentence in sentences(block)
            for part in (_TURN.split(sentence) if _FAILS.search(sentence[:1000]) else [sentence])
        )
        yield from ((" " if at else "\n", part) for at, part in enumerate(parts) if part.strip())


def _kind(text: str) -> str | None:
    if text.startswith("```"):
        return None
    prose = mask_code_spans(text[:1000])
    if _FAILS.search(prose) and not _CONDITION.match(prose) and "?" not in prose:
        return FAILED
    if _FIXES.search(prose) and not _DOUBTS.search(prose):
        return FIX
    return None


def _relate(read: list[_Sentence]) -> None:
    """Settle the kinds of the last sentence and of those that it bears on."""
    last = read[-1]
    before = read[-2] if len(read) > 1 else None
    is_same_comment = before is not None and before.comment == last.comment
    if _kind(last.text) and _is_bare_outcome(last):
        _give_outcome(read, is_same_comment)
    elif last.kind == TALK:
        follows_fix = before and is_same_comment and before.kind in (FIX, WARNING)
        is_code = bool(_LISTED.match(last.text) or is_input(last.text))
        if not last.text.startswith("```") and is_warning(last.text) and not is_code:
            last.kind = WARNING
        elif before and is_same_comment and (is_code or before.text.endswith(":")):
            last.kind = before.kind
        elif follows_fix and _advises(last.text):
            last.kind = FIX


def _advises(text: str) -> bool:
    return is_instruction(text) and not _DOUBTS.search(text[:1000])


def _is_bare_outcome(sentence: _Sentence) -> bool:
    if sentence.kind == FAILED:
        return bool(_REFERS_BACK.match(sentence.text))
    return bool(_BARE_FIX.fullmatch(sentence.text[:100]))


def _give_outcome(read: list[_Sentence], is_same_comment: bool) -> None:
    """Apply the last sentence, such as "No luck" or "That worked", to what it speaks of."""
    last = read[-1]
    if last.kind == FAILED and not is_same_comment:
        # The latest fix didn't hold, whatever was said since.
        fixes = [one for one in read[-_REACH:] if one.kind == FIX]
        for one in fixes:
            one.kind = FAILED if one.comment == fixes[-1].comment else FIX
        if fixes:
            last.kind = TALK
            return
    before = read[-2] if len(read) > 1 else None
    if before and before.kind in (TALK, FIX) and (is_same_comment or _advises(before.text)):
        before.kind = last.kind
        if is_same_comment:
            return
    last.kind = TALK
