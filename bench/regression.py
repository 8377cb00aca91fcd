"""Fit one linear model, with each weight held to its feature's sign."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from rag.rank.scorer import Linear, Model, Scorer, Sign, Values

Row = tuple[Values, bool, float]  # Features, label, weight.
Loss = Callable[[np.ndarray], tuple[float, np.ndarray]]
_BOUNDS = {Sign.FOR: (0, None), Sign.AGAINST: (None, 0), Sign.EITHER: (None, None)}


def table(rows: Sequence[Row], model: Model[Any]) -> np.ndarray:
    """Return a matrix in which each row has its features, then its label and its weight."""
    numbers = [[*values, label, weight] for values, label, weight in rows]
    return np.array(numbers, dtype=np.float32).reshape(len(rows), len(model.names) + 2)


def logistic(model: Model[Any], rows: np.ndarray, penalty: float, start: Scorer) -> Linear:
    labels, weights = rows[:, -2].astype(float), rows[:, -1].astype(float)

    def loss(z: np.ndarray) -> tuple[float, np.ndarray]:
        return float(weights @ (np.logaddexp(0, z) - labels * z)), weights * (expit(z) - labels)

    return _minimise(model, rows, loss, penalty, start)


def listwise(model: Model[Any], lists: list[np.ndarray], penalty: float, start: Scorer) -> Linear:
    """Raise the softmax share of each list's right rows."""
    rows = np.concatenate(lists)
    group = np.repeat(np.arange(len(lists)), [len(one) for one in lists])
    labels, weights = rows[:, -2], np.array([one[0, -1] for one in lists], dtype=float)

    def loss(z: np.ndarray) -> tuple[float, np.ndarray]:
        odds = np.exp(z - z.max())
        every, right = np.bincount(group, odds), np.bincount(group, odds * labels)
        slope = weights[group] * odds * (1 / every[group] - labels / right[group])
        return float(weights @ np.log(every / right)), slope

    return _minimise(model, rows, loss, penalty, start)


def _minimise(
    model: Model[Any], rows: np.ndarray, loss: Loss, penalty: float, start: Scorer
) -> Linear:
    matrix = rows[:, :-2].astype(float)
    shrink = penalty * np.array([name != "bias" for name in model.names])

    def objective(w: np.ndarray) -> tuple[float, np.ndarray]:
        value, slope = loss(matrix @ w)
        return value + float(shrink @ w**2) / 2, slope @ matrix + shrink * w

    bounds = [_BOUNDS[feature.sign] for feature in model.features]
    first = start.weights if isinstance(start, Linear) else np.zeros(len(bounds))
    best = minimize(
        objective, first, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-7}
    )
    return Linear([round(float(w), 3) + 0.0 for w in best.x])
