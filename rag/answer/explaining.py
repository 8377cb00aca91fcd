"""Explain the chosen match: in full at first, and then only what a follow-up asks for."""

from index.entry import language_named
from rag.answer.draft import Draft
from rag.answer.matches import Result
from rag.answer.no_match import FOREIGN_HINT, is_foreign
from rag.answer.replies import SMALL_TALK, reply
from rag.answer.request import Request
from rag.answer.selection import Selection, find_documentation
from rag.answer.writing import LeadingMatch, introduction, write
from rag.model import Verdict
from rag.parse import Paste
from rag.rank.decision import Ranking, verdict_for
from rag.retrieve import IndexView

Explained = tuple[Verdict, Draft, list[Result]]

# The follow-ups that get the whole answer, and what goes before it.
_IN_FULL = {
    "explain": "",
    "wrong": "Sorry. Here is the next candidate.",
    "no such pick": "I have no such one, so I'm staying with this.",
}
_ONLY_THIS = "Sorry. This question is tied to one record: paste the error as a new question."


def explain(
    view: IndexView, paste: Paste, ranking: Ranking, selection: Selection, at: int, request: Request
) -> Explained:
    """Write about the selection's match `at`, and return the matches with that one first."""
    results = selection.results[: max(request.limit, at + 1)]
    main, duplicates = results[at], [] if at else selection.duplicates
    verdict = verdict_for(main.match.score)
    documentation = find_documentation(view, main.record, duplicates)
    kind = request.follow_ups[-1].kind if request.follow_ups else "explain"
    offered = _worth_offering(main, duplicates, paste.language)
    draft = Draft()
    if kind in _IN_FULL:
        if lead := _ONLY_THIS if kind == "wrong" and request.about else _IN_FULL[kind]:
            draft.say("text", lead)
        subject = LeadingMatch(main, documentation, duplicates, offered)
        if not at:
            subject.place, subject.unknown_cause = selection.place, ranking.unknown_cause
        lead = introduction(main, verdict, number=at + 1, pinned=bool(request.about))
        with_others = bool(ranking.ranked) and all(r.kind != "wrong" for r in request.follow_ups)
        write(draft, subject, results, request.intent, lead, others=with_others)
    else:
        draft.values = main.match.values
        records = [documentation or main.record, main.record, *(one.record for one in offered)]
        reply(draft, view, list({one.id: one for one in records}.values()), request.follow_ups)
    if ranking.guessed:
        draft.say("note", "I found this through a guessed message, not through your own words.")
    if verdict == "unsure" and kind not in SMALL_TALK:
        draft.say("text", _next_step(paste))
    return verdict, draft, [main, *results[:at], *results[at + 1 :]]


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


def _next_step(paste: Paste) -> str:
    if is_foreign(paste):
        return FOREIGN_HINT
    if paste.is_prose:
        return "I can't be sure from a description. Paste the exact message, and I can check it."
    return (
        "Before you act, compare the record's message with yours. If they differ, paste more of "
        "the log around the error, or name the tool that printed it."
    )
