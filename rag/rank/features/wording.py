"""Does the message read as this record's template does?"""

import errno
import math
import os

from index.text.words import words
from rag.rank.evidence import GENERIC_CLASSES, Evidence
from rag.rank.linear import Sign, feature

# Amounts of matched text, as summed idfs: one rare word and a little, and three rare words.
NEXT_TO_NOTHING, FEW_WORDS = 8.0, 20.0
_SYSTEM_TEXTS = frozenset(tuple(words(os.strerror(number))) for number in errno.errorcode)


@feature(Sign.EITHER, "bias")
def bias(e: Evidence) -> float:
    """The log odds without any sign."""
    return 1.0


@feature(Sign.FOR, "wording")
def matched(e: Evidence) -> float:
    """The log of the amount of matched text."""
    return math.log1p(e.weight) if e.words or e.quoted else 0.0


@feature(Sign.AGAINST, "wording")
def missing(e: Evidence) -> float:
    """The share of the template that the text should have, but lacks."""
    return e.words.missing / e.words.total if e.words else not e.wordless


@feature(Sign.EITHER, "wording")
def cut_off(e: Evidence) -> float:
    """The share of the template that lies beyond either end of the text."""
    return e.words.cut_off / e.words.total if e.words else 0.0


@feature(Sign.AGAINST, "wording")
def filled(e: Evidence) -> float:
    """The share of the clause's words that stand in placeholders."""
    return e.words.filled / (e.words.filled + len(e.words.pairs)) if e.words else 0.0


@feature(Sign.FOR, "wording")
def explains(e: Evidence) -> float:
    """The share of the whole message, apart from values, that the template accounts for."""
    if not e.words:
        return e.wordless
    text, count = e.words.text, len(e.words.pairs)
    outside_values = len(text.words) - text.body - e.words.filled
    return 1.0 if e.words.spans_message else count / max(count, outside_values)


@feature(Sign.FOR, "wording")
def whole(e: Evidence) -> float:
    """Every word of the template is there."""
    return e.words.whole if e.words else e.wordless


@feature(Sign.FOR, "wording")
def fills_clause(e: Evidence) -> float:
    """Every word of the template is there, and no other stands in its clauses."""
    return e.words.fills_clause if e.words else e.wordless


@feature(Sign.FOR, "wording")
def verbatim(e: Evidence) -> float:
    """Case and punctuation agree too."""
    return e.words.verbatim if e.words else e.wordless


@feature(Sign.FOR, "wording")
def spans_message(e: Evidence) -> float:
    """The message is this template from end to end."""
    return e.words is not None and e.words.spans_message


@feature(Sign.FOR, "wording")
def among_few(e: Evidence) -> float:
    """It spans the message in an index of under 10,000 templates, of which few fit by chance."""
    if not e.words or e.field.index_size >= 10_000 or not e.words.spans_message:
        return 0.0
    return 1 - math.log10(e.field.index_size + 1) / 4


@feature(Sign.FOR, "wording")
def clean_cut(e: Evidence) -> float:
    """The template is there from its start up to where the text ends."""
    found = e.words
    if not found or not found.cut_off:
        return 0.0
    return found.missing < 0.01 and not found.inserted and found.opens_clause


@feature(Sign.AGAINST, "wording")
def misfit(e: Evidence) -> float:
    """A placeholder holds what its format can't print."""
    return e.words is not None and e.words.misfits


@feature(Sign.AGAINST, "wording")
def system_text(e: Evidence) -> float:
    """The words are the operating system's, so a project that has them too seldom said them."""
    return e.words is not None and e.words.template.words in _SYSTEM_TEXTS


@feature(Sign.AGAINST, "wording")
def next_to_nothing(e: Evidence) -> float:
    """Hardly any text matched."""
    return (
        max(0.0, 1 - e.weight / NEXT_TO_NOTHING)
        if e.words and not e.candidate.has_own_code
        else 0.0
    )


@feature(Sign.AGAINST, "wording")
def between_values(e: Evidence) -> float:
    """A few words stand between two placeholders, which take anything."""
    if not e.words or 0 not in e.words.template.gaps or not e.words.ends_in_placeholder:
        return 0.0
    return max(0.0, 1 - e.weight / FEW_WORDS)


@feature(Sign.AGAINST, "wording")
def foreign(e: Evidence) -> float:
    """The log of how much the clause says that the template doesn't."""
    return math.log1p(e.words.foreign) if e.words else 0.0


@feature(Sign.AGAINST, "wording")
def negated(e: Evidence) -> float:
    """Only one of the two has a negation."""
    return e.words is not None and e.words.negated


@feature(Sign.AGAINST, "wording")
def cut_inside(e: Evidence) -> float:
    """The share that is cut off, though the paste goes on there."""
    at_the_end = e.message.last_line >= e.field.last_line
    return 0.0 if at_the_end or not e.words else e.words.cut_off / e.words.total


@feature(Sign.FOR, "wording")
def class_alone(e: Evidence) -> float:
    """The record's whole message is the exception's class."""
    return e.class_alone


@feature(Sign.FOR, "wording")
def rare_class_alone(e: Evidence) -> float:
    """That class is not one that any code raises."""
    return e.class_alone and e.printed_class not in GENERIC_CLASSES


@feature(Sign.FOR, "wording")
def class_and_no_more(e: Evidence) -> float:
    """The message has no words of its own either, at most a value."""
    return e.class_alone and e.wordless


@feature(Sign.FOR, "code")
def code(e: Evidence) -> float:
    """The text has the record's own code. One that many projects use names none of them."""
    if not e.candidate.code or e.candidate not in e.field.coded:
        return 0.0
    if not e.exact and any(
        c.entry.repo == e.entry.repo and c.code == e.candidate.code for c in e.field.exact
    ):
        return 0.0  # The code has several messages, and this is another's.
    users = {
        c.entry.repo for c in e.field.coded if c.code == e.candidate.code and c.entry.from_code
    }
    return 1 / max(1, len(users))


@feature(Sign.FOR, "code")
def code_in_message(e: Evidence) -> float:
    """The text has a code from the record's message (ENOENT), which may name a whole family."""
    return bool(e.candidate.code) and not e.candidate.has_own_code


@feature(Sign.AGAINST, "code")
def code_is_a_word(e: Evidence) -> float:
    """That code is an ordinary word, which a message may have in brackets by chance."""
    return e.candidate.has_own_code and e.candidate.code.isalpha() and e.candidate.code.islower()
