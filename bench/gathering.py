"""A case's candidates, gathered once, so that each fold only weighs them anew."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from bench.cases import Case
from bench.regression import Row
from rag import rank, retrieve
from rag.parse import Paste, parse
from rag.rank import Ranking, Weights
from rag.rank.evidence import is_named
from rag.rank.linear import Values
from rag.rank.scored import Scored
from rag.rank.scoring import best_first
from rag.rank.twins import is_twin

Guessed = tuple[list[Scored], list[Scored]]  # With the guess, and by the question alone.


@dataclass
class Gathered:
    case: Case
    paste: Paste
    by_form: list[Scored]
    reworded: list[Scored] = field(default_factory=list)
    question: list[Scored] = field(default_factory=list)


def gather(case: Case, weights: Weights, *, thorough: bool = True) -> Gathered:
    """Unless `thorough`, rewordings are sought only where these weights would."""
    paste, view = parse(case.query.text), case.view
    scored = rank.score_paste(retrieve.by_form(view, paste), paste, view.search.size, weights)
    gathered, by_form = Gathered(case, paste, scored), [one.candidate for one in scored]
    if paste.is_prose and thorough:
        candidates = retrieve.by_topic(view, paste, by_form)
        gathered.question = rank.score_question(candidates, paste, weights)
    if message := rank.unsettled_message([] if thorough else scored, paste):
        candidates = retrieve.with_rewordings(view, message, by_form)
        gathered.reworded = rank.score_paste(candidates, paste, view.search.size, weights)
    return gathered


def gather_guess(gathered: Gathered, guess: str, weights: Weights) -> Guessed:
    together, alone = retrieve.by_guess(gathered.case.view, gathered.paste, parse(guess))
    paste = gathered.paste
    return rank.score_question(together, paste, weights), rank.score_question(alone, paste, weights)


def weighed(scored: list[Scored], by: Values) -> list[Scored]:
    return best_first(((one.candidate, one.features) for one in scored), by)


def decide(gathered: Gathered, weights: Weights) -> Ranking:
    """`rag.search.search`, on what was gathered. A test checks that the two agree."""
    scored = weighed(gathered.by_form, weights.paste)
    if gathered.paste.is_prose and not rank.quotes_a_message(scored):
        return rank.decide_question(weighed(gathered.question, weights.question), weights)
    paste, size = gathered.paste, gathered.case.view.search.size
    if (message := rank.unsettled_message(scored, paste)) and gathered.reworded:
        if ranking := rank.answer_by_form(scored, message, paste, size, weights):
            return ranking
        scored = weighed(gathered.reworded, weights.paste)
    return rank.decide_paste(scored, paste, size, weights)


def decide_guess(guessed: Guessed, weights: Weights) -> Ranking:
    together, alone = (weighed(scored, weights.question) for scored in guessed)
    return rank.decide_guess(together, alone, weights)


def paste_rows(gathered: Gathered) -> Iterator[Row]:
    case = gathered.case
    if case.query.track == "ask":  # No record printed a question.
        wrong = (c for c in gathered.by_form if c.candidate.entry.number not in case.gold)
        yield from ((c.features, False, case.weight) for c in wrong)
        return
    lists = [gathered.by_form] + [gathered.reworded] * bool(
        gathered.reworded and not gathered.paste.is_prose
    )
    for scored in lists:
        yield from _printed(case, gathered.paste, scored, case.weight / len(lists))


def _printed(case: Case, paste: Paste, scored: list[Scored], weight: float) -> Iterator[Row]:
    """Rows for "this record printed this message", which is not quite what the labels say.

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
    twins = [
        c for c in gold[1:] if c.candidate.entry.documented != gold[0].candidate.entry.documented
    ]
    yield from ((c.features, True, weight) for c in printed)
    yield from ((c.features, True, weight / 3) for c in twins[:1])
    unlabelled_twins = case.query.track == "synthetic"
    for one in scored:
        c = one.candidate
        if c.entry.number in case.gold | case.also:
            continue
        may_be_right = c.entry.documented or (
            c.is_exact_in_words and (c.frame or is_named(c.entry, paste))
        )
        if (
            case.condition.startswith("reproductions, ")
            and may_be_right
            and not c.entry.document_source
        ):
            continue  # The corpus documents many of these, and its projects print some.
        if printed and c.is_exact_in_words and not any(c.overlap(p.candidate) for p in printed):
            continue
        from_elsewhere = gold and c.entry.document_source != gold[0].candidate.entry.document_source
        may_document_it = (
            c.entry.documented and gold and (from_elsewhere or gold[0].candidate.entry.from_code)
        )
        if unlabelled_twins and may_document_it and is_twin(c, gold[0].candidate):
            continue
        yield one.features, False, weight


def _closeness(one: Scored) -> float:
    candidate, found = one.candidate, one.candidate.alignment
    return (
        (found.strength if found else 0)
        + 40 * candidate.quoted
        + 20 * candidate.has_own_code
        + 5 * bool(candidate.frame)
        + candidate.is_exact_in_words
    )
