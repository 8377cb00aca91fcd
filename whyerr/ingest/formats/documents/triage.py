"""Give each section the message that a triage table sends to it, as in "… | Go to B"."""

import re

from whyerr.ingest.formats.documents.blocks import Block, one_line, render, without_ticks
from whyerr.ingest.formats.documents.messages import shows_message
from whyerr.ingest.formats.documents.outline import Node

_POINTER = re.compile(r"(?:(?:see|go to|follow|use|run|section|procedure|part|runbook) )*", re.I)
_LABEL = re.compile(r"(?:(?:section|procedure|part) )?([A-Z]|\d\d?)(?:[.:)]| [-–—]) ", re.I)


def follow_pointers(root: Node) -> None:
    """Move the rows of each table whose rows all name a heading of the page to those headings."""
    nodes = list(root.descendants())
    named = {name: node for node in nodes if not node.is_pseudo for name in _names(node)}
    for node in (root, *nodes):
        for table in [block for block in node.blocks if block.kind == "table"]:
            rows = table.children[1:]
            moves = [move for row in rows[:100] if (move := _move(row, named))]
            if not rows or len(moves) < len(rows):
                continue
            for target, blocks in moves:
                target.content[:0] = blocks
            node.content = [part for part in node.content if part is not table]
            node.role = node.role if node.children else None


def _names(node: Node) -> list[str]:
    label = _LABEL.match(node.heading.text)
    rest = node.heading.text[label.end() if label else 0 :]
    names = [node.heading.text, rest, *([label[1]] if label else [])]
    return [without_ticks(name).lower() for name in names]


def _move(row: Block, named: dict[str, Node]) -> tuple[Node, list[Block]] | None:
    """Return the heading that a row's last cell names, and the row's message and explanation."""
    if len(row.children) < 2:
        return None
    *cells, last = row.children
    pointer = without_ticks(render([last])).lower().rstrip(".")
    target = named.get(_POINTER.sub("", pointer, count=1))
    shown = Block("code", without_ticks(render(cells[:1])), row.line)
    if not target or not shows_message([shown]):
        return None
    return target, [shown, *(Block("text", one_line(render([cell]))) for cell in cells[1:])]
