"""Is the record that was chosen for a paste its root cause?"""

import math
from dataclasses import dataclass

from rag.parse import Paste
from rag.rank.conflicts import fits_any_program
from rag.rank.scorer import Scored, Sign, feature

_RIVALS_COMPARED = 12
# In log odds: what stands in for a rival where there is none, and the largest margin.
_NO_RIVAL, _MAX_MARGIN = -6.0, 5.0


@dataclass(slots=True)
class Root:
    scored: Scored
    chance: float  # That it is right, and nothing inside it is.
    all_scored: list[Scored]  # Best first.
    paste: Paste
    wraps_unknown: bool  # It has an error inside it that no record was found for.
    index_size: int


@feature(Sign.FOR, "verdict")
def root_log_odds(e: Root) -> float:
    """The log odds that it is the innermost right record, held below certainty."""
    return math.log(max(e.chance, 1e-6) / max(1 - e.chance, 0.01))


@feature(Sign.AGAINST, "verdict")
def later_message(e: Root) -> float:
    """It is not in the message that the parser took for the likeliest root cause."""
    return e.scored.candidate.message is not e.paste.messages[0]


@feature(Sign.EITHER, "verdict")
def handwritten(e: Root) -> float:
    """Its message was written down by a person."""
    return not e.scored.candidate.entry.from_code


@feature(Sign.FOR, "verdict")
def margin(e: Root) -> float:
    """For an inexact match: how far it is ahead of the next record that fits the same words."""
    if e.scored.candidate.is_exact_in_words:
        return 0.0
    root = e.scored.candidate
    rivals = (
        other.log_odds
        for other in e.all_scored
        if other.candidate.entry.family != root.entry.family
        and other.candidate.entry.from_code == root.entry.from_code
        and other.candidate.overlap(root)
    )
    return max(0.0, min(e.scored.log_odds - next(rivals, _NO_RIVAL), _MAX_MARGIN))


@feature(Sign.AGAINST, "verdict")
def other_project_rival(e: Root) -> float:
    """The relative odds of the best record from another project's code for the same words."""
    root = e.scored.candidate
    for other in e.all_scored[:_RIVALS_COMPARED]:
        entry = other.candidate.entry
        if entry.repo != root.entry.repo and entry.from_code and root.overlap(other.candidate):
            return math.exp(min(0.0, other.log_odds - e.scored.log_odds))
    return 0.0


@feature(Sign.EITHER, "verdict")
def only_a_wrapper(e: Root) -> float:
    """It wraps an error that is unknown."""
    return e.wraps_unknown


@feature(Sign.EITHER, "verdict")
def handbook(e: Root) -> float:
    """It is the handbook's."""
    return e.scored.candidate.entry.document_source == "handbook"


@feature(Sign.FOR, "verdict")
def small_index(e: Root) -> float:
    """It is exact, in an index of under 10,000 entries, where a better record seldom hides."""
    return e.scored.candidate.is_exact_in_words * max(0.0, 1 - math.log10(e.index_size + 1) / 4)


@feature(Sign.AGAINST, "verdict")
def stock_words(e: Root) -> float:
    """Any program has its words, and they are not all of the message."""
    return fits_any_program(e.scored.candidate)


@feature(Sign.FOR, "verdict")
def reordered(e: Root) -> float:
    """Though inexact, it and the message have nearly the same words, in whatever order."""
    relevance = e.scored.candidate.relevance
    if e.scored.candidate.is_exact_in_words or not relevance:
        return 0.0
    return (relevance.query_coverage * relevance.message_coverage) ** 2
