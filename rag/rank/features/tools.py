"""Is it a record of the tool that printed the paste? If not, are its words enough?"""

from rag.rank.conflicts import SHORT, fits_any_program, is_other_tools
from rag.rank.evidence import Evidence
from rag.rank.scorer import Sign, feature
from rag.rank.wordings import wording_of


@feature(Sign.AGAINST, "context")
def other_tool(e: Evidence) -> float:
    """The paste shows another tool than the record's."""
    return not e.entry.from_code and is_other_tools(e.entry, e.pool.paste)


@feature(Sign.AGAINST, "template")
def label_missing(e: Evidence) -> float:
    """The line lacks the record's label, such as `fatal error:`."""
    return e.alignment is not None and not e.alignment.has_label


@feature(Sign.AGAINST, "template")
def distinctive_missing(e: Evidence) -> float:
    """The share of its distinctive words that the text lacks, before any "…" that ends it."""
    if not e.alignment or e.alignment.whole:
        return 0.0
    distinctive = wording_of(e.alignment.template.words).distinctive
    lacked = distinctive.difference(dict(e.alignment.pairs))
    if e.alignment.is_truncated:
        lacked = frozenset(n for n in lacked if n < e.alignment.pairs[-1][0])
    return len(lacked) / (len(distinctive) + 1)


@feature(Sign.AGAINST, "template")
def short_inexact(e: Evidence) -> float:
    """Its wording is short, and yet doesn't fill a clause."""
    return _is_short(e) and not e.exact and not e.candidate.has_own_code


@feature(Sign.AGAINST, "context")
def stock_words(e: Evidence) -> float:
    """Any program has its words, and they are not all of the message."""
    return fits_any_program(e.candidate)


@feature(Sign.AGAINST, "context")
def short_inner_clause(e: Evidence) -> float:
    """Its wording is short, and stands inside a longer message."""
    return _is_short(e) and e.alignment is not None and not e.alignment.opens_message


@feature(Sign.AGAINST, "template")
def unopened_clause(e: Evidence) -> float:
    """Its clause starts with other words than the template does."""
    return e.alignment is not None and not e.alignment.opens_clause


def _is_short(e: Evidence) -> bool:
    return e.alignment is not None and len(wording_of(e.alignment.template.words).own) <= SHORT
