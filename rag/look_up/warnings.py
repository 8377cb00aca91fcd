"""Find the team's warnings that are about what a question proposes to do."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from index.names import warning_key
from index.record import Record
from index.text.stems import stems
from rag.conversation.wording import asks_leave, proposed_words
from rag.look_up.commands import records_running, runs
from rag.rank.decision import Ranked, Ranking
from rag.retrieve import Candidate, IndexView

_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+|\n\s*\n")
_ENOUGH = 0.75  # Of the question's words.
_MAX_PAGES = 3
_SCORE = 0.9  # No estimate: this is a look-up.


@dataclass(frozen=True)
class WarningRanking(Ranking):
    """A record of each page that warns of what was asked, or has that command."""


def by_warning(view: IndexView, question: str) -> WarningRanking | None:
    warning, running = records_warning_of(view, question), records_running(view, question)
    reasons = dict.fromkeys(warning, "warns of that")
    for number in list(running)[:_MAX_PAGES]:
        reasons.setdefault(number, "has that command in its steps")
    ranked = [
        Ranked(Candidate(entry, reason=reasons[entry.number]), "related", _SCORE)
        for entry in view.lookup.entries(reasons)
    ]
    if ranked:
        ranked[0].role = "cause"
    return WarningRanking(ranked) if ranked else None


def further_warning(view: IndexView, known: Sequence[Record], question: str) -> list[Record]:
    """Return the records to consult on a follow-up that those `known` don't cover."""
    if any(_warnings_of(record, _asked(question)) for record in known):
        return []
    found = list(records_warning_of(view, question).values())
    if not any(runs(record, question) for record in known):
        found += list(records_running(view, question).values())[:_MAX_PAGES]
    return found


def records_warning_of(view: IndexView, question: str) -> dict[int, Record]:
    """For "can I restart the primary?", return the current records that warn of it, by entry."""
    if not (asked := _asked(question)):
        return {}
    pages: dict[tuple[str, ...], list[tuple[int, Record]]] = {}
    for number in view.snapshot.by_keys(list(map(warning_key, asked)), view.filter):
        record = view.lookup.record_of(number)
        if record and not record.runbook.is_deprecated and (texts := _warnings_of(record, asked)):
            pages.setdefault(texts, []).append((number, record))
    # A page's rows share its warning. The one with the fewest of its own stands for them.
    fewest = (min(rows, key=lambda row: len(row[1].runbook.cautions)) for rows in pages.values())
    return dict(list(fewest)[:_MAX_PAGES])


def _asked(question: str) -> list[str]:
    said = proposed_words(question) if asks_leave(question) else []
    asked = list(dict.fromkeys(stems(" ".join(said))))
    return asked if len(asked) > 1 else []


def _warnings_of(record: Record, asked: list[str]) -> tuple[str, ...]:
    """Return those with the action and more in one sentence. The subject may have the rest."""
    runbook, found = record.runbook, []
    subject = " ".join([record.title or "", runbook.page_title, *(record.tags or ())])
    for text in runbook.cautions:
        ways = (one.title for one in runbook.alternatives if text in one.warnings)
        context = set(stems(" ".join([subject, *ways]))).intersection(asked)
        for sentence in _SENTENCE_END.split(text):
            shared = set(stems(sentence)).intersection(asked)
            is_enough = len(shared) > 1 and len(shared | context) >= _ENOUGH * len(asked)
            if is_enough and asked[0] in shared:
                found.append(text)
                break
    return tuple(found)
