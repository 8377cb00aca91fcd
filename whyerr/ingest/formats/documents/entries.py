"""Decide which of a page's sections are problems, and which are only parts or groups of them."""

import re
from collections.abc import Iterator

from whyerr.ingest.formats.documents.advice import split_advice
from whyerr.ingest.formats.documents.blocks import render, without_ticks
from whyerr.ingest.formats.documents.catalogues import first_sentence, unfold
from whyerr.ingest.formats.documents.codes import (
    alerts_to_trouble,
    anchor_codes,
    is_code,
    title_codes,
)
from whyerr.ingest.formats.documents.entry import Entry
from whyerr.ingest.formats.documents.messages import Rank, find_messages
from whyerr.ingest.formats.documents.outline import Node
from whyerr.ingest.formats.documents.roles import Role
from whyerr.ingest.formats.documents.titles import (
    Scope,
    is_history,
    is_no_problem,
    is_runbook,
    names_class,
    scope_of,
    title_messages,
)
from whyerr.ingest.formats.documents.wording import count_words, names_failure, names_trouble

_WHAT = {Role.SYMPTOM, Role.CAUSE}
_HOW = {Role.DIAGNOSIS, Role.FIX}
# "Error handling" is a subject, where "Error on login" is a problem.
_TOPIC = re.compile(
    r"\b(?:handl|custom|report|rais|throw|catch|logg|test)\w*(?: \w+)? (?:error|exception|issue)"
    r"|\b(?:errors?|exceptions?) (?:handl|report|propagat|class|types?|pages?|boundar)|^Why not",
    re.I,
)
_ABOUT_AN_ERROR = re.compile(
    r"\b(?:this|the following) (?:error|warning|exception)\b"
    r"|\b(?:raised|thrown|occurs) (?:when|if)",
    re.I,
)


def find_entries(page: Node, name: str) -> list[Entry]:
    if is_history(name) or (is_history(page.title) and not page.roles & _WHAT):
        return []
    scope = max(scope_of(page.title, is_page=True), scope_of(name, is_page=True))
    if not scope and (is_runbook(page.title) or is_runbook(name)):
        scope = Scope.QUESTIONS
    entries = _page(page, name, scope)
    return sorted(entries, key=lambda entry: entry.line)


def _page(page: Node, name: str, scope: Scope) -> Iterator[Entry]:
    listed = [] if _has_parts(page) and not _is_repeated(page) else unfold(page, scope)
    yield from (Entry(node, scope) for node in listed)
    others = [child for child in page.children if not child.role and _is_section(child)]
    problems = [
        c for c in others if scope >= Scope.ERRORS or _is_problem_title(c, scope) or _has_parts(c)
    ]
    if _is_whole(page) or not (listed or (len(problems) > 1 and not page.opens_with_part)):
        apart = list(_take_distinct(page, scope))
        page.title = page.title or first_sentence(page.blocks) or name
        entry = Entry(page, scope, file_name=name)
        is_problem = _is_page_a_problem(entry, name, bool(apart))
        if is_problem and (_has_parts(page) or not (scope >= Scope.ERRORS and others)):
            yield entry
        else:
            yield from _children(page, scope, "")
        for node in apart:
            yield from _entries(node, scope, "")
    else:
        yield from _children(page, scope, "")


def _is_page_a_problem(entry: Entry, name: str, has_others: bool) -> bool:
    page = entry.node
    if not _has_text(page):
        return False
    if is_code(name) or (_has_parts(page) and _is_problem(entry)):
        return True
    if has_others or name.lower().startswith(("readme", "contributing")):
        return False
    if entry.scope is Scope.QUESTIONS:  # A runbook or a postmortem, whatever its headings.
        return any(role in _HOW or split_advice(blocks)[1] for role, blocks in entry.parts) or bool(
            find_messages(entry)
        )
    if entry.scope:
        return bool(find_messages(entry)) or names_failure(page.title)
    if _is_named(page, entry.scope):
        return True
    if _is_whole(page) and names_trouble(render(entry.blocks(Role.SYMPTOM))):
        return True
    is_note = not any(map(_is_section, page.children)) and len(render(page.blocks)) < 1500
    is_alert = alerts_to_trouble(name) or alerts_to_trouble(without_ticks(page.heading.text))
    return (is_note or is_alert or _states_trouble(page.title)) and _is_worked_through(entry)


def _children(node: Node, scope: Scope, anchor: str) -> Iterator[Entry]:
    for child in node.children:
        yield from _entries(child, scope, anchor)


def _entries(node: Node, outer: Scope, anchor: str) -> Iterator[Entry]:
    anchor = node.heading.anchor or anchor
    own = Scope.OTHER if _is_named(node, outer) and not node.children else scope_of(node.title)
    scope = own if own is Scope.ERRORS and outer is not Scope.TROUBLE else max(own, outer)
    is_problem = _is_problem_title(node, outer) and not own
    # The list under a problem's own title gives its causes, not further problems.
    lists_problems = not (is_problem or _has_parts(node)) or _is_repeated(node)
    listed = unfold(node, scope if own or not node.role else Scope.OTHER) if lists_problems else []
    yield from (Entry(item, scope, fallback_anchor=anchor) for item in listed)
    entry = Entry(node, scope, fallback_anchor=anchor)
    if is_no_problem(node.title) or node.role or not _is_section(node):
        yield from _children(node, Scope.OTHER if is_no_problem(node.title) else scope, anchor)
        return
    if listed or _is_group(node, scope, bool(own)):
        sections = [child for child in node.children if not child.role and _is_section(child)]
        apart = set(sections)
        node.content = [p for p in node.content if not (isinstance(p, Node) and p in apart)]
        # What stands above the group's problems may treat one more.
        if scope and not listed and (node.heading.names or not own) and _has_evidence(entry):
            yield entry
    else:
        sections = list(_take_distinct(node, scope))
        if _has_text(node) and _is_problem(entry):
            yield entry
        else:
            sections += node.children
    for child in sections:
        yield from _entries(child, scope, anchor)


def _is_group(node: Node, scope: Scope, says_so: bool) -> bool:
    sections = [child for child in node.children if not child.role and _is_section(child)]
    if not sections or _is_whole(node) or _is_named(node, scope):
        return False
    if says_so or not (node.blocks or _has_parts(node)):
        return True
    return not _is_problem_title(node, scope) and any(
        _is_problem_title(child, scope) or _has_parts(child) for child in sections
    )


def _take_distinct(node: Node, scope: Scope) -> Iterator[Node]:
    """Remove and yield the problems that stand under another, as levels often have it."""
    kept = []
    for part in node.content:
        if isinstance(part, Node) and _is_distinct(part, node, scope):
            yield part
            continue
        if isinstance(part, Node):
            yield from _take_distinct(part, scope)
        kept.append(part)
    node.content = kept


def _is_distinct(node: Node, parent: Node, scope: Scope) -> bool:
    if node.role:
        return False
    if Role.SYMPTOM in node.roles and node.roles & {Role.CAUSE, *_HOW}:
        return True
    if parent.role in (Role.SYMPTOM, Role.CAUSE, *_HOW):
        return False
    if scope_of(node.title) and not node.is_soft and not _has_parts(parent):
        return True
    return _is_named(node, scope) or (_is_whole(node) and not node.is_soft)


def _is_section(node: Node) -> bool:
    """A box or a line in bold is an aside, unless it reads like a problem or a question."""
    if not node.is_soft:
        return True
    title = node.title
    asks = title.endswith("?") or (count_words(title) > 2 and names_trouble(title))
    return asks or _has_parts(node) or _is_named(node, Scope.OTHER) or names_class(title)


def _has_text(node: Node) -> bool:
    return any(not isinstance(part, Node) or _has_text(part) for part in node.content)


def _has_parts(node: Node) -> bool:
    return bool(node.roles & (_WHAT | _HOW)) or {Role.MEANING, Role.IMPACT} <= node.roles


def _is_whole(node: Node) -> bool:
    """Whether its own parts say both what is wrong and what to do."""
    return bool(node.roles & {*_WHAT, Role.IMPACT} and node.roles & _HOW)


def _is_repeated(node: Node) -> bool:
    return sum(child.role is Role.SYMPTOM for child in node.children) > 1


def _is_named(node: Node, scope: Scope) -> bool:
    """Whether its heading is a message, or gives a code."""
    in_manual = scope is Scope.ERRORS
    if title_messages(node.title) or anchor_codes(node.heading.names, False):
        return True
    codes = title_codes(node.title, in_manual)
    return any(scope or is_code(code) for code in codes) or bool(scope and names_class(node.title))


def _is_problem_title(node: Node, scope: Scope) -> bool:
    return _is_named(node, scope) or node.title.endswith("?") or _states_trouble(node.title)


def _states_trouble(title: str) -> bool:
    is_topic = scope_of(title) or _TOPIC.search(title)
    return count_words(title) > 1 and names_trouble(title) and not is_topic


def _is_worked_through(entry: Entry) -> bool:
    """Whether it quotes an error and says what to do, which marks a problem on any page."""
    advises = any(role in _HOW or split_advice(blocks)[1] for role, blocks in entry.parts)
    return advises and bool(find_messages(entry))


def _has_evidence(entry: Entry) -> bool:
    return _is_named(entry.node, entry.scope) or bool(find_messages(entry))


def _is_problem(entry: Entry) -> bool:
    node, scope = entry.node, entry.scope
    if scope is Scope.TROUBLE or (scope and _has_parts(node)):
        return True
    if _has_parts(node):
        # A README has "The problem" and "The solution" too, and a parser has "Rollback".
        names = " ".join(child.title.lower() for child in node.children if child.role)
        telling = re.search(r"symptom|cause|diagnos|mitigat", names) and len(node.roles) > 1
        if telling or re.search(r"this (?:error|warning|message)|fix (?:this|it)", names):
            return True
        if _is_whole(node) and names_trouble(node.title):
            return True
        is_shown = min(find_messages(entry).values(), default=Rank.GUESS) <= Rank.SHOWN
        if node.roles & {Role.FIX, Role.CAUSE} and (is_shown or _is_named(node, scope)):
            return True
        if Role.FIX in node.roles and _states_trouble(node.title):
            return True
    if scope is Scope.ERRORS and not scope_of(node.title):
        opening = render(entry.blocks(None)[:2])[:1000]
        return bool(
            _has_evidence(entry)
            or _states_trouble(node.title)
            or anchor_codes(node.heading.names, True)
            or node.title.endswith("]")  # A code that is an ordinary word.
            or _ABOUT_AN_ERROR.search(opening)
        )
    if scope:
        return _has_evidence(entry) or _states_trouble(node.title)
    if any(map(is_code, title_codes(node.title, False))):
        return True
    if title_messages(node.title) and names_failure(node.title):
        return not node.title.lower().startswith("warning:")  # That is the author's own warning.
    return _states_trouble(node.title) and _is_worked_through(entry)
