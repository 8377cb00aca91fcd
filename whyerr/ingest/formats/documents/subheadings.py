"""Find the subheadings that authors write as labels, as lines in bold or as a table's rows."""

import re
from collections.abc import Iterator
from dataclasses import replace

from whyerr.ingest.formats.documents.blocks import BOLD, LABEL, Block, one_line, render
from whyerr.ingest.formats.documents.classify import count_words, says_problem
from whyerr.ingest.formats.documents.roles import Role, role_of

METADATA = re.compile(r"(?:(Owners?|Owning team)|(?:Error )?[Cc]odes?|Alert(?: ?name)?): *(\S.*)")
_LEAD = re.compile(r"\W{0,3}?([A-Z][\w '/&()-]{1,40}?)(?: ?[:?]+(?: +|$)|\.? [-–—] |\. |\.?$)")
_QUESTION = re.compile(r"(?:Q\d*|Question)[:.] +")
_ANSWER = re.compile(r"(?:A\d*|Answer): +|A\. +")


def promote_labels(blocks: list[Block]) -> Iterator[Block]:
    """Yield the blocks, with pseudo-headings for "**Cause:** …", "Q: …" and lines in bold."""
    for block in blocks:
        if block.kind == "text":
            yield from _paragraph(block)
        elif block.kind == "list" and _is_labelled_list(block):
            for item in block.children:
                yield from promote_labels(item.children)
        elif block.kind == "table" and _is_key_value_table(block):
            for row in block.children:
                name, value = render(row.children[:1]).rstrip(":"), row.children[1].children
                if role_of(name):
                    yield from [Block("heading", name, row.line, level=LABEL), *value]
                else:
                    yield Block("text", f"{name}: {render(value)}", row.line)
        else:
            yield block


def _label(line: str, block: Block) -> tuple[str, str] | None:
    """Return the role's name that starts a line of the block, and the rest of that line."""
    match = _LEAD.match(line)
    if not match or not role_of(match[1]):
        return None
    rest = line[match.end() :]
    # Unless it is in bold, "Error: …" or "Reason: …" is what some program printed.
    printed = match[1].lower() in ("error", "exception", "message", "reason", "details", "check")
    is_bold = any(match[1] == text.strip(":.? ") for text in block.bold)
    if is_bold or (":" in match[0] and not (printed and rest)):
        return match[1], rest
    return None


def _paragraph(block: Block) -> Iterator[Block]:
    run: list[str] = []
    start = block.line
    for number, line in enumerate(block.text.split("\n"), block.line):
        line = line.strip()
        label, question = _label(line, block), _QUESTION.match(line)
        is_title = number == block.line and block.bold[:1] == (line,)
        if not (label or question or is_title or METADATA.match(line)):
            answer = _ANSWER.match(line)
            run.append(line[answer.end() :] if answer else line)
            continue
        if run:
            yield replace(block, text="\n".join(run), line=start)
        run, start = [], number
        if label:
            yield Block("heading", label[0], number, level=LABEL)
            run = [label[1]] if label[1] else []
        elif question:
            yield Block("heading", line[question.end() :], number, level=BOLD)
        elif METADATA.match(line):
            yield Block("text", line, number)
        elif _is_problem(line):
            yield Block("heading", line, number, level=BOLD)
        else:
            yield Block("label", line, number)
    if run:
        yield replace(block, text="\n".join(run), line=start)


def _is_problem(line: str) -> bool:
    if line.endswith((":", "!")) or re.match(r"(?:Note|Important|Do not|Don't|Never|This)\b", line):
        return False
    return count_words(line) > 1 and (line.endswith("?") or says_problem(line))


def _is_labelled_list(block: Block) -> bool:
    firsts = [item.children[0] for item in block.children if item.children]
    found = [_label(one_line(first.text), first) for first in firsts]
    count = len(list(filter(None, found)))
    return block.start is None and bool(found and found[0]) and 2 * count >= len(found)


def _is_key_value_table(table: Block) -> bool:
    """Return whether a table has two columns, with names such as "Fix" down the first."""
    if any(len(row.children) != 2 for row in table.children):
        return False
    names = [render(row.children[:1]).rstrip(":") for row in table.children]
    roles = {role_of(name) for name in names[1:]}
    return bool(roles & {Role.CAUSE, Role.FIX}) or "Owner" in names
