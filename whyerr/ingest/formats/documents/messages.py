"""Find the error messages that a section quotes."""

import re
from collections import Counter
from collections.abc import Iterator
from enum import IntEnum
from itertools import takewhile

from whyerr.ingest.formats.documents.advice import is_procedure
from whyerr.ingest.formats.documents.blocks import CODE_SPAN, Block, one_line, walk, without_ticks
from whyerr.ingest.formats.documents.classify import (
    count_words,
    is_coded,
    is_command,
    is_error_line,
    is_input,
    says_error,
    sentences,
)
from whyerr.ingest.formats.documents.code_blocks import (
    block_messages,
    is_generic,
    output_lines,
    without_time,
)
from whyerr.ingest.formats.documents.error_codes import anchor_codes, title_codes
from whyerr.ingest.formats.documents.outline import Node, Section
from whyerr.ingest.formats.documents.roles import ASIDES, Role
from whyerr.ingest.formats.documents.titles import quoted_messages, title_messages

MAX_MESSAGES = 12
MAX_MESSAGE_CHARACTERS = 500


class Rank(IntEnum):
    """How sure it is that a message is the section's own. Lower is surer."""

    EXACT = 0  # Listed as a symptom, and nothing else.
    TITLE = 1
    SHOWN = 2  # In a block or a quote, as the problem's symptom.
    ASIDE = 3  # In prose, or met while diagnosing.
    GUESS = 4  # A title that may be a message.


Found = dict[str, Rank]

_ANNOUNCES = re.compile(
    r"\b(?:errors?|warnings?|messages?|exceptions?|fail\w*|traceback|complain\w*|symptoms?|panics?"
    r"|crash\w*|log lines?|logged|raises?|throws?|alerts?|alarms?)\b|\wError\b",
    re.I,
)
_HEALTHY = re.compile(
    r"\b(?:valid|happy|healthy|normal|expected|correct|successful) (?:output|response|result)"
    r"|\b(?:succe\w+|harmless|safely (?:be )?ignored?)\b",
    re.I,
)
_NOTE = re.compile(
    r"\W*(?:note|tip|info|important|caution|see|stability|good to know|last \w+|added|new in)\b"
    r"|.*\(https?://|This (?:error|issue|message)",
    re.I,
)
_SAYS = re.compile(r"(?:\w+ ){1,3}(?:says|shows|displays|reads|sees): (\w.{15,300})$")
_EXPECTS = re.compile(r"\bshould (?:then |now )?(?:log|show|print|say|read)\b")
_UNSEARCHED = {Role.PLAIN_WORDS, Role.REFERENCE, Role.PREVENTION, Role.FIX, Role.REPAIR, *ASIDES}


def find_messages(section: Section) -> Found:
    """Return the section's messages with their ranks, the surest first."""
    exact = [text for block in section.blocks(Role.SYMPTOM) for text in exact_messages(block)]
    node, in_manual = section.node, section.in_manual
    has_code = title_codes(node.title, in_manual) or anchor_codes(node.heading.names, in_manual)
    found = [(Rank.EXACT, text) for text in exact]
    # Where the author lists the exact messages, those that the prose quotes are other errors.
    if not exact:
        found += [(Rank.TITLE, text) for text in title_messages(node.title)]
    for number, (role, blocks) in enumerate(section.parts):
        if role is Role.SYMPTOM or not (exact or role in _UNSEARCHED):
            announced = role is Role.SYMPTOM or (number == 0 and bool(has_code))
            is_first = number == 0 or (role is Role.MEANING and not found)
            rank = Rank.SHOWN if role is Role.SYMPTOM or is_first else Rank.ASIDE
            found += _search(blocks, rank, role is Role.SYMPTOM, announced)
    if not found:
        found += [(Rank.SHOWN, text) for text in opening_output(node)]
    if not found:
        fix = _search(section.blocks(Role.FIX), Rank.ASIDE, False, False)
        found += [(rank, text) for rank, text in fix if is_error_line(text)]
    title = without_ticks(node.title)
    may_be_printed = (in_manual or section.file_name) and not title.endswith(("]", "?"))
    if found and may_be_printed and min(found)[0] > Rank.TITLE and count_words(title) > 3:
        found += [(Rank.GUESS, title)] if in_manual or not section.blocks(Role.SYMPTOM) else []
    return _ranked(found)


def shows_message(blocks: list[Block]) -> bool:
    """Return whether the blocks show a message before they give anything to do."""
    before = list(takewhile(lambda block: not is_procedure(block), blocks))
    found = (text for rank, text in _search(before, Rank.SHOWN, False, False) if rank is Rank.SHOWN)
    return any(_is_failure(text) for text in found)


def opening_output(node: Node) -> list[str]:
    """Return the output that stands above a list of steps: a message, whatever its words.

    In a guide, output follows the command that prints it.
    """
    opening = node.blocks[:3]
    if not any(block.kind == "code" or _SAYS.match(block.text) for block in opening):
        return []  # Most have none, and flattening costs all that is under the node.
    blocks = node.flattened()[:12]
    start = next((n for n, one in enumerate(blocks) if is_procedure(one)), None)
    for at, block in enumerate(opening[:start]):
        if start is not None and block.kind == "text" and (said := _SAYS.match(block.text)):
            return [one_line(said[1])]
        if block.kind == "code":
            is_led = start is not None or Role.FIX in node.roles
            is_led = is_led or any(map(_commands, node.blocks[at + 1 : at + 4]))
            return output_lines(block) if is_led and not any(map(_commands, blocks[:at])) else []
    return []


def _commands(block: Block) -> bool:
    return block.kind == "text" and any(map(is_command, sentences(one_line(block.text))))


def _is_failure(text: str) -> bool:
    if is_coded(text) or is_error_line(text) or _is_chained(text):
        return True
    return says_error(text) and not (is_command(text) or text.startswith("("))


def clean_messages(lines: list[str]) -> list[str]:
    """Return the lines tidied, without duplicates and within the limits."""
    return _without_fragments(_ranked([(Rank.SHOWN, line) for line in lines]))


def exact_messages(block: Block) -> list[str]:
    """Return the code spans that are a whole paragraph or list item."""
    found = []
    for text in (inner.text.strip() for inner in walk([block]) if inner.kind == "text"):
        span = CODE_SPAN.match(text)
        if span and span.end() == len(text) and not text.startswith("`$ "):
            found.append(span[2].strip())
    return found


def own_messages(sections: list[Found]) -> list[list[str]]:
    """Return each section's messages, less those that belong to another or that many show."""
    best: dict[str, Rank] = {}
    for found in sections:
        for text, rank in found.items():
            best[text] = min(rank, best.get(text, rank))
    shown = Counter(text for found in sections for text in found)

    def is_own(text: str, rank: Rank, is_first: bool) -> bool:
        if rank <= Rank.TITLE or (is_first and rank is not Rank.ASIDE):
            return True
        return best[text] == rank and (is_first or shown[text] <= 2)

    return [
        _without_fragments({t: r for n, (t, r) in enumerate(found.items()) if is_own(t, r, not n)})
        for found in sections
    ]


def tidy(message: str) -> str:
    text = without_time(one_line(message))
    text = re.sub(r"%([a-z]\w*)%", r"{\1}", text)
    text = re.sub(r"(?<![A-Za-z])(?:x{3,}|X{3,})(?![A-Za-z])", "{}", text)
    if len(text) > MAX_MESSAGE_CHARACTERS:
        return text[: MAX_MESSAGE_CHARACTERS + 1].rsplit(" ", 1)[0][:MAX_MESSAGE_CHARACTERS]
    return text


def _search(
    blocks: list[Block], rank: Rank, is_symptom: bool, announced: bool
) -> Iterator[tuple[Rank, str]]:
    """Yield the blocks' messages. `announced` means that the text before says an error follows."""
    healthy, opening = False, announced and not is_symptom
    for block in blocks:
        if block.kind == "code" and not healthy:
            said = announced and not opening
            yield from ((rank, text) for text in block_messages(block, said))
        elif block.kind == "quote":
            yield from _quote(block, rank, announced)
        elif block.kind in ("text", "label"):
            yield from _prose(block, rank, is_symptom, announced)
            ending, opening = one_line(block.text)[-160:].rpartition(". ")[2], False
            healthy = bool(_HEALTHY.search(ending))
            if count_words(ending) > 1 or block.kind == "label":  # A lone "or" changes nothing.
                announced = is_symptom or bool(_ANNOUNCES.search(ending))
        else:
            yield from _search(block.children, rank, is_symptom, is_symptom)


def _quote(quote: Block, rank: Rank, announced: bool) -> Iterator[tuple[Rank, str]]:
    for block in quote.children:
        if block.kind != "text":
            yield from _search([block], rank, False, announced)
        elif not _NOTE.match(text := one_line(block.text)[:2000]):
            for line in exact_messages(block) or _lines(block.text):
                is_caution = line.lower().startswith("warning:") and (block.bold or not announced)
                is_told = announced and count_words(text) > 2
                printed = is_error_line(line) or is_coded(line) or is_told or _is_chained(line)
                if printed and not is_caution and not is_generic(line):
                    yield rank, line


def _is_chained(line: str) -> bool:
    """Return whether a class's name starts the line, or a program's with an error after it."""
    is_program = re.match(r"(?:[a-z][\w-]*|\w+\.\w+): [a-z]", line) and says_error(line)
    return bool(is_program or re.match(r"(?:[A-Z][a-z]+){2,}(?: \d+)?: [a-z]", line))


def _lines(text: str) -> list[str]:
    """Return a paragraph as one line, or as several where a new message starts."""
    lines: list[list[str]] = []
    for line in text.split("\n"):
        if not lines or is_error_line(line.strip()):
            lines.append([])
        lines[-1].append(line)
    return [one_line(" ".join(parts)) for parts in lines]


def _prose(
    block: Block, rank: Rank, is_symptom: bool, announced: bool
) -> Iterator[tuple[Rank, str]]:
    if exact := exact_messages(block):
        is_message = is_error_line(exact[0]) or (says_error(exact[0]) and not is_input(exact[0]))
        if is_message and count_words(exact[0]) > 1:
            yield rank, exact[0]
        return
    for line in _lines(block.text):
        plain = without_time(line)
        may_be_coded = is_symptom or announced or not plain.endswith((".", ":", "?"))
        is_printed = is_error_line(plain) or (may_be_coded and is_coded(plain))
        if is_printed and not re.match(r"(?i:warning):|\w+: [`\"“]", plain):
            yield rank, plain
        elif not _EXPECTS.search(line[:300]):
            quoted = (text for text in quoted_messages(line) if not is_generic(text))
            yield from ((rank if is_symptom else Rank.ASIDE, text) for text in quoted)


def _ranked(found: list[tuple[Rank, str]]) -> Found:
    ranks: Found = {}
    seen = set()
    for rank, message in sorted(found, key=lambda pair: pair[0]):
        text = tidy(message)
        key = text if rank is Rank.EXACT else re.sub(r"[\W\d]+", " ", text.lower()).strip()
        if text and key not in seen and text not in ranks and len(ranks) < 4 * MAX_MESSAGES:
            seen.add(key)
            ranks[text] = rank
    return ranks


def _without_fragments(found: Found) -> list[str]:
    """Drop short messages that are part of a longer one, as they would match too many pastes."""
    return [
        text
        for text, rank in found.items()
        if rank is Rank.EXACT
        or count_words(text) > (3 if rank is Rank.TITLE else 5)
        or not any(text.lower() in other.lower() for other in found if len(other) > len(text))
    ][:MAX_MESSAGES]
