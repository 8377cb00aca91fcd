"""Score the candidates, and tell whether more are needed."""

from collections.abc import Iterable

from rag.parse import Message, Paste
from rag.rank.evidence import gather
from rag.rank.features import PASTE, QUESTION
from rag.rank.features.question import Asked
from rag.rank.linear import Scored, Values, weigh
from rag.rank.weights import Weights
from rag.retrieve import Candidate

# From this probability a structural match is accepted, and the encoder is spared. An exact match
# that is less likely has exact rivals, which vectors can't tell apart.
_ACCEPTED, _ACCEPTED_IF_EXACT = 0.7, 0.35
_ACCEPTED_AMONG = 10


def score_paste(
    candidates: list[Candidate], paste: Paste, index_size: int, weights: Weights
) -> list[Scored]:
    """Score each candidate by the log odds that it printed its message, and sort by that."""
    every = gather(candidates, paste, index_size)
    return best_first(((e.candidate, PASTE.values(e)) for e in every), weights.paste)


def score_question(candidates: list[Candidate], paste: Paste, weights: Weights) -> list[Scored]:
    """Score each candidate by how well it fits the question, and sort by that."""
    return best_first(((c, QUESTION.values(Asked(c, paste))) for c in candidates), weights.question)


def best_first(rows: Iterable[tuple[Candidate, Values]], weights: Values) -> list[Scored]:
    def order(one: Scored) -> tuple[float, int, str, str]:
        frame, entry = one.candidate.frame, one.candidate.entry
        return -one.log_odds, frame.lines_off if frame else 0, entry.repo, entry.message

    return sorted((Scored(c, values, weigh(values, weights)) for c, values in rows), key=order)


def has_confident_match(scored: list[Scored]) -> bool:
    """Whether a question in plain words holds a record's message, and so ranks as a paste."""
    return bool(scored) and scored[0].probability >= _ACCEPTED


def unmatched_message(scored: list[Scored], paste: Paste) -> Message | None:
    """Return the likeliest root cause among the messages, unless a candidate matches it well."""
    message = next((m for m in paste.messages if m.text or m.error_class), None)
    matched = any(
        one.probability >= (_ACCEPTED_IF_EXACT if one.candidate.is_exact_in_words else _ACCEPTED)
        for one in scored[:_ACCEPTED_AMONG]
        if one.candidate.message is message
    )
    return None if matched else message
