"""Is the record that was chosen for a paste its root cause?"""

import math
from dataclasses import dataclass

from rag.parse import Paste
from rag.rank.linear import Sign, feature
from rag.rank.scored import Scored
from rag.rank.twins import is_twin

_RIVALS_COMPARED = 12
# In log odds: what stands in for a rival where there is none, and the most that a lead counts.
_NO_RIVAL, _MAX_LEAD = -6.0, 5.0


@dataclass(slots=True)
class Root:
    scored: Scored
    chance: float  # That it is real, and that nothing inside it is.
    field: list[Scored]  # Best first.
    paste: Paste
    wraps_unknown: bool  # It has an error inside it that no record was found for.
    index_size: int


@feature(Sign.EITHER, "bias")
def bias(e: Root) -> float:
    """The log odds without any sign."""
    return 1.0


@feature(Sign.FOR, "verdict")
def chance(e: Root) -> float:
    """The log odds that it is the innermost real record, held below certainty."""
    return math.log(max(e.chance, 1e-6) / max(1 - e.chance, 0.01))


@feature(Sign.AGAINST, "verdict")
def later_message(e: Root) -> float:
    """It is not in the paste's most telling message."""
    return e.scored.candidate.message is not e.paste.messages[0]


@feature(Sign.EITHER, "verdict")
def described(e: Root) -> float:
    """Its message was written down by a person."""
    return not e.scored.candidate.entry.from_code


@feature(Sign.FOR, "verdict")
def lead(e: Root) -> float:
    """For an inexact match: how far it is ahead of the next record that fits the same words."""
    if e.scored.candidate.is_exact_in_words:
        return 0.0
    root = e.scored.candidate
    rivals = (
        other.log_odds
        for other in e.field
        if other.candidate.entry.family != root.entry.family
        and other.candidate.entry.from_code == root.entry.from_code
        and other.candidate.overlap(root)
    )
    return max(0.0, min(e.scored.log_odds - next(rivals, _NO_RIVAL), _MAX_LEAD))


@feature(Sign.AGAINST, "verdict")
def rival(e: Root) -> float:
    """How nearly as well another project's code fits the same words."""
    root = e.scored.candidate
    odds = (
        math.exp(min(0.0, other.log_odds - e.scored.log_odds))
        for other in e.field[:_RIVALS_COMPARED]
        if other.candidate.entry.repo != root.entry.repo
        and other.candidate.entry.from_code
        and root.overlap(other.candidate)
    )
    return max(odds, default=0.0)


@feature(Sign.AGAINST, "verdict")
def sibling(e: Root) -> float:
    """How nearly as well a record of another error fits the same words."""
    root = e.scored.candidate
    odds = (
        math.exp(min(0.0, other.log_odds - e.scored.log_odds))
        for other in e.field[:_RIVALS_COMPARED]
        if other.candidate.entry.family != root.entry.family
        and root.competes_with(other.candidate)
        and not is_twin(other.candidate, root)
    )
    return max(odds, default=0.0)


@feature(Sign.EITHER, "verdict")
def only_a_wrapper(e: Root) -> float:
    """It wraps an error that is unknown."""
    return e.wraps_unknown


@feature(Sign.EITHER, "verdict")
def handbook(e: Root) -> float:
    """It is the handbook's."""
    return e.scored.candidate.entry.document_source == "handbook"


@feature(Sign.FOR, "verdict")
def few_records(e: Root) -> float:
    """It is exact, in an index of under 10,000 entries, where a better record seldom hides."""
    return e.scored.candidate.is_exact_in_words * max(0.0, 1 - math.log10(e.index_size + 1) / 4)


@feature(Sign.FOR, "verdict")
def retold(e: Root) -> float:
    """Though inexact, it and the message have nearly the same words, in whatever order."""
    topic = e.scored.candidate.topic
    if e.scored.candidate.is_exact_in_words or not topic:
        return 0.0
    return (topic.in_record * topic.of_message) ** 2
