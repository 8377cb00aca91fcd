"""Replay the follow-ups, to find the match that the user is on, or else the candidates."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from rag.answer.selection import Selection
from rag.conversation.follow_ups import FollowUp, agrees, declines, picked
from rag.model import MAX_CANDIDATES
from rag.rank.decision import LIST_FROM, verdict_for


@dataclass(frozen=True)
class Choice:
    """Where a conversation stands. Its numbers are indexes of a selection's results."""

    at: int | None  # The match to explain. None while no match is likely enough, or chosen.
    listed: Sequence[int]  # What "the second one" counts in. Without `at`, the candidates.
    by_user: bool = False  # The user picked `at`, so it is explained however unlikely it is.
    follow_ups: Sequence[FollowUp] = ()  # Those since the user came to it.


def choose(
    selection: Selection, follow_ups: Sequence[FollowUp], limit: int, *, all_listed: bool = False
) -> Choice:
    """Return what the follow-ups lead to. With `all_listed`, the user saw `limit` matches."""
    results = selection.results
    wrappers = [n for n, one in enumerate(results) if n and one.match.role == "wrapper"]
    # Other records of the first one's error, and its wrappers, are no alternative to it.
    ruled_out = {n for n, one in enumerate(results) if one in selection.duplicates} | {*wrappers}
    choice = _offer(selection, ruled_out, limit)
    if all_listed:
        choice = Choice(None, range(min(limit, len(results))))
    for follow_up in follow_ups:
        if (rejected := _rejected(selection, choice, follow_up)) is not None:
            ruled_out.update(rejected)
            wrong = FollowUp(follow_up.text, "wrong")
            choice = replace(_offer(selection, ruled_out, limit), follow_ups=[wrong])
        elif (at := _picked(choice, follow_up, wrappers)) is not None:
            choice = Choice(at, choice.listed, True, [FollowUp(follow_up.text, "explain")])
        else:
            if follow_up.kind == "pick":
                follow_up = FollowUp(follow_up.text, "no such pick")
            choice = replace(choice, follow_ups=[*choice.follow_ups, follow_up])
    return choice


def _offer(selection: Selection, ruled_out: Collection[int], limit: int) -> Choice:
    """Return the best match that is left if it is likely, and else the plausible ones."""
    scores = [one.match.score for one in selection.results]
    left = [n for n, score in enumerate(scores) if n not in ruled_out and score >= LIST_FROM]
    if left and verdict_for(scores[left[0]]) == "answered":
        return Choice(left[0], range(min(limit, len(scores))))
    return Choice(None, left[: min(limit, MAX_CANDIDATES)])


def _rejected(selection: Selection, choice: Choice, follow_up: FollowUp) -> Sequence[int] | None:
    """Return the matches that the follow-up turns down, or None if it is no rejection."""
    if choice.at is None and choice.listed and declines(follow_up):
        return choice.listed
    if follow_up.kind != "wrong":
        return None
    if follow_up.which:
        return [n for n, one in enumerate(selection.results) if one.record.id == follow_up.which]
    return choice.listed[:1] if choice.at is None else [choice.at]


def _picked(choice: Choice, follow_up: FollowUp, wrappers: list[int]) -> int | None:
    listed = choice.listed
    if choice.at is None and len(listed) == 1 and agrees(follow_up):
        return listed[0]
    if follow_up.kind != "pick":
        return None
    if follow_up.which == "wrapper":
        return next(iter(wrappers), None)
    current = listed.index(choice.at) if choice.at in listed else 0
    at = picked(follow_up, current, len(listed))
    return None if at is None else listed[at]
