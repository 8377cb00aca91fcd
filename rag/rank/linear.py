"""Linear models over named features."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum
from operator import mul
from typing import Generic, TypeVar

Seen = TypeVar("Seen")  # What a model's features are computed from.
Values = Sequence[float]  # Of features, or their weights, in a model's order.


class Sign(Enum):
    """A few hundred queries can give a weight the wrong sign, so common sense fixes it."""

    FOR = 1
    AGAINST = -1
    EITHER = 0


@dataclass(frozen=True)
class Feature(Generic[Seen]):
    name: str
    meaning: str
    sign: Sign
    group: str  # Features that look at one kind of sign.
    of: Callable[[Seen], float]


def feature(sign: Sign, group: str) -> Callable[[Callable[[Seen], float]], Feature[Seen]]:
    """Make a function a feature. Its name is the weight's, and its docstring the meaning."""
    return lambda of: Feature(of.__name__, of.__doc__ or "", sign, group, of)


class Model(Generic[Seen]):
    def __init__(self, *namespaces: dict[str, object]) -> None:
        """Has every feature that these modules define."""
        self.features: list[Feature[Seen]] = [
            value for names in namespaces for value in names.values() if isinstance(value, Feature)
        ]
        self.names = [one.name for one in self.features]
        self._functions = [one.of for one in self.features]

    def values(self, seen: Seen) -> Values:
        return [of(seen) for of in self._functions]


def weigh(values: Values, weights: Values) -> float:
    return float(sum(map(mul, values, weights)))


def probability(log_odds: float) -> float:
    return 1 / (1 + math.exp(-max(log_odds, -50)))
