"""Weigh the candidates, and tell whether more are needed."""

from collections.abc import Iterable

from rag.parse import Message, Paste
from rag.rank.evidence import gather, is_named
from rag.rank.features import PASTE, QUESTION
from rag.rank.features.question import Asked
from rag.rank.linear import Values, weigh
from rag.rank.scored import Scored
from rag.rank.weights import Weights
from rag.retrieve import Candidate

# From this probability, a message's form has settled which record printed it, and the encoder is
# spared. An exact match that is less likely has exact rivals, which meaning can't tell apart.
_SETTLED, _SETTLED_IF_EXACT = 0.7, 0.35
_SETTLED_AMONG = 10


def score_paste(
    candidates: list[Candidate], paste: Paste, index_size: int, weights: Weights
) -> list[Scored]:
    """Did each record print its message?"""
    if not candidates:
        return []
    every = gather(candidates, paste, index_size)
    return best_first(((e.candidate, PASTE.values(e)) for e in every), weights.paste)


def score_question(candidates: list[Candidate], paste: Paste, weights: Weights) -> list[Scored]:
    every = (
        Asked(c, c.topic, c.topic.similarity is not None, is_named(c.entry, paste))
        for c in candidates
        if c.topic
    )
    return best_first(((e.candidate, QUESTION.values(e)) for e in every), weights.question)


def best_first(described: Iterable[tuple[Candidate, Values]], weights: Values) -> list[Scored]:
    def order(one: Scored) -> tuple[float, int, str, str]:
        frame, entry = one.candidate.frame, one.candidate.entry
        return -one.log_odds, frame.lines_off if frame else 0, entry.repo, entry.message

    return sorted((Scored(c, values, weigh(values, weights)) for c, values in described), key=order)


def quotes_a_message(scored: list[Scored]) -> bool:
    return bool(scored) and scored[0].probability >= _SETTLED


def unsettled_message(scored: list[Scored], paste: Paste) -> Message | None:
    """The likeliest root cause, if no template accounts for it."""
    message = next((m for m in paste.messages if m.text or m.error_class), None)
    settled = any(
        one.probability >= (_SETTLED_IF_EXACT if one.candidate.is_exact_in_words else _SETTLED)
        for one in scored[:_SETTLED_AMONG]
        if one.candidate.message is message
    )
    return None if settled else message
