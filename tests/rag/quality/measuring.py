"""Ask the cases, with the whole ranking or with a part of it turned off, and count."""

import math
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple
from unittest import mock

from index.reader import Snapshot
from rag.engine import Engine
from rag.model import Answer, Question
from rag.rank.features import MODELS
from rag.rank.weights import Weights, fitted_weights
from tests.rag.quality.cases import Case
from tests.rag.quality.floors import ALL, FLOORS

RETRIEVERS = ["by_template", "by_code", "by_file", "by_keywords", "by_meaning"]
GROUPS = sorted({feature.group for model in MODELS.values() for feature in model.features})
PARTS = [*RETRIEVERS, *GROUPS]


class Outcome(NamedTuple):
    case: Case
    answer: Answer

    @property
    def first(self):
        return bool(self.answer.matches) and self.answer.matches[0].id in self.case.right

    @property
    def answered(self):
        return self.answer.verdict == "answered"


@contextmanager
def engine_without(part, library):
    """`part` is a retriever, a group of features, or None."""
    if part in RETRIEVERS:
        with mock.patch.object(Snapshot, part, lambda *_, **__: {}):
            yield Engine(library.reader)
        return
    weights = fitted_weights().by_name()
    for name, model in MODELS.items():
        weights[name] |= {feature.name: 0.0 for feature in model.features if feature.group == part}
    yield Engine(library.reader, weights=Weights.from_names(weights))


def asker(engine):
    """Gives the outcomes of some cases. None is asked twice."""

    @cache
    def outcome(case):
        question = Question(question=case.text, likely_message=case.guess, limit=1)
        return Outcome(case, engine.ask(question))

    return lambda cases: list(map(outcome, cases))


def of_category(category, cases):
    return [case for case in cases if category in (ALL, case.category)]


def counts(outcomes):
    """Each figure, as how many out of how many."""
    answerable = [one for one in outcomes if one.case.right]
    among = {
        "first": [one.first for one in answerable],
        "coverage": [one.first and one.answered for one in answerable],
        "precision": [one.first for one in outcomes if one.answered],
        "false": [one.answered for one in outcomes if not one.case.right],
    }
    return {figure: (sum(each), len(each)) for figure, each in among.items()}


def shortfalls(category, outcomes):
    """The bounds that these outcomes miss, each with how many cases it would take to meet it."""
    missed = {}
    for figure, (count, total) in counts(outcomes).items():
        if (bound := getattr(FLOORS[category], figure)) is not None:
            short = count - bound * total if figure == "false" else bound * total - count
            if (short := math.ceil(round(short, 6))) > 0:
                missed[f"{category}: {figure} is {count}/{total}, and its bound {bound}"] = short
    return missed
