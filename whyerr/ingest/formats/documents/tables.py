"""Unfold the tables that hold one problem's parts, its steps or facts about its page."""

import re
from collections.abc import Iterator
from dataclasses import replace

from whyerr.ingest.formats.documents.blocks import LABEL, Block, box, one_line, render
from whyerr.ingest.formats.documents.classify import is_command
from whyerr.ingest.formats.documents.facts import is_fact
from whyerr.ingest.formats.documents.roles import ASIDES, Role, role_of

_ORDER = re.compile(r"#|no\.?|nr\.?|n°|order|seq\w*\.?|step(?: ?(?:#|no\.?))?", re.I)
_NUMBER = re.compile(r"(?:[A-Z]?\d{1,3}(?:\.\d\d?)?[a-z]?\.?)?")
_DO = re.compile(r"do(?:'?s| this)?", re.I)
_ACTION = re.compile(
    r"do|task|activity|operation|instruction|command|what|description|\w+ steps?", re.I
)


def unfolded(table: Block) -> Iterator[Block]:
    """Yield the table as labelled parts or as a numbered list, or else as it is."""
    rows = [row for row in table.children if not is_wide(row)]
    names = [_text(cell) for cell in rows[0].children] if rows else []
    if _is_step_table(names, rows[1:]):
        yield from _steps([row for row in table.children if row is not rows[0]], names)
    elif len(names) == 2 and names[0] and _are_numbered(rows) and is_command(names[1]):
        yield from _steps(table.children, ["#", "Action"])
    elif len(names) == 2 and _DO.fullmatch(names[0]) and role_of(names[1]) is Role.FORBIDDEN:
        yield _column(rows[1:], 0)
        yield from box(names[1], table.line, [_column(rows[1:], 1)])
    elif _is_key_value_table(rows):
        for row in table.children:
            yield from row.children[0].children if is_wide(row) else _pair(*row.children)
    elif len(table.children) == len(rows) == 2 and _is_fact_table(names, rows[1]):
        for name, value in zip(rows[0].children, rows[1].children, strict=False):
            yield from _pair(name, value)
    else:
        yield table


def is_wide(row: Block) -> bool:
    """Return whether the row is one cell across the table, or a sentence with nothing beside it."""
    if not row.children or any(cell.children for cell in row.children[1:]):
        return False
    first = row.children[0]
    return first.span[1] > 1 or (len(row.children) > 2 and _text(first).endswith((".", "!")))


def _text(cell: Block) -> str:
    return one_line(render([cell])).rstrip(":")


def _column(rows: list[Block], at: int) -> Block:
    cells = [cell for row in rows for cell in row.children[at : at + 1] if cell.children]
    return Block("list", children=cells)


def _pair(key: Block, value: Block) -> list[Block]:
    name = _text(key)
    role = role_of(name)
    if role in ASIDES:
        return box(name, key.line, value.children)
    if role:
        return [Block("heading", name, key.line, level=LABEL), *value.children]
    return _named(name, value)


def _named(name: str, cell: Block) -> list[Block]:
    """Return the cell's blocks, with its column's or row's name before them."""
    if not name or not cell.children:
        return cell.children
    first, *rest = cell.children
    if first.kind == "text":
        return [replace(first, text=f"{name}: {first.text}"), *rest]
    return [Block("text", f"{name}:", cell.line), *cell.children]


def _is_key_value_table(rows: list[Block]) -> bool:
    """Return whether a table has two columns, with names such as "Fix" down the first."""
    if any(len(row.children) != 2 for row in rows):
        return False
    pairs = [[_text(cell) for cell in row.children] for row in rows]
    roles = {role_of(name) for name, _ in pairs[1:]}
    has_fact = any(is_fact(": ".join(pair)) and "code" not in pair[0].lower() for pair in pairs)
    return bool(roles & {Role.CAUSE, Role.FIX, Role.WARNING, Role.ROLLBACK}) or has_fact


def _is_fact_table(names: list[str], row: Block) -> bool:
    is_about_page = all(role_of(name) not in (Role.SYMPTOM, Role.FIX, Role.CAUSE) for name in names)
    lines = (f"{name}: {_text(cell)}" for name, cell in zip(names, row.children, strict=False))
    return is_about_page and any(is_fact(line) and "code" not in line.lower() for line in lines)


def _is_step_table(names: list[str], rows: list[Block]) -> bool:
    if len(names) < 2 or not rows or not _ORDER.fullmatch(names[0]):
        return False
    return _are_numbered(rows) and _action(names) > 0 and Role.SYMPTOM not in map(role_of, names)


def _are_numbered(rows: list[Block]) -> bool:
    return all(row.children and _NUMBER.fullmatch(_text(row.children[0])) for row in rows)


def _action(names: list[str]) -> int:
    acts = (
        role_of(name) is Role.FIX or _ACTION.fullmatch(name) or name == "Step" for name in names
    )
    return next((at for at, is_action in enumerate(acts) if at and is_action), 0)


def _steps(rows: list[Block], names: list[str]) -> Iterator[Block]:
    action, count = _action(names), 0
    item = None
    for row in rows:
        if is_wide(row):
            yield from row.children[0].children
            continue
        blocks = [block for cell in row.children[action : action + 1] for block in cell.children]
        for at, (name, cell) in enumerate(zip(names, row.children, strict=False)):
            if at not in (0, action) and _text(cell).strip("-–— ").lower() not in ("", "n/a"):
                blocks += _named(name, cell)
        number = _text(row.children[0]).rstrip(".")
        if item and not number:
            item.children += blocks
            continue
        count = int(number) if number.isdecimal() else count + 1
        item = Block("item", "", row.line, blocks)
        yield Block("list", "", row.line, [item], start=count)
