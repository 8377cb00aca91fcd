"""The models' weights, which bench/fit.py fits and weights.json holds."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

from index.errors import WhyerrError
from rag.rank.features import MODELS
from rag.rank.scorer import Linear, Scorer

WEIGHTS_FILE = Path(__file__).with_name("weights.json")


@dataclass(frozen=True)
class Weights:
    paste: Scorer  # The log odds that a record printed a message.
    paste_verdict: Scorer  # The log odds that it is also the root cause.
    question: Scorer  # How well a record fits a question, relative to the others.
    question_verdict: Scorer  # The log odds that a ranked record is the right one.
    guess_verdict: Scorer  # The same, where a guessed message helped to rank it.

    @classmethod
    def from_names(cls, named: dict[str, dict[str, float]]) -> Self:
        for name, model in MODELS.items():
            given = named.get(name, {})
            wrong = given.keys() ^ set(model.names)
            wrong |= {f.name for f in model.features if given.get(f.name, 0) * f.sign.value < 0}
            if wrong:
                raise WhyerrError(
                    f"The {name} weights don't match the features: {', '.join(sorted(wrong))}. "
                    "Fit them again with `python -m bench.fit`."
                )
        return cls(**{n: Linear([named[n][f] for f in model.names]) for n, model in MODELS.items()})

    def by_name(self) -> dict[str, dict[str, float]]:
        return {
            name: dict(sorted(zip(model.names, getattr(self, name).weights.tolist(), strict=True)))
            for name, model in MODELS.items()
        }


@cache
def fitted_weights() -> Weights:
    return Weights.from_names(json.loads(WEIGHTS_FILE.read_text(encoding="utf-8")))
