"""Write the answer from the records' own words, citing each statement taken from one."""

import re
from collections.abc import Sequence

from index.record import Record
from rag.answer import sections
from rag.answer.draft import Draft
from rag.answer.markdown import code
from rag.answer.matches import Found, plain_match
from rag.answer.naming import name_of, source_line
from rag.answer.team import team_fixes
from rag.model import Intent, Verdict

_OFFERED_FROM = 0.1  # A less likely candidate is noise to a reader, and stays in `matches` alone.
_MEANINGFUL = re.compile(r"(?!%|X+$)(?=.*[A-Za-z]{2}).+|[a-w]", re.DOTALL)
_ORDER: dict[Intent, tuple[str, ...]] = {
    "cause": ("cause", "fix", "place"),
    "fix": ("fix", "cause", "place"),
    "prevention": ("prevention", "cause", "fix", "place"),
    "place": ("place", "cause", "fix"),
}


def write(
    verdict: Verdict,
    found: list[Found],
    intent: Intent,
    *,
    draft: Draft | None = None,
    chosen: int = 0,
    documentation: Record | None = None,
    twins: Sequence[Found] = (),
    offered: Sequence[Found] = (),
    place: Found | None = None,
    unknown_cause: str = "",
    scored: bool = True,
    pinned: bool = False,
    with_others: bool = True,
) -> Draft:
    """`twins` are the other records of the chosen match's error. `documentation` has what a bare
    one lacks, `place` says where it was raised, and those `offered` are named after it."""
    draft, main = draft or Draft(), found[chosen]
    record = main.record
    name = name_of(record, 200)
    if verdict == "answered":
        lead = "You are asking about" if pinned else "This is"
        draft.say("text", f"{lead} {name}.", citation=draft.cite_message(record))
    else:
        which = f"Match {chosen + 1}" if chosen else "The nearest record"
        chance = f" ({_percent(main)} likely)" if scored else ""
        lead = f"I'm not sure, and what follows may not apply. {which}{chance}"
        draft.say("text", f"{lead} is {name}.", citation=draft.cite_message(record))
    if unknown_cause:
        draft.say(
            "text",
            "That error is only a wrapper, and I have no record of what is inside it. "
            f"The text to chase is {code(unknown_cause, 400)}.",
        )
    elif values := _values(main):
        draft.say("text", f"In your case, {', '.join(values[:6])}.")
    team_fixes(draft, [record, *filter(None, [documentation]), *(twin.record for twin in twins)])
    wrappers = [f for f in found[1:] if f.match.role == "wrapper" and not chosen]
    _chain(draft, main, wrappers)
    draft.values = main.match.values
    _explain(draft, main, documentation, place or main, intent)
    _twins(
        draft,
        [twin for twin in offered if twin.record.documented and twin.record is not documentation],
    )
    others = [(n, f) for n, f in enumerate(found, 1) if f not in (main, *wrappers, *twins)]
    _others(draft, [(n, f) for n, f in others if with_others and f.match.score >= _OFFERED_FROM])
    for source in filter(None, [record, documentation, place.record if place else None]):
        source_line(draft, source)
    return draft


def write_record(record: Record) -> Draft:
    """Everything in one record, uncut and without citations."""
    draft = Draft(whole=True)
    draft.say(
        "heading",
        " · ".join(
            filter(
                None,
                [
                    record.repo,
                    record.severity,
                    record.error_class,
                    record.error_code,
                    *record.other_codes,
                ],
            )
        ),
    )
    if record.title:
        draft.say("text", record.title)
    for message in dict.fromkeys([record.error_message, *record.other_messages]):
        draft.say("code", message)
    team_fixes(draft, [record])
    for section in (sections.cause, sections.fix, sections.prevention):
        section(draft, record)
    sections.place(draft, Found(plain_match(record), record), with_source=True)
    source_line(draft, record)
    for block in draft.blocks:
        block.citation = None
    return draft


def _values(found: Found) -> list[str]:
    """A placeholder without a name that means something is told by the words before it."""
    alignment = found.candidate and found.candidate.alignment
    if not alignment or alignment.missing > alignment.matched:
        return [f"{code(name, 60)} is {code(v, 120)}" for name, v in found.match.values.items()]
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


def _percent(found: Found) -> str:
    return f"{found.match.score:.0%}" if found.match.score >= 0.01 else "under 1%"


def _chain(draft: Draft, root: Found, wrappers: list[Found]) -> None:
    if not wrappers:
        return
    draft.say("heading", "How it reached you", restates_matches=True)
    for link in [root, *wrappers]:
        first = "The innermost known error:" if root.match.role == "wrapper" else "The root cause:"
        role = first if link is root else "Wrapped by"
        text = f"{role} {name_of(link.record, 120)}"
        draft.say("step", text, citation=draft.cite_message(link.record), restates_matches=True)


def _explain(
    draft: Draft, main: Found, documentation: Record | None, place: Found, intent: Intent
) -> None:
    record = documentation or main.record
    if documentation:
        draft.say(
            "text",
            f"The explanation is from another record of the same error, {name_of(record, 120)}.",
            citation=draft.cite_message(record),
        )
    has_team_fix = any(block.fix_id for block in draft.blocks)
    for part in _ORDER[intent]:
        if part == "place":
            sections.place(draft, place, with_source=intent == "place")
        elif record.documented:
            said = getattr(sections, part)(draft, record)
            if not said and part == intent != "cause" and not (has_team_fix and part == "fix"):
                draft.say("text", f"The record says nothing about the {part}.")
    if not record.documented and not has_team_fix:
        draft.say("text", "Nothing more is known: this error has no documentation in the index.")


def _twins(draft: Draft, twins: list[Found]) -> None:
    if twins:
        draft.say("heading", "Also on this error", restates_matches=True)
    for twin in twins:
        citation = draft.cite_message(twin.record)
        draft.say("bullet", name_of(twin.record, 120), citation=citation, restates_matches=True)


def _others(draft: Draft, others: list[tuple[int, Found]]) -> None:
    if others:
        draft.say("heading", "Other candidates", restates_matches=True)
    for number, other in others:
        record = other.record
        text = f"Match {number} ({_percent(other)}): {name_of(record, 120)}"
        draft.say("bullet", text, citation=draft.cite_message(record), restates_matches=True)
