"""Unfold the tables that hold one problem's parts, its steps or facts about its page."""

import re
from collections.abc import Iterator
from dataclasses import replace

from whyerr.ingest.formats.documents.blocks import LABEL, Block, box, one_line, render
from whyerr.ingest.formats.documents.facts import is_fact
from whyerr.ingest.formats.documents.roles import ASIDES, Role, role_of

_ORDER = re.compile(r"#|no\.?|nr\.?|n°|order|seq\w*\.?|step(?: ?(?:#|no\.?))?", re.I)
_ACTION = re.compile(r"task|activity|operation|instruction|command|what|description", re.I)


def unfolded(table: Block) -> Iterator[Block]:
    """Yield the table as labelled parts or as a numbered list, or else as it is."""
    rows = [row for row in table.children if not is_wide(row)]
    names = [_text(cell) for cell in rows[0].children] if rows else []
    if _is_step_table(names, rows[1:]):
        yield from _steps(table, rows[0], names)
    elif _is_key_value_table(rows):
        for row in table.children:
            yield from row.children[0].children if is_wide(row) else _pair(*row.children)
    elif len(table.children) == len(rows) == 2 and _is_fact_table(names, rows[1]):
        for name, value in zip(rows[0].children, rows[1].children, strict=False):
            yield from _pair(name, value)
    else:
        yield table


def is_wide(row: Block) -> bool:
    """Return whether one cell spans the whole row."""
    return len(row.children) == 1 and row.children[0].span[1] > 1


def _text(cell: Block) -> str:
    return one_line(render([cell])).rstrip(":")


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
    is_counted = all(re.fullmatch(r"\d{1,3}(?:\.\d|\w)?\.?|", _text(r.children[0])) for r in rows)
    return is_counted and _action(names) > 0 and Role.SYMPTOM not in map(role_of, names)


def _action(names: list[str]) -> int:
    acts = (role_of(name) is Role.FIX or _ACTION.fullmatch(name) or name == "Step" for name in names)
    return next((at for at, is_action in enumerate(acts) if at and is_action), 0)


def _steps(table: Block, header: Block, names: list[str]) -> Iterator[Block]:
    action, count = _action(names), 0
    for row in table.children:
        if is_wide(row):
            yield from row.children[0].children
        elif row is not header and len(row.children) > action:
            blocks = [*row.children[action].children]
            for at, (name, cell) in enumerate(zip(names, row.children, strict=False)):
                if at not in (0, action) and _text(cell).strip("-–— ").lower() not in ("", "n/a"):
                    blocks += _named(name, cell)
            count += 1
            yield Block("list", "", row.line, [Block("item", "", row.line, blocks)], start=count)
