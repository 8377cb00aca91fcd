"""A fix that was saved from a paste leads for its own error by rule, and is hidden for others.

An agent's unconfirmed fix leads only where nothing else answers.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

from index.entry import Filter
from index.reader import Snapshot
from index.record import Reach
from index.text.template import short_class
from rag.parse import Message, Paste
from rag.rank.decision import Ranked, Ranking
from rag.rank.duplicates import is_duplicate
from rag.rank.patterns import plain, without_quoted
from rag.rank.places import line_of
from rag.rank.reach import has_the_rest, includes, is_quoted_in, needed_text
from rag.retrieve import Candidate, IndexView
from rag.retrieve.pairing import Text
from rag.retrieve.structural import build_candidates

_MAX_QUESTION = 1000  # Characters of a question that are searched for a message.
_NUMBER = re.compile(r"\b\d+(?:\.\d+)?\b")


class _Fixed(NamedTuple):
    """A record with a reach."""

    entry: int
    reach: Reach
    at: str  # Of its latest fix that a person wrote or confirmed.
    trusted: bool  # It has such a fix.
    repo: str
    error_class: str
    needed: str  # A text that its line has,
    any_value: str  # and its message, whatever its names and numbers.


@dataclass(frozen=True)
class _FixedRanking(Ranking):
    fixed_at: str = ""


class UnconfirmedRanking(Ranking):
    """One that is answered only for an agent's fix."""


# Each snapshot's records with a reach, the latest fixed first, and the snapshot without them.
_known: WeakKeyDictionary[Snapshot, tuple[list[_Fixed], Snapshot]] = WeakKeyDictionary()


def with_team_fixes(view: IndexView, paste: Paste, rank: Callable[[IndexView], Ranking]) -> Ranking:
    """Return the records as `rank` has them, with those whose reach includes the paste."""
    fixed, without = _fixed_records(view)
    if not fixed or not paste.messages:
        return rank(view)
    if paste.is_prose:  # A question in words may ask for a fix without quoting its message.
        by_rule = [one for one in fixed if _quotes_another(one, paste)]
        by_rule += _including(view, fixed, _root(paste), paste)
        entries = [one.entry for one in by_rule]
        without = view.snapshot.without(entries) if entries else view.snapshot
    ranking = rank(replace(view, snapshot=without))
    messages = _leading_messages(paste, ranking)
    trusted, at = _own(view, [one for one in fixed if one.trusted], messages, paste)
    if trusted:
        ranking = _FixedRanking(_led_by(trusted, ranking), fixed_at=at)
    unconfirmed, _ = _own(view, [one for one in fixed if not one.trusted], messages, paste)
    if not unconfirmed:
        return ranking
    if ranking.verdict == "answered":
        return replace(ranking, ranked=_followed_by(unconfirmed, ranking))
    return UnconfirmedRanking(_led_by(unconfirmed, ranking))


def _including(
    view: IndexView, fixed: list[_Fixed], message: Message, paste: Paste
) -> list[_Fixed]:
    line = plain(line_of(message))
    likely = (one for one in fixed if one.needed in line and _passes(one, view.filter))
    return [one for one in likely if includes(one.reach, message, paste)]


def _own(
    view: IndexView, fixed: list[_Fixed], messages: list[Message], paste: Paste
) -> tuple[list[Candidate], str]:
    """Return the records of the first message that has any, and the time of their latest fix."""
    for message in messages:
        if own := _including(view, fixed, message, paste):
            entries = {e.number: e for e in view.lookup.entries([one.entry for one in own])}
            ordered = [entries[one.entry] for one in own if one.entry in entries]
            text = Text(message.text, message.error_class)
            if candidates := build_candidates(view, ordered, message, text):
                return candidates, own[0].at
    return [], ""


def is_by_rule(ranking: Ranking) -> bool:
    """Whether a fix that was saved for this very error leads."""
    return isinstance(ranking, (_FixedRanking, UnconfirmedRanking))


def latest_fixed(rankings: Sequence[Ranking]) -> int | None:
    """Return which of a log's failures the team has saved a fix for last, if for any."""
    times = [one.fixed_at if isinstance(one, _FixedRanking) else "" for one in rankings]
    return times.index(max(times)) if any(times) else None


def _fixed_records(view: IndexView) -> tuple[list[_Fixed], Snapshot]:
    if view.snapshot not in _known:
        fixed = [
            _Fixed(
                entry,
                reach,
                max((fix.at for fix in record.trusted_fixes), default=""),
                bool(record.trusted_fixes),
                record.repo.lower(),
                (record.error_class or "").lower(),
                needed_text(reach.message),
                _NUMBER.sub("{number}", without_quoted(reach.message)),
            )
            for entry, record in view.lookup.entries_with_fixes()
            if (reach := record.reach) and record.team_fixes
        ]
        fixed.sort(key=lambda one: one.at, reverse=True)
        _known[view.snapshot] = fixed, view.snapshot.without([one.entry for one in fixed])
    return _known[view.snapshot]


def _passes(one: _Fixed, only: Filter) -> bool:
    in_repos = not only.repos or one.repo in map(str.lower, only.repos)
    has_class = short_class(only.error_class).lower() in ("", one.error_class)
    return in_repos and has_class and not only.severity and not only.tags


def _quotes_another(one: _Fixed, paste: Paste) -> bool:
    """Whether a question quotes the record's message, but not with its values or its place."""
    question = paste.question[:_MAX_QUESTION]
    if needed_text(one.any_value) not in plain(question):
        return False
    if not is_quoted_in(one.reach.message, question):
        return is_quoted_in(one.any_value, question)
    return not has_the_rest(one.reach, paste.messages[0], paste)


def _root(paste: Paste) -> Message:
    return paste.failures[paste.culprit or 0].root if paste.failures else paste.messages[0]


def _leading_messages(paste: Paste, ranking: Ranking) -> list[Message]:
    """Return the messages whose fix would lead. A wrapper's does only if its cause is unknown."""
    root = _root(paste)
    if ranking.verdict == "answered":
        others = [ranking.ranked[0].candidate.message]
    elif paste.finding and paste.finding.test:
        others = list(paste.messages)
    else:
        others = [one for one in paste.messages if one.chain == root.chain]
    return [root, *(one for one in others if one and one is not root)]


def _led_by(fixed: list[Candidate], ranking: Ranking) -> list[Ranked]:
    """Put the team's records first. What would have answered stays, to explain their error."""
    first, *more = fixed
    ranked = [Ranked(first, "cause", 1.0)]
    ranked += [Ranked(one, "related", 1.0, is_duplicate=True) for one in more]
    placed = {one.entry.number for one in fixed}
    for one in ranking.ranked if ranking.verdict != "no-match" else []:
        if one.candidate.entry.number in placed:
            continue
        answers = ranking.verdict == "answered" and (one is ranking.ranked[0] or one.is_duplicate)
        # A team's document that answered for the wrapper has warnings that hold for the fix too.
        is_the_teams = one.candidate.entry.document_source == "document"
        if one.role == "wrapper" and not (answers and is_the_teams):
            ranked.append(one)
            continue
        same = answers or is_duplicate(one.candidate, first)
        ranked.append(replace(one, role="related", is_duplicate=same))
    return ranked


def _followed_by(fixed: list[Candidate], ranking: Ranking) -> list[Ranked]:
    """Add the team's records as further ones of the first's error, and move nothing up."""
    placed = {one.entry.number for one in fixed}
    first, *rest = ranking.ranked
    rest = [one for one in rest if one.candidate.entry.number not in placed]
    return [
        first,
        *rest,
        *(Ranked(one, "related", first.score, is_duplicate=True) for one in fixed),
    ]
