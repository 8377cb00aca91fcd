"""Stage 4. Turn a ranking into the answer: its matches, and cited quotes from their records.

selection.py picks the records, and choosing.py the one that the conversation is on. writing.py,
replies.py or unsure.py quotes them into a `Draft`, and markdown.py renders its blocks.
"""

from collections.abc import Sequence
from dataclasses import replace

from index.record import Record
from rag.answer import listing, no_match, unsure
from rag.answer.choosing import Choice, choose
from rag.answer.draft import Draft
from rag.answer.explaining import Explained, explain
from rag.answer.failures import RankedFailure, list_failures, log_steps
from rag.answer.markdown import to_markdown
from rag.answer.matches import Result, plain_match
from rag.answer.request import Request
from rag.answer.selection import Selection, find_documentation, find_runbooks, find_warning, select
from rag.answer.spans import span_in
from rag.answer.writing import LeadingMatch, introduction, write
from rag.conversation.follow_ups import FollowUp, declines
from rag.conversation.wording import part_asked_about
from rag.look_up.names import NamedRanking
from rag.look_up.warnings import WarningRanking
from rag.model import MAX_CANDIDATES, MAX_MATCHES, Answer, Intent, Verdict
from rag.parse import Paste
from rag.rank.decision import Ranking, verdict_for
from rag.retrieve import IndexView

__all__ = ["Request", "answer", "answer_about"]

_GUESSED = "I found this through a guessed message, not through your own words."


def answer(
    view: IndexView, paste: Paste, ranking: Ranking, failures: list[RankedFailure], request: Request
) -> Answer:
    """Return the answer for a ranking, which is that of one of `failures` if there are any."""
    explain_it = _explain_pinned if request.about else _explain_ranked
    written = explain_it(view, paste, ranking, request)
    results = written.results
    for one in results:
        if request.sent and one.candidate and (one.match.matched_text or one.candidate.quoted):
            one.match.span = span_in(one.candidate, request)
    # A follow-up's reply needn't list the log's failures again, nor does it change what they are.
    is_plain = not request.follow_ups and not request.about
    shown = results[0].record if results and is_plain else None
    listed = list_failures(view, failures, ranking, shown, written.draft, request)
    finished = _finish(view, written, request.intent)
    finished.matches, finished.failures = finished.matches[: request.limit], listed
    finished.failure = next((n for n, f in enumerate(failures, 1) if f.ranking is ranking), None)
    finished.unlisted = request.log.unlisted if request.log else 0
    finished.log_steps = [] if request.is_follow_up else log_steps(request)
    finished.is_follow_up = request.is_follow_up
    return finished


def _explain_ranked(view: IndexView, paste: Paste, ranking: Ranking, request: Request) -> Explained:
    part = part_asked_about(paste.question) if paste.is_prose else []
    if raised := listing.find_raised(view, part):
        if all(follow_up.kind != "pick" for follow_up in request.follow_ups):
            draft = no_match.small_talk(view, request)
            draft = draft or listing.write_list(part, raised, request.limit)
            return Explained(verdict_for(raised[0].match.score), draft, raised)
        selection, ranking = Selection(raised, [], None), Ranking([])
    else:
        listed = [] if ranking.verdict == "no-match" else ranking.ranked
        rejects = any(one.kind == "wrong" or declines(one) for one in request.follow_ups)
        selection = select(view, listed, MAX_MATCHES if rejects else request.limit)
    follow_ups = request.follow_ups
    if isinstance(ranking, WarningRanking) and not follow_ups:  # It asks for no steps.
        follow_ups = [FollowUp(paste.question, "detail")]
    choice = choose(selection, follow_ups, request.limit, all_listed=bool(raised))
    if choice.at is not None:
        written = explain(view, paste, ranking, selection, choice, request)
    elif choice.listed:
        candidates = [selection.results[n] for n in choice.listed]
        advice = unsure.next_step(paste, "" if choice.listed[0] else ranking.unknown_cause)
        is_named = isinstance(ranking, NamedRanking)
        if is_named:
            advice = f"{len(ranking.ranked)} records go by that name. Paste the error to get yours."
        is_leaving = any(one.kind == "thanks" for one in choice.follow_ups[-1:])
        draft = no_match.small_talk(view, request) if is_leaving else None
        draft = draft or unsure.write(candidates, choice.follow_ups, advice, scored=not is_named)
        others = [one for one in selection.results if one not in candidates]
        written = Explained("unsure", draft, candidates + others)
    else:
        request = replace(request, follow_ups=choice.follow_ups)
        return Explained("no-match", no_match.write(view, paste, request), [])
    if ranking.guessed:
        written.draft.say("note", _GUESSED)
    return written


def _explain_pinned(view: IndexView, paste: Paste, ranking: Ranking, request: Request) -> Explained:
    if not (record := view.permitted_record(request.about)):
        return Explained("no-match", no_match.write_unknown_id(request.about), [])
    # If the paste has its message, the answer can show the paste's values.
    matched = select(view, ranking.ranked, MAX_MATCHES).results
    main = next((one for one in matched if one.record.id == record.id), None)
    main = main or Result(plain_match(record), record)
    main.match.score, main.match.role = 1.0, "cause"
    since = [FollowUp(f.text, "explain") if f.kind == "pick" else f for f in request.follow_ups]
    choice = Choice(0, [0], by_user=True, follow_ups=since)
    return explain(view, paste, Ranking([]), Selection([main], [], None), choice, request)


def answer_about(
    view: IndexView,
    records: Sequence[Record],
    intent: Intent,
    verdict: Verdict,
    warning: Sequence[Record],
    *,
    chosen: bool,
) -> Answer:
    """Explain the first record, with the others as its wrappers. Unless answered, list them all."""
    results = [Result(plain_match(record), record) for record in records]
    if verdict != "answered":
        draft = unsure.write(results[:MAX_CANDIDATES], scored=False)
        return _finish(view, Explained("unsure", draft, results), intent)
    for wrapper in results[1:]:
        wrapper.match.role = "wrapper"
    first, *wrappers = records
    draft, subject = Draft(), LeadingMatch(results[0], find_documentation(view, first, []))
    shown = [first, *filter(None, [subject.documentation]), *warning]
    subject.warning = find_warning(shown, [*wrappers, *find_runbooks(view, first)])
    write(draft, subject, results, intent, introduction(results[0], chosen=chosen), others=False)
    return _finish(view, Explained(verdict, draft, results, chosen), intent)


def _finish(view: IndexView, written: Explained, intent: Intent) -> Answer:
    blocks = written.draft.blocks
    return Answer(
        verdict=written.verdict,
        answer=to_markdown(blocks),
        warnings=written.draft.warnings,
        matches=[item.match for item in written.results],
        citations=list(written.draft.citations),
        dataset_version=view.snapshot.dataset_version,
        blocks=blocks,
        intent=intent,
        candidates=[block.candidate for block in blocks if block.candidate],
        chosen=written.chosen,
        suggestions=written.suggestions,
    )
