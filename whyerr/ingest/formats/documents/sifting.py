"""Take out of a run of blocks what is no step and no explanation: warnings, struck-out text…"""

import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from whyerr.ingest.formats.documents.blocks import BOX, Block, one_line, render, style_of
from whyerr.ingest.formats.documents.cautions import (
    cue_of,
    forbids,
    is_condition,
    is_marked,
    is_warning,
    label_of,
    may_warn,
)
from whyerr.ingest.formats.documents.classify import (
    count_words,
    is_command,
    is_instruction,
    sentences,
)
from whyerr.ingest.formats.documents.facts import says_deprecated
from whyerr.ingest.formats.documents.roles import ASIDES, CAUTIONS, Role, role_of

Aside = tuple[Role, str]
_COMMENT = re.compile(r"\s*(?:#|--|//) +(.{1,300})")
_NOT_TO_RUN = (Role.ROLLBACK, Role.FORBIDDEN, Role.FAILED)
_FIRST = re.compile(r"\b(?:before|first|always|only|make sure|ensure|unless|until|or you)\b", re.I)


@dataclass
class Sifter:
    """`found` gets what `sift` takes out."""

    messages: Collection[str] = ()  # "WARNING: disk full" may be the error itself.
    among_steps: bool = False
    before_steps: bool = False  # There, "make sure…" is a condition.
    beside_list: bool = False  # The steps are the list's, so a warning keeps its paragraph.
    only_warnings: bool = False
    is_eager: bool = False  # Rules stand here, and one that is missed would be lost or misplaced.
    found: list[Aside] = field(default_factory=list)

    def sift(self, blocks: list[Block], *, in_item: bool = False) -> list[Block]:
        kept: list[Block] = []
        waiting = blocks[::-1]
        while waiting:
            block = waiting.pop()
            if block.struck:
                block = self._struck(block, waiting)
            if block.kind == "omitted":
                self.found.append((Role.OMITTED, block.text))
            elif block.kind == "heading" and block.level == BOX:
                kept += self._box(block, waiting)
            elif (
                in_item and block.kind == "text" and style_of(block.text.strip("!: ")) == "warning"
            ):
                self.found.append((Role.WARNING, _under_label(block, waiting)))
            elif block.kind in ("text", "label"):
                kept += self._text(block, waiting, in_item)
            elif block.kind == "quote" and self._warns(block):
                self.found.append((Role.WARNING, label_of(render([block]))[1]))
            elif block.kind == "code" and self.among_steps:
                kept += self._script(block)
            elif block.kind == "table":
                self._copy_from_cells(block)
                kept.append(block)
            elif block.children:
                children = self.sift(block.children, in_item=block.kind == "item")
                kept += [replace(block, children=children)] * bool(children)
            elif block.kind != "end":
                kept.append(block)
        return kept

    def _struck(self, block: Block, waiting: list[Block]) -> Block:
        """Note what is struck out, with a remark on it and its command. Return what is left."""
        struck, rest = " … ".join(block.struck), one_line(block.text)
        if not rest or (self.among_steps and not _has_instruction(rest) and not is_warning(rest)):
            struck = f"{struck} ({rest.strip('() ')})" if count_words(rest) else struck
            struck = render([Block("text", struck), *_attached(waiting, lists=not rest)])
            rest = ""
        self.found.append((Role.STRUCK, struck))
        return replace(block, text=rest, struck=())

    def _box(self, title: Block, waiting: list[Block]) -> list[Block]:
        """Sift a box inside a list or a quote, which the outline doesn't enter."""
        content, depth = list[Block](), 1
        while waiting:
            block = waiting.pop()
            depth += (block.level == BOX) - (block.kind == "end")
            if not depth:
                break
            content.append(block)
        named = role_of(title.text)
        role = Role.WARNING if title.info == "warning" else named
        label = [Block("label", title.text)] * bool(title.text and not named)
        if role in ASIDES and role is not Role.NOTE:
            self.found.append((role, render([*label, *content])))
            return []
        kept = self.sift(content)
        return [*label, *kept] if kept else []

    def _script(self, code: Block) -> list[Block]:
        """Copy the warnings in a script's comments, and take out what follows "# rollback:"."""
        lines: dict[Role | None, list[str]] = {None: []}
        role = None
        for line in code.text.split("\n"):
            if comment := _COMMENT.match(line):
                said = comment[1].strip()
                role = role_of(said) or label_of(said)[0] or cue_of(said)
                role = role if role in _NOT_TO_RUN else None
                warns = is_marked(said) or (forbids(said) and may_warn(said))
                if warns and not role and not self._is_message(said):
                    self.found.append((Role.WARNING, label_of(said)[1]))
            lines.setdefault(role, []).append(line)
        own = lines.pop(None)
        self.found += [
            (r, render([replace(code, text="\n".join(t))])) for r, t in lines.items() if r
        ]
        return [replace(code, text="\n".join(own).strip("\n"))] if lines else [code]

    def _warns(self, quote: Block) -> bool:
        first = quote.children[0] if quote.children else quote
        text = one_line(first.text)
        if first.kind != "text" or self._is_message(text):
            return False
        return any(self._is_warning(one, first, False) for one in sentences(text))

    def _is_message(self, text: str) -> bool:
        return is_mostly_one_of(self.messages, text)

    def _is_warning(self, sentence: str, block: Block, in_item: bool) -> bool:
        if is_warning(sentence, among_steps=self.among_steps) or says_deprecated(sentence):
            return not self._is_message(sentence)
        if (
            self.is_eager
            and not (in_item and self.beside_list)
            and may_warn(sentence)
            and not sentence.endswith((":", "?"))
        ):
            return not self._is_message(sentence)
        if (self.before_steps or self.beside_list) and not in_item and is_condition(sentence):
            return not sentence.endswith(":")
        is_stressed = sentence.isupper() or any(
            sentence.rstrip(".!") in bold
            or (5 * len(bold) > 4 * len(sentence) and bold in sentence)
            for bold in map(one_line, block.bold)
        )
        if not is_stressed or count_words(sentence) < 4 or sentence.endswith((":", "?")):
            return False
        if in_item:  # A step may start with its gist in bold.
            return not is_command(sentence) and not one_line(block.text).startswith(sentence)
        return not self._is_message(sentence) and (
            not is_command(sentence) or bool(_FIRST.search(sentence)) or not self.among_steps
        )

    def _text(self, block: Block, waiting: list[Block], in_item: bool) -> list[Block]:
        runs: list[tuple[Role | None, list[str]]] = []
        runs_on = False  # Whether a label or a sign holds for the rest of the paragraph.
        parts = list(filter(None, sentences(one_line(block.text))))
        for number, sentence in enumerate(parts):
            role, said = label_of(sentence)
            # What a step or a rollback expects to see stays with it.
            is_other = role is Role.VERIFY and (self.only_warnings or in_item)
            if role is Role.NOTE or is_other or self._is_message(sentence):
                role, said = None, sentence
            if role:
                runs_on = True
            elif not runs_on:
                role = self._role(sentence, block, in_item and not number)
            last = runs[-1][0] if runs else None
            runs_on |= bool(role) and self.beside_list and not said.endswith(":")
            may_be_step = self.among_steps and not (self.beside_list and runs_on)
            if role is Role.WARNING and may_be_step and _is_also_a_step(said, in_item, waiting):
                self.found.append((role, said))
                role, runs_on = None, False
            elif not role and (runs_on or last is Role.ROLLBACK or not is_instruction(sentence)):
                role = last  # A warning's reason mostly follows it.
            if role is Role.WARNING and runs and not last and _refers_back(said, runs[-1][1][-1]):
                said = f"{runs[-1][1].pop()} {said}"
            if not runs or role is not last:
                runs.append((role, []))
            runs[-1][1].append(said)
        if not any(role for role, _ in runs):
            return [block] * bool(runs)
        for run in runs:
            if role := run[0]:
                text = Block("text", " ".join(run[1]))
                leads = text.text.endswith(":")
                owns = leads or role not in CAUTIONS or (in_item and len(runs) == 1 and not runs_on)
                more = _attached(waiting, lists=leads) if owns and run is runs[-1] else []
                self.found.append((role, render([text, *more])))
        rest = " ".join(sentence for role, run in runs if not role for sentence in run)
        return [replace(block, text=rest)] * bool(rest)

    def _role(self, sentence: str, block: Block, starts_item: bool) -> Role | None:
        if self._is_warning(sentence, block, starts_item):
            return Role.WARNING
        cue = None if self.only_warnings else cue_of(sentence)
        if cue is Role.FAILED or (self.among_steps and cue):
            return cue
        return None

    def _copy_from_cells(self, table: Block) -> None:
        for row in table.children:
            inner = replace(self, found=[], only_warnings=True, before_steps=False)
            inner.sift(row.children)
            if any(role is Role.WARNING for role, _ in inner.found):
                cells = (one_line(render([cell])) for cell in row.children)
                self.found.append((Role.WARNING, " | ".join(filter(None, cells))))
            self.found += [one for one in inner.found if one[0] is not Role.WARNING]


def is_mostly_one_of(messages: Collection[str], text: str) -> bool:
    return any(one in text and 2 * len(one) > len(text) for one in messages)


def _attached(waiting: list[Block], *, lists: bool) -> list[Block]:
    """Remove and return the code, and perhaps the list, that a paragraph leads in to."""
    found = []
    while waiting and waiting[-1].kind == "code":
        found.append(waiting.pop())
    if lists and not found and waiting and waiting[-1].kind in ("list", "table"):
        found.append(waiting.pop())
    return found


def _under_label(label: Block, waiting: list[Block]) -> str:
    """Remove and return the paragraph after a lone "WARNING", or its lines in capitals."""
    lines: list[str] = []
    while waiting and waiting[-1].kind == "text" and (not lines or waiting[-1].text.isupper()):
        lines.append(waiting.pop().text)
    return one_line(" ".join(lines)) or label.text


def _refers_back(warning: str, before: str) -> bool:
    """Return whether it is like "This is not permitted", after a sentence that is no step."""
    start = " ".join(warning.split()[:6])
    is_pointing = re.search(r"(?i)\b(?:this|that|it|so)\b", start) or count_words(warning) < 3
    return bool(is_pointing) and not is_instruction(before)


def _has_instruction(text: str) -> bool:
    return any(is_instruction(one) for one in sentences(text)) or text.startswith("`")


def _is_also_a_step(sentence: str, in_item: bool, waiting: list[Block]) -> bool:
    """Return whether a warning says what to do as well: "Restart it, but never the primary"."""
    if is_marked(sentence):
        return False
    if sentence.endswith(":") and waiting and waiting[-1].kind == "list" and not waiting[-1].start:
        return False
    has_other = re.search(r"\binstead\b(?! of)|[;,] (?:just|use|run) ", sentence)
    commands = is_command(sentence) and not forbids(" ".join(sentence.split()[:3]))
    leads = sentence.endswith(":") and not forbids(sentence)
    return bool(has_other) or leads or (commands and (in_item or not _FIRST.search(sentence)))
