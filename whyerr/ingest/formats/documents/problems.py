"""Tell whether a heading, with what stands under it, treats a problem."""

import re

from whyerr.ingest.formats.documents import error_codes
from whyerr.ingest.formats.documents.advice import advises, is_procedure, split_advice
from whyerr.ingest.formats.documents.blocks import BOLD, CODE_SPAN, one_line, render, without_ticks
from whyerr.ingest.formats.documents.classify import (
    count_words,
    is_coded,
    is_command,
    is_instruction,
    says_error,
    says_problem,
    sentences,
)
from whyerr.ingest.formats.documents.messages import (
    Rank,
    find_messages,
    opening_output,
    shows_message,
)
from whyerr.ingest.formats.documents.outline import Node, Section
from whyerr.ingest.formats.documents.roles import CAUTIONS, Role, hinted_role, is_step_title
from whyerr.ingest.formats.documents.titles import (
    Scope,
    is_exception,
    quoted_messages,
    scope_of,
    title_messages,
)

WHAT_IS_WRONG = {Role.SYMPTOM, Role.CAUSE}
WHAT_TO_DO = {Role.DIAGNOSIS, Role.FIX}
PARTS = WHAT_IS_WRONG | WHAT_TO_DO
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


def is_problem(section: Section) -> bool:
    node, scope = section.node, section.scope
    if scope is Scope.TROUBLE or (scope and has_parts(node)) or works_through(node):
        return True
    if has_parts(node):
        # A README has "The problem" and "The solution" too, and a parser has "Rollback".
        names = " ".join(child.title.lower() for child in node.children if child.role)
        is_typical = re.search(r"symptom|cause|diagnos|mitigat", names) and len(node.roles) > 1
        if is_typical or re.search(r"this (?:error|warning|message)|fix (?:this|it)", names):
            return True
        if is_complete(node) and says_problem(node.title):
            return True
        is_shown = min(find_messages(section).values(), default=Rank.GUESS) <= Rank.SHOWN
        if node.roles & {Role.FIX, Role.CAUSE} and (is_shown or names_error(node, scope)):
            return True
        if Role.FIX in node.roles and states_problem(node.title):
            return True
    if scope is Scope.ERRORS and not scope_of(node.title):
        opening = render(section.blocks(None)[:2])[:1000]
        return bool(
            has_error(section)
            or states_problem(node.title)
            or error_codes.anchor_codes(node.heading.names, True)
            or node.title.endswith("]")  # A code that is an ordinary word.
            or _ABOUT_AN_ERROR.search(opening)
        )
    if scope:
        return has_error(section) or states_problem(node.title)
    if any(map(error_codes.is_code, error_codes.title_codes(node.title, False))):
        return True
    if title_messages(node.title) and says_error(node.title):
        return not node.title.lower().startswith("warning:")  # That is the author's own warning.
    return states_problem(node.title) and has_advice(section) and bool(find_messages(section))


def is_problem_title(node: Node, scope: Scope) -> bool:
    return names_error(node, scope) or node.title.endswith("?") or states_problem(node.title)


def looks_like_problem(node: Node, scope: Scope) -> bool:
    return is_problem_title(node, scope) or has_parts(node) or works_through(node)


def names_error(node: Node, scope: Scope) -> bool:
    """Return whether the node's heading is a message, or gives a code."""
    if title_messages(node.title) or error_codes.anchor_codes(node.heading.names, False):
        return True
    codes = error_codes.title_codes(node.title, scope is Scope.ERRORS)
    return any(scope or error_codes.is_code(code) for code in codes) or bool(
        scope and is_exception(node.title)
    )


def states_problem(title: str) -> bool:
    is_general = scope_of(title) or _ABOUT_HANDLING.search(title)
    return count_words(title) > 1 and says_problem(title) and not is_general


def works_through(node: Node) -> bool:
    """Return whether the node shows an error and then says what to do, whatever its title."""
    if _ABOUT_HANDLING.search(node.title) or is_step_title(node.title):
        return False
    blocks = [*node.blocks, *(b for one in node.children if one.is_pseudo for b in one.flattened())]
    texts = [one_line(block.text) for block in blocks if block.kind == "text"]
    if any(map(quoted_messages, texts[:3])) and any(map(_TO_FIX.search, texts)):
        return True
    if opening_output(node):
        return True
    is_printed = CODE_SPAN.fullmatch(node.title) and count_words(node.title) > 4
    if is_printed and title_messages(node.title):
        return advises(blocks)
    if not (shows_message(node.blocks[:4]) or is_coded(without_ticks(node.title))):
        return False
    first = next((n for n, block in enumerate(blocks) if block.kind in ("code", "quote")), 0)
    later = (one_line(block.text) for block in blocks[first:] if block.kind == "text")
    is_told = any(is_instruction(one) for text in later for one in sentences(text))
    return is_told or any(map(is_procedure, blocks)) or bool(node.roles & WHAT_TO_DO)


def runs_from_an_error(root: Node, scope: Scope) -> bool:
    """Return whether a page shows one error near its top, and goes on with what to do about it."""
    chapters = [one for one in root.children if not one.is_pseudo]
    chapters = chapters or [one for one in root.children if one.heading.level == BOLD]
    if len(chapters) > _MAX_CHAPTERS or _ABOUT_HANDLING.search(root.title):
        return False
    opening = [root, *(one for one in chapters if one.role not in CAUTIONS)][:4]
    node = next((one for one in opening if _has_code(one) or shows_message(one.blocks)), None)
    if not node or not (
        shows_message(node.blocks) or node.role is Role.SYMPTOM or opening_output(node)
    ):
        return False
    if (
        node is not root
        and not node.role
        and (scope > Scope.QUESTIONS or states_problem(node.title))
    ):
        return False
    if any(is_procedure(b) for one in opening[: opening.index(node)] for b in one.blocks):
        return False
    others = (one for one in root.descendants() if one is not node and not one.role)
    if any(works_through(one) or is_complete(one) or names_error(one, scope) for one in others):
        return False
    rest = chapters[chapters.index(node) + 1 :] if node is not root else [root]
    rest += [node] * node.is_pseudo  # No line in bold has closed it.
    if not any(map(_gives_steps, rest)):
        return False
    if node is not root:
        node.role = node.role or Role.MEANING
    return True


def has_parts(node: Node) -> bool:
    return bool(node.roles & PARTS) or {Role.MEANING, Role.IMPACT} <= node.roles


def is_complete(node: Node) -> bool:
    """Return whether the node's subheadings say both what is wrong and what to do."""
    return bool(node.roles & {*WHAT_IS_WRONG, Role.IMPACT} and node.roles & WHAT_TO_DO)


def has_advice(section: Section) -> bool:
    return any(role in WHAT_TO_DO or split_advice(blocks)[1] for role, blocks in section.parts)


def has_error(section: Section) -> bool:
    return names_error(section.node, section.scope) or bool(find_messages(section))


def _has_code(node: Node) -> bool:
    return any(block.kind == "code" for block in node.blocks)


def _gives_steps(node: Node) -> bool:
    nodes = [node, *node.descendants()]
    is_titled = any(
        (one.role or hinted_role(one.title)) in WHAT_TO_DO
        or is_step_title(one.title)
        or (one.heading.text[:1].isdigit() and is_command(one.title))
        for one in nodes
    )
    return is_titled or any(is_procedure(block) for one in nodes for block in one.blocks)
