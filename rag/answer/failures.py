"""List a log's failures, each with its verdict and record."""

from dataclasses import dataclass

from index.record import Record
from rag.answer.draft import Draft
from rag.answer.markdown import code, one_line
from rag.answer.naming import standing
from rag.answer.request import Request
from rag.answer.selection import select
from rag.model import Failure
from rag.parse import Failure as ParsedFailure
from rag.rank.decision import Ranking
from rag.retrieve import IndexView

_MAX_TEXT = 500


@dataclass(frozen=True)
class RankedFailure:
    failure: ParsedFailure
    ranking: Ranking


def list_failures(
    view: IndexView,
    searched: list[RankedFailure],
    shown: Ranking,
    shown_record: Record | None,
    draft: Draft,
    request: Request,
) -> list[Failure]:
    """Return the failures. If there are several, also list them at the head of the draft."""
    listed, rest, draft.blocks = [], draft.blocks, []
    several = len(searched) > 1 and not request.about
    if in_full := several and not request.follow_ups:
        draft.say("heading", f"{len(searched)} failures in this log", restates_matches=True)
    for one in searched:
        root, verdict = one.failure.root, one.ranking.verdict
        record = None
        if verdict == "answered":
            known = shown_record if one.ranking is shown else None
            record = known or _first_record(view, one.ranking)
        failure = Failure(
            line=request.line(root.number),
            text=one_line(root.headline, _MAX_TEXT),
            count=one.failure.count,
            verdict=verdict,
            record_id=record.id if record else None,
        )
        listed.append(failure)
        if in_full and record:
            draft.mention("step", _line(failure, record), record, restates_matches=True)
        elif in_full:
            draft.say("step", _line(failure, None), restates_matches=True)
    for number, one in enumerate(searched, 1):
        if several and one.ranking is shown:
            heading = f"Failure {number}, at line {listed[number - 1].line}"
            draft.say("heading", heading, restates_matches=True)
    draft.blocks += rest
    return listed


def _first_record(view: IndexView, ranking: Ranking) -> Record | None:
    return next((one.record for one in select(view, ranking.ranked, 1).results), None)


def _line(failure: Failure, record: Record | None) -> str:
    times = f", {failure.count} times" * (failure.count > 1)
    outcome = "I'm not sure" if failure.verdict == "unsure" else "I don't know it"
    if record:
        title = one_line((record.title or "").replace("`", ""), 100)
        outcome = f"{title or 'Known'} ({code(record.repo)}, record {code(record.id)})"
        outcome += standing(record)
    return f"Line {failure.line}{times}: {code(failure.text, 140)}. {outcome}."
