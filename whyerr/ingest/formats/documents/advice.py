"""Tell a fix from an explanation where no subheading does, and split a fix into steps."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from whyerr.ingest.formats.documents.blocks import CODE_SPAN, Block, one_line, render, walk
from whyerr.ingest.formats.documents.cautions import cue_of, forbids, is_warning, label_of
from whyerr.ingest.formats.documents.classify import (
    is_input,
    is_instruction,
    is_suggestion,
    sentences,
)
from whyerr.ingest.formats.documents.code_blocks import block_messages
from whyerr.ingest.formats.documents.roles import Role

_EXPLAINS = re.compile(
    r"(?:This|The|That|Another|A similar) (?:\w+ )?(?:error|warning|message|issue|problem|cause"
    r"|reason|means|happens|occurs|is because)\b|Erroneous|See also|Related|Impact:"
    r"|There (?:are|can be) (?:\w+ ){0,2}(?:reasons|causes)",
)
_SHOWS_ERROR = re.compile(r"\b(?:error|warning|message|fails?|raises?)\b[^.]{0,60}:$", re.I)
_NUMBERED = re.compile(
    r"(?:\(?[a-h]\)|(?:(?i:step) )?(\d{1,3})(?:[a-h]?[.:)]|(?= [A-Z][a-z]))"
    r"|\d\d?(?:\.\d\d?)+\.?(?= [A-Z])) +(?=\S)"
)
_SHOWS = re.compile(
    r"\b(?:output|(?:this|an) example|(?:can|will|might|may|should) see|looks? like|returns"
    r"|succeeds"
    r"|now works?|should work|messages?|indication)\b[^.]*[.:]?$",
    re.I,
)
_OF_CAUSES = re.compile(r"\b(?:causes|reasons|conditions|symptoms|when|because)\b[^.]*:$", re.I)
_SHOWS_FIX = re.compile(r"(?:Correct(?:ed)?|Good|Fixed|After|Working)\b[^.]{0,30}:$")


def split_advice(blocks: list[Block]) -> tuple[list[Block], list[Block]]:
    """Return (explanation, advice). Advice runs on until a paragraph plainly explains again."""
    explanation: list[Block] = []
    advice: list[Block] = []
    advising = False
    for passage in _passages(blocks):
        labels = [block for block in passage[:-1] if block.kind == "label"]
        first, *rest = passage[len(labels) :]
        for title in (render([label]) for label in labels):
            advising = _advises(title) or (advising and not _EXPLAINS.match(title))
        if first.kind != "text":
            is_script = first.language in ("sh", "bash") and not block_messages(first, False)
            advising = advising or is_procedure(first) or is_script
            (advice if advising else explanation).extend(passage)
            continue
        text = one_line(first.text)
        parts = list(sentences(text))
        advising = advising and not _EXPLAINS.match(text)
        start = 0 if advising else _first_advice(parts, rest)
        advising = advising or any(map(is_instruction, parts[start:]))
        if start == 0:
            advice += passage
        elif start == len(parts):
            instructs = rest and is_procedure(rest[0])
            explanation += [*labels, first] if instructs else passage
            advice += rest if instructs else []
        else:
            explanation += [*labels, replace(first, text=" ".join(parts[:start]))]
            advice += [replace(first, text=" ".join(parts[start:])), *rest]
    return explanation, advice


@dataclass
class Step:
    blocks: list[Block]
    number: int | None = None  # The one that its author gave it.
    is_listed: bool = False


def grouped(blocks: list[Block], *, as_written: bool = True) -> list[Step]:
    """Return a step for each paragraph or list item, with its label and the code after it."""
    found: list[Step] = []
    waiting = False  # Whether the last step only leads in to what comes next.
    for block in blocks:
        is_led = waiting and block.kind == "list"
        if is_led and not as_written and _warns_of(found[-1].blocks[-1], block):
            found[-1].blocks.append(block)
            waiting = False
        elif not as_written and block.kind == "list" and _describes(block, found[-1:] * waiting):
            found += [Step([])] * (not waiting)
            found[-1].blocks.append(block)
            waiting = False
        elif numbered := not as_written and block.kind == "text" and _NUMBERED.match(block.text):
            text = replace(block, text=block.text[numbered.end() :])
            found.append(Step([text], int(numbered[1] or len(found) + 1), is_listed=True))
            waiting = text.text.endswith(":")
        elif block.kind == "list" and not (is_led and (found[-1].number or _is_enumeration(block))):
            for at, item in enumerate(block.children):
                lead = found.pop().blocks if waiting else []
                number = None if block.start is None else block.start + at
                found.append(Step([*lead, *item.children], number, is_listed=True))
                waiting = False
        else:
            if not found or not (waiting or block.kind in ("code", "table", "omitted")):
                found.append(Step([]))
            found[-1].blocks.append(block)
            waiting = block.kind == "label" or (block.kind == "text" and block.text.endswith(":"))
    return found


def steps(blocks: list[Block]) -> list[str]:
    return [text for step in grouped(blocks) if (text := render(step.blocks))]


def advises(blocks: list[Block], has_list: bool = False) -> bool:
    """Return whether the blocks give something to do. Beside a list of steps, a hint gives none."""
    shows = False  # Whether the text before says that code is only there to be looked at.
    for block in walk(blocks):
        if block.kind == "code" and not shows and (block is blocks[0] or _is_typed(block)):
            return True
        text = one_line(block.text) if block.kind in ("text", "label") else ""
        shows = bool(_SHOWS.search(text[-200:])) if text else shows
        if label_of(text)[0] is Role.NOTE:
            return False
        span = CODE_SPAN.match(text)
        if span and (span.end() + 1 >= len(text) or (" " in span[2] and is_input(span[2]))):
            return True
        for sentence in sentences(text):
            if _advises(sentence) or (not has_list and is_suggestion(sentence)):
                return True
    return False


def is_procedure(block: Block) -> bool:
    """Return whether the block is a list of things to do."""
    if block.kind != "list":
        return False
    return _instructs(block) or _count_instructions(block) > (block.start is None)


def _describes(block: Block, lead: list[Step]) -> bool:
    """Return whether a list gives causes or facts, and nothing to do."""
    if any(advises(item.children) for item in block.children):
        return False
    return block.start is None or any(_OF_CAUSES.search(one.blocks[-1].text) for one in lead)


def _is_typed(code: Block) -> bool:
    lines = (line.strip() for line in code.text.split("\n", 20)[:20])
    is_shell = code.language in ("sh", "bash", "shell", "powershell", "sql")
    return is_shell or any(line.startswith("$ ") or is_input(line) for line in lines)


def _warns_of(lead: Block, block: Block) -> bool:
    """Return whether a list belongs to a lead such as "Never do these:", and so holds no steps."""
    *_, last = sentences(one_line(lead.text))
    role = label_of(f"{last} …")[0] or cue_of(last)
    if role in (Role.FORBIDDEN, Role.FAILED, Role.ROLLBACK) or forbids(last):
        return block.start is None or not re.search(r"\binstead\b|\bjust\b", last, re.I)
    return block.start is None and (role not in (None, Role.NOTE) or is_warning(last))


def _advises(sentence: str) -> bool:
    return is_instruction(sentence) or bool(_SHOWS_FIX.match(sentence))


def _first_advice(parts: list[str], following: list[Block]) -> int:
    """Return the position of the first sentence that advises, or their count if none does."""
    for number, sentence in enumerate(parts):
        if _advises(sentence):
            return number
        if is_suggestion(sentence) and not (following and _SHOWS_ERROR.search(parts[-1][-100:])):
            return number
    return len(parts)


def _passages(blocks: list[Block]) -> Iterator[list[Block]]:
    """Yield each block together with the labels before it and the code, quotes and lists after."""
    passage: list[Block] = []
    for block in blocks:
        if passage and passage[-1].kind != "label":
            is_led = block.kind == "list" and passage[-1].text.endswith(":")
            if not (is_led or block.kind in ("code", "quote", "table")):
                yield passage
                passage = []
        passage.append(block)
    if passage:
        yield passage


def _instructs(block: Block) -> bool:
    return 2 * _count_instructions(block) >= max(1, len(block.children))


def _count_instructions(block: Block) -> int:
    texts = (one_line(item.children[0].text) for item in block.children if item.children)
    return sum(is_instruction(next(sentences(text))) for text in texts)


def _is_enumeration(block: Block) -> bool:
    """Return whether a list completes a sentence, rather than giving things to do."""
    has_code = any(inner.kind == "code" for inner in walk([block]))
    return block.start is None and not has_code and not _instructs(block)
