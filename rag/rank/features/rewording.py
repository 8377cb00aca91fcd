"""Does an inexact match say the same in other words?"""

from rag.rank.evidence import Evidence
from rag.rank.scorer import Sign, feature


@feature(Sign.EITHER, "rewording")
def keyword_scored(e: Evidence) -> float:
    """It was compared by keywords."""
    return e.relevance is not None


@feature(Sign.FOR, "rewording")
def query_coverage(e: Evidence) -> float:
    """The share of the message's words that the record has anywhere."""
    return e.relevance.query_coverage if e.relevance else 0.0


@feature(Sign.FOR, "rewording")
def mutual_coverage(e: Evidence) -> float:
    """How much of each other's words the two messages have, in whatever order."""
    return e.relevance.query_coverage * e.relevance.message_coverage if e.relevance else 0.0


@feature(Sign.EITHER, "rewording")
def embedded(e: Evidence) -> float:
    """It was compared by vector too."""
    return e.relevance is not None and e.relevance.similarity is not None


@feature(Sign.FOR, "rewording")
def similarity(e: Evidence) -> float:
    """The similarity of its vector to the message's."""
    return e.relevance.similarity or 0.0 if e.relevance else 0.0


@feature(Sign.AGAINST, "rewording")
def similarity_gap(e: Evidence) -> float:
    """How much more similar the most similar candidate is."""
    if not e.relevance or e.relevance.similarity is None:
        return 0.0
    return e.pool.top_similarity - e.relevance.similarity
