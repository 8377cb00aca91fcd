"""Is a record that was ranked for a question the right one?"""

import math
from dataclasses import dataclass

from index.text.words import COMMON_WORDS
from rag.rank.linear import Sign, feature
from rag.rank.scored import Scored
from rag.retrieve.candidate import Topic


@dataclass(slots=True)
class Listed:
    scored: Scored
    topic: Topic
    log_share: float  # Of the softmax over all the listed records.


@feature(Sign.EITHER, "bias")
def bias(e: Listed) -> float:
    """The log odds without any sign."""
    return 1.0


@feature(Sign.FOR, "verdict")
def share(e: Listed) -> float:
    """The log of its share among the listed records."""
    return e.log_share


@feature(Sign.FOR, "verdict")
def fit(e: Listed) -> float:
    """How well it fits, whatever the others do."""
    return e.scored.log_odds


@feature(Sign.EITHER, "verdict")
def documented(e: Listed) -> float:
    """It explains its error."""
    return e.scored.candidate.entry.documented


@feature(Sign.FOR, "verdict")
def phrases(e: Listed) -> float:
    """The share of the question's word pairs that it has."""
    return e.topic.phrases


@feature(Sign.AGAINST, "verdict")
def vague(e: Listed) -> float:
    """It shares only words that any error has."""
    return not e.scored.candidate.code and COMMON_WORDS.issuperset(e.topic.shared)


@feature(Sign.EITHER, "verdict")
def unembedded(e: Listed) -> float:
    """It has no vector yet."""
    return e.topic.similarity is None


@feature(Sign.FOR, "verdict")
def unembedded_weight(e: Listed) -> float:
    """For such a record, the log of the shared words' summed idf."""
    return math.log1p(e.topic.weight) if e.topic.similarity is None else 0.0


@feature(Sign.EITHER, "verdict")
def section(e: Listed) -> float:
    """It is a page's section, which has fewer near neighbours than a catalogue's record."""
    return e.scored.candidate.entry.is_section
