"""What a conversation is about, and what was said since.

The server keeps nothing: asking the subject again finds the same records, and the remarks that
followed it are gone through again. Only the user's turns are read.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from rag.conversation.remarks import Remark, picked, read_remark
from rag.conversation.subjects import Search, brings_new_error
from rag.conversation.wording import (
    MAX_REMARK,
    intent_of,
    may_follow_up,
    new_words,
    part_asked_about,
)
from rag.model import Turn
from rag.parse import parse
from rag.rank import Ranking

__all__ = [
    "Remark",
    "Thread",
    "follow",
    "intent_of",
    "may_follow_up",
    "new_words",
    "open_failure",
    "part_asked_about",
    "picked",
]

_MAX_SEARCHED = 20  # Turns. Older ones go by their wording alone.
_NAMES_A_MATCH = re.compile(r"\b(?:match|candidate|record|result|wrapper)", re.IGNORECASE)


@dataclass(frozen=True)
class Thread:
    subject: str  # The latest turn that brought an error. Empty if there was only small talk.
    remarks: tuple[Remark, ...] = ()  # The turns since then. The last is the one to answer.


def follow(history: Sequence[Turn], text: str, search: Search, *, pinned: bool = False) -> Thread:
    """If the question is `pinned` to a record, a first turn too may be a remark on that."""
    turns = [turn.content for turn in history if turn.role == "user" and turn.content.strip()]
    turns.append(text)
    is_remark = _leans if pinned else _is_small_talk
    start = next((n for n, turn in enumerate(turns) if not is_remark(turn)), len(turns))
    for n in range(len(turns) - 1, start, -1):
        is_recent = len(turns) - n <= _MAX_SEARCHED
        if brings_new_error(turns[n], search if is_recent else lambda _: Ranking([])):
            start = n
            break
    if start == len(turns):
        return Thread("", tuple(map(read_remark, turns)))
    thread = Thread(turns[start], tuple(map(read_remark, turns[start + 1 :])))
    return thread if pinned else _with_details(thread, search)


def _is_small_talk(text: str) -> bool:
    """With no error before it, whatever else is said is taken for one: 'No match', 'Killed'."""
    if len(text) > MAX_REMARK or new_words(text) or not parse(text).is_prose:
        return False
    remark = read_remark(text)
    return remark.kind in ("hello", "thanks", "noted") or (
        remark.leans and remark.kind in ("failed", "wrong")
    )


def _leans(text: str) -> bool:
    """A description of the pinned error gets the whole answer, and a question on it a part."""
    is_said = len(text) <= MAX_REMARK and parse(text).is_prose
    return is_said and ((may_follow_up(text) and "?" in text) or read_remark(text).kind != "detail")


def _with_details(thread: Thread, search: Search) -> Thread:
    """A description that found nothing may find something with what was added to it."""
    if not thread.remarks or len(thread.subject) > MAX_REMARK or not parse(thread.subject).is_prose:
        return thread
    remarks = thread.remarks
    for n, remark in enumerate(remarks[:_MAX_SEARCHED]):
        if remark.kind == "detail":
            if search(thread.subject).verdict != "no-match":
                break
            subject = f"{thread.subject} {remark.text}" if remark.leans else remark.text
            thread = Thread(subject, remarks[n + 1 :])
    return thread


def open_failure(
    remarks: Sequence[Remark], current: int, count: int
) -> tuple[int, tuple[Remark, ...]]:
    """Which of a log's failures the remarks have turned to, and the remarks on that one."""
    since: list[Remark] = []
    for remark in remarks:
        if count > 1 and remark.kind == "pick" and not _NAMES_A_MATCH.search(remark.text):
            if (at := picked(remark, current, count)) is None:
                since.append(Remark(remark.text, "no such pick"))
            else:
                current, since = at, [Remark(remark.text, "explain")]
        else:
            since.append(remark)
    return current, tuple(since)
