"""Records that a person wrote down: their wording is looser, and their values may be examples."""

import math

from rag.rank.evidence import Evidence
from rag.rank.features import wording
from rag.rank.linear import Sign, feature


@feature(Sign.EITHER, "wording")
def described(e: Evidence) -> float:
    """The message was written down by a person."""
    return not e.entry.from_code


@feature(Sign.EITHER, "wording")
def described_missing(e: Evidence) -> float:
    """As `missing`, for such a message, which often joins two, or adds advice."""
    return 0.0 if e.entry.from_code else wording.missing.of(e)


@feature(Sign.EITHER, "wording")
def described_exact(e: Evidence) -> float:
    """Such a message fills a clause."""
    return e.exact and not e.entry.from_code


@feature(Sign.EITHER, "wording")
def handbook(e: Evidence) -> float:
    """It is the handbook's, and so a common error, in its real wording."""
    return e.entry.document_source == "handbook"


@feature(Sign.EITHER, "wording")
def handbook_whole(e: Evidence) -> float:
    """Every word of such a wording is there."""
    return e.entry.document_source == "handbook" and wording.whole.of(e)


@feature(Sign.EITHER, "wording")
def handbook_missing(e: Evidence) -> float:
    """As `missing`, for such a wording."""
    return wording.missing.of(e) if e.entry.document_source == "handbook" else 0.0


@feature(Sign.FOR, "wording")
def examples_agree(e: Evidence) -> float:
    """The share of its example values that the text has too."""
    return sum(same for _, same in e.examples) / len(e.examples) if e.examples else 0.0


@feature(Sign.AGAINST, "wording")
def examples_differ(e: Evidence) -> float:
    """The log of how many of them, numbers apart, the text has others for."""
    if not e.examples:
        return 0.0
    return math.log1p(sum(not same and slot.example.isalpha() for slot, same in e.examples))


@feature(Sign.EITHER, "wording")
def section_inexact(e: Evidence) -> float:
    """It is a page's section, whose siblings often share all but a few words, and some differ."""
    return e.entry.is_section and not e.exact


@feature(Sign.AGAINST, "wording")
def passed_by_exact(e: Evidence) -> float:
    """Some of its words differ, and another page has the same stretch in full."""
    return not e.exact and any(map(e.candidate.competes_with, e.field.certain_pages))
