"""Tell a fix from an explanation where no subheading does, and split a fix into steps."""

import re
from collections.abc import Iterator
from dataclasses import replace

from whyerr.ingest.formats.documents.blocks import Block, one_line, render, walk
from whyerr.ingest.formats.documents.classify import is_instruction, is_suggestion, sentences

_EXPLAINS = re.compile(
    r"(?:This|The|That|Another|A similar) (?:\w+ )?(?:error|warning|message|issue|problem|cause"
    r"|reason|means|happens|occurs|is because)\b|Erroneous|See also|Related|Impact:"
    r"|There (?:are|can be) (?:\w+ ){0,2}(?:reasons|causes)",
)
_SHOWS_ERROR = re.compile(r"\b(?:error|warning|message|fails?|raises?)\b[^.]{0,60}:$", re.I)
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
            advising = advising or (first.kind == "list" and _instructs(first))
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
            instructs = rest and rest[0].kind == "list" and _instructs(rest[0])
            explanation += [*labels, first] if instructs else passage
            advice += rest if instructs else []
        else:
            explanation += [*labels, replace(first, text=" ".join(parts[:start]))]
            advice += [replace(first, text=" ".join(parts[start:])), *rest]
    return explanation, advice


def steps(blocks: list[Block]) -> list[str]:
    """Return a step for each paragraph or list item, with its label and the code after it."""
    found: list[list[Block]] = []
    waiting = False  # Whether the last step only leads in to what comes next.
    for block in blocks:
        if block.kind == "list" and not (waiting and _is_enumeration(block)):
            for item in block.children:
                if not waiting:
                    found.append([])
                found[-1] += item.children
                waiting = False
            continue
        if not found or not (waiting or block.kind in ("code", "table")):
            found.append([])
        found[-1].append(block)
        waiting = block.kind == "label" or (block.kind == "text" and block.text.endswith(":"))
    return [text for step in found if (text := render(step))]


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
    texts = [one_line(item.children[0].text) for item in block.children if item.children]
    return 2 * sum(is_instruction(next(sentences(text))) for text in texts) >= max(1, len(texts))


def _is_enumeration(block: Block) -> bool:
    """Return whether a list completes a sentence, rather than giving things to do."""
    has_code = any(inner.kind == "code" for inner in walk([block]))
    return block.start is None and not has_code and not _instructs(block)
