"""Recognise the subheadings and labels that name a part of a problem: Symptom, Cause, Fix…"""

import re
from collections.abc import Iterator
from dataclasses import replace
from enum import Enum
from functools import lru_cache

from whyerr.ingest.formats.documents.blocks import BOLD, LABEL, Block, one_line, render
from whyerr.ingest.formats.documents.classify import count_words, says_problem


class Role(Enum):
    """The part of a problem that a subheading or a label introduces."""

    SYMPTOM = "symptom"
    MEANING = "meaning"
    IMPACT = "impact"
    CAUSE = "cause"
    DIAGNOSIS = "diagnosis"
    FIX = "fix"
    PREVENTION = "prevention"
    PLAIN_WORDS = "plain words"
    REFERENCE = "reference"
    REPRODUCTION = "reproduction"
    REPAIR = "repair"


_IT = r"(?:it|this|that|them|(?:this|the|these) (?:error|issue|problem|warning|message|alert)s?)"
_NAMES = {
    Role.SYMPTOM: r"symptoms?|signs|problem(?: statement| description)?|issue|error|exception"
    r"|(?:error|warning|log) (?:messages?|output|text|logs?|details|string)|message|logs?|detection"
    r"|stack ?trace|traceback|what you(?:'ll| will)? see|what happened|observed behaviou?r"
    r"|actual (?:behaviou?r|result)|how to recogni[sz]e it|(?:sample|example) (?:error|message)",
    Role.MEANING: rf"meaning|description|explanation|summary|overview|background|context|details"
    rf"|what (?:{_IT} means|does {_IT} mean|is happening|it does|went wrong)",
    Role.IMPACT: r"(?:customer |user |business )?impact|consequences|severity|timeline",
    Role.CAUSE: r"(?:root |underlying )?causes?(?: analysis)?|reasons?|contributing factors|trigger"
    rf"|why|why (?:does |did |is )?{_IT} (?:happen|occur|bad)\w*|what causes {_IT}|rca",
    Role.DIAGNOSIS: r"diagnos(?:is|e|ing|tics?)(?: steps)?|investigat\w+(?: steps)?|triage|checks?"
    rf"|debugging(?: steps)?|troubleshooting steps|what to check|(?:diagnosing|confirm) {_IT}"
    rf"|how to (?:diagnose|check|confirm|investigate|debug)(?: {_IT})?",
    Role.FIX: r"solutions?|fix(?:es)?|(?:resolution|mitigation|remediation|recovery)s?(?: steps)?"
    r"|work ?arounds?|remed(?:y|ies)|(?:user |corrective )?actions?|user response|procedure|steps"
    r"|(?:how|ways?|steps|how (?:do|can) (?:i|you|we)) (?:to )?(?:fix|solve|resolve|mitigate"
    rf"|recover|work around)(?: {_IT})?|(?:to )?(?:fix|resolv|solv)(?:e|ing)? {_IT}|to fix|rollback"
    r"|what (?:to do|(?:should|can) (?:i|you) do)|escalat(?:e|ion)|verif(?:y|ication|ying the fix)"
    r"|use instead",
    Role.PREVENTION: r"prevention|prevent(?:at)?ive (?:measures|actions)|action items|follow ?ups?"
    rf"|lessons learn(?:ed|t)|(?:how to )?(?:prevent|avoid)(?:ing)? (?:{_IT}|recurrence)"
    r"|how to (?:prevent|avoid)|prevention tips",
    Role.PLAIN_WORDS: r"in plain words",
    Role.REFERENCE: r"references?|(?:useful |related |external )?(?:links|resources)|see also"
    r"|further reading|more info(?:rmation)?|learn more|related(?: articles| pages)?",
    Role.REPRODUCTION: r"reproduction|(?:steps|how) to reproduce",
    Role.REPAIR: r"repair",
}
_PATTERNS = {
    role: re.compile(
        r"(?:(?:the|an?|possible|probable|likely|common|potential|known|other|recommended|suggested"
        r"|quick|immediate|temporary|permanent|typical|alternative|initial|long term|short term) )*"
        rf"(?:{names})(?: (?:\d{{1,2}}|[a-d]))?"
    )
    for role, names in _NAMES.items()
}
METADATA = re.compile(r"(?:(Owners?|Owning team)|(?:Error )?[Cc]odes?|Alert(?: ?name)?): *(\S.*)")
_LEAD = re.compile(r"\W{0,3}?([A-Z][\w '/&()-]{1,40}?)(?: ?[:?]+(?: +|$)|\.? [-–—] |\. |\.?$)")
_QUESTION = re.compile(r"(?:Q\d*|Question)[:.] +")
_ANSWER = re.compile(r"(?:A\d*|Answer): +|A\. +")


@lru_cache(maxsize=4096)
def role_of(name: str) -> Role | None:
    """Return the role that a name gives. "Symptoms and causes" is SYMPTOM, "Cause and fix" FIX."""
    words = " ".join(re.findall(r"[a-z\d'&/]+", name[:100].lower().replace("(s)", "")))
    roles = [
        next((role for role, pattern in _PATTERNS.items() if pattern.fullmatch(part.strip())), None)
        for part in re.split(r" and |&|/", words)
    ]
    if None in roles:
        return None
    return Role.FIX if Role.FIX in roles and Role.SYMPTOM not in roles else roles[0]


def role_of_heading(title: str) -> tuple[Role | None, bool]:
    """Return the role, and whether the title says more, as "Cause 2: the disk is full" does."""
    if role := role_of(title):
        return role, False
    role = role_of(re.split(r": | [-–—] | \(", title[:100])[0])
    if role in (Role.CAUSE, Role.DIAGNOSIS, Role.FIX, Role.PREVENTION):
        return role, True
    return None, False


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
