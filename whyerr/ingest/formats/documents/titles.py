"""Read a title: whether problems follow it, and the messages that it gives."""

import re
from enum import IntEnum

from whyerr.ingest.formats.documents.blocks import CODE_SPAN, mask_code_spans, without_ticks
from whyerr.ingest.formats.documents.classify import (
    count_words,
    is_error_line,
    is_input,
    says_error,
    says_problem,
)


class Scope(IntEnum):
    """What a document or heading is about, and so how likely a section below it is a problem."""

    OTHER = 0
    QUESTIONS = 1  # A README's FAQ, or a runbook: some of the sections are problems.
    ERRORS = 2  # An error manual: most are, and headings and anchors are messages and codes.
    TROUBLE = 3  # A troubleshooting guide: all are.


_TROUBLE = re.compile(
    r"trouble ?shoot(?:ing)?\b|\b(?:common|known|frequent\w*|typical) (?:\w+ ){0,2}"
    r"(?:issues|problems|pitfalls|failures|mistakes)|\bproblems and (?:solutions|fixes)"
    r"|\bfailure modes|^(?:\w+ )?problems$|debugging guide|(?:common|known) errors"
)
_ERRORS = re.compile(
    r"^(?:[\w.]+ ){0,3}(?:errors|warnings|exceptions|diagnostics|alerts)(?: (?:and|&) \w+)?"
    r"(?: reference| list)?$|\b(?:error|exit|warning) (?:codes?|messages|reference|index|catalog\w*"
    r"|list|manual)\b(?!:| \d)"
)
_QUESTIONS = re.compile(r"\bfaqs?\b|frequently asked|common questions|\bq ?& ?a\b")
_RUNBOOK = re.compile(r"\b(?:run ?books?|play ?books?|post ?mortems?|incidents?|outage|rca)\b")
_NO_PROBLEM = re.compile(
    r"(?:table of )?contents|topics|index|introduction|about|licen[sc]e|contribut\w+|authors?"
    r"|credits|acknowledge?ments|(?:getting|get|need|more|further) (?:more )?(?:help|support)\W*"
    r"|still .{0,30}|support|contacts?|feedback|next steps|prerequisites|before you (?:begin|start)"
    r"|(?:report|fil)ing (?:an? )?(?:bug|issue)s?|attachments|comments|on this page|api reference"
    r"|\W?v?\d+\.\d+[\w.-]*\W?(?: .{0,30}\d{4}.{0,10})?"
)
_HISTORY = re.compile(
    r"(?:\S+ )?(?:change ?log|release ?notes|what'?s ?new|code of conduct|\w+ template"
    r"|bug report)\b"
    r"|(?:\S+ )?(?:changes|history|news|releases|licen[sc]es?|copying)"
    r"(?: (?!server|service)\S+)?(?: (?:in|for|since) .*|(?: v?\d\S*)*)$|.* release notes$"
)
_API = re.compile(
    r"(?:Class|Event|Method): |`?(?:new )?[\w.]+[(\[].*\)`?$"
    r"|`?[a-zA-Z]+\.[a-zA-Z.]+`?$"
)
_CLASS = re.compile(r"(?:\w+\.)*[A-Z]\w+(?:Error|Exception|Warning)")
_QUOTED = re.compile(r"(?<!\w)(?:\"([^\"]{5,600})\"|“([^”]{5,600})”|'([^']{5,600})')(?!\w)")
_ANNOUNCES = re.compile(
    r"\b(?:errors?|warning|message|exception|(?:fail|crash|exit|die|abort)\w* with|getting|get"
    r"|says?|said|saying|seeing|prints?|logs?|logged|throws?|raises?|reports?|complains?|fix)"
    r"(?: (?:message|such as|like|of|is|was|with|that|saying|says|reads|shows?|something))*"
    r"\W{0,3}$",
    re.I,
)
_LISTS = re.compile(r"\b(?:errors?|messages?|warnings?)(?: such as| like|:) $", re.I)
_PLACEHOLDER = re.compile(r"<\w[\w ]*>|%\w+%|\{\w*\}|%[sd]\b")


def _words(title: str) -> str:
    return re.sub(r"[\s_-]+", " ", without_ticks(title).lower())


def scope_of(title: str, is_root: bool = False) -> Scope:
    words = _words(title)
    is_identifier = "_" in title and " " not in title and not is_root
    if is_identifier or is_error_line(without_ticks(title)) or count_words(words) > 12:
        return Scope.OTHER
    if _TROUBLE.search(words):
        return Scope.TROUBLE
    if _ERRORS.search(words) and not re.search(r"\b(?:handl|custom|rais|throw|catch)", words):
        return Scope.ERRORS
    if _QUESTIONS.search(words):
        return Scope.TROUBLE if is_root else Scope.QUESTIONS
    return Scope.OTHER


def is_runbook(title: str) -> bool:
    return bool(_RUNBOOK.search(_words(title)))


def is_readme(name: str) -> bool:
    return name.lower().startswith(("readme", "contributing"))


def is_changelog(title: str) -> bool:
    """Return whether the title is a changelog's or a licence's, which treat no problem."""
    return bool(_HISTORY.match(_words(title))) and not says_problem(_words(title))


def is_no_problem(title: str) -> bool:
    """Return whether the title is boilerplate, such as "Contents", or an item of an API."""
    plain = without_ticks(title).lower()
    is_toolbox = plain.endswith((" tools", " commands", " techniques")) and count_words(plain) < 4
    if _NO_PROBLEM.fullmatch(plain) or (is_toolbox and not says_problem(plain)):
        return True
    is_error = is_exception(title) or is_error_line(title.strip("`"))
    return bool(_API.match(title)) and not is_error


def is_exception(title: str) -> bool:
    return bool(_CLASS.fullmatch(without_ticks(title)))


def quoted_messages(text: str) -> list[str]:
    """Return the messages that a title or a line of prose has in code spans or quotation marks."""
    spans = [*CODE_SPAN.finditer(text), *_QUOTED.finditer(mask_code_spans(text))]
    found: list[str] = []
    listed_until = -10
    for span in sorted(spans, key=lambda span: span.start()):
        quote = span[2] if span.re is CODE_SPAN else text[span.start() + 1 : span.end() - 1]
        quote = quote.strip()
        before, after = text[max(0, span.start() - 60) : span.start()], text[span.end() :][:12]
        announced = _ANNOUNCES.search(before) or re.match(r" (?:error|warning|message)\b", after)
        # "Errors such as `a`, `b` or `c`" vouches for all three.
        follows = span.start() - listed_until < 7 and re.search(r"(?:,| or| and) $", before)
        if follows or _LISTS.search(before):
            listed_until, needed = span.end(), 2
        elif announced:
            needed = 2 if says_error(quote) else 3
        elif says_error(quote) and not quote.istitle():
            needed = 3
        else:
            needed = None
        is_long_enough = needed and count_words(quote) >= needed
        if is_error_line(quote) or (is_long_enough and not is_input(quote)):
            found.append(quote)
    return found


def title_messages(title: str) -> list[str]:
    """Return the title if it is a message, or else the messages that it quotes."""
    whole = CODE_SPAN.fullmatch(title)
    if whole and whole[1] not in whole[2] and count_words(title) > 1:
        is_typed = is_input(whole[2]) and ("=" in title or not says_error(title))
        return [] if is_typed else [whole[2].strip()]
    plain = without_ticks(title)
    quoted = quoted_messages(title)
    if quoted and (not is_error_line(plain) or re.match(r"\w+: [`\"“]", title)):
        return quoted
    # Programs chain their reasons with colons, and start them in lower case.
    chained = re.match(r"[a-z][^:]*: \S", plain) and says_error(plain)
    has_gaps = _PLACEHOLDER.search(CODE_SPAN.sub("", title)) and count_words(plain) > 2
    return [plain] if is_error_line(plain) or chained or has_gaps else quoted
