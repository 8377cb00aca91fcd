"""Find the team's warnings that are about what a question proposes to do."""

import re
from dataclasses import dataclass

from index.names import warning_key
from index.record import Record
from index.text.stems import stems
from rag.conversation.wording import MAX_FOLLOW_UP, beyond_topic, topic_of
from rag.rank.decision import Ranked, Ranking
from rag.retrieve import Candidate, IndexView

_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+|\n\s*\n")
_ANY_ACTION = frozenset("run use call execute".split())  # What follows says what is done.
_ENOUGH = 0.75  # Of the question's words.
_MAX_PAGES = 3
_SCORE = 0.9  # No estimate: this is a look-up.


@dataclass(frozen=True)
class WarningRanking(Ranking):
    """A record of each page that warns of what was asked."""


def by_warning(view: IndexView, question: str) -> WarningRanking | None:
    ranked = [
        Ranked(Candidate(entry, reason="warns of that"), "related", _SCORE)
        for entry in view.lookup.entries(records_warning_of(view, question))
    ]
    if ranked:
        ranked[0].role = "cause"
    return WarningRanking(ranked) if ranked else None


def records_warning_of(view: IndexView, question: str) -> dict[int, Record]:
    """For "can I restart the primary?", return the current records that warn of it, by entry."""
    if len(question) > MAX_FOLLOW_UP or topic_of(question) not in ("safety", "permission"):
        return {}
    said = [w for w in beyond_topic(question) if w not in _ANY_ACTION and not w.endswith("ally")]
    if len(asked := list(dict.fromkeys(stems(" ".join(said))))) < 2:
        return {}
    pages: dict[tuple[str, ...], tuple[int, Record]] = {}
    for number in view.snapshot.by_keys(list(map(warning_key, asked)), view.filter):
        record = view.lookup.record_of(number)
        if record and not record.runbook.is_deprecated and _warns_of(record, asked):
            pages.setdefault(tuple(record.runbook.cautions), (number, record))
    return dict(list(pages.values())[:_MAX_PAGES])


def _warns_of(record: Record, asked: list[str]) -> bool:
    """Whether one sentence has the action and more. The record's subject may have the rest."""
    runbook = record.runbook
    subject = " ".join([record.title or "", runbook.page_title, *(record.tags or ())])
    for text in runbook.cautions:
        ways = (one.title for one in runbook.alternatives if text in one.warnings)
        context = set(stems(" ".join([subject, *ways]))).intersection(asked)
        for sentence in _SENTENCE_END.split(text):
            shared = set(stems(sentence)).intersection(asked)
            is_enough = len(shared) > 1 and len(shared | context) >= _ENOUGH * len(asked)
            if asked[0] in shared and is_enough:
                return True
    return False
