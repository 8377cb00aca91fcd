"""Rules that find a team's record by its name or its warning, where no message has found one."""

from rag.rank.decision import Ranking


def is_settled(ranking: Ranking) -> bool:
    """Whether a message or a code has answered. That says more than a name or a warning."""
    if ranking.verdict != "answered":
        return False
    found = ranking.ranked[0].candidate
    return found.has_own_code or found.quoted or bool(found.alignment and found.alignment.whole)
