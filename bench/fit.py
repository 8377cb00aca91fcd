"""Fit rag/rank/weights.json, and print cross-validated figures for it.

    python -m bench.fit DATA WORK

DATA holds corpus/ and queries.jsonl. WORK keeps the indexes between runs.
"""

import argparse
import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from bench.cases import Case, all_cases
from rag import rank, retrieve
from rag.answer.matches import find_records
from rag.engine import search
from rag.paste import Paste, parse
from rag.rank import Ranking, Weights
from rag.rank.features import PASTE, PASTE_VERDICT, QUESTION, QUESTION_VERDICT
from rag.rank.linear import Model, Sign, Values
from rag.rank.scored import Scored
from rag.rank.scoring import best_first
from rag.rank.weights import WEIGHTS_FILE

FOLDS = 5
_BOUNDS = {Sign.FOR: (0, None), Sign.AGAINST: (None, 0), Sign.EITHER: (None, None)}
_MATCHED, _MISSING = map(PASTE.names.index, ("matched", "missing"))
Row = tuple[Values, bool, float]  # Features, label, weight.
Loss = Callable[[np.ndarray], tuple[float, np.ndarray]]


@dataclass
class Evidence:
    """A case's candidates, gathered once; the folds then only weigh them anew."""

    case: Case
    paste: Paste
    by_form: list[Scored]
    reworded: list[Scored]
    question: list[Scored]


def gather(case: Case, weights: Weights) -> Evidence:
    paste, view = parse(case.query.text), case.view
    scored = rank.score_paste(retrieve.by_form(view, paste), paste, view.search.size, weights)
    evidence, by_form = Evidence(case, paste, scored, [], []), [one.candidate for one in scored]
    if paste.is_prose:
        candidates = retrieve.by_topic(view, paste, by_form)
        evidence.question = rank.score_question(candidates, paste, weights)
    if message := rank.unsettled_message([], paste):
        candidates = retrieve.with_rewordings(view, message, by_form)
        evidence.reworded = rank.score_paste(candidates, paste, view.search.size, weights)
    return evidence


def decide(evidence: Evidence, weights: Weights) -> Ranking:
    """`engine.search`, on gathered evidence. `main` checks that the two agree."""

    def weighed(scored: list[Scored], by: Values) -> list[Scored]:
        return best_first(((one.candidate, one.features) for one in scored), by)

    scored = weighed(evidence.by_form, weights.paste)
    if evidence.paste.is_prose and not rank.quotes_a_message(scored):
        return rank.decide_question(weighed(evidence.question, weights.question), weights)
    if rank.unsettled_message(scored, evidence.paste):
        scored = weighed(evidence.reworded, weights.paste)
    return rank.decide_paste(scored, evidence.paste, weights)


def _minimise(model: Model[Any], rows: list[Row], loss: Loss, penalty: float) -> Values:
    matrix = np.array([values for values, _, _ in rows], dtype=float)
    shrink = penalty * np.array([name != "bias" for name in model.names])

    def objective(w: np.ndarray) -> tuple[float, np.ndarray]:
        value, slope = loss(matrix @ w)
        return value + float(shrink @ w**2) / 2, matrix.T @ slope + shrink * w

    bounds = [_BOUNDS[feature.sign] for feature in model.features]
    best = minimize(objective, np.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds).x
    return [round(float(w), 3) for w in best]


def logistic(model: Model[Any], rows: list[Row], penalty: float) -> Values:
    labels, weights = (np.array([row[n] for row in rows], dtype=float) for n in (1, 2))

    def loss(z: np.ndarray) -> tuple[float, np.ndarray]:
        return float(weights @ (np.logaddexp(0, z) - labels * z)), weights * (expit(z) - labels)

    return _minimise(model, rows, loss, penalty)


def listwise(model: Model[Any], lists: list[list[Row]], penalty: float) -> Values:
    """Raise the softmax share of each list's right rows."""
    rows = [row for one in lists for row in one]
    group = np.repeat(np.arange(len(lists)), [len(one) for one in lists])
    labels, weights = np.array([row[1] for row in rows]), np.array([one[0][2] for one in lists])

    def loss(z: np.ndarray) -> tuple[float, np.ndarray]:
        odds = np.exp(z - z.max())
        every, right = np.bincount(group, odds), np.bincount(group, odds * labels)
        slope = weights[group] * odds * (1 / every[group] - labels / right[group])
        return float(weights @ np.log(every / right)), slope

    return _minimise(model, rows, loss, penalty)


def _printed(evidence: Evidence, candidates: list[Scored], share: float) -> Iterable[Row]:
    """Rows for "this record printed this message", which is not quite what the labels say.

    They name the root cause, with the records that document it, and its wrappers. So only the
    closest gold record counts as printed, and a record that matches some other part of the paste
    to the letter is left out: it may well have printed that.
    """
    case, weight = evidence.case, evidence.case.weight * share
    closest = sorted(candidates, key=lambda c: -c.features[_MATCHED] + 3 * c.features[_MISSING])
    gold = [c for c in closest if c.candidate.entry.number in case.gold]
    wrappers = {
        c.candidate.entry.family: c for c in closest[::-1] if c.candidate.entry.number in case.also
    }
    twins = [
        c for c in gold[1:] if c.candidate.entry.documented != gold[0].candidate.entry.documented
    ][:1]
    printed = gold[:1] + list(wrappers.values())
    yield from ((c.features, True, weight) for c in printed)
    yield from ((c.features, True, weight / 3) for c in twins)
    for c in candidates:
        elsewhere = (
            printed and c.is_exact and not any(c.candidate.overlap(p.candidate) for p in printed)
        )
        if c.candidate.entry.number not in case.gold | case.also and not elsewhere:
            yield c.features, False, weight


def fit(training: list[Evidence], start: Weights) -> Weights:
    rows: list[Row] = []
    for e in training:
        if e.case.query.track == "ask":  # No record printed a question.
            rows += [
                (c.features, False, e.case.weight)
                for c in e.by_form
                if c.candidate.entry.number not in e.case.gold
            ]
            continue
        rows += _printed(e, e.by_form, 0.7)
        if not e.paste.is_prose:
            rows += _printed(e, e.reworded, 0.7)
    lists = [
        [(c.features, c.candidate.entry.number in e.case.gold, e.case.weight) for c in e.question]
        for e in training
        # Quoted messages would teach it that questions repeat a record's words. Real ones don't.
        if e.case.query.track != "generated" or any(c.candidate.code for c in e.question)
    ]
    ranker = listwise(QUESTION, [one for one in lists if any(row[1] for row in one)], 0.15)
    weights = replace(start, paste=logistic(PASTE, rows, 0.7), question=ranker)

    verdicts: dict[bool, list[Row]] = {True: [], False: []}
    for e in training:
        for n, item in enumerate(decide(e, weights).ranked[:5]):
            if item.features:
                right = item.candidate.entry.number in e.case.gold
                row = (item.features, right, e.case.weight * (0.1 if n else 1))
                verdicts[item.candidate.message is not None].append(row)
    return replace(
        weights,
        paste_verdict=logistic(PASTE_VERDICT, verdicts[True], 1.0),
        question_verdict=logistic(QUESTION_VERDICT, verdicts[False], 0.3),
    )


@dataclass(frozen=True)
class Outcome:
    case: Case
    ids: list[str]  # Of the records shown, since one of a message's copies may be the wrong one.
    score: float
    answered: bool

    @classmethod
    def of(cls, case: Case, decision: Ranking) -> "Outcome":
        listed = decision.ranked if decision.verdict != "no-match" else []
        ids = [found.record.id for found in find_records(case.view, listed, 5)]
        return cls(case, ids, decision.score, decision.verdict == "answered")

    def right(self, within: int = 1) -> bool:
        return not self.case.query.gold.isdisjoint(self.ids[:within])


def figures(outcomes: list[Outcome]) -> dict[str, float]:
    def percent(flags: Iterable[bool]) -> float:
        values = list(flags)
        return round(100 * sum(values) / len(values), 1) if values else float("nan")

    def track(name: str) -> list[Outcome]:
        return [o for o in outcomes if o.case.query.track == name and o.case.gold]

    return {
        **{
            f"{t}@{k}": percent(o.right(k) for o in track(t))
            for t in ("paste", "drift", "ask")
            for k in (1, 5)
        },
        "wrappers@5": percent(id_ in o.ids for o in outcomes for id_ in o.case.query.also),
        "precision": percent(o.right() for o in outcomes if o.answered),
        "coverage": percent(o.answered and o.right() for o in outcomes if o.case.gold),
        "false_answers": percent(o.answered for o in outcomes if not o.case.gold),
    }


def report(outcomes: list[Outcome]) -> None:
    real = [o for o in outcomes if o.case.query.track != "generated"]
    print("| index |", " | ".join(figures(real)), "|")
    for condition in dict.fromkeys(o.case.condition for o in real):
        row = figures([o for o in real if o.case.condition == condition])
        print(f"| {condition} |", " | ".join(map(str, row.values())), "|")
    whole = [o for o in real if o.case.condition == "whole corpus"]
    for threshold in (0.6, 0.65, 0.7, 0.75, 0.8):
        row = figures([replace(o, answered=o.score >= threshold) for o in whole])
        print(f"Answering from {threshold}:", dict(list(row.items())[-3:]))
    print("Calibration of the first match, on the whole corpus:")
    for low, high in ((0, 0.2), (0.2, 0.5), (0.5, 0.7), (0.7, 0.9), (0.9, 1.01)):
        band = [o for o in whole if low <= o.score < high]
        said, was = np.mean([o.score for o in band]), np.mean([o.right() for o in band])
        print(f"  {len(band)} queries scored {said:.2f} on average, and {was:.2f} were right")


def cross_validate(evidence: list[Evidence], start: Weights) -> list[Outcome]:
    outcomes = []
    for fold in range(FOLDS):
        weights = fit([e for e in evidence if e.case.query.number % FOLDS != fold], start)
        held_out = [e for e in evidence if e.case.query.number % FOLDS == fold]
        outcomes += [Outcome.of(e.case, decide(e, weights)) for e in held_out]
    return outcomes


def main() -> None:
    parser = argparse.ArgumentParser(description="Fit the ranking's weights.")
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    arguments = parser.parse_args()
    start = rank.fitted_weights()
    evidence = [gather(case, start) for case in all_cases(arguments.data, arguments.work)]
    for e in evidence[:100]:
        served = Outcome.of(e.case, search(e.case.view, e.paste, start))
        assert served.ids == Outcome.of(e.case, decide(e, start)).ids, "decide() is stale"
    report(cross_validate(evidence, start))
    WEIGHTS_FILE.write_text(json.dumps(fit(evidence, start).by_name(), indent=1) + "\n")


if __name__ == "__main__":
    main()
