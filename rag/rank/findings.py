"""What a build's log shows of a failure limits what a record may claim of it."""

from dataclasses import replace

from rag.parse import Finding
from rag.rank.decision import Ranking
from rag.rank.team_fixes import is_by_rule

_MAX_IF_GUESSED = 0.5


def within_reason(ranking: Ranking, finding: Finding | None) -> Ranking:
    """Return the ranking, less what would mislead. A team's fix for this very failure stands."""
    if not finding or not ranking.ranked:
        return ranking
    if is_by_rule(ranking):
        own = [x for x in ranking.ranked if x.candidate.entry.document_source != "handbook"]
        return replace(ranking, ranked=own) if finding.compares and own else ranking
    if not finding.is_plain and ranking.verdict != "answered":  # A guess about a guess.
        return Ranking([])
    if finding.kind == "format" or (finding.kind == "assertion" and not _adds(ranking, finding)):
        return Ranking([])
    # The record may be right about the line, and the line be the wrong one.
    if not finding.is_sure:
        ranked = [replace(x, score=min(x.score, _MAX_IF_GUESSED)) for x in ranking.ranked]
        return replace(ranking, ranked=ranked)
    return ranking


def _adds(ranking: Ranking, finding: Finding) -> bool:
    """Whether a record says more of a failed assertion than that two values differ."""
    if ranking.verdict != "answered":
        return False
    found = ranking.ranked[0].candidate
    if not finding.compares or found.entry.has_examples:
        return True
    return bool(found.alignment and found.alignment.span() in finding.got)
