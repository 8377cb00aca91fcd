"""Stages 2 and 3 for one text: retrieve, rank, and retrieve more where that leaves it open."""

from rag import rank, retrieve
from rag.parse import Paste, parse
from rag.rank import Ranking, Weights
from rag.retrieve import IndexView


def search(view: IndexView, paste: Paste, weights: Weights) -> Ranking:
    """Form is quick, so it goes first. Meaning is searched only for what form leaves open."""
    if not paste.messages:
        return Ranking([])
    scored = rank.score_paste(retrieve.by_form(view, paste), paste, view.search.size, weights)
    by_form = [one.candidate for one in scored]
    if paste.is_prose and not rank.quotes_a_message(scored):
        candidates = retrieve.by_topic(view, paste, by_form)
        return rank.decide_question(rank.score_question(candidates, paste, weights), weights)
    if message := rank.unsettled_message(scored, paste):
        if ranking := rank.answer_by_form(scored, message, paste, view.search.size, weights):
            return ranking
        candidates = retrieve.with_rewordings(view, message, by_form)
        scored = rank.score_paste(candidates, paste, view.search.size, weights)
    return rank.decide_paste(scored, paste, view.search.size, weights)


def with_guess(
    view: IndexView, paste: Paste, guess: str, own: Ranking, weights: Weights
) -> Ranking:
    """For a question in plain words: the better of its `own` ranking and that with a guess."""
    if not paste.is_prose or own.verdict == "answered" or guess.strip(" .").lower() in ("", "none"):
        return own
    together, alone = retrieve.by_guess(view, paste, parse(guess))
    guessed = rank.decide_guess(
        rank.score_question(together, paste, weights),
        rank.score_question(alone, paste, weights),
        weights,
    )
    return guessed if guessed.score > own.score else own
