"""Decide whether a turn brings a new error, or follows up on the last.

A search alone can't tell: in a large index "I'm on node 18" finds some record, and is sure of it.
So the wording counts first, and a search is asked only to confirm it.
"""

import re
from collections.abc import Callable

from rag.conversation.follow_ups import read_follow_up
from rag.conversation.wording import (
    MAX_FOLLOW_UP,
    beyond_topic,
    may_follow_up,
    new_words,
    normalise,
    part_asked_about,
    topic_of,
)
from rag.parse import Salience, parse
from rag.rank.decision import Ranking

Search = Callable[[str], Ranking]

_CHANGES_SUBJECT = re.compile(
    r"\b(?:different|another|new|separate|next) (?:question|problem|issue|error|topic)\b\W+\w"
    r"|^unrelated\b|\bsomething else[:,]"
    r"|\bnow,? (?:i|we|it)(?:'m|'re|'s| am| are| is)? (?:get|got|see|say|fail|throw|show|complain)"
    r"|\bit now (?:say|fail|throw|show|complain)|\bnow there(?: is|'s)\b|\bbut now\b"
)
_FAILS = re.compile(
    r"\b(?:errors?|exceptions?|fail(?:s|ed|ing)?|crash\w*|di(?:es|ed)|panics?|throws?|hangs?"
    r"|refus\w+|reject\w+|denied|complain\w*|times? out|timed out|timing out|killed|exits?)\b"
)
_TROUBLE = re.compile(
    r"n't\b|\b(?:cant|wont|cannot|unable|not|no|says|saying|too (?:many|much|long|large|big)|out of"
    r"|missing|broken|stuck|stale|wrong|invalid|blocks?|blocked|conflicts?|keeps|what causes)\b"
)
# What a person puts before a colon. A program puts its own name there.
_REMARK = re.compile(
    r"(?:(?:my|our|the) )?(?:os|env|environment|platform|setup|config|(?:\w+ )?version|result"
    r"|output|step \d+): |[\w.]+: v?\d[\d.]*$"
)
_OUTCOME = re.compile(r": (?:no|nope|nothing|same|still|did(?:n'?t)?|it|that|thanks)\b")
# How a program's message begins, and hardly ever a person's.
_PRINTED = re.compile(
    r"(?:unable to|cannot|could not|failed to|invalid|illegal|unknown|unexpected|unsupported"
    r"|no such)\b(?!.*(?:\b(?:i|my|we|our|you|your|step|reproduce)\b|\?))"
)
_OPEN_QUESTION = re.compile(r"(?:how (?:do|can|to)|who (?!should|can|do)|what(?:'s| is) an? )")
_CERTAIN = 0.9
_MOST_OF_A_MESSAGE = 0.7
_MAX_LINES = 4


def brings_new_error(text: str, search: Search) -> bool:
    if len(text) > MAX_FOLLOW_UP or part_asked_about(text):
        return True
    said = normalise(text)
    content_count, refers_back = new_words(said), may_follow_up(said)
    paste = parse(text)
    if not paste.is_prose:
        if any(m.salience >= Salience.ERROR or m.frames for m in paste.messages):
            return True
        # What a suggested command printed is no new error, and neither is "note: it's a Mac".
        is_output = text.strip().count("\n") >= _MAX_LINES
        if ": " in said and not refers_back and not is_output and not _is_remark(said):
            return bool(content_count)
    if not content_count or (topic_of(said) and len(beyond_topic(said)) < 2):
        return False
    if (kind := read_follow_up(text).kind) == "more":
        return False
    if _CHANGES_SUBJECT.search(said) and kind not in ("failed", "wrong"):
        return True
    ranking = search(text)
    if _has_its_message(ranking):
        return True
    if content_count < 2:
        return False
    if _is_part_of_a_message(said, ranking):
        return True
    if refers_back or _is_remark(said):
        return False
    if _PRINTED.match(said):
        return True
    if _FAILS.search(said):
        return content_count > 2 or ranking.verdict == "answered"
    if _TROUBLE.search(said):
        return ranking.verdict == "answered"
    if _OPEN_QUESTION.match(said):  # About another error, or about something else altogether.
        return ranking.score >= _CERTAIN or ranking.verdict == "no-match"
    return ranking.score >= _CERTAIN and content_count > 2 and not re.match(r"(?:i|we)\b", said)


def _is_remark(said: str) -> bool:
    """Whether a colon only leads up to a fact or an outcome: 'OS: Debian', 'step 2: no luck'."""
    if _OUTCOME.search(said) and read_follow_up(said).kind in ("failed", "all failed", "thanks"):
        return True
    return bool(_REMARK.match(said)) and not _tells_of_trouble(said)


def _tells_of_trouble(said: str) -> bool:
    return bool(_FAILS.search(said) or _TROUBLE.search(said))


def _is_part_of_a_message(said: str, ranking: Ranking) -> bool:
    """Whether records have these very words, as too many have 'connection refused' to be sure."""
    if not _tells_of_trouble(said) or read_follow_up(said).kind != "detail":
        return False
    entries = (one.candidate.entry for one in ranking.ranked)
    return any(said in text.lower() for e in entries for text in (e.message, *e.other_messages))


def _has_its_message(ranking: Ranking) -> bool:
    """Whether the text has the record's code, or most of the words of its message."""
    if ranking.verdict != "answered":
        return False
    found = ranking.ranked[0].candidate
    if found.code or (found.alignment and found.alignment.whole):
        return True
    return not found.relevance or found.relevance.message_coverage >= _MOST_OF_A_MESSAGE
