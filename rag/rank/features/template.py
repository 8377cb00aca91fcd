"""How closely does the message match this record's template?"""

import errno
import math
import os

from index.text.words import words
from rag.rank.evidence import GENERIC_CLASSES, Evidence
from rag.rank.scorer import Sign, feature
from rag.rank.wordings import is_system_code

# Amounts of matched text, as summed idfs: one rare word and a little, and three rare words.
_ONE_WORD, FEW_WORDS = 8.0, 20.0
_ERRNO_TEXTS = frozenset(tuple(words(os.strerror(number))) for number in errno.errorcode)


@feature(Sign.FOR, "template")
def matched(e: Evidence) -> float:
    """The log of the amount of matched text."""
    return math.log1p(e.matched_idf) if e.alignment or e.candidate.quoted else 0.0


@feature(Sign.EITHER, "template")
def cut_off(e: Evidence) -> float:
    """The share of the template that lies beyond either end of the text."""
    return e.alignment.cut_off / e.alignment.total if e.alignment else 0.0


@feature(Sign.AGAINST, "template")
def placeholder_share(e: Evidence) -> float:
    """The share of the clause's words that stand in placeholders."""
    filled = e.alignment.filled if e.alignment else 0
    return filled / (filled + len(e.alignment.pairs)) if e.alignment else 0.0


@feature(Sign.FOR, "template")
def whole(e: Evidence) -> float:
    """Every word of the template is there."""
    return e.alignment.whole if e.alignment else e.needs_no_words


@feature(Sign.FOR, "template")
def fills_clause(e: Evidence) -> float:
    """Every word of the template is there, and no other stands in its clauses."""
    return e.alignment.fills_clause if e.alignment else e.needs_no_words


@feature(Sign.FOR, "template")
def verbatim(e: Evidence) -> float:
    """Case and punctuation agree too."""
    return e.alignment.verbatim if e.alignment else e.needs_no_words


@feature(Sign.FOR, "template")
def prefix_match(e: Evidence) -> float:
    """The template is there from its start up to where the text ends."""
    if not e.alignment or not e.alignment.cut_off:
        return 0.0
    return e.alignment.missing < 0.01 and not e.alignment.inserted and e.alignment.opens_clause


@feature(Sign.AGAINST, "template")
def value_type_mismatch(e: Evidence) -> float:
    """A placeholder holds what its format can't print."""
    return e.alignment is not None and e.alignment.mistyped


@feature(Sign.AGAINST, "template")
def errno_text(e: Evidence) -> float:
    """It is the operating system's text, which a project that has it too seldom printed."""
    return e.alignment is not None and e.alignment.template.words in _ERRNO_TEXTS


@feature(Sign.AGAINST, "template")
def low_matched_idf(e: Evidence) -> float:
    """Hardly any text matched."""
    by_words_alone = e.alignment and not e.candidate.has_own_code
    return max(0.0, 1 - e.matched_idf / _ONE_WORD) if by_words_alone else 0.0


@feature(Sign.AGAINST, "template")
def between_placeholders(e: Evidence) -> float:
    """A few words stand between two placeholders, which take anything."""
    if not e.alignment or 0 not in e.alignment.template.gaps or not e.alignment.ends_in_placeholder:
        return 0.0
    return max(0.0, 1 - e.matched_idf / FEW_WORDS)


@feature(Sign.AGAINST, "template")
def cut_off_mid_paste(e: Evidence) -> float:
    """The share that is cut off, though the paste goes on there."""
    at_the_end = e.message.last_line >= e.pool.last_line
    return 0.0 if at_the_end or not e.alignment else e.alignment.cut_off / e.alignment.total


@feature(Sign.FOR, "template")
def rare_class_alone(e: Evidence) -> float:
    """Its whole message is the exception's class, which is no generic one such as ValueError."""
    return e.class_alone and e.printed_class not in GENERIC_CLASSES


@feature(Sign.FOR, "code")
def code(e: Evidence) -> float:
    """The text has the record's own code. One that many projects use names none of them."""
    if not e.candidate.has_own_code:
        return 0.0
    same_code = [c for c in e.pool.with_own_code if c.code == e.candidate.code]
    exact_repos = {c.entry.repo for c in e.pool.exact if c.code == e.candidate.code}
    if not e.exact and e.entry.repo in exact_repos:
        return 0.0  # The code has several messages, and this is another's.
    if not e.exact and exact_repos and is_system_code(e.candidate.code):
        return 0.0  # Every tool prints an errno's name, and one has its own record of it.
    return 1 / max(1, len({c.entry.repo for c in same_code if c.entry.from_code}))


@feature(Sign.FOR, "code")
def code_in_message(e: Evidence) -> float:
    """The text has a code from the record's message (ENOENT), which may name a whole family."""
    return bool(e.candidate.code) and not e.candidate.has_own_code


@feature(Sign.AGAINST, "code")
def code_is_a_word(e: Evidence) -> float:
    """Its code is an ordinary word, which a message may have in brackets by chance."""
    return e.candidate.has_own_code and e.candidate.code.isalpha() and e.candidate.code.islower()
