"""Stage 4. Turn a ranking into the answer: its matches, and cited quotes from their records.

selection.py picks the records, writing.py or replies.py quotes them into a `Draft`, and markdown.py
renders its blocks.
"""

from collections.abc import Sequence
from dataclasses import replace

from index.record import Record
from rag.answer import listing, no_match
from rag.answer.draft import Draft
from rag.answer.explaining import Explained, explain
from rag.answer.failures import RankedFailure, list_failures
from rag.answer.markdown import to_markdown
from rag.answer.matches import Result, plain_match
from rag.answer.request import Request
from rag.answer.selection import Selection, apply_follow_ups, find_documentation, select
from rag.answer.spans import span_in
from rag.answer.writing import LeadingMatch, introduction, write
from rag.conversation.follow_ups import FollowUp
from rag.conversation.wording import part_asked_about
from rag.model import MAX_MATCHES, Answer, Failure, Intent, Verdict
from rag.parse import Paste
from rag.rank.decision import Ranking, verdict_for
from rag.retrieve import IndexView

__all__ = ["Request", "answer", "answer_about"]


def answer(
    view: IndexView, paste: Paste, ranking: Ranking, failures: list[RankedFailure], request: Request
) -> Answer:
    """Return the answer for a ranking, which is that of one of `failures` if there are any."""
    explain_it = _explain_pinned if request.about else _explain_ranked
    verdict, draft, results = explain_it(view, paste, ranking, request)
    for one in results:
        if request.sent and one.candidate and (one.match.matched_text or one.candidate.quoted):
            one.match.span = span_in(request.sent, one.candidate)
    # A follow-up's reply needn't list the log's failures again, nor does it change what they are.
    is_plain = not request.follow_ups and not request.about
    shown = results[0].record if results and is_plain else None
    listed = list_failures(view, failures, ranking, shown, draft, request)
    return _finish(view, (verdict, draft, results[: request.limit]), request.intent, listed)


def _explain_ranked(view: IndexView, paste: Paste, ranking: Ranking, request: Request) -> Explained:
    part = part_asked_about(paste.question) if paste.is_prose else []
    if raised := listing.find_raised(view, part):
        if all(follow_up.kind != "pick" for follow_up in request.follow_ups):
            draft = no_match.small_talk(view, request)
            draft = draft or listing.write_list(part, raised, request.limit)
            return verdict_for(raised[0].match.score), draft, raised
        selection, ranking = Selection(raised, [], None), Ranking([])
    else:
        listed = [] if ranking.verdict == "no-match" else ranking.ranked
        turns_away = any(follow_up.kind in ("pick", "wrong") for follow_up in request.follow_ups)
        selection = select(view, listed, MAX_MATCHES if turns_away else request.limit)
    at, follow_ups = apply_follow_ups(selection, request.follow_ups, request.limit)
    if not selection.results or at is None:
        return "no-match", no_match.write(view, paste, request), []
    return explain(view, paste, ranking, selection, at, replace(request, follow_ups=follow_ups))


def _explain_pinned(view: IndexView, paste: Paste, ranking: Ranking, request: Request) -> Explained:
    if not (record := view.permitted_record(request.about)):
        return "no-match", no_match.write_unknown_id(request.about), []
    # If the paste has its message, the answer can show the paste's values.
    matched = select(view, ranking.ranked, MAX_MATCHES).results
    main = next((one for one in matched if one.record.id == record.id), None)
    main = main or Result(plain_match(record), record)
    main.match.score, main.match.role = 1.0, "cause"
    since = [FollowUp(f.text, "explain") if f.kind == "pick" else f for f in request.follow_ups]
    selection = Selection([main], [], None)
    return explain(view, paste, Ranking([]), selection, 0, replace(request, follow_ups=since))


def answer_about(
    view: IndexView, records: Sequence[Record], intent: Intent, verdict: Verdict
) -> Answer:
    """Return an answer about the first record, with the others as its wrappers."""
    results = [Result(plain_match(record), record) for record in records]
    for wrapper in results[1:]:
        wrapper.match.role = "wrapper"
    draft, subject = Draft(), LeadingMatch(results[0], find_documentation(view, records[0], []))
    write(draft, subject, results, intent, introduction(results[0], verdict), others=True)
    return _finish(view, (verdict, draft, results), intent, [])


def _finish(view: IndexView, written: Explained, intent: Intent, failures: list[Failure]) -> Answer:
    verdict, draft, results = written
    return Answer(
        verdict=verdict,
        answer=to_markdown(draft.blocks),
        matches=[item.match for item in results],
        citations=list(draft.citations),
        dataset_version=view.snapshot.dataset_version,
        blocks=draft.blocks,
        intent=intent,
        failures=failures,
    )
