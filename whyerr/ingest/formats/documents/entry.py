"""One problem's share of a page."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from whyerr.ingest.formats.documents.blocks import Block
from whyerr.ingest.formats.documents.outline import Node
from whyerr.ingest.formats.documents.roles import Role
from whyerr.ingest.formats.documents.titles import Scope
from whyerr.ingest.formats.documents.wording import is_instruction

Part = tuple[Role | None, list[Block]]
_STEPS = (Role.DIAGNOSIS, Role.FIX)


@dataclass
class Entry:
    node: Node
    scope: Scope
    file_name: str | None = None  # Only where the problem is the whole page.
    fallback_anchor: str = ""  # That of the heading above, for a problem with none of its own.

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
        """Its blocks in order, in runs that have one role. Other subheadings become labels."""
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
    for part in node.content:
        if isinstance(part, Block):
            yield role, False, part
            continue
        # Within a fix, "Why" or "Summary" explains that fix, and stays with it.
        inherits = not part.role or (role in _STEPS and part.role not in (*_STEPS, Role.PREVENTION))
        own = role if inherits else part.role
        if own is None and Role.FIX in node.roles and is_instruction(part.title):
            own = Role.FIX  # One of its ways, set level with it.
        titled = part.title and (part.keeps_title or inherits)
        yield own, not part.is_soft, Block("label", part.title) if titled else None
        yield from _flatten(part, own)
