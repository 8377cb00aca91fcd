"""Stage 4. From a ranking to the answer: its matches, and cited quotes from their records."""

from collections.abc import Sequence
from dataclasses import replace

from index.record import Record
from rag.answer import listing, no_match
from rag.answer.choice import choose
from rag.answer.draft import Draft
from rag.answer.explaining import Explained, explain
from rag.answer.failures import Searched, list_failures
from rag.answer.markdown import to_markdown
from rag.answer.matches import Found, plain_match
from rag.answer.precedence import Selection, find_documentation, select
from rag.answer.request import Request
from rag.answer.spans import span_in
from rag.answer.writing import write
from rag.conversation import Remark, part_asked_about
from rag.model import MAX_MATCHES, Answer, Failure, Intent, Verdict
from rag.parse import Paste
from rag.rank import Ranking, verdict_for
from rag.retrieve import IndexView

__all__ = ["Request", "answer", "answer_about"]


def answer(
    view: IndexView, paste: Paste, ranking: Ranking, failures: list[Searched], request: Request
) -> Answer:
    pinned = request.about
    verdict, draft, found = (_pinned if pinned else _searched)(view, paste, ranking, request)
    for one in found:
        if request.sent and one.candidate and (one.match.matched_text or one.candidate.quoted):
            one.match.span = span_in(request.sent, one.candidate)
    # A remark's reply needn't list the log's failures again, nor does it change what they are.
    is_plain = not request.remarks and not pinned
    shown = found[0].record if found and is_plain else None
    listed = list_failures(view, failures, ranking, shown, draft, request)
    return _finish(view, verdict, draft, found[: request.limit], request.intent, listed)


def _searched(view: IndexView, paste: Paste, ranking: Ranking, request: Request) -> Explained:
    part = part_asked_about(paste.question) if paste.is_prose else []
    if raised := listing.find_raised(view, part):
        if all(remark.kind != "pick" for remark in request.remarks):
            draft = no_match.small_talk(view, request)
            draft = draft or listing.write_list(part, raised, request.limit)
            return verdict_for(raised[0].match.score), draft, raised
        selection, ranking = Selection(raised, [], None), Ranking([])
    else:
        listed = [] if ranking.verdict == "no-match" else ranking.ranked
        turns_away = any(remark.kind in ("pick", "wrong") for remark in request.remarks)
        selection = select(view, listed, MAX_MATCHES if turns_away else request.limit)
    choice = choose(selection, request.remarks, request.limit)
    if not selection.found or choice.at is None:
        return "no-match", no_match.write(view, paste, request), []
    return explain(
        view, paste, ranking, selection, choice.at, replace(request, remarks=choice.remarks)
    )


def _pinned(view: IndexView, paste: Paste, ranking: Ranking, request: Request) -> Explained:
    record = view.lookup.record(request.about)
    allowed = {repo.lower() for repo in view.only.repos}
    if not record or (allowed and record.repo.lower() not in allowed):
        return "no-match", no_match.write_unknown_id(request.about), []
    # If the paste has its message, the answer can show the paste's values.
    matched = select(view, ranking.ranked, MAX_MATCHES).found
    main = next((one for one in matched if one.record.id == record.id), None)
    main = main or Found(plain_match(record), record)
    main.match.score, main.match.role = 1.0, "cause"
    remarks = tuple(Remark(r.text, "explain") if r.kind == "pick" else r for r in request.remarks)
    selection = Selection([main], [], None)
    return explain(view, paste, Ranking([]), selection, 0, replace(request, remarks=remarks))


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
