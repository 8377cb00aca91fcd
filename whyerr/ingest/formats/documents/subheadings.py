"""Find the subheadings that authors write as labels or as lines in bold."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from whyerr.ingest.formats.documents.blocks import BOLD, BOX, LABEL, Block, one_line
from whyerr.ingest.formats.documents.cautions import is_marked, is_warning
from whyerr.ingest.formats.documents.classify import count_words, says_problem, sentences
from whyerr.ingest.formats.documents.code_blocks import block_messages
from whyerr.ingest.formats.documents.facts import METADATA, is_fact
from whyerr.ingest.formats.documents.roles import ASIDES, CAUTIONS, Role, is_step_title, role_of
from whyerr.ingest.formats.documents.tables import unfolded

_LEAD = re.compile(
    r"\W{0,3}?(?:[A-H]\. (?=[A-Z]{3}))?([A-Za-z][\w '’/&()-]{1,40}?)"
    r"(?: ?[:?!]+(?: +|$)|\.? [-–—] |\. |\.?$)"
)
_QUESTION = re.compile(r"(?:Q\d*|Question)[:.] +")
_ANSWER = re.compile(r"(?:A\d*|Answer): +|A\. +")


def promote_labels(blocks: list[Block]) -> Iterator[Block]:
    """Yield the blocks, with pseudo-headings for "**Cause:** …", "Q: …" and lines in bold.

    "Warning:" and "Note:" interrupt a part and don't end it, so they open a box.
    """
    opened: Role | None = None
    last = None  # The last block in that box.
    for block in _promoted(_with_plain_titles(blocks)):
        is_led = last is None or last.text.endswith(":") or block.kind == "code"
        is_next = block.start is not None or block.kind == "label" or opened is Role.NOTE
        is_next |= block.kind == "text" and is_step_title(block.text)
        if opened and (block.kind in ("heading", "end") or (is_next and not is_led)):
            opened = None
            yield Block("end")
        role = role_of(block.text) if block.level == LABEL else None
        opens = role in (*CAUTIONS, Role.NOTE)
        opened, last = (role, None) if opens else (opened, block)
        yield replace(block, level=BOX) if opens else block
    yield from [Block("end")] * bool(opened)


def _with_plain_titles(blocks: list[Block]) -> list[Block]:
    """In notes without headings, take a few words above each of several errors for its title."""
    if sum(0 < block.level < BOX for block in blocks) > 1:
        return blocks
    titles = {
        id(block)
        for block, after in pairwise(blocks)
        if block.kind == "text" and re.fullmatch(r"[^\n]{2,60}[^\s.:!,]", block.text)
        if after.kind == "code" and block_messages(after, False) and not role_of(block.text)
    }
    return [
        Block("heading", b.text, b.line, level=BOLD) if len(titles) > 1 and id(b) in titles else b
        for b in blocks
    ]


def _promoted(blocks: list[Block]) -> Iterator[Block]:
    for block in blocks:
        if block.kind == "text" and block.text.strip():
            yield from _paragraph(block)
        elif block.kind == "list" and _is_labelled_list(block):
            for item in block.children:
                yield from _promoted(item.children)
        elif block.kind == "table":
            yield from unfolded(block)
        else:
            yield block


def _label(line: str, block: Block) -> tuple[str, str] | None:
    """Return the role's name that starts a line of the block, and the rest of that line."""
    match = _LEAD.match(line)
    if not match or not role_of(match[1]) or is_fact(line):
        return None
    if match[1][0].islower() and not block.text.lstrip()[0].islower():
        return None  # A sentence that is wrapped there.
    rest = line[match.end() :]
    # Unless it is in bold, "Error: …" or "Reason: …" is what some program printed.
    printed = match[1].lower() in ("error", "exception", "message", "reason", "details", "check")
    is_bold = any(match[1] == re.sub(r"^\W+|[:.? ]+$", "", text) for text in block.bold)
    is_alone = not rest and (line.isupper() or match[1] == block.text.strip())
    if is_bold or is_alone or (":" in match[0] and not (printed and rest)):
        return match[1], rest
    return None


def _paragraph(block: Block) -> Iterator[Block]:
    run: list[str] = []
    start, struck = block.line, block.struck
    for number, line in enumerate(block.text.split("\n"), block.line):
        line = line.strip()
        label, question = _label(line, block), _QUESTION.match(line)
        is_title = number == block.line and block.bold[:1] == (line,)
        if not (label or question or is_title or is_fact(line) or is_marked(line)):
            answer = _ANSWER.match(line)
            run.append(line[answer.end() :] if answer else line)
            continue
        if run:
            yield replace(block, text="\n".join(run), line=start, struck=struck)
            struck = ()
        run, start = [], number
        if label and label[1] and role_of(label[0]) in ASIDES:
            run = [": ".join(label)]  # It holds for this paragraph only.
        elif label:
            yield Block("heading", label[0], number, level=LABEL)
            run = [label[1]] if label[1] else []
        elif question:
            yield Block("heading", line[question.end() :], number, level=BOLD)
        elif is_fact(line) and (METADATA.match(line) or not is_warning(line)):
            fact, *run = sentences(line)
            yield Block("text", fact, number)
        elif not is_title or is_warning(line):
            run = [line]
        elif _is_problem(line):
            yield Block("heading", line, number, level=BOLD)
        else:
            yield Block("label", line, number, bold=block.bold)
    if run or struck:
        yield replace(block, text="\n".join(run), line=start, struck=struck)


def _is_problem(line: str) -> bool:
    if line.endswith((":", "!")) or re.match(r"(?:Note|Important|This)\b", line):
        return False
    return count_words(line) > 1 and (line.endswith("?") or says_problem(line))


def _is_labelled_list(block: Block) -> bool:
    firsts = [item.children[0] for item in block.children if item.children]
    found = [_label(one_line(first.text), first) for first in firsts]
    count = len(list(filter(None, found)))
    return block.start is None and bool(found and found[0]) and 2 * count >= len(found)
