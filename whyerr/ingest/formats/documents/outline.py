"""Nest a document's blocks under its headings."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from whyerr.ingest.formats.documents.blocks import (
    BOX,
    LABEL,
    MAX_NESTING,
    Block,
    Style,
    box,
    one_line,
    style_of,
    without_ticks,
)
from whyerr.ingest.formats.documents.cautions import is_warning
from whyerr.ingest.formats.documents.classify import is_error_line, is_instruction
from whyerr.ingest.formats.documents.roles import ASIDES, Role, role_of_heading
from whyerr.ingest.formats.documents.subheadings import promote_labels
from whyerr.ingest.formats.documents.titles import Scope, scope_of, title_messages

_MAX_TITLE = 600
_NUMBERING = re.compile(
    r"(?:\(?\d{1,3}(?:\.\d{1,3})*[.)]|\d{1,2}(?:(?:\.\d{1,2})+|(?= [A-Z][a-z]| [A-Z]{4}))"
    r"|Q\d*[:.]) +"
)
Part = tuple[Role | None, list[Block]]
_STEPS = (Role.DIAGNOSIS, Role.FIX)
_FOLLOW_UP = re.compile(
    r"(?:(?:And|But|What) if (?:that|this|it)|(?:Can|Could)n?['’]t (?:I|we) just)\b"
)
# "Do not touch the primary" names a role, and is the warning too.
_STATES = re.compile(r"^\W*(?:do not|don.?t|never) \w+ (?!th(?:is|ese)\b|any)\S|^\W*if\b", re.I)


@dataclass(eq=False)
class Node:
    """A heading and all that is under it, in order. Its `title` still has its code spans."""

    heading: Block
    title: str = ""
    role: Role | None = None
    keeps_title: bool = True  # False where the title is only the name of the role.
    content: list["Block | Node"] = field(default_factory=list)
    parent: "Node | None" = field(default=None, repr=False)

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
        """Whether its first subheading is a symptom, cause or fix, which makes it one problem."""
        nodes = (part for part in self.content if isinstance(part, Node))
        first = next((node for node in nodes if node.role or not node.is_pseudo), None)
        return first is not None and first.role in (Role.SYMPTOM, Role.CAUSE, Role.FIX)

    @property
    def is_pseudo(self) -> bool:
        """Whether the heading is only a box's title, a line in bold or a label."""
        return self.heading.level >= BOX

    def descendants(self) -> Iterator["Node"]:
        for child in self.children:
            yield child
            yield from child.descendants()

    def flattened(self, *, titled: bool = False) -> list[Block]:
        """Return all blocks below the node, with subheadings as labels and warnings in boxes."""
        blocks = [Block("label", self.title)] * bool(titled and self.title and self.keeps_title)
        for part in self.content:
            if isinstance(part, Block):
                blocks.append(part)
            elif part.role in ASIDES:
                style: Style = "warning" if part.role is Role.WARNING else ""
                blocks += box(part.title, part.heading.line, part.flattened(), style)
            else:
                blocks += [Block("label", part.title)] * bool(part.title) + part.flattened()
        return blocks


def node_for(heading: Block) -> Node:
    title = one_line(heading.text)
    numbering = _NUMBERING.match(title)
    title = title[numbering.end() if numbering else 0 :].rstrip(": ")
    if len(title) > _MAX_TITLE:
        return Node(heading, title[:_MAX_TITLE], content=[Block("text", title, heading.line)])
    role, says_more = role_of_heading(title)
    if heading.info == "warning" and role in (None, Role.NOTE, Role.MEANING, Role.IMPACT):
        role, says_more = Role.WARNING, role is not Role.NOTE and not style_of(title)
    elif heading.info == "note" and not role:
        role, says_more = Role.NOTE, not style_of(title)
    is_sentence = role in ASIDES and role is not Role.FAILED and _STATES.search(title)
    keeps_title = says_more or bool(is_sentence) or role in (None, Role.IMPACT)
    return Node(heading, title, role, keeps_title)


def outline(blocks: list[Block], title: str) -> Node:
    """Return the root node, which takes the top heading. `title` is the front matter's."""
    blocks = list(promote_labels(blocks))
    nodes = {id(block): node_for(block) for block in blocks if block.kind == "heading"}
    headings = [node for node in nodes.values() if not node.is_pseudo]
    top = _top(headings, title)
    root = Node(top.heading if top else Block("heading"), title or (top.title if top else ""))
    repeated = {role for role, n in Counter(node.role for node in headings).items() if n > 1}
    stack = [root]
    for block in blocks:
        node = nodes.get(id(block))
        if block.kind == "end":
            boxes = [depth for depth, outer in enumerate(stack) if outer.heading.level == BOX]
            del stack[boxes[-1] if boxes else len(stack) :]
        elif node is None:
            stack[-1].content.append(block)
        elif node is not top:
            while len(stack) > 1 and not _holds(stack[-1], node, stack[-2], repeated):
                stack.pop()
            del stack[MAX_NESTING:]  # Boxes that are never closed.
            stack[-1].content.append(node)
            node.parent = stack[-1]
            stack.append(node)
    for node in nodes.values():
        # A box or a "Caveat: …" may hold a whole problem.
        is_problem = {Role.SYMPTOM, Role.CAUSE} & {child.role for child in node.children}
        if node.role in ASIDES and node.keeps_title and (is_problem or title_messages(node.title)):
            node.role = node.role if is_warning(node.title) and not is_problem else None
    for node in headings:
        # Under "Error messages" may stand those of one problem, or many problems.
        many = sum(not child.role and not child.is_pseudo for child in node.children) > 1
        has_table = any(block.kind == "table" for block in node.blocks)
        if node.role and scope_of(node.title) and (many or has_table):
            node.role = None
    return root


def _top(headings: list[Node], title: str) -> Node | None:
    """Return the heading that is the title of the whole document, if one is."""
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


def _holds(outer: Node, node: Node, parent: Node, repeated: set[Role | None]) -> bool:
    """Return whether `node` belongs under `outer`. Levels decide, but authors misuse them."""
    above, level = outer.heading.level, node.heading.level
    if level == BOX or (above == level and _follows_up(node, outer)):
        return True
    if above == level < LABEL and node.role and not outer.role:
        # "### Solution", level with its problem: unless both are parts of what is above them.
        is_error = node.role not in ASIDES and is_error_line(without_ticks(outer.title))
        return (node.role in repeated or is_error) and not parent.opens_with_part
    return above < level


def _follows_up(node: Node, before: Node) -> bool:
    """Return whether a question, such as "And if that fails?", goes on from the one before it."""
    is_own = title_messages(node.title) or before.role or _FOLLOW_UP.match(before.title)
    return bool(_FOLLOW_UP.match(node.title)) and not is_own


@dataclass
class Section:
    """A node that may treat one problem, and so become one record."""

    node: Node
    scope: Scope
    file_name: str | None = None  # Only where the problem is the whole document.
    fallback_anchor: str = ""  # That of the heading above, for a problem with none of its own.

    @property
    def in_manual(self) -> bool:
        return self.scope is Scope.ERRORS

    @property
    def line(self) -> int:
        return 1 if self.file_name is not None else self.node.heading.line

    @property
    def anchor(self) -> str:
        if self.file_name is not None:
            return ""
        return self.node.heading.anchor or self.fallback_anchor

    @cached_property
    def parts(self) -> list[Part]:
        """The blocks in order, in runs of one role. Subheadings with no role become labels."""
        parts: list[Part] = []
        for role, starts, block in _flatten(self.node, None):
            if starts or not parts or parts[-1][0] is not role:
                parts.append((role, []))
            if block:
                parts[-1][1].append(block)
        return parts

    def blocks(self, role: Role | None) -> list[Block]:
        return [block for own, blocks in self.parts if own is role for block in blocks]


def _flatten(node: Node, role: Role | None) -> Iterator[tuple[Role | None, bool, Block | None]]:
    """Yield each block below the node as (its role, whether it starts a new part, the block)."""
    for part in node.content:
        if isinstance(part, Block):
            yield role, False, part
            continue
        # Within a fix, "Why" or "Summary" explains that fix, and stays with it.
        inherits = not part.role or (role in _STEPS and part.role not in (*_STEPS, Role.PREVENTION))
        inherits |= part.is_pseudo and part.role in (Role.WARNING, Role.NOTE)
        own = role if inherits else part.role
        if own is None and Role.FIX in node.roles and is_instruction(part.title):
            own = Role.FIX  # One way to fix it, on the same level as "Fix".
        titled = part.title and (part.keeps_title or inherits)
        yield own, not part.is_pseudo, Block("label", part.title) if titled else None
        yield from _flatten(part, own)
