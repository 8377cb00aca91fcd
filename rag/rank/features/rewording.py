"""Does an inexact match say the same in other words?"""

from rag.rank.evidence import Evidence
from rag.rank.linear import Sign, feature


@feature(Sign.EITHER, "rewording")
def searched(e: Evidence) -> float:
    """It was compared by topic."""
    return e.topic is not None


@feature(Sign.FOR, "rewording")
def in_record(e: Evidence) -> float:
    """The share of the message's words that the record has anywhere."""
    return e.topic.in_record if e.topic else 0.0


@feature(Sign.EITHER, "rewording")
def embedded(e: Evidence) -> float:
    """It was compared by meaning."""
    return e.topic is not None and e.topic.similarity is not None


@feature(Sign.FOR, "rewording")
def similarity(e: Evidence) -> float:
    """How near in meaning it is."""
    return e.topic.similarity or 0.0 if e.topic else 0.0


@feature(Sign.AGAINST, "rewording")
def behind_nearest(e: Evidence) -> float:
    """How much nearer the nearest candidate is."""
    if not e.topic or e.topic.similarity is None:
        return 0.0
    return e.field.nearest - e.topic.similarity
