"""Guess what a heading without a role of its own stands for: a way, a fix or an aside."""

import re
from collections.abc import Iterator

from whyerr.ingest.formats.documents.advice import (
    advises,
)
from whyerr.ingest.formats.documents.blocks import BOLD, Block, one_line, render
from whyerr.ingest.formats.documents.cautions import cue_of, is_warning
from whyerr.ingest.formats.documents.classify import (
    count_words,
    is_command,
)
from whyerr.ingest.formats.documents.outline import Node, node_for
from whyerr.ingest.formats.documents.roles import (
    STEPS,
    Role,
    hinted_role,
    is_step_title,
)

_PLACES = (
    r"prod(?:uction)?|staging|stage|dev(?:elopment)?|test|qa|uat|sandbox|canary|local(?:ly)?|ci"
    r"|linux|mac ?os|mac|windows|wsl|ubuntu|debian|rhel|fedora|alpine|android|ios|kubernetes|k8s"
    r"|docker|vms?|bare.metal|on.prem\w*|cloud|aws|gcp|azure|eks|gke|ec2|(?:us|eu|ap)(?:-\w+)*"
)
ALTERNATIVE = re.compile(
    r"\W*(?:(?:option|alternative|approach|method|case|scenario|path|plan|variant|route) \w{1,3}\b"
    r"|(?:if|when|otherwise|alternatively|either|or)\b|[A-D][.:)] "
    rf"|(?:(?:on|in|for|with|using) (?:\S+ ){{0,3}}|\S+ )?(?:{_PLACES})\b(?: \S+){{0,4}}$)",
    re.I,
)
_OPTION = re.compile(r"\W*(?:option|alternative|approach|method) \w{1,3}\b", re.I)


def gives_fix(node: Node) -> bool:
    if node.role:
        return node.role in (Role.FIX, Role.REPAIR) and bool(node.content)
    is_titled_so = is_step_title(node.title) or hinted_role(node.title) is Role.FIX
    return is_titled_so and advises(node.flattened())


def guessed_role(node: Node, outer: Role | None) -> Role | None:
    """Return the role that an unknown heading's words point to."""
    title = node.title
    if outer not in (None, *STEPS, Role.NOTE) or node.heading.info == "tab":
        return None
    cue = cue_of(f"{title}, {one_line(render(node.blocks[:1]))[:200]}")
    if cue in (Role.ROLLBACK, Role.FAILED):
        return cue
    # Under "Fix", "Roll back the release" and "Option 2: revert it" are fixes.
    is_fix = outer in STEPS and "?" not in title and (is_command(title) or _OPTION.match(title))
    hint = None if count_words(title) > 10 else hinted_role(title)
    return None if is_fix and hint is not Role.FORBIDDEN else hint


def is_among_ways(node: Node, parent: Node) -> bool:
    """Return whether it follows a heading that names a way: then "Purge the volume" is one too."""
    first = next((one for one in parent.children if not one.role and not one.is_pseudo), node)
    is_step = is_command(f"{first.title} ") or is_step_title(first.title)
    return not (first is node or node.is_pseudo or is_step or first.heading.text[:1].isdigit())


def with_branches(content: list[Block | Node], role: Role | None) -> Iterator[Block | Node]:
    """Yield the content, with a node for each label in bold or lead-in that opens a branch."""
    node = None
    for part, after in zip(content, [*content[1:], None], strict=False):
        if isinstance(part, Block) and _is_title(part, after, role):
            yield from [node] if node else []
            node = node_for(Block("heading", part.text, part.line, level=BOLD))
        elif node and (isinstance(part, Block) or part.heading.info in ("warning", "note")):
            node.content.append(part)
        else:
            yield from [node, part] if node else [part]
            node = None
    yield from [node] if node else []


def _is_title(block: Block, after: Block | Node | None, role: Role | None) -> bool:
    if role not in (None, *STEPS) or after is None or count_words(block.text) > 12:
        return False
    text = one_line(block.text)
    if block.kind == "label":
        return not text.endswith((".", "!")) and not is_warning(text)
    if _OPTION.fullmatch(text.rstrip(":")):
        return True
    is_list = isinstance(after, Block) and after.kind == "list" and after.start is not None
    return is_list and text.endswith(":") and bool(ALTERNATIVE.match(text[:-1]))
