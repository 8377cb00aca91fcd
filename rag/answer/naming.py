"""How an answer names a record, and credits it."""

from index.record import Record
from rag.answer.draft import Draft
from rag.answer.markdown import code, one_line
from rag.answer.matches import Result
from rag.answer.outline import is_unfixed_ticket


def name_of(record: Record, limit: int) -> str:
    return bare_name(record, limit) + standing(record)


def standing(record: Record) -> str:
    """Return what marks a deprecated record, a ticket or an unconfirmed fix after its name."""
    runbook = record.runbook
    if runbook.ticket:
        return f" (ticket {code(runbook.ticket, 60)}{', no fix yet' * is_unfixed_ticket(record)})"
    return " (deprecated)" * runbook.is_deprecated + " (unconfirmed fix)" * record.is_unconfirmed


def bare_name(record: Record, limit: int) -> str:
    message = code(record.error_message, limit)
    if not record.title:
        return f"{message} in {code(record.repo)}"
    title = f'"{one_line(record.title.replace("`", ""), 160)}" in {code(record.repo)}'
    # A document's section has several messages, of which the first may not be the user's.
    return title if record.provenance.kind.is_document else f"{title}: {message}"


def percent(result: Result) -> str:
    return f"{result.match.score:.0%}"


def credit_of(record: Record) -> str:
    if record.is_unconfirmed:
        return "saved by a coding agent"
    # An ErrLookup record without advice has no analysis to credit.
    is_bare = record.source == "errlookup" and not record.is_errlookups
    return "" if is_bare else record.provenance.kind.credit


def source_line(draft: Draft, record: Record) -> None:
    text = f"Source: record {code(record.id)}"
    if credit := credit_of(record):
        text += f", {credit}"
    if record.is_errlookups and record.analyzed_at:
        text += f" of {record.analyzed_at[:10]}"
    if record.source == "scan" and record.version:
        text += f" of version {code(record.version, 40)}"
    if record.reproduced_with:
        text += f"; reproduced and fixed with {one_line(record.reproduced_with, 120)}"
    if record.owner:
        text += f". Owner: {one_line(record.owner, 120)}"
    draft.say("note", f"{text}.")
    if record.url:
        label = "The official page" if record.source == "handbook" else record.title or "Its page"
        draft.say("link", one_line(label, 160), url=record.url)
    if record.errlookup_url:
        draft.say("link", "This record on ErrLookup", url=record.errlookup_url)
