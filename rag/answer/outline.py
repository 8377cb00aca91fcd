"""A runbook as it is shown: its warnings, its numbered steps and its asides, each named."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from index.record import Record
from rag.answer.draft import says_something
from rag.answer.markdown import code, one_line


class Part(NamedTuple):
    """Texts that are no steps, under one heading."""

    heading: str
    field: str
    texts: list[str]


class Step(NamedTuple):
    number: int
    text: str
    alternative: str  # Its title. Empty if the step holds for all.
    remarks: list[str]


def _warnings(record: Record) -> list[Part]:
    """Return all that must be read before any step."""
    runbook = record.runbook
    own = [(f"Warning for {_name(one.title)}", one.warnings) for one in runbook.alternatives]
    return _filled(
        Part("Warning", "warnings", runbook.warnings),
        *(Part(heading, "alternatives", texts) for heading, texts in own),
        Part("What not to do", "whatNotToDo", runbook.what_not_to_do),
    )


def distinct_warnings(
    records: Iterable[Record], seen: Record, said: Iterable[tuple[str, str]] = ()
) -> Iterator[tuple[Record, Part]]:
    """Yield each warning once, as a page's records share them. `said` has fields and texts."""
    known = set(said)
    for record in records:
        whose = "" if record.id == seen.id else f", from {title(record)}"
        for heading, field, texts in _warnings(record):
            if new := [text for text in dict.fromkeys(texts) if (field, text) not in known]:
                yield record, Part(heading + whose, field, new)
        # Only now, as two alternatives may each need the same words.
        known |= {(part.field, text) for part in _warnings(record) for text in part.texts}


def title(record: Record) -> str:
    name = record.title or record.runbook.page_title
    return f'"{_name(name.replace("`", ""))}"' if name else code(record.error_message, 80)


def steps(record: Record) -> list[Step]:
    runbook, texts = record.runbook, record.solutions or []
    if not runbook.alternatives and not any(note.step for note in runbook.notes):
        return [Step(n, text, "", []) for n, text in enumerate(filter(says_something, texts), 1)]
    found = []
    for at, (number, text) in enumerate(zip(runbook.numbers(len(texts)), texts, strict=True), 1):
        remarks = [note.text for note in runbook.notes if note.step == at]
        if way := runbook.alternative_of(at):
            text = text.removeprefix(way.lead)
        found.append(Step(number, text, _name(way.title) if way else "", remarks))
    return found


def alternatives(record: Record) -> list[str]:
    """Return the titles of those that have steps."""
    return list(dict.fromkeys(one.alternative for one in steps(record) if one.alternative))


def steps_on(record: Record, alternative: str) -> list[Step]:
    """Return the steps on this alternative's way, or with "" on any."""
    return [s for s in steps(record) if not alternative or s.alternative in ("", alternative)]


def last_number(record: Record, alternative: str) -> int:
    return max(one.number for one in steps_on(record, alternative))


def step_lists(record: Record) -> list[tuple[str, list[Step]]]:
    """Return the steps under their headings: one list, or one for each alternative too."""
    lists: list[tuple[str, list[Step]]] = []
    for way, run in groupby(steps(record), lambda step: step.alternative):
        if lists and lists[-1][1][0].alternative:
            heading = f"Or: {way}" if way else "Then, in each case"
        else:
            heading = f"What to do: {way}" if way else "What to do"
        lists.append((heading, list(run)))
    return lists


def asides(record: Record) -> list[Part]:
    """Return what follows the steps."""
    runbook, count = record.runbook, len(record.solutions or [])
    notes = [note for note in runbook.notes if not 0 < (note.step or 0) <= count]
    return _filled(
        Part("How to verify", "verification", runbook.verification),
        Part("Rollback", "rollback", runbook.rollback),
        Part("Escalation", "escalation", runbook.escalation),
        Part("Did not work", "failedAttempts", runbook.failed_attempts),
        Part("Struck out: do not do this", "struckOut", runbook.struck_out),
        *(
            Part(_note_heading(heading, record), "notes", [note.text for note in run])
            for heading, run in groupby(notes, lambda note: _name(note.heading))
        ),
        Part("Not read", "omitted", runbook.omitted),
    )


def status(record: Record, *, unfixed: bool = False) -> str:
    """Return a ticket's key, the status, the resolution and the date as a line, or ""."""
    runbook = record.runbook
    is_said = runbook.is_deprecated and runbook.status.lower() == "deprecated"  # By its warning.
    facts = {
        "Ticket": runbook.ticket and code(runbook.ticket, 60),
        "Status:": "" if is_said else runbook.status,
        "Resolution:": runbook.resolution,
        "Date:": runbook.date,
    }
    said = {label: one_line(value, 200).rstrip(".") for label, value in facts.items()}
    line = " ".join(f"{label} {value}." for label, value in said.items() if value)
    return "It is known, with no fix yet. " * unfixed + line


def is_unfixed_ticket(record: Record) -> bool:
    return bool(record.runbook.ticket) and not has_fix(record)


def has_fix(record: Record) -> bool:
    return bool(steps(record) or record.example_fix or record.trusted_fixes)


def _note_heading(heading: str, record: Record) -> str:
    if record.runbook.ticket:
        return f"{heading or 'Comments'} (from the ticket, not steps)"
    return heading or "Notes"


def _name(title: str) -> str:
    return one_line(title, 160)


def _filled(*parts: Part) -> list[Part]:
    stripped = (part._replace(texts=[t for t in part.texts if t.strip()]) for part in parts)
    return [part for part in stripped if part.texts]
