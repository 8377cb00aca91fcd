"""Decide which of a document's headings are problems, and which are parts or groups of them."""

import re
from collections.abc import Iterator

from whyerr.ingest.formats.documents import error_codes
from whyerr.ingest.formats.documents.advice import is_procedure, split_advice
from whyerr.ingest.formats.documents.blocks import BOLD, one_line, render, without_ticks
from whyerr.ingest.formats.documents.classify import (
    count_words,
    is_coded,
    is_command,
    is_instruction,
    says_error,
    says_problem,
    sentences,
)
from whyerr.ingest.formats.documents.facts import is_fact
from whyerr.ingest.formats.documents.lists import extract_listed, first_sentence
from whyerr.ingest.formats.documents.messages import Rank, find_messages, shows_message
from whyerr.ingest.formats.documents.outline import Node, Section
from whyerr.ingest.formats.documents.roles import CAUTIONS, Role, hinted_role, is_step_title
from whyerr.ingest.formats.documents.titles import (
    Scope,
    is_changelog,
    is_exception,
    is_no_problem,
    is_readme,
    is_runbook,
    quoted_messages,
    scope_of,
    title_messages,
)

_WHAT_IS_WRONG = {Role.SYMPTOM, Role.CAUSE}
_WHAT_TO_DO = {Role.DIAGNOSIS, Role.FIX}
_PARTS = _WHAT_IS_WRONG | _WHAT_TO_DO
# "Error handling" is a subject, where "Error on login" is a problem.
_ABOUT_HANDLING = re.compile(
    r"\b(?:handl|custom|report|rais|throw|catch|logg|test)\w*(?: \w+)? (?:error|exception|issue)"
    r"|\b(?:errors?|exceptions?) (?:handl|report|propagat|class|types?|pages?|boundar)|^Why not",
    re.I,
)
_TO_FIX = re.compile(r"\bto (?:fix|solve|resolve|recover|clear|work around)\b|\bthe fix\b", re.I)
_MAX_CHAPTERS = 16
_ABOUT_AN_ERROR = re.compile(
    r"\b(?:this|the following) (?:error|warning|exception)\b"
    r"|\b(?:raised|thrown|occurs) (?:when|if)",
    re.I,
)


def find_sections(root: Node, name: str) -> list[Section]:
    """Return the sections that each treat one problem, in order. `name` is the file's stem."""
    if is_changelog(name) or (is_changelog(root.title) and not root.roles & _WHAT_IS_WRONG):
        return []
    scope = max(scope_of(root.title, is_root=True), scope_of(name, is_root=True))
    if not scope and (is_runbook(root.title) or is_runbook(name)):
        scope = Scope.QUESTIONS
    return sorted(_root_sections(root, name, scope), key=lambda section: section.line)


def _root_sections(root: Node, name: str, scope: Scope) -> Iterator[Section]:
    is_single = _has_parts(root) and not _has_many_symptoms(root)
    listed = [] if is_single else extract_listed(root, scope)
    yield from (Section(node, scope) for node in listed)
    others = _subsections(root)
    count = sum(scope >= Scope.ERRORS or _looks_like_problem(node, scope) for node in others)
    rest = root.children
    is_runbook_page = not (listed or is_readme(name)) and _runs_from_an_error(root, scope)
    is_many = listed or (count > 1 and not root.opens_with_part)
    if is_runbook_page or _is_complete(root) or not is_many:
        rest = list(_extract_nested(root, scope))
        root.title = root.title or _first_words(root) or name
        section = Section(root, scope, file_name=name)
        is_problem = is_runbook_page or _is_one_problem(section, name, bool(rest))
        if is_problem and (_has_parts(root) or not (scope >= Scope.ERRORS and others)):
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
    if error_codes.is_code(name) or (_has_parts(root) and _is_problem(section)):
        return True
    if has_others or is_readme(name):
        return False
    if section.scope is Scope.QUESTIONS:  # A runbook or a postmortem, whatever its headings.
        return _has_advice(section) or bool(find_messages(section))
    if section.scope:
        return bool(find_messages(section)) or says_error(root.title)
    if _names_error(root, section.scope):
        return True
    if _is_complete(root) and says_problem(render(section.blocks(Role.SYMPTOM))):
        return True
    is_note = not any(map(_is_subsection, root.children)) and len(render(root.blocks)) < 1500
    is_alert = error_codes.is_problem_alert(name) or error_codes.is_problem_alert(
        without_ticks(root.heading.text)
    )
    is_likely = is_note or is_alert or _states_problem(root.title)
    return is_likely and _has_advice(section) and bool(find_messages(section))


def _sections(node: Node, outer: Scope, anchor: str) -> Iterator[Section]:
    """Yield the problems at and below a node. `anchor` is that of the nearest heading above."""
    anchor = node.heading.anchor or anchor
    own = Scope.OTHER if _names_error(node, outer) and not node.children else scope_of(node.title)
    scope = own if own is Scope.ERRORS and outer is not Scope.TROUBLE else max(own, outer)
    is_problem = _is_problem_title(node, outer) and not own
    # The list under a problem's own title gives its causes, not further problems.
    listed = []
    if not (is_problem or _has_parts(node)) or _has_many_symptoms(node):
        listed = extract_listed(node, scope if own or not node.role else Scope.OTHER)
    yield from (Section(item, scope, fallback_anchor=anchor) for item in listed)
    section = Section(node, scope, fallback_anchor=anchor)
    if is_no_problem(node.title) or node.role or not _is_subsection(node):
        rest, scope = node.children, Scope.OTHER if is_no_problem(node.title) else scope
    elif listed or _is_group(node, scope, bool(own)):
        apart = set(rest := _subsections(node))
        node.content = [p for p in node.content if not (isinstance(p, Node) and p in apart)]
        # The text above the group's subsections may treat one more problem.
        if scope and not listed and (node.heading.names or not own) and _has_error(section):
            yield section
    else:
        rest = list(_extract_nested(node, scope))
        if _has_text(node) and _is_problem(section):
            yield section
        else:
            rest += node.children
    for child in rest:
        yield from _sections(child, scope, anchor)


def _is_group(node: Node, scope: Scope, is_titled_so: bool) -> bool:
    sections = _subsections(node)
    if not sections or _is_complete(node) or _names_error(node, scope):
        return False
    if is_titled_so or not (node.blocks or _has_parts(node)):
        return True
    has_problems = any(_looks_like_problem(child, scope) for child in sections)
    return has_problems and not _is_problem_title(node, scope)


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
    if Role.SYMPTOM in node.roles and node.roles & {Role.CAUSE, *_WHAT_TO_DO}:
        return True
    if parent.role in _PARTS:
        return False
    if scope_of(node.title) and not node.is_pseudo and not _has_parts(parent):
        return True
    return _names_error(node, scope) or (_is_complete(node) and not node.is_pseudo)


def _subsections(node: Node) -> list[Node]:
    return [child for child in node.children if not child.role and _is_subsection(child)]


def _is_subsection(node: Node) -> bool:
    """Return False for an aside: a pseudo-heading that reads like no problem or question."""
    if not node.is_pseudo:
        return True
    title = node.title
    asks = title.endswith("?") or (count_words(title) > 2 and says_problem(title))
    is_error = _names_error(node, Scope.OTHER) or is_exception(title)
    return asks or _has_parts(node) or is_error or (node.heading.level == BOLD and _works_through(node))


def _has_text(node: Node) -> bool:
    return any(not isinstance(part, Node) or _has_text(part) for part in node.content)


def _has_parts(node: Node) -> bool:
    return bool(node.roles & _PARTS) or {Role.MEANING, Role.IMPACT} <= node.roles


def _is_complete(node: Node) -> bool:
    """Return whether the node's subheadings say both what is wrong and what to do."""
    return bool(node.roles & {*_WHAT_IS_WRONG, Role.IMPACT} and node.roles & _WHAT_TO_DO)


def _has_many_symptoms(node: Node) -> bool:
    return sum(child.role is Role.SYMPTOM for child in node.children) > 1


def _names_error(node: Node, scope: Scope) -> bool:
    """Return whether the node's heading is a message, or gives a code."""
    if title_messages(node.title) or error_codes.anchor_codes(node.heading.names, False):
        return True
    codes = error_codes.title_codes(node.title, scope is Scope.ERRORS)
    return any(scope or error_codes.is_code(code) for code in codes) or bool(
        scope and is_exception(node.title)
    )


def _is_problem_title(node: Node, scope: Scope) -> bool:
    return _names_error(node, scope) or node.title.endswith("?") or _states_problem(node.title)


def _looks_like_problem(node: Node, scope: Scope) -> bool:
    return _is_problem_title(node, scope) or _has_parts(node) or _works_through(node)


def _works_through(node: Node) -> bool:
    """Return whether the node shows an error and then says what to do, whatever its title."""
    if _ABOUT_HANDLING.search(node.title) or is_step_title(node.title):
        return False
    blocks = [*node.blocks, *(b for one in node.children if one.is_pseudo for b in one.flattened())]
    texts = [one_line(block.text) for block in blocks if block.kind == "text"]
    if any(map(quoted_messages, texts[:3])) and any(map(_TO_FIX.search, texts)):
        return True
    if not (shows_message(node.blocks[:4]) or is_coded(without_ticks(node.title))):
        return False
    first = next((n for n, block in enumerate(blocks) if block.kind in ("code", "quote")), 0)
    later = (one_line(block.text) for block in blocks[first:] if block.kind == "text")
    is_told = any(is_instruction(one) for text in later for one in sentences(text))
    return is_told or any(map(is_procedure, blocks)) or bool(node.roles & _WHAT_TO_DO)


def _runs_from_an_error(root: Node, scope: Scope) -> bool:
    """Return whether a page shows one error near its top, and goes on with what to do about it."""
    chapters = [one for one in root.children if not one.is_pseudo]
    if len(chapters) > _MAX_CHAPTERS or _ABOUT_HANDLING.search(root.title):
        return False
    opening = [root, *(one for one in chapters if one.role not in CAUTIONS)][:4]
    node = next((one for one in opening if _has_code(one) or shows_message(one.blocks)), None)
    if not node or not (shows_message(node.blocks) or node.role is Role.SYMPTOM):
        return False
    if node is not root and not node.role and (scope > Scope.QUESTIONS or _states_problem(node.title)):
        return False
    if any(is_procedure(b) for one in opening[: opening.index(node)] for b in one.blocks):
        return False
    others = (one for one in root.descendants() if one is not node and not one.role)
    if any(_works_through(one) or _is_complete(one) or _names_error(one, scope) for one in others):
        return False
    rest = chapters[chapters.index(node) + 1 :] if node is not root else [root]
    if not any(map(_gives_steps, rest)):
        return False
    if node is not root:
        node.role = node.role or Role.MEANING
    return True


def _has_code(node: Node) -> bool:
    return any(block.kind == "code" for block in node.blocks)


def _gives_steps(node: Node) -> bool:
    nodes = [node, *node.descendants()]
    is_titled = any(
        (one.role or hinted_role(one.title)) in _WHAT_TO_DO
        or is_step_title(one.title)
        or (one.heading.text[:1].isdigit() and is_command(one.title))
        for one in nodes
    )
    return is_titled or any(is_procedure(block) for one in nodes for block in one.blocks)


def _states_problem(title: str) -> bool:
    is_general = scope_of(title) or _ABOUT_HANDLING.search(title)
    return count_words(title) > 1 and says_problem(title) and not is_general


def _has_advice(section: Section) -> bool:
    return any(role in _WHAT_TO_DO or split_advice(blocks)[1] for role, blocks in section.parts)


def _has_error(section: Section) -> bool:
    return _names_error(section.node, section.scope) or bool(find_messages(section))


def _is_problem(section: Section) -> bool:
    node, scope = section.node, section.scope
    if scope is Scope.TROUBLE or (scope and _has_parts(node)) or _works_through(node):
        return True
    if _has_parts(node):
        # A README has "The problem" and "The solution" too, and a parser has "Rollback".
        names = " ".join(child.title.lower() for child in node.children if child.role)
        is_typical = re.search(r"symptom|cause|diagnos|mitigat", names) and len(node.roles) > 1
        if is_typical or re.search(r"this (?:error|warning|message)|fix (?:this|it)", names):
            return True
        if _is_complete(node) and says_problem(node.title):
            return True
        is_shown = min(find_messages(section).values(), default=Rank.GUESS) <= Rank.SHOWN
        if node.roles & {Role.FIX, Role.CAUSE} and (is_shown or _names_error(node, scope)):
            return True
        if Role.FIX in node.roles and _states_problem(node.title):
            return True
    if scope is Scope.ERRORS and not scope_of(node.title):
        opening = render(section.blocks(None)[:2])[:1000]
        return bool(
            _has_error(section)
            or _states_problem(node.title)
            or error_codes.anchor_codes(node.heading.names, True)
            or node.title.endswith("]")  # A code that is an ordinary word.
            or _ABOUT_AN_ERROR.search(opening)
        )
    if scope:
        return _has_error(section) or _states_problem(node.title)
    if any(map(error_codes.is_code, error_codes.title_codes(node.title, False))):
        return True
    if title_messages(node.title) and says_error(node.title):
        return not node.title.lower().startswith("warning:")  # That is the author's own warning.
    return _states_problem(node.title) and _has_advice(section) and bool(find_messages(section))
