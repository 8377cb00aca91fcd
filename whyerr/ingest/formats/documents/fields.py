"""Turn a section's parts into a record's fields."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from whyerr.ingest.formats.documents import error_codes
from whyerr.ingest.formats.documents.advice import split_advice, steps
from whyerr.ingest.formats.documents.blocks import CODE_SPAN, Block, one_line, render, without_ticks
from whyerr.ingest.formats.documents.messages import exact_messages, tidy
from whyerr.ingest.formats.documents.outline import Part, Section
from whyerr.ingest.formats.documents.roles import Role
from whyerr.ingest.formats.documents.subheadings import METADATA

_URL = re.compile(r"https?://(?:[^\s()<>`]|\([^\s()]{0,100}\))*[^\s()<>`.,;:](?:\(\w+\))?")


@dataclass(frozen=True)
class Reproduction:
    """Two shell scripts: one causes the error with the tools in `needs`, and one fixes it."""

    needs: tuple[str, ...]
    script: str
    repair: str


def reproduction_of(section: Section) -> Reproduction | None:
    script, repair = (
        next((block for block in section.blocks(role) if block.kind == "code"), None)
        for role in (Role.REPRODUCTION, Role.REPAIR)
    )
    needs = re.search(r"\bneeds=(\S*)", script.info) if script else None
    if not (script and repair and needs):
        return None
    tools = tuple(filter(None, needs[1].split(",")))
    return Reproduction(tools, script.text + "\n", repair.text + "\n")


def owner_in(blocks: list[Block]) -> str | None:
    matches = (METADATA.match(block.text) for block in blocks if block.kind == "text")
    return next((without_ticks(m[2]).rstrip(".") for m in matches if m and m[1]), None)


def fields_of(section: Section, messages: list[str], shared: dict[str, Any]) -> dict[str, Any]:
    """Return the record's fields. `shared` has the document's, and the section's owner wins."""
    title = without_ticks(section.node.title) or section.file_name or "Untitled"
    blocks = [block for _, part in section.parts for block in part]
    codes = _codes(section, blocks, messages)
    left_out = (Role.REPRODUCTION, Role.REPAIR) if reproduction_of(section) else ()
    parts = [
        (role, [block for block in part if not _is_metadata(block)])
        for role, part in section.parts
        if role not in left_out
    ]
    fields = {
        "title": title,
        "errorMessage": messages[0] if messages else tidy(title) or title,
        "otherMessages": messages[1:],
        "errorCode": codes[0] if codes else None,
        "otherCodes": codes[1:],
        **_prose(parts, messages),
        **shared,
        "owner": owner_in(blocks) or shared.get("owner"),
    }
    return {name: value for name, value in fields.items() if value}


def _listed_codes(block: Block) -> list[str]:
    """Return the codes of a "Codes: …" line, if it holds nothing else."""
    match = METADATA.match(block.text) if block.kind == "text" else None
    if not match or match[1]:
        return []
    if not CODE_SPAN.sub("", match[2]).strip(",. "):
        return [span[2].strip() for span in CODE_SPAN.finditer(match[2])]
    codes = [code.strip() for code in match[2].rstrip(".").split(",")]
    return codes if all(re.fullmatch(r"[\w.:-]+", code) for code in codes) else []


def _is_metadata(block: Block) -> bool:
    return bool(owner_in([block]) or _listed_codes(block))


def _codes(section: Section, blocks: list[Block], messages: list[str]) -> list[str]:
    node, in_manual, name = section.node, section.in_manual, section.file_name or ""
    found = [code for block in blocks for code in _listed_codes(block)]
    found += error_codes.title_codes(node.title, in_manual) + error_codes.title_codes(
        node.heading.text, in_manual
    )
    words = set(re.findall(r"\w+", node.title.lower()))
    found += [c for c in error_codes.anchor_codes(node.heading.names, in_manual) if c not in words]
    # A program links to the document that explains "this error" by the file's name.
    titles = " ".join(child.title.lower() for child in node.children)
    is_linked = error_codes.is_slug(name) and re.search(r"\bthis (?:error|warning|message)", titles)
    if error_codes.is_code(name) or error_codes.is_alert(name) or is_linked:
        found.append(name)
    if not found and not any(map(exact_messages, section.blocks(Role.SYMPTOM))):
        found += error_codes.codes_in(" ".join([node.title, *messages[:2]]))
    return list(dict.fromkeys(found))


def _prose(parts: list[Part], messages: list[str]) -> dict[str, Any]:
    roles = {role for role, blocks in parts if blocks}
    has_fix = bool(roles & {Role.FIX, Role.REPAIR})
    explanation: list[Block] = []
    examples: list[Block] = []  # They follow the explanation, which a reader wants first.
    causes: list[Block] = []
    situations: list[str] = []
    solutions: list[str] = []
    tips: list[str] = []
    reference = None
    for role, blocks in parts:
        if role in (None, Role.SYMPTOM, Role.MEANING, Role.CAUSE) and not has_fix:
            blocks, advice = split_advice(blocks)
            solutions += steps(advice)
        if role is Role.SYMPTOM:
            described = []
            for block in _beyond_messages(blocks, set(messages)):
                if block.kind == "text" and not exact_messages(block):
                    described.append(Block("text", block.text.removesuffix(":")))
                else:
                    examples.append(block)
            situations += steps(described)
        elif role is Role.PLAIN_WORDS:
            situations += steps(blocks)
        elif role is Role.CAUSE and Role.MEANING in roles:
            causes += blocks
        elif role in (Role.DIAGNOSIS, Role.FIX, Role.REPAIR):
            lead = 0 if explanation or solutions else _explaining_lead(blocks)
            explanation += blocks[:lead]
            solutions += steps(blocks[lead:])
        elif role is Role.PREVENTION:
            tips += steps(blocks)
        elif role is Role.REFERENCE:
            text = render(blocks)
            url = _URL.search(text)
            reference = reference or (url and url[0])
            if text and text.lstrip("- ") != reference:
                examples += [Block("label", "See also"), *blocks]
        else:
            explanation += blocks
    return {
        "documentation": render([*explanation, *examples]),
        "triggerScenarios": render(causes),
        "commonSituations": "\n".join(situations),
        "solutions": solutions,
        "preventionTips": tips,
        "reference": reference,
    }


def _explaining_lead(blocks: list[Block]) -> int:
    """Return how many of a fix's first paragraphs only explain the cause."""
    explanation, advice = split_advice(blocks)
    count = 0
    for block, explains, after in zip(blocks, explanation, blocks[1:], strict=False):
        if block is not explains or {block.kind, after.kind} != {"text"}:
            break
        count += 1
    return count if advice else 0


def _beyond_messages(blocks: list[Block], messages: set[str]) -> Iterator[Block]:
    """Yield the blocks that hold more than the messages, with lists flattened."""
    for block in blocks:
        if block.kind == "list":
            for item in block.children:
                yield from _beyond_messages(item.children, messages)
        elif not _is_only_messages(block, messages):
            yield block


def _is_only_messages(block: Block, messages: set[str]) -> bool:
    if block.kind == "quote":
        return all(_is_only_messages(inner, messages) for inner in block.children)
    if block.kind == "code":
        lines = set(filter(None, map(one_line, block.text.split("\n"))))
        return lines <= messages or one_line(block.text) in messages
    return block.kind == "text" and one_line((exact_messages(block) or [block.text])[0]) in messages
