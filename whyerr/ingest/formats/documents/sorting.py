"""Sort what stands in a section into its explanation, its steps and the parts that are no steps."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import groupby

from whyerr.ingest.formats.documents.advice import (
    Step,
    advises,
    grouped,
    is_procedure,
    split_advice,
)
from whyerr.ingest.formats.documents.blocks import BOX, Block, one_line, render, walk
from whyerr.ingest.formats.documents.cautions import cue_of, is_warning, label_of
from whyerr.ingest.formats.documents.classify import (
    count_words,
    is_command,
    is_instruction,
    says_problem,
    says_remedy,
    sentences,
)
from whyerr.ingest.formats.documents.headings import (
    ALTERNATIVE,
    gives_fix,
    guessed_role,
    is_among_ways,
    with_branches,
)
from whyerr.ingest.formats.documents.outline import Node
from whyerr.ingest.formats.documents.roles import (
    ASIDES,
    CAUTIONS,
    STEPS,
    Role,
    hinted_role,
    is_step_title,
)
from whyerr.ingest.formats.documents.sifting import Sifter, is_mostly_one_of

_GENERIC = re.compile(r"steps|procedure|actions?|instructions|commands?", re.I)
_NUMBERED = re.compile(r"\W*(?:step )?(\d{1,3})\b", re.I)
_EXPLAINING = (None, Role.SYMPTOM, Role.MEANING, Role.CAUSE)


@dataclass(eq=False)
class Piece:
    """Blocks with one role. A step has FIX, and text that is shown as it stands has NOTE."""

    role: Role | None
    blocks: list[Block]
    heading: str = ""  # That it stands under, where the role doesn't say it.
    alternative: str = ""
    of_step: "Piece | None" = None  # The step that it was found in.
    number: int | None = None  # Of a step: the one that its author gave it.
    is_apart: bool = False  # Of a note: it has no place among the steps.


@dataclass
class Sorter:
    """With `as_written`, headings alone decide, and every item under "Fix" is a step."""

    messages: Collection[str] = ()
    as_written: bool = False
    is_eager: bool = False  # Any sentence with a rule's word is a warning.
    pieces: list[Piece] = field(default_factory=list)
    _has_fix: bool = False
    _has_list: bool = False  # Of steps. In running prose, "x must be y" is the fix itself.
    _has_steps: bool = False
    _has_titled_steps: bool = False  # While the text above them is sorted.
    _alternative: str = ""
    _under_fix: list[Piece] = field(default_factory=list)

    def sort(self, node: Node) -> list[Piece]:
        self._has_fix = any(map(gives_fix, node.descendants()))
        self._has_list = any(
            is_step_title(one.title)
            or any(is_procedure(b) or is_step_title(b.text) for b in one.blocks)
            for one in (node, *node.descendants())
        )
        self._content(node, node.role, "")
        if not self._has_steps:
            # "It heals by itself" is the fix where its author says so, and gives no other.
            for piece in self._under_fix:
                piece.role = Role.FIX
        return self.pieces

    def sort_general(self, node: Node) -> list[Piece]:
        """Sort text that stands beside the problems, and so before the steps of each."""
        self._has_fix = self._has_list = True
        self._content(node, node.role or Role.NOTE, "")
        return self.pieces

    def _add(self, role: Role | None, blocks: list[Block], heading: str = "") -> Piece:
        piece = Piece(role, blocks, heading, self._alternative)
        if render(blocks):
            self.pieces.append(piece)
            self._has_steps |= role is Role.FIX
        return piece

    def _sift(
        self, blocks: list[Block], role: Role | None, heading: str = "", beside_list: bool = False
    ) -> list[Block]:
        if self.as_written:
            return blocks
        is_preamble = beside_list or (self._has_titled_steps and role is Role.FIX)
        sifter = Sifter(
            self.messages,
            among_steps=role in (*STEPS, Role.NOTE),
            before_steps=not self._has_steps
            and role in (None, *STEPS, Role.NOTE)
            and self._has_list,
            beside_list=beside_list,
            is_eager=self.is_eager or (is_preamble and not self._has_steps),
            only_warnings=role not in (*_EXPLAINING, *STEPS, Role.NOTE),
        )
        kept = sifter.sift(blocks)
        for found, text in sifter.found:
            self._add(found, [Block("markdown", text)], heading if found in CAUTIONS else "")
        return kept

    def _content(self, node: Node, role: Role | None, heading: str) -> None:
        content = node.content if self.as_written else with_branches(node.content, role)
        has_titled_steps = sum(not one.is_pseudo for one in node.children) > 1
        for is_node, run in groupby(content, lambda part: isinstance(part, Node)):
            parts = list(run)
            if not is_node:
                self._has_titled_steps = has_titled_steps
                self._blocks([one for one in parts if isinstance(one, Block)], role, heading)
                self._has_titled_steps = False
            for child in parts:
                if isinstance(child, Node):
                    self._child(child, node, role, heading)

    def _child(self, node: Node, parent: Node, outer: Role | None, heading: str) -> None:
        title, role = node.title, node.role
        if node.heading.struck and not title:
            struck = Block("label", " ".join(node.heading.struck))
            self._add(Role.STRUCK, [struck, *node.flattened()])
            return
        if title.endswith((".", "!")) and not role and is_warning(title):
            self._add(Role.WARNING, [Block("text", title)])
            title = ""
        if node.heading.info and is_mostly_one_of(self.messages, one_line(render(node.blocks))):
            self._content(node, outer, heading)  # Wikis show an error in a red box.
            return
        kept = title if node.keeps_title else ""
        if role is Role.NOTE and node.heading.info and hinted_role(kept) in ASIDES:
            role = hinted_role(kept)
        is_within = outer in ASIDES and outer is not Role.NOTE
        if is_within and (not role or role is outer or _GENERIC.fullmatch(title)):
            self._content(node, outer, kept or heading)
        elif role is Role.VERIFY and self._has_fix and not self._has_steps and outer not in STEPS:
            self._content(node, Role.DIAGNOSIS, "")  # Before the fix, it verifies the diagnosis.
        elif role is Role.NOTE and not node.is_pseudo:
            self._apart(node, title)
        elif role is Role.NOTE and node.heading.info and not self._has_fix and _remedies(node):
            self._content(node, outer, heading)
        elif role is Role.NOTE and outer in _EXPLAINING and not self._has_steps:
            self._add(outer, self._sift(node.flattened(titled=True), Role.NOTE))
        elif role in ASIDES:
            if not node.content:  # The title says it all.
                self._add(role, [Block("text", kept)])
            titles = heading * (outer is Role.NOTE), kept or title * (role is Role.NOTE)
            self._content(node, role, ": ".join(filter(None, titles)))
        elif role and outer in STEPS and role not in (*STEPS, Role.PREVENTION):
            self._content(node, Role.NOTE, title)  # Within a fix, "Why" explains that fix.
        elif role in STEPS and kept and not self.as_written:
            self._branch(node, title, role)
        elif role:
            self._add(role, [Block("label", kept)] * bool(kept))
            self._content(node, role, "")
        elif not title:
            self._content(node, outer, heading)
        else:
            self._unknown(node, parent, outer, heading)

    def _unknown(self, node: Node, parent: Node, outer: Role | None, heading: str) -> None:
        """Sort what is under a heading that names no role."""
        title, blocks = node.title, node.flattened()
        commands = is_command(f"{title} ")
        may_instruct = outer in (None, *STEPS)
        has_number = _NUMBERED.match(node.heading.text) and (outer in STEPS or commands)
        is_numbered = is_step_title(title) or has_number
        has_advice = advises(blocks) and outer in (*_EXPLAINING, *STEPS)
        is_case = outer in (Role.CAUSE, *STEPS) and count_words(title) > 1 and says_problem(title)
        is_way = node.heading.info == "tab" or bool(ALTERNATIVE.match(title))
        is_way = is_way or (outer in STEPS and not is_numbered and is_among_ways(node, parent))
        # Under a lone heading such as "Save yourself the time", a list may be of anything.
        is_list = bool(node.blocks) and all(
            one.kind == "list" and one.start is None for one in node.blocks
        )
        hint = None if is_numbered else guessed_role(node, outer)
        if not node.content and not (is_numbered or (outer in STEPS and commands)):
            self._add(
                Role.NOTE if self._has_steps else outer if outer in _EXPLAINING else None,
                [Block("text", title)],
            )
        elif hint is Role.NOTE:
            self._apart(node, title)
        elif hint is Role.MEANING and outer is None:
            self._add(hint, [Block("label", title)])
            self._content(node, hint, "")
        elif hint in ASIDES:
            self._content(node, hint, title * (count_words(title) > 2))
        elif (has_advice or (is_way and commands)) and (
            is_way or (Role.FIX in node.roles and outer is not Role.NOTE)
        ):
            self._branch(
                node, title, Role.FIX if may_instruct and node.roles <= set(ASIDES) else None
            )
        elif may_instruct and (is_numbered or commands) and not node.roles & set(STEPS):
            if any(one.start is not None for one in node.blocks) and not commands:
                self._content(node, Role.FIX, "")
            elif (
                is_numbered or outer in STEPS or (has_advice and not self._has_fix and not is_list)
            ):
                self._titled_step(node)
            else:
                self._content(node, *((hint, "") if hint is Role.FIX else (Role.NOTE, title)))
        elif has_advice and hint is Role.FIX and outer is not Role.NOTE and not is_case:
            self._content(node, hint, "")
        elif has_advice and (is_case or (outer in STEPS and _is_only_subheadings(parent))):
            self._branch(node, title, Role.FIX if outer in STEPS else None)
        elif may_instruct or outer is Role.NOTE:
            self._content(node, Role.NOTE, f"{heading}: {title}" if heading else title)
        else:
            self._add(outer, [Block("label", title)])
            self._content(node, outer, "")

    def _apart(self, node: Node, title: str) -> None:
        start = len(self.pieces)
        self._content(node, Role.NOTE, title)
        for piece in self.pieces[start:]:
            piece.is_apart = True

    def _branch(self, node: Node, title: str, role: Role | None) -> None:
        outer = self._alternative
        self._alternative = f"{outer}: {title}" if outer else title
        self._content(node, role, "")
        self._alternative = outer

    def _titled_step(self, node: Node) -> None:
        """Make one step of a heading that is one, with what is under it."""
        own: list[Node] = []
        rest = Node(node.heading)
        for part in with_branches(node.content, Role.FIX):
            is_label = isinstance(part, Node) and part.heading.level > BOX and not part.role
            if isinstance(part, Block) or (is_label and guessed_role(part, Role.FIX) not in ASIDES):
                rest.content.append(part)
            else:
                own.append(part)
        number = _NUMBERED.match(node.heading.text)
        title = re.sub(r"(?i)^\W*step \d+\W+(?=\w)", "", node.title)
        blocks = [Block("label", title), *rest.flattened()]
        step = self._step(Step(blocks, int(number[1]) if number else None, is_listed=True), True)
        start = len(self.pieces)
        for child in own:
            self._child(child, node, Role.FIX, "")
        for piece in self.pieces[start:]:
            piece.of_step = piece.of_step or step

    def _blocks(self, blocks: list[Block], role: Role | None, heading: str) -> None:
        if role in STEPS:
            self._steps(blocks)
        elif role in CAUTIONS:
            last = blocks[-1:] if blocks[1:] and blocks[-1].kind == "text" else []
            closing = [one for one in last if cue_of(one_line(one.text)) is Role.ESCALATION]
            self._add(role, self._without_marks(blocks[: len(blocks) - len(closing)]), heading)
            self._add(Role.ESCALATION, closing)
        elif role is Role.ROLLBACK:
            self._add(role, self._sift(blocks, role, heading or "Rollback"), heading)
        elif role not in _EXPLAINING:
            is_plain = role is Role.NOTE and heading.lower() in ("note", "tip", "info", "hint")
            self._add(role, self._sift(blocks, role, "" if is_plain else heading), heading)
        else:
            if self._alternative or not self._has_fix:
                blocks, advice = split_advice(blocks)
            else:
                advice = []
            self._add(Role.NOTE if self._alternative else role, self._sift(blocks, role))
            self._steps(advice)

    def _without_marks(self, blocks: list[Block]) -> list[Block]:
        """Note what is omitted or struck out in a warning, which is otherwise kept whole."""
        for block in walk(blocks):
            if block.kind == "omitted":
                self._add(Role.OMITTED, [Block("markdown", block.text)])
            self._add(Role.STRUCK, [Block("markdown", text) for text in block.struck])
        return blocks

    def _steps(self, blocks: list[Block]) -> None:
        steps = grouped(blocks, as_written=self.as_written)
        listed = [advises(one.blocks) for one in steps if one.is_listed]
        lists_steps = 2 * sum(listed) >= len(listed)
        last = max((n for n, one in enumerate(steps) if one.number is not None), default=len(steps))
        for at, one in enumerate(steps):
            if at > last and not self.as_written and not _goes_on(one):
                self._add(Role.NOTE, self._sift(one.blocks, Role.FIX, beside_list=True))
                continue
            is_sure = self.as_written or one.number is not None or (one.is_listed and lists_steps)
            self._step(one, is_sure, has_list=bool(listed))

    def _step(self, step: Step, is_sure: bool, has_list: bool = False) -> Piece | None:
        start = len(self.pieces)
        if step.is_listed:
            item = self._sift([Block("item", children=step.blocks)], Role.FIX)
            kept = item[0].children if item else []
        else:
            kept = self._sift(step.blocks, Role.FIX, beside_list=has_list)
        found = self.pieces[start:]
        if not ((is_sure and (self.as_written or not found)) or advises(kept, has_list)):
            # What follows a warning in its item explains that warning.
            if found and step.is_listed and is_sure and found[0].role in CAUTIONS:
                is_sure = any(one.kind == "code" for one in kept) or _leads(step, kept)
            if not (is_sure and kept):
                is_lead = not self._has_steps and not self._alternative
                piece = self._add(None if is_lead else Role.NOTE, kept)
                if self._has_fix and kept and not label_of(one_line(kept[0].text))[0]:
                    self._under_fix.append(piece)
                return None
        piece = self._add(Role.FIX, kept)
        piece.number = step.number
        for one in found:
            one.of_step = piece
        return piece


def _remedies(box: Node) -> bool:
    return any(map(says_remedy, sentences(one_line(render(box.blocks[:1])))))


def _is_only_subheadings(node: Node) -> bool:
    """Return whether a fix has no steps but those under its subheadings."""
    return not advises(node.blocks, has_list=True) and not node.roles & set(STEPS)


def _goes_on(step: Step) -> bool:
    """Return whether what follows the last numbered step starts as a step would."""
    first = step.blocks[0] if step.blocks else None
    return (
        first is None
        or first.kind != "text"
        or is_instruction(next(sentences(one_line(first.text))))
    )


def _leads(step: Step, kept: list[Block]) -> bool:
    """Return whether what is left of a step is its beginning."""
    return bool(kept) and one_line(step.blocks[0].text).startswith(one_line(kept[0].text)[:20])
