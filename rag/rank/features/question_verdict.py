"""Is a record that was ranked for a question the right one?"""

import math

from rag.rank.scorer import Scored, Sign, feature


class Listed:
    def __init__(self, scored: Scored, log_total: float, index_size: float = math.inf) -> None:
        assert scored.candidate.relevance
        self.scored, self.relevance = scored, scored.candidate.relevance
        self.log_share = scored.log_odds - log_total  # Of the softmax over all the listed records.
        self.index_size = index_size


@feature(Sign.FOR, "verdict")
def log_share(e: Listed) -> float:
    """The log of its share among the listed records."""
    return e.log_share


@feature(Sign.EITHER, "verdict")
def documented(e: Listed) -> float:
    """It explains its error."""
    return e.scored.candidate.entry.documented


@feature(Sign.FOR, "verdict")
def phrase_coverage(e: Listed) -> float:
    """The share of the question's word pairs that it has."""
    return e.relevance.phrase_coverage


@feature(Sign.FOR, "verdict")
def similarity(e: Listed) -> float:
    """The similarity of its vector to the question's."""
    return e.relevance.similarity or 0.0


@feature(Sign.FOR, "verdict")
def query_coverage(e: Listed) -> float:
    """The share of the question's words that it has."""
    return e.relevance.query_coverage


@feature(Sign.FOR, "verdict")
def share(e: Listed) -> float:
    """Its share itself, which tells more than the log where it is large."""
    return math.exp(e.log_share)


@feature(Sign.EITHER, "verdict")
def unembedded(e: Listed) -> float:
    """It has no vector yet."""
    return e.relevance.similarity is None


@feature(Sign.FOR, "verdict")
def unembedded_shared_idf(e: Listed) -> float:
    """For a record without a vector, the log of the shared words' summed idf."""
    return math.log1p(e.relevance.shared_idf) if e.relevance.similarity is None else 0.0


@feature(Sign.EITHER, "verdict")
def section(e: Listed) -> float:
    """It is a document's section, which has fewer near neighbours than other records."""
    return e.scored.candidate.entry.is_section


@feature(Sign.EITHER, "verdict")
def handbook(e: Listed) -> float:
    """It is the handbook's, which has a near miss for most questions that it can't answer."""
    return e.scored.candidate.entry.document_source == "handbook"


@feature(Sign.FOR, "verdict")
def small_index_similarity(e: Listed) -> float:
    """As `similarity`, in an index of under 800 entries, of which few are near by chance."""
    return max(0.0, 1 - math.log(e.index_size + 1, 800)) * (e.relevance.similarity or 0.0)
