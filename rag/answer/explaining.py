"""Explain the chosen match: in full at first, and then only what a follow-up asks for."""

from dataclasses import dataclass, field

from index.entry import language_named
from rag.answer import outline, sections
from rag.answer.choosing import Choice
from rag.answer.draft import Draft
from rag.answer.matches import Result
from rag.answer.replies import reply
from rag.answer.request import Request
from rag.answer.selection import Selection, find_documentation, find_runbooks, find_warning
from rag.answer.writing import LeadingMatch, introduction, write
from rag.look_up.warnings import WarningRanking
from rag.model import Verdict
from rag.parse import Paste
from rag.rank.decision import Ranking
from rag.retrieve import IndexView

# The follow-ups that get the whole answer, and what goes before it.
_IN_FULL = {
    "explain": "",
    "more": "",
    "wrong": "Sorry. Here is the next candidate.",
    "no such pick": "I have no such one, so I'm staying with this.",
}
_ONLY_THIS = "Sorry. This question is tied to one record: paste the error as a new question."


@dataclass(frozen=True)
class Explained:
    verdict: Verdict
    draft: Draft
    results: list[Result]
    chosen: bool = False  # The user chose the first result.
    suggestions: list[str] = field(default_factory=list)


def explain(
    view: IndexView,
    paste: Paste,
    ranking: Ranking,
    selection: Selection,
    choice: Choice,
    request: Request,
) -> Explained:
    """Write about the match that the choice is at, and return the matches with that one first."""
    at, follow_ups = choice.at or 0, choice.follow_ups
    results = selection.results[: max(request.limit, at + 1)]
    main, duplicates = results[at], [] if at else selection.duplicates
    documentation = find_documentation(view, main.record, duplicates)
    offered = _worth_offering(main, duplicates, paste.language)
    subject = LeadingMatch(main, documentation, duplicates, offered)
    if not at:
        subject.place, subject.unknown_cause = selection.place, ranking.unknown_cause
    others = [one.record for one in duplicates]
    others += [one.record for one in selection.results if one.match.role == "wrapper" and not at]
    if choice.by_user or main.record.team_fixes or not (main.candidate and main.candidate.message):
        others += find_runbooks(view, main.record)
    if isinstance(ranking, WarningRanking) and not request.follow_ups:
        warning = (view.lookup.record_of(one.candidate.entry.number) for one in ranking.ranked)
        others += filter(None, warning)
    subject.warning = find_warning([main.record, *filter(None, [documentation])], others)
    kind = follow_ups[-1].kind if follow_ups else "explain"
    draft = Draft(whole=kind == "more")
    if kind in _IN_FULL:
        if lead := _ONLY_THIS if kind == "wrong" and request.about else _IN_FULL[kind]:
            draft.say("text", lead)
        lead = introduction(main, chosen=choice.by_user)
        with_others = not choice.by_user and all(one.kind != "wrong" for one in follow_ups)
        write(draft, subject, results, request.intent, lead, others=with_others)
    else:
        draft.values = main.match.values
        records = [documentation or main.record, main.record, *(one.record for one in offered)]
        records = list({one.id: one for one in records}.values())
        reply(draft, view, records, subject.warning, follow_ups)
    suggestions = _suggestions(subject)
    suggestions += ["Show the full record"] * draft.is_cut
    results = [main, *results[:at], *results[at + 1 :]]
    return Explained("answered", draft, results, choice.by_user, suggestions)


def _worth_offering(main: Result, duplicates: list[Result], language: str) -> list[Result]:
    """Leave out the handbook's records of this error for other languages than the user's."""
    language = language or language_named(main.record.tags or ())
    offered: list[Result] = []
    for duplicate in duplicates:
        record, its = duplicate.record, language_named(duplicate.record.tags or ())
        is_second = any(one.record.source == "handbook" for one in [main, *offered])
        fits = bool(its) and its == language
        may_fit = not (its and language) and not is_second
        if record.source != "handbook" or record.repo == main.record.repo or fits or may_fit:
            offered.append(duplicate)
    return offered


def _suggestions(subject: LeadingMatch) -> list[str]:
    """Return the usual follow-ups that these records have a reply to."""
    explanation = subject.documentation or subject.main.record
    asides = {part.field for part in outline.asides(explanation)}
    has_reply = {
        "That didn't work": explanation.documented and not outline.is_unfixed_ticket(explanation),
        "Is it safe?": any(one.runbook.cautions for one in subject.warning),
        "How do I roll back?": "rollback" in asides,
        "Who do I escalate to?": "escalation" in asides,
        "How do I prevent it?": sections.prevention(Draft(), explanation),
        "Where is it raised?": sections.is_in_source((subject.place or subject.main).record),
    }
    return [text for text, has in has_reply.items() if has]
