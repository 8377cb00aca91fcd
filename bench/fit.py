"""Fit rag/weights.json, and print cross-validated figures for it.

    python -m bench.fit DATA WORK

DATA holds corpus/ and queries.jsonl. WORK keeps the indexes between runs.
"""

import argparse
import json
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from bench.cases import Case, all_cases
from rag import ranking
from rag.candidate import Candidate, Features
from rag.decision import Decision, decide_paste, decide_question
from rag.features import overlap
from rag.fusion import WEIGHTS_FILE, Weights, fitted_weights, fuse
from rag.matches import find_records
from rag.paste import Paste, parse

FOLDS = 5
# A few hundred queries can give a weight the wrong sign, so common sense fixes the signs.
AGAINST = {
    *("outmatched", "missing", "unexplained", "filled", "other_class", "other_language"),
    *("raised_elsewhere", "rival_backed", "minor_line", "behind_nearest", "later_message", "rival"),
    *("stranger", "system_text", "only_own_frames", "misfit", "other_rare_class"),
    *("few_words_alone", "next_to_nothing", "between_values", "vague"),
}
EITHER_WAY = {"bias", "documented", "described", "searched", "embedded", "unembedded", "cut_off"}
Row = tuple[Features, bool, float]  # Features, label, weight.
Loss = Callable[[np.ndarray], tuple[float, np.ndarray]]


@dataclass
class Evidence:
    """A case's candidates, gathered once; the folds then only weigh them anew."""

    case: Case
    paste: Paste
    by_form: list[Candidate]
    reworded: list[Candidate]
    question: list[Candidate]


def gather(case: Case, weights: Weights) -> Evidence:
    paste = parse(case.query.text)
    fused = ranking.fused_by_form(case.scope, paste, weights)
    evidence = Evidence(case, paste, [replace(c) for c in fused], [], [])
    if paste.is_prose:
        evidence.question = ranking.question_candidates(case.scope, paste, fused)
    if message := ranking.unsettled_message([], paste):
        evidence.reworded = ranking.with_rewordings(case.scope, paste, message, fused)
    return evidence


def decide(evidence: Evidence, weights: Weights) -> Decision:
    """`ranking.rank`, on gathered evidence. `main` checks that the two agree."""
    fused = fuse(evidence.by_form, weights.paste)
    if evidence.paste.is_prose and not ranking.quotes_a_message(fused):
        return decide_question(fuse(evidence.question, weights.question), weights.question_verdict)
    if ranking.unsettled_message(fused, evidence.paste):
        fused = fuse(evidence.reworded, weights.paste)
    return decide_paste(fused, evidence.paste, weights.paste_verdict)


def _minimise(rows: list[Row], loss: Loss, penalty: float) -> Features:
    names = sorted({name for features, _, _ in rows for name in features})
    column = {name: n for n, name in enumerate(names)}
    matrix = np.zeros((len(rows), len(names)))
    for row, (features, _, _) in zip(matrix, rows, strict=True):
        row[[column[name] for name in features]] = list(features.values())
    shrink = penalty * np.array([name != "bias" for name in names])

    def objective(w: np.ndarray) -> tuple[float, np.ndarray]:
        value, slope = loss(matrix @ w)
        return value + float(shrink @ w**2) / 2, matrix.T @ slope + shrink * w

    bounds = [
        (None, None) if n in EITHER_WAY else (None, 0) if n in AGAINST else (0, None) for n in names
    ]
    best = minimize(objective, np.zeros(len(names)), jac=True, method="L-BFGS-B", bounds=bounds).x
    return {name: round(float(w), 3) for name, w in zip(names, best, strict=True)}


def logistic(rows: list[Row], penalty: float) -> Features:
    labels, weights = (np.array([row[n] for row in rows], dtype=float) for n in (1, 2))

    def loss(z: np.ndarray) -> tuple[float, np.ndarray]:
        return float(weights @ (np.logaddexp(0, z) - labels * z)), weights * (expit(z) - labels)

    return _minimise(rows, loss, penalty)


def listwise(lists: list[list[Row]], penalty: float) -> Features:
    """Raise the softmax share of each list's right rows."""
    rows = [row for one in lists for row in one]
    group = np.repeat(np.arange(len(lists)), [len(one) for one in lists])
    labels, weights = np.array([row[1] for row in rows]), np.array([one[0][2] for one in lists])

    def loss(z: np.ndarray) -> tuple[float, np.ndarray]:
        odds = np.exp(z - z.max())
        every, right = np.bincount(group, odds), np.bincount(group, odds * labels)
        slope = weights[group] * odds * (1 / every[group] - labels / right[group])
        return float(weights @ np.log(every / right)), slope

    return _minimise(rows, loss, penalty)


def _printed(evidence: Evidence, candidates: list[Candidate], share: float) -> Iterable[Row]:
    """Rows for "this record printed this message", which is not quite what the labels say.

    They name the root cause, with the records that document it, and its wrappers. So only the
    closest gold record counts as printed, and a record that matches some other part of the paste
    to the letter is left out: it may well have printed that.
    """
    case, weight = evidence.case, evidence.case.weight * share
    closest = sorted(
        candidates, key=lambda c: -c.features["matched"] + 3 * c.features.get("missing", 0)
    )
    gold = [c for c in closest if c.entry.number in case.gold]
    wrappers = {c.entry.family: c for c in closest[::-1] if c.entry.number in case.also}
    twins = [c for c in gold[1:] if c.entry.documented != gold[0].entry.documented][:1]
    printed = gold[:1] + list(wrappers.values())
    yield from ((c.features, True, weight) for c in printed)
    yield from ((c.features, True, weight / 3) for c in twins)
    for c in candidates:
        elsewhere = (
            printed and c.features.get("fills_clause") and not any(overlap(c, p) for p in printed)
        )
        if c.entry.number not in case.gold | case.also and not elsewhere:
            yield c.features, False, weight


def fit(training: list[Evidence], start: Weights) -> Weights:
    rows: list[Row] = []
    for e in training:
        if e.case.query.track == "ask":  # No record printed a question.
            rows += [
                (c.features, False, e.case.weight)
                for c in e.by_form
                if c.entry.number not in e.case.gold
            ]
            continue
        rows += _printed(e, e.by_form, 0.7)
        if not e.paste.is_prose:
            rows += _printed(e, e.reworded, 0.7)
    lists = [
        [(c.features, c.entry.number in e.case.gold, e.case.weight) for c in e.question]
        for e in training
        # Quoted messages would teach it that questions repeat a record's words. Real ones don't.
        if e.case.query.track != "generated" or any(c.code for c in e.question)
    ]
    ranker = listwise([one for one in lists if any(row[1] for row in one)], 0.15)
    weights = replace(start, paste=logistic(rows, 0.7), question=ranker)

    verdicts: dict[bool, list[Row]] = {True: [], False: []}
    for e in training:
        for n, item in enumerate(decide(e, weights).ranked[:5]):
            if item.evidence:
                right = item.candidate.entry.number in e.case.gold
                row = (item.evidence, right, e.case.weight * (0.1 if n else 1))
                verdicts["chance" in item.evidence].append(row)
    return replace(
        weights,
        paste_verdict=logistic(verdicts[True], 1.0),
        question_verdict=logistic(verdicts[False], 0.3),
    )


@dataclass(frozen=True)
class Outcome:
    case: Case
    ids: list[str]  # Of the records shown, since one of a message's copies may be the wrong one.
    score: float
    answered: bool

    @classmethod
    def of(cls, case: Case, decision: Decision) -> "Outcome":
        listed = decision.ranked if decision.verdict != "no-match" else []
        ids = [found.record.id for found in find_records(case.scope, listed, 5)]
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
    start = fitted_weights()
    evidence = [gather(case, start) for case in all_cases(arguments.data, arguments.work)]
    for e in evidence[:100]:
        served = Outcome.of(e.case, ranking.rank(e.case.scope, e.paste, start))
        assert served.ids == Outcome.of(e.case, decide(e, start)).ids, "decide() is stale"
    report(cross_validate(evidence, start))
    WEIGHTS_FILE.write_text(json.dumps(asdict(fit(evidence, start)), indent=1) + "\n")


if __name__ == "__main__":
    main()
