"""Put a section's steps, and the pieces that are no steps, into a record's fields."""

import re
from typing import Any

from index.runbook import Alternative, Note, Runbook
from whyerr.ingest.formats.documents.blocks import Block, render
from whyerr.ingest.formats.documents.facts import says_deprecated
from whyerr.ingest.formats.documents.roles import ASIDES, CAUTIONS, Role
from whyerr.ingest.formats.documents.sorting import Piece

_LISTED = {*ASIDES, Role.STRUCK, Role.OMITTED} - {Role.NOTE}
_NAMES_A_STEP = re.compile(r"\bsteps? \d", re.I)
_POINTS = re.compile(r"\b(?:this|next|previous|following|above|below|here|continue)\b", re.I)
_NOTHING = re.compile(r"(?:n/?a|none|tb[cd]|[-–—])?\.?", re.I)
_PLAIN_NOTE = re.compile(r"(?:notes?|tips?|hint|info|nb|fyi)?", re.I)


def runbook_fields(pieces: list[Piece]) -> dict[str, Any]:
    """Return `solutions` and the keys of `Runbook`."""
    steps = [one for one in pieces if one.role is Role.FIX]
    ways: dict[str, Alternative] = {}
    for position, step in enumerate(steps, 1):
        if title := step.alternative:
            ways.setdefault(title, Alternative(title=title)).steps.append(position)
    counted = Runbook(alternatives=list(ways.values())).numbers(len(steps))
    numbers = dict(zip(steps, counted, strict=True))
    lists: dict[str, dict[str, None]] = {}
    notes: list[Note] = []
    done = 0
    for piece in pieces:
        last = steps[done - 1] if done else None
        done += piece.role is Role.FIX
        if piece.role is Role.NOTE:
            _add_note(notes, piece, done if last and last.alternative == piece.alternative else 0)
        elif piece.role in _LISTED:
            way = ways.get(piece.alternative) if piece.role is Role.WARNING else None
            place = _place(piece, numbers, last, steps[done] if done < len(steps) else None)
            lead = ": ".join(filter(None, ["" if way else piece.alternative, piece.heading]))
            texts = _texts(piece, render([Block("label", lead)]), place)
            if way:
                way.warnings += texts
            elif piece.role:
                lists.setdefault(piece.role.value, {}).update(dict.fromkeys(texts))
    fields = {key: list(texts) for key, texts in lists.items()}
    fields.get("warnings", []).sort(key=lambda text: not says_deprecated(text))
    return {
        "solutions": _solutions(pieces, numbers, ways),
        **fields,
        "alternatives": [way.model_dump(exclude_defaults=True) for way in ways.values()],
        "notes": [note.model_dump(exclude_defaults=True) for note in notes],
    }


def _solutions(
    pieces: list[Piece], numbers: dict[Piece, int], ways: dict[str, Alternative]
) -> list[str]:
    # "Go on with step 4" must still find its step where our numbers aren't the author's.
    refers = any(_NAMES_A_STEP.search(render(one.blocks)) for one in pieces)
    found = []
    for step, number in numbers.items():
        lead = ways[step.alternative].lead if step.alternative else ""
        if refers and step.number not in (None, number):
            lead += f"(The page's step {step.number})" + _gap(step.blocks)
        found.append(lead + render(step.blocks))
    return found


def _gap(blocks: list[Block]) -> str:
    return "\n\n" if render(blocks).startswith(("```", "- ", "1. ")) else " "


def _place(piece: Piece, numbers: dict[Piece, int], last: Piece | None, after: Piece | None) -> str:
    """Return where a piece stood among the steps, which "this can't be undone" depends on."""
    if len(numbers) < 2 or piece.role in (Role.STRUCK, Role.FAILED, Role.ESCALATION):
        return ""
    if piece.of_step in numbers:
        return f"at step {numbers[piece.of_step]}"
    is_between = last and after and last.alternative == after.alternative
    if last and after and is_between and _POINTS.search(render(piece.blocks)):
        return f"between steps {numbers[last]} and {numbers[after]}"
    return ""


def _texts(piece: Piece, lead: str, place: str) -> list[str]:
    """Return a text for each warning in the piece. Another piece is one text."""
    parts = [piece.blocks]
    if piece.role in (*CAUTIONS, Role.FAILED) and not lead:
        parts = _apart(piece.blocks)
    if piece.role is Role.OMITTED:
        return [f"{piece.blocks[0].text} {place}".strip()]
    lead = f"({place.capitalize()}) " * bool(place) + lead
    return [
        (lead.rstrip() + _gap(part) if lead else "") + text
        for part in parts
        if not _NOTHING.fullmatch(text := render(part))
    ]


def _apart(blocks: list[Block]) -> list[list[Block]]:
    """Split blocks into paragraphs and list items, each with what it leads in to."""
    parts: list[list[Block]] = []
    for block in blocks:
        last = parts[-1][-1] if parts else None
        if last and (block.kind == "code" or last.kind == "label" or last.text.endswith(":")):
            parts[-1].append(block)
        elif block.kind == "list":
            parts += [[*item.children] for item in block.children if item.children]
        else:
            parts.append([block])
    return parts


def _add_note(notes: list[Note], piece: Piece, after: int) -> None:
    is_remark = after and not piece.is_apart and _PLAIN_NOTE.fullmatch(piece.heading)
    if is_remark:
        note = Note(text=render(piece.blocks), step=after)
    else:
        heading = ": ".join(filter(None, [piece.alternative, piece.heading]))
        note = Note(text=render(piece.blocks), heading=heading)
    if notes and (notes[-1].heading, notes[-1].step) == (note.heading, note.step):
        notes[-1].text += f"\n\n{note.text}"
    elif note.text:
        notes.append(note)
