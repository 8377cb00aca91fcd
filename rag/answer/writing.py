"""Write the answer from the records' own words, citing each statement taken from one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from index.record import Record
from rag.answer import outline, runbooks, sections
from rag.answer.draft import Draft
from rag.answer.markdown import code
from rag.answer.matches import Result, plain_match
from rag.answer.naming import bare_name, name_of, percent, source_line
from rag.answer.team import team_fixes, unconfirmed_fixes
from rag.model import Intent
from rag.rank.decision import LIST_FROM

_MEANINGFUL = re.compile(r"(?!%|X+$)(?=.*[A-Za-z]{2}).+|[a-w]", re.DOTALL)
_ORDER: dict[Intent, tuple[str, ...]] = {
    "cause": ("cause", "fix", "asides", "place"),
    "fix": ("fix", "asides", "cause", "place"),
    "prevention": ("prevention", "cause", "fix", "asides", "place"),
    "place": ("place", "cause", "fix", "asides"),
}


@dataclass
class LeadingMatch:
    """The match that an answer explains, with the other records of the same error."""

    main: Result
    documentation: Record | None  # Explains it, if its own record doesn't.
    duplicates: Sequence[Result] = ()
    offered: Sequence[Result] = ()  # The duplicates that the answer names.
    place: Result | None = None  # The duplicate that says where it was raised.
    unknown_cause: str = ""  # The error inside it, if it is only a wrapper.
    warning: Sequence[Record] = ()  # The records whose warnings hold for its fixes.


def introduction(main: Result, *, chosen: bool) -> str:
    """Return the first sentence, which doesn't vouch for a record that the user chose."""
    return f"{'You are asking about' if chosen else 'This is'} {bare_name(main.record, 200)}."


def write(
    draft: Draft,
    about: LeadingMatch,
    results: list[Result],
    intent: Intent,
    lead: str,
    *,
    others: bool,
) -> None:
    """Write the full answer. With `others`, it ends with the other likely matches of `results`."""
    main, documentation = about.main, about.documentation
    records = [main.record, *filter(None, [documentation])]
    fixed = [one for one in records + [x.record for x in about.duplicates] if one.team_fixes]
    for record in records:
        runbooks.deprecation(draft, record, main.record)
    draft.mention("text", lead, main.record)
    if main.record.runbook.ticket:
        runbooks.status(draft, main.record, unfixed=not any(map(outline.has_fix, records + fixed)))
    if about.unknown_cause:
        # Nothing is said of whether the inner error is known: another match may be its record.
        inner = code(about.unknown_cause, 400)
        draft.say("text", f"That error is only a wrapper. The text to chase is {inner}.")
    elif values := _values(main):
        draft.say("text", f"In your case, {', '.join(values[:6])}.")
    runbooks.warn(draft, about.warning, main.record)
    team_fixes(draft, fixed)
    wrappers = [one for one in results[1:] if one.match.role == "wrapper" and main is results[0]]
    _chain(draft, main, wrappers)
    draft.values = main.match.values
    _explain(draft, about, intent, has_team_fix=bool(fixed))
    unconfirmed_fixes(draft, fixed)
    offered = [one.record for one in about.offered if one.record.documented or one.match.ticket]
    also = [(name_of(record, 120), record) for record in offered if record is not documentation]
    _list(draft, "Also on this error", "bullet", also)
    shown = (main, *wrappers, *about.duplicates)
    likely = [
        (f"Match {n} ({percent(one)}): {name_of(one.record, 120)}", one.record)
        for n, one in enumerate(results, 1)
        if others and one.match.score >= LIST_FROM and one not in shown
    ]
    _list(draft, "Other candidates", "bullet", likely)
    for source in records:
        if source is documentation or not source.runbook.ticket:
            runbooks.status(draft, source)
    warned = {one.record_id for one in draft.warnings}
    records += [one for one in about.warning if one.id in warned]
    records += [about.place.record] if about.place else []
    for source in {one.id: one for one in records}.values():
        source_line(draft, source)


def _list(draft: Draft, heading: str, kind: str, items: list[tuple[str, Record]]) -> None:
    if items:
        draft.say("heading", heading, restates_matches=True)
    for text, record in items:
        draft.mention(kind, text, record, restates_matches=True)


def write_record(record: Record, warning: Sequence[Record] = ()) -> Draft:
    """Write everything in one record, uncut and without citations, with these others' warnings."""
    draft = Draft(whole=True)
    runbooks.deprecation(draft, record, record)
    labels = [record.repo, record.severity, record.error_class, record.error_code]
    draft.say("heading", " · ".join(filter(None, [*labels, *record.other_codes])))
    if record.title:
        draft.say("text", record.title)
    for message in dict.fromkeys([record.error_message, *record.other_messages]):
        draft.say("code", message)
    runbooks.status(draft, record, unfixed=outline.is_unfixed_ticket(record))
    runbooks.warn(draft, [record, *warning], record)
    team_fixes(draft, [record])
    sections.cause(draft, record)
    sections.fix(draft, record)
    runbooks.asides(draft, record)
    sections.prevention(draft, record)
    unconfirmed_fixes(draft, [record])
    sections.place(draft, Result(plain_match(record), record), with_source=True)
    source_line(draft, record)
    for block in draft.blocks:
        block.citation = None
    return draft


def write_warnings(records: Sequence[Record]) -> Draft:
    """Write the warnings that hold for the first record's fixes, without citations."""
    draft = Draft(whole=True)
    runbooks.warn(draft, records, records[0])
    for block in draft.blocks:
        block.citation = None
    return draft


def _values(main: Result) -> list[str]:
    """Describe the placeholders' values. An unnamed one goes by the words before it."""
    alignment = main.candidate and main.candidate.alignment
    if not alignment or alignment.missing > alignment.matched:
        return [f"{code(name, 60)} is {code(v, 120)}" for name, v in main.match.values.items()]
    said = []
    for slot, value in alignment.filled_slots():
        lead = " ".join(slot.before.split()[-2:]).strip(" \"'`([:=,.")
        if _MEANINGFUL.fullmatch(slot.name):
            said.append(f"{code(slot.name.lstrip('$'), 60)} is {code(value, 120)}")
        elif any(map(str.isalpha, lead)):
            said.append(f"{code(lead, 60)} is followed by {code(value, 120)}")
        else:
            said.append(f"it has {code(value, 120)}")
    return said


def _chain(draft: Draft, root: Result, wrappers: list[Result]) -> None:
    first = "The inner wrapper:" if root.match.role == "wrapper" else "The root cause:"
    links = [(first, root), *(("Wrapped by", one) for one in wrappers)] if wrappers else []
    steps = [(f"{role} {name_of(one.record, 120)}", one.record) for role, one in links]
    _list(draft, "How it reached you", "step", steps)


def _explain(draft: Draft, about: LeadingMatch, intent: Intent, *, has_team_fix: bool) -> None:
    record, place = about.documentation or about.main.record, about.place or about.main
    if about.documentation:
        text = f"The explanation is from another record of the same error, {name_of(record, 120)}."
        draft.mention("text", text, record)
    for part in _ORDER[intent]:
        if part == "place":
            sections.place(draft, place, with_source=intent == "place")
        elif part == "asides":
            runbooks.asides(draft, record)
        elif record.documented:
            said = getattr(sections, part)(draft, record)
            is_told = part == "fix" and (has_team_fix or record.runbook.ticket)
            if not said and part == intent != "cause" and not is_told:
                draft.say("text", f"The record says nothing about the {part}.")
    if not (record.documented or has_team_fix or record.runbook.ticket):
        draft.say("text", "Nothing more is known: this error has no documentation in the index.")
