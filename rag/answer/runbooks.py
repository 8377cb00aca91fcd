"""Quote a record's outline: its warnings, its steps, its asides and its status."""

from collections.abc import Sequence

from index.record import Record
from rag.answer import outline
from rag.answer.draft import MAX_FIX, Draft, excerpt, nested_quote
from rag.answer.forbidding import is_forbidden
from rag.answer.outline import Part, Step
from rag.answer.prose import pieces
from rag.model import BlockPart, Caution

_MAX_STEPS = 20
# In characters: for a named aside such as the rollback, for all notes together, and the least
# that is worth beginning.
_ASIDE_ROOM, _NOTES_ROOM, _LEAST_ROOM = 2500, 1200, 200
_NESTED = ("alternatives", "notes")


def deprecation(draft: Draft, record: Record, seen: Record) -> None:
    """Say that the record is deprecated, if it is. `seen` is the one that the answer is about."""
    if record.runbook.is_deprecated:
        page = "This page" if record.id == seen.id else f"The page {outline.title(record)}"
        text = f"{page} is deprecated. {outline.status(record)}".rstrip()
        caution = Caution(record_id=record.id, field="status", heading="Deprecated", text=text)
        if caution not in draft.warnings:
            draft.warnings.append(caution)
            citation = draft.cite(record, "status", record.runbook.status)
            draft.say("text", text, citation=citation, part="warning")


def warn(draft: Draft, records: Sequence[Record], seen: Record) -> None:
    """Write the warnings that the draft doesn't have yet, uncut."""
    for record in records:
        deprecation(draft, record, seen)
    said = [(one.field, one.text) for one in draft.warnings]
    for record, part in outline.distinct_warnings(records, seen, said):
        _write(draft, record, part, "warning")
        draft.warnings += [
            Caution(record_id=record.id, field=part.field, heading=part.heading, text=text)
            for text in part.texts
        ]


def steps(draft: Draft, record: Record) -> bool:
    """Write the steps, and return whether there are any."""
    lists = outline.step_lists(record)
    for heading, run in lists:
        draft.say("heading", heading, part="alternative" if run[0].alternative else None)
        room = MAX_FIX  # Each alternative has its own, as the user needs just one.
        for n, one in enumerate(run):
            if not draft.whole and (n == _MAX_STEPS or room < 0):
                draft.say("text", f"The record has {len(run) - n} more.")
                draft.is_cut = True
                break
            step(draft, record, one)
            room -= len(one.text)
    return bool(lists)


def step(draft: Draft, record: Record, one: Step) -> None:
    part: BlockPart | None = "alternative" if one.alternative else None
    if is_forbidden(one.text, record, draft.warnings):
        if not draft.whole:
            text = "Left out, as your team's warning above forbids it."
            draft.say("step", text, number=one.number, part=part)
            draft.is_cut = True
            return
        draft.say("text", f"Your team's warning above forbids step {one.number}:")
    draft.item("step", record, "solutions", one.text, number=one.number, part=part)
    for remark in one.remarks:
        _item(draft, record, "notes", remark, "remark", label="Note:")


def asides(draft: Draft, record: Record, parts: Sequence[Part] | None = None) -> None:
    """Write these asides, or all, as far as there is room. Then name what there was none for."""
    # Without steps, what to do stands under a heading that the reader didn't know.
    notes_room, left_out = _NOTES_ROOM if record.solutions else MAX_FIX, []
    for part in outline.asides(record) if parts is None else parts:
        is_note = part.field == "notes"
        room = notes_room if is_note else _ASIDE_ROOM
        texts = part.texts if draft.whole else _fitting(part.texts, room)
        notes_room -= sum(map(len, texts)) * is_note
        if texts:
            _write(draft, record, part._replace(texts=texts), "aside")
        if texts != part.texts:
            left_out.append(f'{"the rest of " * bool(texts)}"{part.heading}"')
    if left_out:
        more = f" and {len(left_out) - 6} more" * (len(left_out) > 6)
        text = f"Not shown: {', '.join(left_out[:6])}{more}. The full record has it all."
        draft.say("note", text, part="aside")
        draft.is_cut = True


def status(draft: Draft, record: Record, *, unfixed: bool = False) -> None:
    """Write the line on a ticket, or on a current page."""
    runbook = record.runbook
    if (text := outline.status(record, unfixed=unfixed)) and not runbook.is_deprecated:
        fields = runbook.model_dump(include={"ticket", "status", "resolution", "date"})
        field = "ticket" if runbook.ticket else next(name for name in fields if fields[name])
        citation = draft.cite(record, field, excerpt(fields[field]))
        draft.say("text" if runbook.ticket else "note", text, citation=citation, part="aside")


def _fitting(texts: list[str], room: int) -> list[str]:
    """Return the first texts that fit, or else the start of the first."""
    kept: list[str] = []
    for text in texts:
        if len(text) > room:
            return kept or ([excerpt(text, room)] if room >= _LEAST_ROOM else [])
        kept.append(text)
        room -= len(text)
    return kept


def _write(draft: Draft, record: Record, part: Part, kind: BlockPart) -> None:
    draft.say("heading", part.heading, part=kind)
    for text in part.texts:
        _item(draft, record, part.field, text, kind, listed=len(part.texts) > 1)


def _item(
    draft: Draft,
    record: Record,
    field: str,
    text: str,
    part: BlockPart,
    *,
    listed: bool = False,
    label: str = "",
) -> None:
    quote = nested_quote(text) if field in _NESTED else excerpt(text, MAX_FIX)
    marks = {"citation": draft.cite(record, field, quote), "part": part}
    for n, (kind, said, language) in enumerate(pieces(text)):
        if not n and kind == "text":
            draft.say("bullet" if listed else kind, f"{label} {said}".strip(), **marks)
            continue
        if not n and (label or (listed and kind == "code")):  # Or it would seem the last item's.
            draft.say("bullet" if listed else "text", label or "This:", **marks)
        draft.say(kind, said, language=language or None, **marks)
