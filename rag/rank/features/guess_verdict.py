"""Is a record that was found through a guessed message the right one? The question must agree."""

from dataclasses import dataclass

from rag.rank.linear import Sign, feature
from rag.retrieve.alignment import Alignment
from rag.retrieve.candidate import Topic


@dataclass(slots=True)
class Guessed:
    # How well it fits, and the log of its share among the listed records,
    fit: float  # by question and guess together,
    log_share: float
    own_fit: float  # and by the question alone,
    own_log_share: float
    own_topic: Topic
    wording: Alignment | None  # Of its message with the guess.


@feature(Sign.EITHER, "bias")
def bias(e: Guessed) -> float:
    """The log odds without any sign."""
    return 1.0


@feature(Sign.FOR, "guess")
def fit(e: Guessed) -> float:
    """How well it fits question and guess together."""
    return e.fit


@feature(Sign.FOR, "guess")
def share(e: Guessed) -> float:
    """The log of its share among the listed records."""
    return e.log_share


@feature(Sign.FOR, "guess")
def own_fit(e: Guessed) -> float:
    """How well it fits the question alone."""
    return e.own_fit


@feature(Sign.FOR, "guess")
def own_share(e: Guessed) -> float:
    """The log of its share by the question alone."""
    return e.own_log_share


@feature(Sign.FOR, "guess")
def own_similarity(e: Guessed) -> float:
    """How near in meaning the question alone is."""
    return e.own_topic.similarity or 0.0


@feature(Sign.FOR, "guess")
def worded_as_guessed(e: Guessed) -> float:
    """The share of its message that the guess has."""
    return e.wording.matched / e.wording.total if e.wording else 0.0


@feature(Sign.FOR, "guess")
def guess_explained(e: Guessed) -> float:
    """The share of the guess's words that its message has."""
    return len(e.wording.pairs) / len(e.wording.text.words) if e.wording else 0.0
