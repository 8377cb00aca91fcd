"""What to say about the chosen match: all of it at first, and then what a remark asks for."""

from index.entry import language_named
from rag.answer.draft import Draft
from rag.answer.matches import Found
from rag.answer.no_match import FOREIGN_HINT, is_foreign
from rag.answer.precedence import Selection, find_documentation
from rag.answer.replies import SMALL_TALK, reply
from rag.answer.request import Request
from rag.answer.writing import write
from rag.model import Verdict
from rag.parse import Paste
from rag.rank import Ranking, verdict_for
from rag.retrieve import IndexView

Explained = tuple[Verdict, Draft, list[Found]]

# The remarks that get the whole answer, and what goes before it.
_IN_FULL = {
    "explain": "",
    "wrong": "Sorry. Here is the next candidate.",
    "no such pick": "I have no such one, so I'm staying with this.",
}
_ONLY_THIS = "Sorry. This question is tied to one record: paste the error as a new question."


def explain(
    view: IndexView, paste: Paste, ranking: Ranking, selection: Selection, at: int, request: Request
) -> Explained:
    found = selection.found[: max(request.limit, at + 1)]
    main, twins = found[at], [] if at else selection.twins
    verdict = verdict_for(main.match.score)
    documentation = find_documentation(view, main.record, twins)
    kind = request.remarks[-1].kind if request.remarks else "explain"
    offered = _worth_offering(main, twins, paste.language)
    draft = Draft()
    if kind in _IN_FULL:
        if lead := _ONLY_THIS if kind == "wrong" and request.about else _IN_FULL[kind]:
            draft.say("text", lead)
        write(
            verdict,
            found,
            request.intent,
            draft=draft,
            chosen=at,
            documentation=documentation,
            twins=twins,
            offered=offered,
            place=None if at else selection.place,
            unknown_cause="" if at else ranking.unknown_cause,
            pinned=bool(request.about),
            with_others=bool(ranking.ranked) and all(r.kind != "wrong" for r in request.remarks),
        )
    else:
        draft.values = main.match.values
        records = [documentation or main.record, main.record, *(one.record for one in offered)]
        reply(draft, view, list({one.id: one for one in records}.values()), request.remarks)
    if ranking.guessed:
        draft.say("note", "I found this through a guessed message, not through your own words.")
    if verdict == "unsure" and kind not in SMALL_TALK:
        draft.say("text", _next_step(paste))
    return verdict, draft, [main, *found[:at], *found[at + 1 :]]


def _worth_offering(main: Found, twins: list[Found], language: str) -> list[Found]:
    """The handbook treats an error once for each language, and the reader has one."""
    language = language or language_named(main.record.tags or ())
    offered: list[Found] = []
    for twin in twins:
        record, its = twin.record, language_named(twin.record.tags or ())
        is_second = any(one.record.source == "handbook" for one in [main, *offered])
        fits = bool(its) and its == language
        may_fit = not (its and language) and not is_second
        if record.source != "handbook" or record.repo == main.record.repo or fits or may_fit:
            offered.append(twin)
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
