"""Is a record that was found through a guessed message the right one? The question must agree."""

import math
from dataclasses import dataclass

from rag.rank.features.question_verdict import Listed
from rag.rank.scorer import Sign, feature


@dataclass(slots=True)
class Guessed:
    together: Listed  # As ranked by question and guess. Its alignment is with the guess.
    alone: Listed  # As ranked by the question alone.


@feature(Sign.FOR, "guess")
def log_odds(e: Guessed) -> float:
    """How well it fits question and guess together."""
    return e.together.scored.log_odds


@feature(Sign.FOR, "guess")
def log_share(e: Guessed) -> float:
    """The log of its share among the listed records."""
    return e.together.log_share


@feature(Sign.FOR, "guess")
def share(e: Guessed) -> float:
    """Its share itself, which tells more than the log where it is large."""
    return math.exp(e.together.log_share)


@feature(Sign.FOR, "guess")
def question_log_odds(e: Guessed) -> float:
    """How well it fits the question alone."""
    return e.alone.scored.log_odds


@feature(Sign.FOR, "guess")
def question_log_share(e: Guessed) -> float:
    """The log of its share by the question alone."""
    return e.alone.log_share


@feature(Sign.FOR, "guess")
def message_coverage(e: Guessed) -> float:
    """The share of its message that the guess has."""
    alignment = e.together.scored.candidate.alignment
    return alignment.coverage if alignment else 0.0


@feature(Sign.FOR, "guess")
def guess_coverage(e: Guessed) -> float:
    """The share of the guess's words that its message has."""
    alignment = e.together.scored.candidate.alignment
    return len(alignment.pairs) / len(alignment.text.words) if alignment else 0.0
