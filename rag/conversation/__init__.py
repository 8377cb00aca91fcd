"""Split a conversation into its subject, which is the latest error, and the follow-ups on it.

The server keeps no state: searching for the subject again finds the same records, and the
follow-ups are replayed. Only the user's turns are read.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from rag.conversation.follow_ups import FollowUp, picked, read_follow_up
from rag.conversation.subjects import Search, brings_new_error
from rag.conversation.wording import MAX_FOLLOW_UP, may_follow_up, new_words
from rag.model import Turn
from rag.parse import parse
from rag.rank.decision import Ranking

__all__ = ["current_thread", "may_follow_up", "new_words", "picked_failure"]

_MAX_SEARCHED = 20  # Turns. Older ones go by their wording alone.
_NAMES_A_MATCH = re.compile(r"\b(?:match|candidate|record|result|wrapper)", re.IGNORECASE)


@dataclass(frozen=True)
class Thread:
    subject: str  # The latest turn that brought an error. Empty if there was only small talk.
    follow_ups: tuple[FollowUp, ...] = ()  # The turns since then. The last is the one to answer.


def current_thread(
    history: Sequence[Turn], text: str, search: Search, *, pinned: bool = False
) -> Thread:
    """Return the thread that `text` ends. If `pinned` to a record, it may have no subject."""
    turns = [turn.content for turn in history if turn.role == "user" and turn.content.strip()]
    turns.append(text)
    is_follow_up = _is_about_pinned if pinned else _is_small_talk
    start = next((n for n, turn in enumerate(turns) if not is_follow_up(turn)), len(turns))
    for n in range(len(turns) - 1, start, -1):
        is_recent = len(turns) - n <= _MAX_SEARCHED
        if brings_new_error(turns[n], search if is_recent else lambda _: Ranking([])):
            start = n
            break
    if start == len(turns):
        return Thread("", tuple(map(read_follow_up, turns)))
    thread = Thread(turns[start], tuple(map(read_follow_up, turns[start + 1 :])))
    return thread if pinned else _with_details(thread, search)


def _is_small_talk(text: str) -> bool:
    """Whether it names no error. Any other first turn is taken for one: 'No match', 'Killed'."""
    if new_words(text) or not _is_short_prose(text):
        return False
    follow_up = read_follow_up(text)
    complains = follow_up.kind in ("failed", "wrong") and may_follow_up(text)
    return complains or follow_up.kind in ("hello", "thanks", "noted")


def _is_about_pinned(text: str) -> bool:
    """Whether a turn is a follow-up on the pinned record, rather than a description of it."""
    if not _is_short_prose(text):
        return False
    return (may_follow_up(text) and "?" in text) or read_follow_up(text).kind != "detail"


def _is_short_prose(text: str) -> bool:
    return len(text) <= MAX_FOLLOW_UP and parse(text).is_prose


def _with_details(thread: Thread, search: Search) -> Thread:
    """If the subject is a description that matches nothing, add the details that followed it."""
    if not thread.follow_ups or not _is_short_prose(thread.subject):
        return thread
    follow_ups = thread.follow_ups
    for n, follow_up in enumerate(follow_ups[:_MAX_SEARCHED]):
        if follow_up.kind == "detail":
            if search(thread.subject).verdict != "no-match":
                break
            adds_to_it = may_follow_up(follow_up.text)
            subject = f"{thread.subject} {follow_up.text}" if adds_to_it else follow_up.text
            thread = Thread(subject, follow_ups[n + 1 :])
    return thread


def picked_failure(
    follow_ups: Sequence[FollowUp], current: int, count: int
) -> tuple[int, tuple[FollowUp, ...]]:
    """Return which of a log's failures the follow-ups have picked, and those made since."""
    since: list[FollowUp] = []
    for follow_up in follow_ups:
        if count > 1 and follow_up.kind == "pick" and not _NAMES_A_MATCH.search(follow_up.text):
            if (at := picked(follow_up, current, count)) is None:
                since.append(FollowUp(follow_up.text, "no such pick"))
            else:
                current, since = at, [FollowUp(follow_up.text, "explain")]
        else:
            since.append(follow_up)
    return current, tuple(since)
