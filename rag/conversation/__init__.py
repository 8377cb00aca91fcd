"""Split a conversation into its subject, which is the latest error, and the follow-ups on it.

The server keeps no state: searching for the subject again finds the same records, and the
follow-ups are replayed. Only the user's turns are read.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from rag.conversation.follow_ups import FollowUp, picked, read_follow_up
from rag.conversation.subjects import Search, brings_new_error
from rag.conversation.wording import MAX_FOLLOW_UP, may_follow_up, new_words
from rag.model import Question, Turn
from rag.parse import parse
from rag.rank.decision import Ranking

__all__ = ["current_thread", "may_follow_up", "new_words", "picked_failure"]

_MAX_SEARCHED = 20  # Turns. Older ones go by their wording alone.
_NAMES_A_MATCH = re.compile(r"\b(?:match|candidate|record|result|wrapper)", re.IGNORECASE)


@dataclass(frozen=True)
class Thread:
    subject: str  # The latest turn that brought an error. Empty if there was only small talk.
    follow_ups: tuple[FollowUp, ...] = ()  # The turns since then. The last is the one to answer.
    about: str = ""  # The id of the record that it is pinned to. It may then have no subject.
    failure: int | None = None  # Which of the subject's failures was asked for.


def current_thread(question: Question, search: Search) -> Thread:
    """Return the thread that the question ends."""
    turns = [
        turn for turn in question.history or () if turn.role == "user" and turn.content.strip()
    ]
    turns.append(Turn(role="user", content=question.question, failure=question.failure))
    if about := (question.about or "").strip():
        return _split(turns, search, about)
    for n in reversed(range(len(turns))):
        if about := (turns[n].about or "").strip():
            return _since_choice(turns[n:], search, about)
    return _split(turns, search)


def _since_choice(turns: list[Turn], search: Search, about: str) -> Thread:
    """Keep to the record that the first turn chose, until another error comes or it is rejected."""
    first = turns[0]
    for n in _new_errors(turns, 0, search):
        if _first_error(turns[n]) != _first_error(first):
            return _split(turns[n:], search)
    follow_ups = _follow_ups(turns[1:])
    for n, follow_up in enumerate(follow_ups):
        if follow_up.kind == "wrong":
            since = (replace(follow_up, which=about), *follow_ups[n + 1 :])
            return Thread(first.content, since, failure=first.failure)
    return _split(turns, search, about)


def _split(turns: list[Turn], search: Search, about: str = "") -> Thread:
    is_follow_up = _is_about_pinned if about else _is_small_talk
    start = next((n for n, turn in enumerate(turns) if not is_follow_up(turn.content)), None)
    if start is None:
        return Thread("", _follow_ups(turns), about)
    subject, *since = turns[next(_new_errors(turns, start, search), start) :]
    failure = next((turn.failure for turn in reversed(since) if turn.failure), subject.failure)
    thread = Thread(subject.content, _follow_ups(since), about, failure)
    return thread if about else _with_details(thread, search)


def _new_errors(turns: list[Turn], after: int, search: Search) -> Iterator[int]:
    """Yield the index of each later turn that brings an error, the latest first."""
    for n in range(len(turns) - 1, after, -1):
        is_recent = len(turns) - n <= _MAX_SEARCHED
        if brings_new_error(turns[n].content, search if is_recent else lambda _: Ranking([])):
            yield n


def _follow_ups(turns: list[Turn]) -> tuple[FollowUp, ...]:
    return tuple(read_follow_up(turn.content) for turn in turns)


def _first_error(turn: Turn) -> str:
    return next((message.headline for message in parse(turn.content).messages), "")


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
