"""Named features, and the scorer that turns their values into log odds."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from rag.retrieve import Candidate

Input = TypeVar("Input")  # What a model's features are computed from.
Values = Sequence[float]  # Of features, or their weights, in a model's order.


class Sign(Enum):
    """The sign that a weight is held to in fitting, as few queries can give it the wrong one."""

    FOR = 1
    AGAINST = -1
    EITHER = 0


@dataclass(frozen=True)
class Feature(Generic[Input]):
    name: str
    meaning: str
    sign: Sign
    group: str  # Related features, which the quality tests switch off together.
    of: Callable[[Input], float]


def feature(sign: Sign, group: str) -> Callable[[Callable[[Input], float]], Feature[Input]]:
    """Make a function a feature. Its name is the weight's, and its docstring the meaning."""
    return lambda of: Feature(of.__name__, of.__doc__ or "", sign, group, of)


BIAS = Feature[Any]("bias", "The intercept.", Sign.EITHER, "bias", lambda _: 1.0)


class Model(Generic[Input]):
    def __init__(self, *namespaces: Mapping[str, object]) -> None:
        """Collect the features of these modules' namespaces, in the order of their definition."""
        self.features: list[Feature[Input]] = [
            value for names in namespaces for value in names.values() if isinstance(value, Feature)
        ]
        self.names = [one.name for one in self.features]
        self._functions = [one.of for one in self.features]

    def values(self, evidence: Input) -> Values:
        return [of(evidence) for of in self._functions]


@dataclass(slots=True, eq=False)
class Scored:
    candidate: Candidate
    features: Values
    log_odds: float
    probability: float = field(init=False)

    def __post_init__(self) -> None:
        self.probability = probability(self.log_odds)


class Scorer(Protocol):
    """All that the ranking knows of a learner."""

    def __call__(self, rows: Sequence[Values]) -> list[float]:
        """Return the log odds for each row of features."""


class Linear:
    def __init__(self, weights: Values) -> None:
        self.weights = np.array(weights, dtype=float)

    def __call__(self, rows: Sequence[Values]) -> list[float]:
        matrix = np.array(rows, dtype=float).reshape(len(rows), len(self.weights))
        # Not BLAS, whose rounding depends on a row's place: equal rows must tie.
        return list((matrix * self.weights).sum(axis=1).tolist())


def probability(log_odds: float) -> float:
    return 1 / (1 + math.exp(-max(log_odds, -50)))
