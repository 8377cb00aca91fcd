"""Fit rag/rank/weights.json, and print its figures. docs/ranking.md has the method."""

import argparse
import json
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from bench.cases import Case
from bench.figures import Outcome, report, report_calibration
from bench.gathering import (
    Gathered,
    Guessed,
    decide,
    decide_guess,
    gather,
    may_be_right,
    paste_rows,
)
from bench.outside_data import OutsideData
from bench.own_data import OwnData
from bench.regression import Row, listwise, logistic, table
from rag.rank.decision import Ranking
from rag.rank.features import GUESS_VERDICT, PASTE, PASTE_VERDICT, QUESTION, QUESTION_VERDICT
from rag.rank.scorer import probability
from rag.rank.weights import WEIGHTS_FILE, Weights, fitted_weights
from rag.search import score_guess

FOLDS = 5
# A wrong answer costs more than none. A wrong candidate, which gives no steps, costs less.
_WRONG_ANSWER_COSTS, _WRONG_CANDIDATE_COSTS = 1.9, 0.7
_ROOT_LOG_ODDS = PASTE_VERDICT.names.index("root_log_odds")
_WRONG_GUESS_COSTS = 1.6  # A model guesses a message just as well when no record has it.
_UNANSWERABLE = 0.6  # Most such questions are made by hiding a record, so they are too many.
_OWN_QUESTIONS = 1.8  # The handbook's nearest record is wrong far more often for real ones.
# Most candidates are plainly wrong. One in so many of those stands for them all.
_PLAINLY_WRONG, _THINNED = 0.001, 8
_WITH_GUESSES = ("whole corpus", "gold removed", "plain words")


@dataclass
class Example:
    """A real query, with its rows for each model."""

    gathered: Gathered
    paste: np.ndarray
    question: np.ndarray
    guesses: dict[str, Guessed]  # Its own guess, and another question's.

    @property
    def fold(self) -> int:
        return zlib.crc32(self.gathered.case.query.project.encode()) % FOLDS


def thinned(rows: list[Row], weights: Weights) -> np.ndarray:
    kept: list[Row] = []
    log_odds = weights.paste([values for values, _, _ in rows])
    for n, (values, label, weight) in enumerate(rows):
        if label or probability(log_odds[n]) > _PLAINLY_WRONG:
            kept.append((values, label, weight))
        elif n % _THINNED == _THINNED // 2:
            kept.append((values, label, weight * _THINNED))
    return table(kept, PASTE)


def examples(cases: list[Case], weights: Weights) -> list[Example]:
    guesses = [case.query.guess for case in cases if case.query.guess not in ("", "none")]
    found = []
    for n, case in enumerate(cases):
        gathered = gather(case, weights)
        # Our own questions are tidier than the public ones, so they rank with less of a say.
        weight = case.weight * (0.2 if case.condition.startswith(("everyday", "manuals")) else 1)
        question = [
            (c.features, c.candidate.entry.number in case.gold, weight)
            for c in gathered.question
            # Quoted messages would teach it that questions repeat a record's words.
            if case.query.track != "typed" or any(c.candidate.code for c in gathered.question)
        ]
        guessed = {}
        if case.query.guess and gathered.paste.is_prose and case.condition in _WITH_GUESSES:
            for name, guess in (
                ("own", case.query.guess),
                ("other", guesses[n * 7 % len(guesses)]),
            ):
                if guess != "none" and (name == "own" or guess != case.query.guess):
                    guessed[name] = score_guess(case.view, gathered.paste, guess, weights)
        found.append(
            Example(
                gathered,
                thinned(list(paste_rows(gathered)), weights),
                table(question, QUESTION),
                guessed,
            )
        )
    return found


def verdict_rows(gathered: Gathered, ranking: Ranking) -> list[Row]:
    case, rows = gathered.case, list[Row]()
    for n, item in enumerate(ranking.ranked[:5]):
        is_right = item.candidate.entry.number in case.gold
        if item.features and (is_right or not may_be_right(case, gathered.paste, item.candidate)):
            rows.append((item.features, is_right, case.weight * (0.1 if n else 1)))
    return rows


def costed(rows: list[Row], wrong_costs: float) -> list[Row]:
    return [(x, right, weight * (1 if right else wrong_costs)) for x, right, weight in rows]


def fit(synthetic: np.ndarray, real: list[Example], start: Weights) -> Weights:
    paste = logistic(PASTE, np.concatenate([synthetic, *(e.paste for e in real)]), 0.7, start.paste)
    lists = [e.question for e in real if e.question[:, -2].any()]
    weights = replace(start, paste=paste, question=listwise(QUESTION, lists, 0.15, start.question))
    pastes: list[Row] = []
    questions: list[Row] = []
    guesses: list[Row] = []
    for example in real:
        case, ranking = example.gathered.case, decide(example.gathered, weights)
        is_paste = ranking.ranked and ranking.ranked[0].candidate.message
        rows = verdict_rows(example.gathered, ranking)
        if not is_paste:
            rows = costed(rows, _OWN_QUESTIONS if case.condition.startswith("everyday") else 1)
            questions += costed(rows, 1 if case.gold else _UNANSWERABLE)
        elif case.condition == "everyday":
            pastes += rows
        elif rows:
            is_likely = rows[0][0][_ROOT_LOG_ODDS] > 0
            pastes += costed(rows, _WRONG_ANSWER_COSTS if is_likely else _WRONG_CANDIDATE_COSTS)
        for guessed in example.guesses.values():
            rows = verdict_rows(example.gathered, decide_guess(guessed, weights))
            guesses += costed(rows, _UNANSWERABLE if case.query.hidden else _WRONG_GUESS_COSTS)
    return replace(
        weights,
        paste_verdict=logistic(
            PASTE_VERDICT, table(pastes, PASTE_VERDICT), 1.0, start.paste_verdict
        ),
        question_verdict=logistic(
            QUESTION_VERDICT, table(questions, QUESTION_VERDICT), 0.3, start.question_verdict
        ),
        guess_verdict=logistic(
            GUESS_VERDICT, table(guesses, GUESS_VERDICT), 0.3, start.guess_verdict
        ),
    )


def outcomes(real: Iterable[Example], weights: Weights, groups: dict[str, list[Outcome]]) -> None:
    for example in real:
        case, own = example.gathered.case, decide(example.gathered, weights)
        if case.query.track == "typed":
            continue
        outcome = Outcome.of(case, own)
        kind = (
            "questions"
            if example.gathered.question and case.query.track in ("ask", "absent")
            else "pastes"
        )
        groups.setdefault(f"{case.condition}, {kind}", []).append(outcome)
        for name in (
            ("own", "other") if case.query.guess and case.condition in _WITH_GUESSES else ()
        ):
            guessed = example.guesses.get(name) if own.verdict != "answered" else None
            aided = decide_guess(guessed, weights) if guessed else own
            best = Outcome.of(case, aided) if aided.score > own.score else outcome
            groups.setdefault(f"{case.condition}, with {name} guess", []).append(best)


def cross_validate(
    synthetic: np.ndarray, real: list[Example], start: Weights
) -> dict[str, list[Outcome]]:
    groups: dict[str, list[Outcome]] = {}
    for fold in range(FOLDS):
        weights = fit(synthetic, [e for e in real if e.fold != fold], start)
        outcomes((e for e in real if e.fold == fold), weights, groups)
    return dict(sorted(groups.items()))


def made_rows(made: Iterable[Case], start: Weights) -> np.ndarray:
    rows = (list(paste_rows(gather(case, start, thorough=False))) for case in made)
    return np.concatenate([thinned(some, start) for some in rows])


def main() -> None:
    parser = argparse.ArgumentParser(description="Fit the ranking's weights.")
    parser.add_argument("work", type=Path, help="keeps scans, outputs and indexes between runs")
    parser.add_argument(
        "--data", type=Path, help="holds corpus/, queries.jsonl, wild.jsonl and guesses.jsonl"
    )
    parser.add_argument("--manuals", type=Path, help="with --data: troubleshooting documents")
    parser.add_argument("--pastes", type=int, default=12_000, help="how many to make")
    parser.add_argument("--output", type=Path, default=WEIGHTS_FILE, help="where to save them")
    arguments = parser.parse_args()
    if arguments.manuals and not arguments.data:
        parser.error("--manuals needs --data")
    own, start = OwnData(arguments.work), fitted_weights()
    sources: list[OwnData | OutsideData] = [own]
    if arguments.data:
        sources.append(OutsideData(arguments.data, arguments.manuals, arguments.work, own))
    made = made_rows(own.made(arguments.pastes), start)
    real = examples([case for source in sources for case in source.asked()], start)
    own.encoder.save()
    weights = fit(made, real, start)
    arguments.output.write_text(json.dumps(weights.by_name(), indent=1) + "\n")
    print("Cross-validated:")
    groups = cross_validate(made, real, weights)
    report(groups)
    report_calibration([one for outcomes in groups.values() for one in outcomes])
    print("Held out:")
    held_out: dict[str, list[Outcome]] = {}
    cases = [case for source in sources for case in source.held_out()]
    outcomes(examples(cases, weights), weights, held_out)
    report(held_out)


if __name__ == "__main__":
    main()
