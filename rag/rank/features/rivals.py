"""How does this record stand among the other candidates?"""

import math

from rag.rank.evidence import Evidence, are_apart
from rag.rank.features.wording import FEW_WORDS
from rag.rank.linear import Sign, feature

_STRANGER_BELOW = 14.0  # Of matched text: about two rare words.


@feature(Sign.AGAINST, "rivals")
def outmatched(e: Evidence) -> float:
    """The log of how much better another record fits the same words."""
    return math.log(e.outmatched_by)


@feature(Sign.FOR, "rivals")
def neighbour(e: Evidence) -> float:
    """Another record of its project is certainly in the paste."""
    return e.neighbour


@feature(Sign.AGAINST, "rivals")
def few_words_alone(e: Evidence) -> float:
    """Nothing speaks for it but a few words."""
    return max(0.0, 1 - e.weight / FEW_WORDS) if e.unbacked and not e.same_class else 0.0


@feature(Sign.AGAINST, "rivals")
def stranger(e: Evidence) -> float:
    """It has a few words in a paste that plainly comes from another project."""
    if not e.unbacked or e.weight >= _STRANGER_BELOW:
        return 0.0
    return any(c.entry.from_code and are_apart(c, e.candidate) for c in e.field.certain)


@feature(Sign.AGAINST, "rivals")
def rival_backed(e: Evidence) -> float:
    """Something points to the project of a record that fits the same words, and not to its own."""
    return e.unbacked and any(map(e.candidate.competes_with, e.field.backed))
