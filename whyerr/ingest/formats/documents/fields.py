"""Turn a section's parts into a record's fields."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby, takewhile
from typing import Any

from whyerr.ingest.formats.documents import error_codes
from whyerr.ingest.formats.documents.advice import steps
from whyerr.ingest.formats.documents.blocks import CODE_SPAN, Block, one_line, render, without_ticks
from whyerr.ingest.formats.documents.facts import is_metadata, listed_codes, owner_in
from whyerr.ingest.formats.documents.messages import exact_messages, tidy
from whyerr.ingest.formats.documents.outline import Node, Section
from whyerr.ingest.formats.documents.roles import Role
from whyerr.ingest.formats.documents.runbooks import runbook_fields
from whyerr.ingest.formats.documents.sorting import Piece, Sorter

_URL = re.compile(r"https?://(?:[^\s()<>`]|\([^\s()]{0,100}\))*[^\s()<>`.,;:](?:\(\w+\))?")
_COVER_LABEL = re.compile(r"(?:Audience|Author|Maintainer|Priority|Service|Team|Version)s?: ")
_NAME = re.compile(r"[\w.:-]{4,100}")
_ALERTS = re.compile(r"\b(?:alerts?|alarms?|fir(?:es|ed|ing)|page[sd] (?:by|for|with))\b", re.I)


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


def pieces_of(section: Section, messages: list[str], as_written: bool) -> list[Piece]:
    left_out = (Role.REPRODUCTION, Role.REPAIR) if reproduction_of(section) else ()

    def pruned(node: Node) -> Node:
        content: list[Block | Node] = [
            pruned(part) if isinstance(part, Node) else part
            for part in node.content
            if (part.role not in left_out if isinstance(part, Node) else not is_metadata(part))
        ]
        return replace(node, content=content)

    return Sorter(messages, as_written).sort(pruned(section.node))


def fields_of(
    section: Section,
    messages: list[str],
    pieces: list[Piece],
    shared: dict[str, Any],
    more_codes: list[str],
) -> dict[str, Any]:
    """Return the record's fields. `shared` has the document's, and the section's owner wins."""
    title = without_ticks(section.node.title) or section.file_name or "Untitled"
    blocks = [block for _, part in section.parts for block in part]
    codes = list(
        dict.fromkeys([*_codes(section, blocks, messages), *filter(_NAME.fullmatch, more_codes)])
    )
    fields = {
        "title": title,
        "errorMessage": messages[0] if messages else tidy(title) or title,
        "otherMessages": messages[1:],
        "errorCode": codes[0] if codes else None,
        "otherCodes": codes[1:],
        **_prose(pieces, messages),
        **runbook_fields(pieces),
        **shared,
        "owner": owner_in(blocks) or shared.get("owner"),
    }
    if fields.get("pageTitle") == title:
        del fields["pageTitle"]
    return {name: value for name, value in fields.items() if value}


def _codes(section: Section, blocks: list[Block], messages: list[str]) -> list[str]:
    node, in_manual, name = section.node, section.in_manual, section.file_name or ""
    found = [code for block in blocks for code in listed_codes(block)]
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
    return [*found, *_alerts(section)]


def _alerts(section: Section) -> Iterator[str]:
    """Yield the alerts that the opening or the symptoms name, as in "`DiskFull` fires"."""
    text = render([*section.blocks(None)[:3], *section.blocks(Role.SYMPTOM)])[:5000]
    for span in CODE_SPAN.finditer(text):
        around = text[max(0, span.start() - 30) : span.end() + 30]
        if error_codes.is_alert(span[2]) and _ALERTS.search(around):
            yield span[2]


def _prose(pieces: list[Piece], messages: list[str]) -> dict[str, Any]:
    has_meaning = any(one.role is Role.MEANING for one in pieces)
    explanation: list[Block] = []
    examples: list[Block] = []  # They follow the explanation, which a reader wants first.
    impact: list[Block] = []
    causes: list[Block] = []
    situations: list[str] = []
    tips: list[str] = []
    reference = None
    for role, run in groupby(pieces, lambda one: one.role):
        blocks = [block for one in run for block in one.blocks]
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
        elif role is Role.CAUSE and has_meaning:
            causes += blocks
        elif role is Role.PREVENTION:
            tips += steps(blocks)
        elif role is Role.REFERENCE:
            text = render(blocks)
            url = _URL.search(text)
            reference = reference or (url and url[0])
            if text and text.lstrip("- ") != reference:
                examples += [Block("label", "See also"), *blocks]
        elif role is None and not explanation:
            # A cover's lines, such as "Version 3.2", explain nothing.
            cover = list(takewhile(_is_cover_line if has_meaning else _is_labelled, blocks))
            examples += cover
            explanation += blocks[len(cover) :]
        elif role is Role.IMPACT and not explanation:  # "Severity: high" is no opening.
            impact += blocks
        elif role in (None, Role.MEANING, Role.IMPACT, Role.CAUSE, Role.REPRODUCTION):
            explanation += blocks
    return {
        "documentation": render([*explanation, *impact, *examples]),
        "triggerScenarios": render(causes),
        "commonSituations": "\n".join(situations),
        "preventionTips": tips,
        "reference": reference,
    }


def _is_cover_line(block: Block) -> bool:
    is_short = block.kind == "text" and len(block.text) < 80
    return (is_short and not block.text.endswith((".", ":"))) or _is_labelled(block)


def _is_labelled(block: Block) -> bool:
    return block.kind == "text" and bool(_COVER_LABEL.match(block.text))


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
