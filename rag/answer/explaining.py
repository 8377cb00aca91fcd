"""What to say about the chosen match: all of it at first, and then what a remark asks for."""

from index.entry import language_named
from rag.answer.draft import Draft
from rag.answer.matches import Found
from rag.answer.naming import source_line
from rag.answer.no_match import FOREIGN_HINT, is_foreign
from rag.answer.precedence import Selection, find_documentation
from rag.answer.replies import reply
from rag.answer.request import Request
from rag.answer.writing import write
from rag.model import Verdict
from rag.paste import Paste
from rag.rank import Ranking, verdict_for
from rag.retrieve import IndexView

Explained = tuple[Verdict, Draft, list[Found]]

_IN_FULL = ("explain", "wrong", "no such pick")
_SMALL_TALK = ("hello", "thanks", "noted")
_ONLY_THIS = "Sorry. This question is tied to one record: paste the error as a new question."


def explain(
    view: IndexView, paste: Paste, ranking: Ranking, selection: Selection, at: int, request: Request
) -> Explained:
    found = selection.found[: max(request.limit, at + 1)]
    main, twins = found[at], [] if at else selection.twins
    verdict = verdict_for(main.match.score)
    documentation = find_documentation(view, main.record, twins)
    kind = request.remarks[-1].kind if request.remarks else "explain"
    draft = Draft()
    draft.values = main.match.values
    if kind not in _IN_FULL:
        reply(draft, view, documentation or main.record, request.remarks)
    elif kind == "no such pick":
        draft.say("text", "I have none with that number, so I'm staying with this one.")
    elif kind == "wrong":
        draft.say("text", _ONLY_THIS if request.about else "Sorry. Here is the next candidate.")
    if kind in _IN_FULL:
        write(
            verdict,
            found,
            request.intent,
            draft=draft,
            chosen=at,
            documentation=documentation,
            twins=twins,
            offered=_worth_offering(main, twins, paste.language),
            place=None if at else selection.place,
            unknown_cause="" if at else ranking.unknown_cause,
            pinned=bool(request.about),
        )
    elif kind not in _SMALL_TALK:
        source_line(draft, documentation or main.record)
    if ranking.guessed:
        draft.say("note", "I found this through a guessed message, not through your own words.")
    if verdict == "unsure" and kind not in _SMALL_TALK:
        draft.say("text", _next_step(paste))
    return verdict, draft, [main, *found[:at], *found[at + 1 :]]


def _worth_offering(main: Found, twins: list[Found], language: str) -> list[Found]:
    """The handbook treats an error once for each language, and the reader has one."""
    language = language or language_named(main.record.tags or ())
    offered: list[Found] = []
    for twin in twins:
        record, its = twin.record, language_named(twin.record.tags or ())
        is_second = any(one.record.source == "handbook" for one in [main, *offered])
        is_other = its != language or not its if is_second else its and language not in ("", its)
        if record.source != "handbook" or record.repo == main.record.repo or not is_other:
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
