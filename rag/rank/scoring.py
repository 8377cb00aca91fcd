"""Score the candidates, and tell whether more are needed."""

from rag.parse import Message, Paste
from rag.rank.conflicts import possible_for_paste, possible_for_question, without_near_misses
from rag.rank.evidence import gather
from rag.rank.features import PASTE, QUESTION
from rag.rank.features.question import Asked
from rag.rank.scorer import Scored, Scorer, Values
from rag.rank.weights import Weights
from rag.retrieve import Candidate

# From this probability a structural match is accepted, and the encoder is spared. An exact match
# that is less likely has exact rivals, which vectors can't tell apart.
_ACCEPTED, _ACCEPTED_IF_EXACT = 0.7, 0.35
_ACCEPTED_AMONG = 10


def score_paste(candidates: list[Candidate], paste: Paste, weights: Weights) -> list[Scored]:
    """Score each candidate by the log odds that it printed its message, and sort by that."""
    every = gather(possible_for_paste(candidates, paste), paste)
    return best_first([(e.candidate, PASTE.values(e)) for e in every], weights.paste)


def score_question(
    candidates: list[Candidate], aligned: list[Candidate], paste: Paste, weights: Weights
) -> list[Scored]:
    """Score each candidate by how well it fits the question, and sort by that.

    `aligned` has all that structural retrieval found for the question.
    """
    possible = possible_for_question(without_near_misses(candidates, aligned), paste)
    return best_first([(c, QUESTION.values(Asked(c, paste))) for c in possible], weights.question)


def best_first(rows: list[tuple[Candidate, Values]], scorer: Scorer) -> list[Scored]:
    def order(one: Scored) -> tuple[float, tuple[int, int], str, str]:
        frame, entry = one.candidate.frame, one.candidate.entry
        # One project may hold a copy of another's file.
        distance = (-frame.shared_folders, frame.lines_off) if frame else (0, 0)
        return -one.log_odds, distance, entry.repo, entry.message

    log_odds = scorer([values for _, values in rows])
    return sorted((Scored(*row, odds) for row, odds in zip(rows, log_odds, strict=True)), key=order)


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
