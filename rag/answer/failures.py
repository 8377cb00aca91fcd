"""List a log's failures, each with its verdict and record."""

from dataclasses import dataclass

from index.record import Record
from index.text.masking import mask
from rag.answer import findings
from rag.answer.draft import Draft
from rag.answer.markdown import code, one_line
from rag.answer.naming import standing
from rag.answer.request import Request
from rag.answer.selection import select
from rag.model import Failure, LogStep
from rag.parse import Failure as ParsedFailure
from rag.rank.decision import Ranking
from rag.retrieve import IndexView

_MAX_TEXT = 500
_MAX_STEPS = 200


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
    """Return the failures, and say at the head of the draft what the log shows of them."""
    listed, rest, draft.blocks = [], draft.blocks, []
    several = len(searched) > 1 and not request.about
    if in_full := several and not request.follow_ups:
        draft.say("heading", _heading(len(searched), request), restates_matches=True)
    records: list[Record | None] = []
    for one in searched:
        record = None
        if one.ranking.verdict == "answered":
            known = shown_record if one.ranking is shown else None
            record = known or _first_record(view, one.ranking)
        listed.append(_failure(one, record, request))
        records.append(record)
    in_several_steps = len({(x.step, x.command) for x in listed}) > 1
    for failure, one, record in zip(listed, searched, records, strict=True) if in_full else ():
        line = _line(failure, one, record, with_step=in_several_steps)
        if record:
            draft.mention("step", line, record, restates_matches=True)
        else:
            draft.say("step", line, restates_matches=True)
    # Without a record, what the log shows is all that a follow-up can get.
    kinds = ("explain", "detail") if shown.verdict == "no-match" else ("explain",)
    is_first_word = not request.about and all(x.kind in kinds for x in request.follow_ups)
    for number, (one, failure) in enumerate(zip(searched, listed, strict=True), 1):
        if several and one.ranking is shown:
            draft.say("heading", f"Failure {number}, at line {failure.line}", restates_matches=True)
        if is_first_word and one.ranking is shown and (finding := one.failure.paste.finding):
            findings.write(draft, finding, failure.line, failure.verdict)
    draft.blocks += rest
    return listed


def _heading(listed: int, request: Request) -> str:
    if request.log and request.log.unlisted:
        return f"{listed} of at least {listed + request.log.unlisted} failures in this log"
    return f"{listed} failures in this log"


def _failure(one: RankedFailure, record: Record | None, request: Request) -> Failure:
    """Describe a failure by the line that its record explains, or else by its root."""
    message = one.failure.root
    if record and (first := one.ranking.ranked[0]).role != "wrapper":
        message = first.candidate.message or message
    failure = Failure(
        line=request.line(message.number),
        text=one_line(message.headline, _MAX_TEXT),
        count=one.failure.count,
        verdict=one.ranking.verdict,
        record_id=record.id if record else None,
    )
    if finding := one.failure.paste.finding:
        failure.kind = finding.kind
        failure.lines = request.line(finding.first), request.line(finding.last)
        failure.step, failure.command = mask(finding.step) or None, mask(finding.command) or None
        for name in ("test", "expected", "got", "place"):
            setattr(failure, name, one_line(getattr(finding, name), _MAX_TEXT) or None)
    return failure


def log_steps(request: Request) -> list[LogStep]:
    """Return the steps of a job's log. Of very many, the first have to go."""
    return [
        LogStep(
            name=mask(step.name or step.command),
            lines=(request.line(step.first), request.line(step.last)),
            failed=step.failed,
        )
        for step in (request.log.steps[-_MAX_STEPS:] if request.log else [])
    ]


def _first_record(view: IndexView, ranking: Ranking) -> Record | None:
    return next((one.record for one in select(view, ranking.ranked, 1).results), None)


def _line(failure: Failure, one: RankedFailure, record: Record | None, *, with_step: bool) -> str:
    times = f", {failure.count} times" * (failure.count > 1)
    if with_step and (step := failure.step or failure.command):
        times += f", in {code(step, 60)}"
    said = code(failure.text, 140)
    if failure.expected and failure.got:
        said = f"Expected {code(failure.expected, 50)}, got {code(failure.got, 50)}"
    elif (finding := one.failure.paste.finding) and finding.sides:
        said = "{} differs from {}".format(*(code(side, 50) for side in finding.sides))
    if failure.test:
        said = f"test {code(failure.test, 80)}. {said}"
    outcome = " I'm not sure." if failure.verdict == "unsure" else " I don't know it."
    if record:
        title = one_line((record.title or "").replace("`", ""), 100)
        outcome = f" {title or 'Known'} ({code(record.repo)}, record {code(record.id)})"
        outcome += f"{standing(record)}."
    elif failure.kind != "error":  # It says enough by itself.
        outcome = ""
    return f"Line {failure.line}{times}: {said}.{outcome}"
