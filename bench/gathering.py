"""A case's candidates, gathered once, so that each fold only weighs them anew."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from bench.cases import Case
from bench.regression import Row
from rag.parse import Paste, parse
from rag.rank import decision, scoring
from rag.rank.conflicts import is_other_tools
from rag.rank.decision import Ranking
from rag.rank.duplicates import is_duplicate
from rag.rank.evidence import is_named
from rag.rank.scorer import Scored, Scorer
from rag.rank.weights import Weights
from rag.retrieve import Candidate, hybrid
from rag.retrieve.structural import structural_candidates

Guessed = tuple[list[Scored], list[Scored]]  # With the guess, and by the question alone.


@dataclass
class Gathered:
    case: Case
    paste: Paste
    structural: list[Scored]
    reworded: list[Scored] = field(default_factory=list)
    question: list[Scored] = field(default_factory=list)


def gather(case: Case, weights: Weights, *, thorough: bool = True) -> Gathered:
    """Retrieve a case's candidates. Unless `thorough`, seek rewordings only as `search` would."""
    paste, view = parse(case.query.text), case.view
    aligned = structural_candidates(view, paste)
    scored = scoring.score_paste(aligned, paste, weights)
    gathered, structural = Gathered(case, paste, scored), [one.candidate for one in scored]
    if paste.is_prose and thorough:
        candidates = hybrid.question_candidates(view, paste, structural)
        gathered.question = scoring.score_question(candidates, aligned, paste, weights)
    if message := scoring.unmatched_message([] if thorough else scored, paste):
        candidates = hybrid.with_rewordings(view, paste, message, structural)
        gathered.reworded = scoring.score_paste(candidates, paste, weights)
    return gathered


def rescored(scored: list[Scored], by: Scorer) -> list[Scored]:
    return scoring.best_first([(one.candidate, one.features) for one in scored], by)


def decide(gathered: Gathered, weights: Weights) -> Ranking:
    """Do as `rag.search.search` does, on what was gathered. A test checks that the two agree."""
    scored = rescored(gathered.structural, weights.paste)
    paste, size = gathered.paste, gathered.case.view.snapshot.size
    if paste.is_prose and not scoring.has_confident_match(scored):
        scored = rescored(gathered.question, weights.question)
        return decision.decide_question(scored, size, weights)
    if (message := scoring.unmatched_message(scored, paste)) and gathered.reworded:
        if ranking := decision.decide_without_hybrid(scored, message, paste, size, weights):
            return ranking
        scored = rescored(gathered.reworded, weights.paste)
    return decision.decide_paste(scored, paste, size, weights)


def decide_guess(guessed: Guessed, weights: Weights) -> Ranking:
    together, alone = (rescored(scored, weights.question) for scored in guessed)
    return decision.decide_guess(together, alone, weights)


def paste_rows(gathered: Gathered) -> Iterator[Row]:
    case = gathered.case
    if case.query.track == "ask":  # No record printed a question.
        wrong = (c for c in gathered.structural if c.candidate.entry.number not in case.gold)
        yield from ((c.features, False, case.weight) for c in wrong)
        return
    lists = [gathered.structural] + [gathered.reworded] * bool(
        gathered.reworded and not gathered.paste.is_prose
    )
    for scored in lists:
        yield from _printed(case, gathered.paste, scored, case.weight / len(lists))


def _printed(case: Case, paste: Paste, scored: list[Scored], weight: float) -> Iterator[Row]:
    """Yield rows for "this record printed this message", which is not quite what the labels say.

    They name the root cause, with the records that document it, and its wrappers. So only the
    closest gold record counts as printed, and a record that matches some other part of the paste
    to the letter is left out: it may well have printed that.
    """
    closest = sorted(scored, key=lambda c: -_closeness(c))
    gold = [c for c in closest if c.candidate.entry.number in case.gold]
    wrappers = {
        c.candidate.entry.family: c for c in closest[::-1] if c.candidate.entry.number in case.also
    }
    printed = gold[:1] + list(wrappers.values())
    duplicates = [
        c for c in gold[1:] if c.candidate.entry.documented != gold[0].candidate.entry.documented
    ]
    yield from ((c.features, True, weight) for c in printed)
    yield from ((c.features, True, weight / 3) for c in duplicates[:1])
    unlabelled_duplicates = case.query.track == "synthetic"
    for one in scored:
        c = one.candidate
        if c.entry.number in case.gold | case.also:
            continue
        if may_be_right(case, paste, c):
            continue
        if printed and c.is_exact_in_words and not any(c.overlap(p.candidate) for p in printed):
            continue
        from_elsewhere = gold and c.entry.document_source != gold[0].candidate.entry.document_source
        may_document_it = (
            c.entry.documented and gold and (from_elsewhere or gold[0].candidate.entry.from_code)
        )
        if unlabelled_duplicates and may_document_it and is_duplicate(c, gold[0].candidate):
            continue
        yield one.features, False, weight


def may_be_right(case: Case, paste: Paste, candidate: Candidate) -> bool:
    """Whether it may treat a handbook's error as well as the one record that the label names."""
    entry = candidate.entry
    if not case.query.project.startswith("handbook/"):
        return False
    if entry.from_code:
        return candidate.is_exact_in_words and bool(candidate.frame or is_named(entry, paste))
    if not entry.document_source:
        return True  # A catalogue documents many of these.
    # With its own record hidden, a more general one is right.
    return bool(case.query.hidden) and candidate.is_exact and not is_other_tools(entry, paste)


def _closeness(one: Scored) -> float:
    candidate, found = one.candidate, one.candidate.alignment
    return (
        (found.strength if found else 0)
        + 40 * candidate.quoted
        + 20 * candidate.has_own_code
        + 5 * bool(candidate.frame)
        + candidate.is_exact_in_words
    )
