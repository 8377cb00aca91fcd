"""Nest a page's blocks under its headings."""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

from whyerr.ingest.formats.documents.blocks import (
    BOX,
    LABEL,
    MAX_NESTING,
    Block,
    one_line,
    without_ticks,
)
from whyerr.ingest.formats.documents.labels import with_labels
from whyerr.ingest.formats.documents.roles import Role, role_of_heading
from whyerr.ingest.formats.documents.titles import scope_of
from whyerr.ingest.formats.documents.wording import is_labelled

_MAX_TITLE = 600
_NUMBERING = re.compile(r"(?:\(?\d{1,3}(?:\.\d{1,3})*[.)]|\d{1,2}(?:\.\d{1,2})+|Q\d*[:.]) +")


@dataclass(eq=False)
class Node:
    """A heading and all that is under it, in order. Its `title` still has its code spans."""

    heading: Block
    title: str = ""
    role: Role | None = None
    keeps_title: bool = True  # Whether the title is text, or only the name of the role.
    content: list["Block | Node"] = field(default_factory=list)

    @property
    def blocks(self) -> list[Block]:
        return [part for part in self.content if isinstance(part, Block)]

    @property
    def children(self) -> list["Node"]:
        return [part for part in self.content if isinstance(part, Node)]

    @cached_property
    def roles(self) -> set[Role]:
        return {child.role for child in self.children if child.role}

    @property
    def opens_with_part(self) -> bool:
        """Whether its first subheading shows it to be one problem, whatever follows."""
        nodes = (part for part in self.content if isinstance(part, Node))
        first = next((node for node in nodes if node.role or not node.is_soft), None)
        return first is not None and first.role in (Role.SYMPTOM, Role.CAUSE, Role.FIX)

    @property
    def is_soft(self) -> bool:
        """Whether it only acts as a heading, and so may be a mere aside."""
        return self.heading.level >= BOX


def node_for(heading: Block) -> Node:
    title = one_line(heading.text)
    numbering = _NUMBERING.match(title)
    title = title[numbering.end() if numbering else 0 :].rstrip(": ")
    if len(title) > _MAX_TITLE:
        return Node(heading, title[:_MAX_TITLE], content=[Block("text", title, heading.line)])
    role, says_more = role_of_heading(title)
    return Node(heading, title, role, keeps_title=says_more or role in (None, Role.IMPACT))


def outline(blocks: list[Block], title: str) -> Node:
    """The page, whose own heading is its top one. `title` is the front matter's."""
    blocks = list(with_labels(blocks))
    nodes = {id(block): node_for(block) for block in blocks if block.kind == "heading"}
    headings = [node for node in nodes.values() if not node.is_soft]
    top = _top(headings, title)
    page = Node(top.heading if top else Block("heading"), title or (top.title if top else ""))
    repeated = {role for role, n in Counter(node.role for node in headings).items() if n > 1}
    stack = [page]
    for block in blocks:
        node = nodes.get(id(block))
        if block.kind == "end":
            boxes = [depth for depth, open_ in enumerate(stack) if open_.heading.level == BOX]
            del stack[boxes[-1] if boxes else len(stack) :]
        elif node is None:
            stack[-1].content.append(block)
        elif node is not top:
            while len(stack) > 1 and not _holds(stack[-1], node, stack[-2], repeated):
                stack.pop()
            del stack[MAX_NESTING:]  # Boxes that are never closed.
            stack[-1].content.append(node)
            stack.append(node)
    for node in headings:
        # Under "Error messages" may stand those of one problem, or many problems.
        many = sum(not child.role and not child.is_soft for child in node.children) > 1
        if (
            node.role
            and scope_of(node.title)
            and (many or "table" in {b.kind for b in node.blocks})
        ):
            node.role = None
    return page


def _top(headings: list[Node], title: str) -> Node | None:
    if not headings:
        return None
    first, level = headings[0], headings[0].heading.level
    if first.role:
        alone = all(node.heading.level > level for node in headings[1:])
        return first if alone and level == 1 else None
    if without_ticks(first.title) == without_ticks(title):
        return first
    alone = all(node.role or node.heading.level > level for node in headings[1:])
    return first if alone and (level == 1 or not title) else None


def _holds(open_: Node, node: Node, parent: Node, repeated: set[Role | None]) -> bool:
    """Whether a heading belongs under an open one. Levels decide, but they sometimes lie."""
    above, level = open_.heading.level, node.heading.level
    if level == BOX:
        return True
    if above == level < LABEL and node.role and not open_.role:
        # "### Solution", level with its problem: unless both are parts of what is above them.
        is_own = node.role in repeated or is_labelled(without_ticks(open_.title))
        return is_own and not parent.opens_with_part
    return above < level
