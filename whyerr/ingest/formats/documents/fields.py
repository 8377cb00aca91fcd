"""A problem's parts as a record's fields."""

import re
from dataclasses import dataclass
from typing import Any

from whyerr.ingest.formats.documents.advice import split_advice, steps
from whyerr.ingest.formats.documents.blocks import CODE_SPAN, Block, one_line, render, without_ticks
from whyerr.ingest.formats.documents.codes import (
    anchor_codes,
    codes_in,
    is_alert,
    is_code,
    is_slug,
    title_codes,
)
from whyerr.ingest.formats.documents.entry import Entry, Part
from whyerr.ingest.formats.documents.labels import FACT
from whyerr.ingest.formats.documents.messages import exact_messages, tidied
from whyerr.ingest.formats.documents.roles import Role
from whyerr.ingest.formats.documents.titles import Scope

_URL = re.compile(r"https?://(?:[^\s()<>`]|\([^\s()]{0,100}\))*[^\s()<>`.,;:](?:\(\w+\))?")


@dataclass(frozen=True)
class Reproduction:
    """Shell scripts: one that meets the error with the tools in `needs`, and one that fixes it."""

    needs: tuple[str, ...]
    script: str
    repair: str


def reproduction_of(entry: Entry) -> Reproduction | None:
    script, repair = (
        next((block for block in entry.blocks(role) if block.kind == "code"), None)
        for role in (Role.REPRODUCTION, Role.REPAIR)
    )
    needs = re.search(r"\bneeds=(\S*)", script.info) if script else None
    if not (script and repair and needs):
        return None
    tools = tuple(filter(None, needs[1].split(",")))
    return Reproduction(tools, script.text + "\n", repair.text + "\n")


def owner_in(blocks: list[Block]) -> str | None:
    facts = (FACT.match(block.text) for block in blocks if block.kind == "text")
    return next((without_ticks(fact[2]).rstrip(".") for fact in facts if fact and fact[1]), None)


def fields_of(entry: Entry, messages: list[str], shared: dict[str, Any]) -> dict[str, Any]:
    """`shared` are the page's, which a section's own override."""
    title = without_ticks(entry.node.title) or entry.file_name or "Untitled"
    blocks = [block for _, part in entry.parts for block in part]
    codes = _codes(entry, blocks, messages)
    left_out = (Role.REPRODUCTION, Role.REPAIR) if reproduction_of(entry) else ()
    parts = [
        (role, [block for block in part if not _is_fact(block)])
        for role, part in entry.parts
        if role not in left_out
    ]
    fields = {
        "title": title,
        "errorMessage": messages[0] if messages else tidied(title) or title,
        "otherMessages": messages[1:],
        "errorCode": codes[0] if codes else None,
        "otherCodes": codes[1:],
        **_prose(parts, messages),
        **shared,
        "owner": owner_in(blocks) or shared.get("owner"),
    }
    return {name: value for name, value in fields.items() if value}


def _listed_codes(block: Block) -> list[str]:
    """Those of a "Codes: …" line, if it holds nothing else."""
    fact = FACT.match(block.text) if block.kind == "text" else None
    if not fact or fact[1]:
        return []
    if not CODE_SPAN.sub("", fact[2]).strip(",. "):
        return [span[2].strip() for span in CODE_SPAN.finditer(fact[2])]
    codes = [code.strip() for code in fact[2].rstrip(".").split(",")]
    return codes if all(re.fullmatch(r"[\w.:-]+", code) for code in codes) else []


def _is_fact(block: Block) -> bool:
    return bool(owner_in([block]) or _listed_codes(block))


def _codes(entry: Entry, blocks: list[Block], messages: list[str]) -> list[str]:
    node, in_manual, name = entry.node, entry.scope is Scope.ERRORS, entry.file_name or ""
    found = [code for block in blocks for code in _listed_codes(block)]
    found += title_codes(node.title, in_manual) + title_codes(node.heading.text, in_manual)
    words = set(re.findall(r"\w+", node.title.lower()))
    found += [c for c in anchor_codes(node.heading.names, in_manual) if c not in words]
    # A program links to the page that explains "this error" by the page's name.
    titles = " ".join(child.title.lower() for child in node.children)
    is_linked = is_slug(name) and re.search(r"\bthis (?:error|warning|message)", titles)
    if is_code(name) or is_alert(name) or is_linked:
        found.append(name)
    if not found and not any(map(exact_messages, entry.blocks(Role.SYMPTOM))):
        found += codes_in(" ".join([node.title, *messages[:2]]))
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
            told, shown = _symptom(blocks, messages)
            situations += steps(told)
            examples += shown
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
    """How many paragraphs of a fix only give the cause, on a page that gives it nowhere else."""
    explanation, advice = split_advice(blocks)
    count = 0
    for block, explains, after in zip(blocks, explanation, blocks[1:], strict=False):
        if block is not explains or {block.kind, after.kind} != {"text"}:
            break
        count += 1
    return count if advice else 0


def _symptom(blocks: list[Block], messages: list[str]) -> tuple[list[Block], list[Block]]:
    """What a symptom tells in words, and its examples that show more than the messages."""
    told: list[Block] = []
    shown: list[Block] = []
    known = set(messages)
    for block in blocks:
        if block.kind == "list":
            items = [item for item in block.children if not _adds_nothing(item.children, known)]
            for item in items:
                more_told, more_shown = _symptom(item.children, messages)
                told += more_told
                shown += more_shown
        elif _adds_nothing([block], known):
            continue
        elif block.kind == "text" and not exact_messages(block):
            told.append(Block("text", block.text.removesuffix(":")))
        else:
            shown.append(block)
    return told, shown


def _adds_nothing(blocks: list[Block], messages: set[str]) -> bool:
    if len(blocks) != 1:
        return not blocks
    block = blocks[0]
    if block.kind == "quote":
        return all(_adds_nothing([inner], messages) for inner in block.children)
    text = one_line((exact_messages(block) or [block.text])[0]) if block.kind == "text" else ""
    if block.kind == "code":
        lines = set(filter(None, map(one_line, block.text.split("\n"))))
        return lines <= messages or one_line(block.text) in messages
    return text in messages
