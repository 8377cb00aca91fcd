"""Stages 2 and 3 for one text: retrieve, rank, and retrieve more if nothing matches well."""

from rag.parse import Paste, parse
from rag.rank import decision, scoring
from rag.rank.decision import Ranking
from rag.rank.findings import within_reason
from rag.rank.scorer import Scored
from rag.rank.team_fixes import with_team_fixes
from rag.rank.weights import Weights
from rag.retrieve import IndexView, hybrid
from rag.retrieve.structural import structural_candidates


def search(view: IndexView, paste: Paste, weights: Weights) -> Ranking:
    """Rank the records for a paste. A team's fix for this very error comes first."""
    ranking = with_team_fixes(view, paste, lambda others: _search(others, paste, weights))
    return within_reason(ranking, paste.finding)


def _search(view: IndexView, paste: Paste, weights: Weights) -> Ranking:
    """Rank the records for a paste. Hybrid search needs the encoder, so it is the fallback."""
    if not paste.messages:
        return Ranking([])
    size, aligned = view.snapshot.size, structural_candidates(view, paste)
    scored = scoring.score_paste(aligned, paste, weights)
    structural = [one.candidate for one in scored]
    if paste.is_prose and not scoring.has_confident_match(scored):
        candidates = hybrid.question_candidates(view, paste, structural)
        scored = scoring.score_question(candidates, aligned, paste, weights)
        return decision.decide_question(scored, size, weights)
    if message := scoring.unmatched_message(scored, paste):
        if ranking := decision.decide_without_hybrid(scored, message, paste, size, weights):
            return ranking
        candidates = hybrid.with_rewordings(view, paste, message, structural)
        scored = scoring.score_paste(candidates, paste, weights)
    return decision.decide_paste(scored, paste, size, weights)


def with_guess(
    view: IndexView, paste: Paste, guess: str, own: Ranking, weights: Weights
) -> Ranking:
    """Return the better of a question's `own` ranking and that with its guessed message."""
    if not paste.is_prose or own.verdict == "answered" or guess.strip(" .").lower() in ("", "none"):
        return own
    together, alone = score_guess(view, paste, guess, weights)
    guessed = decision.decide_guess(together, alone, weights)
    return guessed if guessed.score > own.score else own


def score_guess(
    view: IndexView, paste: Paste, guess: str, weights: Weights
) -> tuple[list[Scored], list[Scored]]:
    """Return a question's scored candidates with its guessed message, and by the question alone."""
    both = hybrid.guess_candidates(view, paste, parse(guess))
    aligned = structural_candidates(view, paste)
    together, alone = (scoring.score_question(some, aligned, paste, weights) for some in both)
    return together, alone
