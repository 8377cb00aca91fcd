"""Find what a page says once for all of its problems, such as a warning above their table."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from index.errors import WhyerrError
from index.runbook import is_deprecated
from whyerr.ingest.formats.documents.advice import advises
from whyerr.ingest.formats.documents.blocks import Block, render
from whyerr.ingest.formats.documents.classify import count_words, says_problem
from whyerr.ingest.formats.documents.facts import standing_of
from whyerr.ingest.formats.documents.outline import Node, Section
from whyerr.ingest.formats.documents.roles import ASIDES, CAUTIONS, Role, hinted_role
from whyerr.ingest.formats.documents.sorting import Piece, Sorter
from whyerr.ingest.formats.documents.titles import is_no_problem

MAX_REPEATED = 20_000_000  # Characters, as each record gets its own copy.
# On a page with more problems than this, what stands beside them is mostly a manual's preface.
_FEW = 12
_BYLINE = 15  # Words. A longer text above the problems may hold a rule.
_PREFACE = re.compile(r"purpose|scope|audience|revision \w+|amendments|changes|archive", re.I)
_PAGES_NOTE = "For the whole page"
_SHARED = (*CAUTIONS, Role.FAILED, Role.VERIFY, Role.ROLLBACK, Role.ESCALATION, Role.OMITTED)
_FOR_ALL = re.compile(
    r"\b(?:(?:any|all|each|every|either|both)(?: one)? of (?:these|the (?:above|below|\w+ (?:above"
    r"|below|here)))|(?:every|any)thing (?:above|below|here)|(?:on|for|to|in) this (?:whole )?"
    r"(?:page|runbook|document)|(?:every|all|any) (?:\w+ )?(?:section|error|alert|procedure|case)s?"
    r" (?:above|below|here)|whichever|whatever the|applies to (?:all|every|both))\b",
    re.I,
)


@dataclass
class Page:
    """`own` has each section's pieces. A README's other chapters are no part of its runbook."""

    root: Node
    front: dict[str, Any]
    own: dict[Node, list[Piece]]
    without_message: list[Node]
    is_readme: bool = False
    _holders: set[Node] = field(default_factory=set)
    _shared: dict[Node, tuple[list[Piece], dict[str, str]]] = field(default_factory=dict)
    _for_all: list[Piece] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._holders = {above for node in self.own for above in [node, *_ancestors(node)]}
        if warning := self.front.get("warning"):
            self._for_all.append(Piece(Role.WARNING, [Block("text", warning)]))
        found = [one for pieces in self.own.values() for one in pieces if _is_for_all(one)]
        for node in self.without_message if len(self.own) <= _FEW else []:
            # A question such as "What should I know first?" is no error.
            if node.title.endswith("?") and not says_problem(node.title):
                general = Sorter(is_eager=node is next(iter(self.own))).sort_general(node)
                found += [one for one in general if one.role in CAUTIONS]
        distinct = {render(one.blocks): replace(one, of_step=None) for one in found}
        self._for_all += distinct.values()
        self._check_size()

    def _check_size(self) -> None:
        served = Counter(above for node in self.own for above in _ancestors(node))
        size = _size(self._for_all) * len(self.own)
        size += sum(_size(self._above(node)[0]) * count for node, count in served.items())
        if size > MAX_REPEATED:
            raise WhyerrError(
                f"the page's warnings, repeated for each of its {len(self.own):,} errors, come to "
                f"over {MAX_REPEATED:,} characters. Split it into smaller files"
            )

    def pieces(self, section: Section) -> list[Piece]:
        """Return the section's pieces, after the page's and those of the headings above it."""
        nodes = _ancestors(section.node) or [self.root] * (len(self.own) > 1)
        above = [one for node in nodes for one in self._above(node)[0]]
        notes = [one for one in above if one.role is Role.NOTE]
        first = [one for one in above if one.role is not Role.NOTE]
        own = self.own[section.node]
        return [*first, *own, *self._for_all, *self._pointed_to(section.node), *notes]

    def _pointed_to(self, node: Node) -> Iterator[Piece]:
        """Yield the sections that a problem without steps names, as in "see Poisoned cache"."""
        if len(self.own) <= _FEW and not any(
            one.role is Role.FIX and advises(one.blocks) for one in self.own[node]
        ):
            text = render(node.flattened()).lower()
            for other in self.own:
                if other not in (node, self.root) and other.title and other.title.lower() in text:
                    yield from (one for one in self.own[other] if one.role in CAUTIONS)
                    yield Piece(Role.NOTE, other.flattened(), other.title, is_apart=True)

    def standing(self, section: Section) -> dict[str, str]:
        """Return the section's status and date: the nearest, unless another is "deprecated"."""
        node = section.node
        every: list[dict[str, str]] = [
            {name: self.front[name] for name in ("status", "date") if name in self.front},
            *(self._above(one)[1] for one in _ancestors(node)),
            standing_of(f"{node.title} {node.heading.text}", _opening(node)),
        ]
        every.sort(key=lambda one: is_deprecated(one.get("status", "")))
        return {name: value for one in every for name, value in one.items()}

    def _above(self, node: Node) -> tuple[list[Piece], dict[str, str]]:
        if node not in self._shared:
            standing = standing_of(f"{node.title} {node.heading.text}", _opening(node))
            self._shared[node] = self._pieces_of(node), standing
        return self._shared[node]

    def _pieces_of(self, node: Node) -> list[Piece]:
        if node in self.own:  # A problem itself, whose steps and rollback are its own.
            if node is not self.root and len(self.own) > _FEW:
                return []
            opening = Sorter(is_eager=True).sort_general(replace(node, content=[*node.blocks]))
            found = [*self.own[node], *opening]
            return [one for one in found if one.role in CAUTIONS and not one.of_step]
        rest = [one for one in node.content if isinstance(one, Block) or one not in self._holders]
        chapters = [one for one in rest if isinstance(one, Node) and _is_chapter(one)]
        if self.is_readme and node is self.root:
            rest = [one for one in rest if isinstance(one, Block) or one.heading.info]
            chapters = []
        apart = set(chapters)
        general = [one for one in rest if isinstance(one, Block) or one not in apart]
        is_runbook = len(self.own) <= _FEW and not (self.is_readme and node is self.root)
        found = Sorter(is_eager=is_runbook).sort_general(replace(node, content=general))
        pieces = [one for one in found if one.role in _SHARED and not _is_image(one)]
        if is_runbook:
            notes = (one for one in found if one.role in (Role.NOTE, Role.FIX) and not one.is_apart)
            pieces += [
                replace(one, role=Role.NOTE, heading=one.heading or _PAGES_NOTE, is_apart=True)
                for one in notes
                if count_words(render(one.blocks)) > _BYLINE or advises(one.blocks, has_list=True)
            ]
        first = min((one.heading.line for one in node.children if one in self._holders), default=0)
        for chapter in chapters:
            pieces += _of_chapter(chapter, is_runbook, is_first=chapter.heading.line < first)
        return [replace(one, of_step=None) for one in pieces]


def _of_chapter(chapter: Node, is_runbook: bool, is_first: bool) -> list[Piece]:
    """Return what a chapter that is no problem gives the page's problems."""
    is_eager = is_runbook and is_first
    # Its warnings are about its own steps, if it has any.
    has_steps = not is_eager and any(one.role is Role.FIX for one in Sorter().sort(chapter))
    found = Sorter(is_eager=is_runbook and not has_steps).sort_general(chapter)
    is_general = not has_steps and len(found) < _FEW
    pieces = [one for one in found if _is_for_all(one) or (is_general and one.role in CAUTIONS)]
    is_preface = is_no_problem(chapter.title) or _PREFACE.fullmatch(chapter.title)
    if is_runbook and not is_preface and any(one.role not in CAUTIONS for one in found):
        # It may hold what an error's own text points to, or a rule in words that we don't know.
        pieces.append(Piece(Role.NOTE, chapter.flattened(), chapter.title, is_apart=True))
    return pieces


def _size(pieces: list[Piece]) -> int:
    return sum(len(render(one.blocks)) for one in pieces)


def _ancestors(node: Node) -> list[Node]:
    return [*_ancestors(node.parent), node.parent] if node.parent else []


def _is_chapter(node: Node) -> bool:
    return not node.is_pseudo and not node.role and hinted_role(node.title) not in _SHARED


def _opening(node: Node) -> list[Block]:
    """Return what stands under the heading itself, with its boxes and warnings."""
    kept = (
        one
        for one in node.content
        if isinstance(one, Block)
        or one.role in (*ASIDES, Role.MEANING)
        or (one.is_pseudo and not one.role and not one.roles)
        or re.fullmatch(r"(?i)status|metadata|document (?:control|info\w*)", one.title)
    )
    notices = (one for one in kept if isinstance(one, Block) or not _is_old_text(one))
    return replace(node, content=list(notices)).flattened()


def _is_old_text(node: Node) -> bool:
    """Return whether it is a history or an old procedure, which may be deprecated by itself."""
    return node.role in ASIDES and node.role not in CAUTIONS and not node.heading.info


def _is_for_all(piece: Piece) -> bool:
    return piece.role in CAUTIONS and bool(_FOR_ALL.search(render(piece.blocks)))


def _is_image(piece: Piece) -> bool:
    return piece.role is Role.OMITTED and piece.blocks[0].text.startswith("an image")
