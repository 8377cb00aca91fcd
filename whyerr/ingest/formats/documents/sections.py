"""Decide which of a document's headings are problems, and which are parts or groups of them."""

import re
from collections.abc import Iterator
from dataclasses import replace

from whyerr.ingest.formats.documents import error_codes
from whyerr.ingest.formats.documents.blocks import BOLD, render, without_ticks
from whyerr.ingest.formats.documents.classify import (
    count_words,
    says_error,
    says_problem,
)
from whyerr.ingest.formats.documents.facts import is_fact
from whyerr.ingest.formats.documents.lists import extract_listed, first_sentence, lists_errors
from whyerr.ingest.formats.documents.messages import find_messages, opening_output, shows_message
from whyerr.ingest.formats.documents.outline import Node, Section
from whyerr.ingest.formats.documents.problems import (
    PARTS,
    WHAT_IS_WRONG,
    WHAT_TO_DO,
    has_advice,
    has_error,
    has_parts,
    is_complete,
    is_problem,
    is_problem_title,
    looks_like_problem,
    names_error,
    runs_from_an_error,
    states_problem,
    works_through,
)
from whyerr.ingest.formats.documents.roles import Role
from whyerr.ingest.formats.documents.titles import (
    Scope,
    is_changelog,
    is_exception,
    is_no_problem,
    is_readme,
    is_runbook,
    scope_of,
)
from whyerr.ingest.formats.documents.triage import follow_pointers

_DETAILS = re.compile(r"\b(?:details?|procedure|steps|continued)$", re.I)


def find_sections(root: Node, name: str) -> list[Section]:
    """Return the sections that each treat one problem, in order. `name` is the file's stem."""
    if is_changelog(name) or (is_changelog(root.title) and not root.roles & WHAT_IS_WRONG):
        return []
    scope = max(scope_of(root.title, is_root=True), scope_of(name, is_root=True))
    if not scope and (is_runbook(root.title) or is_runbook(name)):
        scope = Scope.QUESTIONS
    follow_pointers(root)
    for node in root.descendants():
        # "Procedure" may hold those of several errors.
        if node.role in WHAT_TO_DO and sum(map(_opens_with_message, node.children)) > 1:
            node.role = None
    return _joined(sorted(_root_sections(root, name, scope), key=lambda section: section.line))


def _joined(sections: list[Section]) -> list[Section]:
    """Make a section such as "TG-740 in more detail" a part of the one that has that code."""
    by_code: dict[str, list[Node]] = {}
    for section in sections:
        if code := error_codes.leading_code(without_ticks(section.node.title)):
            by_code.setdefault(code, []).append(section.node)
    gone = set()
    for first, details in (nodes for nodes in by_code.values() if len(nodes) == 2):
        if details.parent and _DETAILS.search(details.title):
            details.parent.content = [one for one in details.parent.content if one is not details]
            first.content.append(replace(details, role=Role.FIX, keeps_title=False))
            gone.add(details)
    # A copy forgets the parts that it has cached.
    return [replace(section) for section in sections if section.node not in gone]


def _opens_with_message(node: Node) -> bool:
    return not node.role and not node.is_pseudo and bool(opening_output(node))


def _root_sections(root: Node, name: str, scope: Scope) -> Iterator[Section]:
    is_single = has_parts(root) and not _has_many_symptoms(root)
    listed = [] if is_single else extract_listed(root, scope)
    yield from (Section(node, scope) for node in listed)
    others = _subsections(root)
    count = sum(scope >= Scope.ERRORS or looks_like_problem(node, scope) for node in others)
    rest = root.children
    is_runbook_page = not (listed or is_readme(name)) and runs_from_an_error(root, scope)
    is_many = listed or (count > 1 and not root.opens_with_part)
    if is_runbook_page or is_complete(root) or not is_many:
        rest = list(_extract_nested(root, scope))
        root.title = root.title or _first_words(root) or name
        section = Section(root, scope, file_name=name)
        is_one = is_runbook_page or _is_one_problem(section, name, bool(rest))
        if is_one and (has_parts(root) or not (scope >= Scope.ERRORS and others)):
            yield section
        else:
            rest = root.children + rest
    for node in rest:
        yield from _sections(node, scope, "")


def _first_words(root: Node) -> str:
    return first_sentence([block for block in root.blocks if not is_fact(block.text)])


def _is_one_problem(section: Section, name: str, has_others: bool) -> bool:
    """Return whether the document as a whole treats one problem."""
    root = section.node
    if not _has_text(root):
        return False
    if error_codes.is_code(name) or (has_parts(root) and is_problem(section)):
        return True
    if has_others and opening_output(root) and not is_readme(name):
        return True
    if has_others or is_readme(name):
        return False
    if section.scope is Scope.QUESTIONS:  # A runbook or a postmortem, whatever its headings.
        return has_advice(section) or bool(find_messages(section))
    if section.scope:
        return bool(find_messages(section)) or says_error(root.title)
    if names_error(root, section.scope):
        return True
    if is_complete(root) and says_problem(render(section.blocks(Role.SYMPTOM))):
        return True
    is_note = not any(map(_is_subsection, root.children)) and len(render(root.blocks)) < 1500
    is_alert = error_codes.is_problem_alert(name) or error_codes.is_problem_alert(
        without_ticks(root.heading.text)
    )
    is_likely = is_note or is_alert or states_problem(root.title)
    return is_likely and has_advice(section) and bool(find_messages(section))


def _sections(node: Node, outer: Scope, anchor: str) -> Iterator[Section]:
    """Yield the problems at and below a node. `anchor` is that of the nearest heading above."""
    anchor = node.heading.anchor or anchor
    own = Scope.OTHER if names_error(node, outer) and not node.children else scope_of(node.title)
    scope = own if own is Scope.ERRORS and outer is not Scope.TROUBLE else max(own, outer)
    is_one = is_problem_title(node, outer) and not own
    # The list under a problem's own title gives its causes, not further problems.
    listed = []
    if not (is_one or has_parts(node)) or _has_many_symptoms(node):
        listed = extract_listed(node, scope if own or not node.role else Scope.OTHER)
    yield from (Section(item, scope, fallback_anchor=anchor) for item in listed)
    section = Section(node, scope, fallback_anchor=anchor)
    if is_no_problem(node.title) or node.role or not _is_subsection(node):
        rest, scope = node.children, Scope.OTHER if is_no_problem(node.title) else scope
    elif listed or _is_group(node, scope, bool(own)):
        apart, whole = set(rest := _subsections(node)), node.content
        node.content = [p for p in node.content if not (isinstance(p, Node) and p in apart)]
        # The text above the group's subsections may treat one more problem.
        if scope and not listed and (node.heading.names or not own) and has_error(section):
            yield section
        else:
            node.content = whole  # Those that are no problems may hold rules for the others.
    else:
        rest = list(_extract_nested(node, scope))
        if _has_text(node) and is_problem(section):
            yield section
        else:
            rest += node.children
    for child in rest:
        yield from _sections(child, scope, anchor)


def _is_group(node: Node, scope: Scope, is_titled_so: bool) -> bool:
    sections = _subsections(node)
    if not sections or is_complete(node) or names_error(node, scope) or opening_output(node):
        return False
    if is_titled_so or not (node.blocks or has_parts(node)):
        return True
    has_problems = any(looks_like_problem(child, scope) for child in sections)
    return has_problems and not is_problem_title(node, scope)


def _extract_nested(node: Node, scope: Scope) -> Iterator[Node]:
    """Remove and yield the problems that wrong heading levels have put under another."""
    kept = []
    for part in node.content:
        if isinstance(part, Node) and _is_separate(part, node, scope):
            yield part
            continue
        if isinstance(part, Node):
            yield from _extract_nested(part, scope)
        kept.append(part)
    node.content = kept


def _is_separate(node: Node, parent: Node, scope: Scope) -> bool:
    if node.role:
        return False
    if Role.SYMPTOM in node.roles and node.roles & {Role.CAUSE, *WHAT_TO_DO}:
        return True
    if parent.role in PARTS:
        return False
    if _opens_with_message(node) and (shows_message(parent.blocks) or opening_output(parent)):
        return True
    if not node.is_pseudo and lists_errors(node):
        return True
    if scope_of(node.title) and not node.is_pseudo and not has_parts(parent):
        return True
    return names_error(node, scope) or (is_complete(node) and not node.is_pseudo)


def _subsections(node: Node) -> list[Node]:
    return [child for child in node.children if not child.role and _is_subsection(child)]


def _is_subsection(node: Node) -> bool:
    """Return False for an aside: a pseudo-heading that reads like no problem or question."""
    if not node.is_pseudo:
        return True
    title = node.title
    asks = title.endswith("?") or (count_words(title) > 2 and says_problem(title))
    is_error = names_error(node, Scope.OTHER) or is_exception(title)
    return (
        asks or has_parts(node) or is_error or (node.heading.level == BOLD and works_through(node))
    )


def _has_text(node: Node) -> bool:
    return any(not isinstance(part, Node) or _has_text(part) for part in node.content)


def _has_many_symptoms(node: Node) -> bool:
    return sum(child.role is Role.SYMPTOM for child in node.children) > 1
