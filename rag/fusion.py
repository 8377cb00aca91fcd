"""Fuse evidence into scores, with linear models that bench/fit.py fits and weights.json holds."""

import json
import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from rag.candidate import Candidate, Features

WEIGHTS_FILE = Path(__file__).with_name("weights.json")


@dataclass(frozen=True)
class Weights:
    paste: Features  # The log odds that a record printed a message.
    paste_verdict: Features  # The log odds that it is also the root cause.
    question: Features  # Ranks the records for a question.
    question_verdict: Features  # The log odds that a ranked record is the right one.


@cache
def fitted_weights() -> Weights:
    return Weights(**json.loads(WEIGHTS_FILE.read_text(encoding="utf-8")))


def weigh(features: Features, weights: Features) -> float:
    return sum([weights.get(name, 0.0) * value for name, value in features.items() if value])


def probability(log_odds: float) -> float:
    return 1 / (1 + math.exp(-max(log_odds, -50)))


def fuse(candidates: list[Candidate], weights: Features) -> list[Candidate]:
    """The candidates with their `fit`, best first."""
    for candidate in candidates:
        candidate.fit = weigh(candidate.features, weights)
    return sorted(candidates, key=lambda c: (-c.fit, c.lines_off, c.entry.repo, c.entry.message))
