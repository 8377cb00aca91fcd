"""Stage 4. From a ranking to the answer: its matches, and cited quotes from their records."""

from collections.abc import Sequence

from index.record import Record
from rag.answer.draft import Draft
from rag.answer.failures import Searched, list_failures
from rag.answer.markdown import to_markdown
from rag.answer.matches import Found, plain_match
from rag.answer.no_match import FOREIGN_HINT, is_foreign, write_no_match, write_unknown_id
from rag.answer.precedence import find_documentation, select
from rag.answer.request import Request
from rag.answer.spans import span_in
from rag.answer.writing import write
from rag.model import Answer, Failure, Intent, Verdict
from rag.paste import Paste
from rag.rank import Ranking, verdict_for
from rag.retrieve import IndexView

__all__ = ["Request", "answer", "answer_about", "answer_unknown_id"]


def answer(
    view: IndexView, paste: Paste, ranking: Ranking, failures: list[Searched], request: Request
) -> Answer:
    verdict, draft, found = _explain(view, paste, ranking, request)
    shown = found[0].record if found else None
    listed = list_failures(view, failures, ranking, shown, draft, request)
    return _finish(view, verdict, draft, found, request.intent, listed)


def _explain(
    view: IndexView, paste: Paste, ranking: Ranking, request: Request
) -> tuple[Verdict, Draft, list[Found]]:
    intent, limit, choice, sent = request.intent, request.limit, request.choice, request.sent
    listed = [] if ranking.verdict == "no-match" else ranking.ranked
    selection = select(view, listed, max(limit, choice + 1))
    found = selection.found
    if not found:
        draft = write_no_match(paste, request, filtered=bool(view.only), records=view.search.size)
        return "no-match", draft, []
    choice = min(choice, len(found) - 1)
    verdict = verdict_for(found[choice].match.score)
    twins = [] if choice else selection.twins
    draft = write(
        verdict,
        found,
        intent,
        chosen=choice,
        documentation=find_documentation(view, found[choice].record, twins),
        twins=twins,
        place=None if choice else selection.place,
        unknown_cause="" if choice else ranking.unknown_cause,
    )
    if ranking.guessed:
        draft.say("note", "I found this through a guessed message, not through your own words.")
    if verdict == "unsure" and is_foreign(paste):
        draft.say("note", FOREIGN_HINT)
    for one in found:
        if sent and one.candidate and (one.match.matched_text or one.candidate.quoted):
            one.match.span = span_in(sent, one.candidate)
    found.insert(0, found.pop(choice))
    return verdict, draft, found[:limit]


def answer_about(
    view: IndexView, records: Sequence[Record], intent: Intent, verdict: Verdict
) -> Answer:
    """About the first record, with the others as its wrappers."""
    found = [Found(plain_match(record), record) for record in records]
    for wrapper in found[1:]:
        wrapper.match.role = "wrapper"
    documentation = find_documentation(view, records[0], [])
    draft = write(verdict, found, intent, documentation=documentation, scored=False)
    return _finish(view, verdict, draft, found, intent, [])


def answer_unknown_id(view: IndexView, id_: str, intent: Intent) -> Answer:
    return _finish(view, "no-match", write_unknown_id(id_), [], intent, [])


def _finish(
    view: IndexView,
    verdict: Verdict,
    draft: Draft,
    found: list[Found],
    intent: Intent,
    failures: list[Failure],
) -> Answer:
    return Answer(
        verdict=verdict,
        answer=to_markdown(draft.blocks),
        matches=[item.match for item in found],
        citations=draft.citations,
        dataset_version=view.search.dataset_version,
        blocks=draft.blocks,
        intent=intent,
        failures=failures,
    )
