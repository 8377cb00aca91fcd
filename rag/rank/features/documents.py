"""Features of messages that a person wrote down: they are looser, and may hold example values."""

import math

from rag.rank.evidence import Evidence
from rag.rank.features import template
from rag.rank.scorer import Sign, feature


@feature(Sign.EITHER, "template")
def handbook(e: Evidence) -> float:
    """It is the handbook's, and so a common error, in its real wording."""
    return e.entry.document_source == "handbook"


@feature(Sign.EITHER, "template")
def handbook_whole(e: Evidence) -> float:
    """As `whole`, for a handbook record."""
    return e.entry.document_source == "handbook" and template.whole.of(e)


@feature(Sign.EITHER, "template")
def handbook_missing(e: Evidence) -> float:
    """The share of a handbook record's wording that the text should have, but lacks."""
    if e.entry.document_source != "handbook":
        return 0.0
    return e.alignment.missing / e.alignment.total if e.alignment else not e.needs_no_words


@feature(Sign.FOR, "template")
def examples_agree(e: Evidence) -> float:
    """The share of its example values that the text has too."""
    return sum(same for _, same in e.examples) / len(e.examples) if e.examples else 0.0


@feature(Sign.AGAINST, "template")
def examples_differ(e: Evidence) -> float:
    """The log of how many of its example values, numbers apart, differ from the text's."""
    return math.log1p(sum([not same and slot.example.isalpha() for slot, same in e.examples]))


@feature(Sign.EITHER, "template")
def section_inexact(e: Evidence) -> float:
    """It is a document's section and inexact. Sections often differ in only a few words."""
    return e.entry.is_section and not e.exact


@feature(Sign.AGAINST, "template")
def exact_document_rival(e: Evidence) -> float:
    """It is inexact, and a record from a document matches the same words exactly."""
    return not e.exact and any(map(e.candidate.competes_with, e.pool.certain_documents))
