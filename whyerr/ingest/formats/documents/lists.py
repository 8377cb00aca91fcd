"""Find the problems that have no heading: table rows, list items and runs of labels."""

import re
from collections.abc import Callable
from itertools import groupby

from whyerr.ingest.formats.documents.blocks import (
    BOLD,
    CODE_SPAN,
    LABEL,
    Block,
    code_span,
    one_line,
    render,
    without_ticks,
)
from whyerr.ingest.formats.documents.classify import (
    count_words,
    is_coded,
    is_command,
    is_error_line,
    says_error,
    says_problem,
    sentences,
)
from whyerr.ingest.formats.documents.error_codes import is_code, is_slug
from whyerr.ingest.formats.documents.outline import Node, outline
from whyerr.ingest.formats.documents.roles import Role, hinted_role, role_of
from whyerr.ingest.formats.documents.tables import is_wide
from whyerr.ingest.formats.documents.titles import Scope, title_messages

_CODE_COLUMN = re.compile(r"(?:(?:error|exit|status) )?(?:code|id|number)|alert(?: name)?", re.I)
_AFTER_TERM = re.compile(r"(?: \(([^()]{1,100})\))?(?:[:.]| ?[-–—→]+ )? *")
_MAX_TITLE = 200


def extract_listed(node: Node, scope: Scope) -> list[Node]:
    """Remove the problems that a node only lists from its content, and return them as nodes."""
    found = _labelled_runs(node)
    kept: list[Block | Node] = []
    for part in node.content:
        nodes = []
        if isinstance(part, Block) and part.kind == "table":
            nodes = _rows(part, scope)
            # A row across the whole table is about all of its rows.
            wide = (row for row in part.children if nodes and is_wide(row))
            kept += [block for row in wide for block in row.children[0].children]
        elif isinstance(part, Block) and part.kind == "list" and not node.roles:
            nodes = _items(part, scope)
        found += nodes
        kept += [] if nodes else [part]
    node.content = kept
    for listed in found:
        listed.parent = node
    return found


def lists_errors(node: Node) -> bool:
    """Return whether the node has a table of messages and their fixes."""
    tables = (block for block in node.blocks if block.kind == "table")
    return any(len(_rows(table, Scope.OTHER)) > 1 for table in tables)


def first_sentence(blocks: list[Block]) -> str:
    """Return the blocks' first sentence, cut to the length of a title."""
    text = next((block.text for block in blocks if block.text.strip()), "").strip()
    if blocks and blocks[0].kind == "code":
        text = text.partition("\n")[0]
    sentence = next(sentences(one_line(text or render(blocks).lstrip("- "))[:2000])).rstrip(".:")
    return sentence if len(sentence) <= _MAX_TITLE else sentence[:_MAX_TITLE].rsplit(" ", 1)[0]


def _node(title: str, line: int, content: list[Block | Node]) -> Node:
    return Node(Block("heading", title, line, level=BOLD), title, content=content)


def _part(name: str, blocks: list[Block], role: Role) -> Node:
    return Node(Block("heading", name, level=LABEL), name, role, role is Role.IMPACT, [*blocks])


def _labelled_runs(node: Node) -> list[Node]:
    """Split "Problem, Solution, Problem, Solution" into a node for each problem."""
    starts, solved = [], True
    for at, part in enumerate(node.content):
        role = part.role if isinstance(part, Node) else None
        if role is Role.SYMPTOM and solved:
            starts.append(at)
        solved = role is Role.FIX or (solved and role is not Role.SYMPTOM)
    if len(starts) < 2 or not solved or title_messages(node.title):
        return []
    runs = [node.content[a:b] for a, b in zip(starts, [*starts[1:], None], strict=True)]
    node.content = node.content[: starts[0]]
    node.roles = {child.role for child in node.children if child.role}
    return [
        _node(first_sentence(first.blocks) or node.title, first.heading.line, run)
        for run in runs
        if isinstance(first := run[0], Node)
    ]


def _rows(table: Block, scope: Scope) -> list[Node]:
    rows = [row for row in table.children if not is_wide(row)]
    if not rows:
        return []
    names = [without_ticks(render([cell])) for cell in rows[0].children]
    roles = _column_roles(names, rows[1:])
    codes = [bool(_CODE_COLUMN.fullmatch(name)) for name in names]
    explained = Role.FIX in roles or Role.CAUSE in roles
    defined = scope >= Scope.ERRORS and len(names) > 1
    if not ((Role.SYMPTOM in roles or any(codes)) and (explained or defined)):
        return []
    key = roles.index(Role.SYMPTOM) if Role.SYMPTOM in roles else codes.index(True)
    found = []
    # The rows that a message's cell spans are one problem.
    for _, run in groupby(rows[1:], lambda row: [id(cell) for cell in row.children[key : key + 1]]):
        row, *more = run
        content: list[Block | Node] = []
        for at, (name, role, is_codes) in enumerate(zip(names, roles, codes, strict=True)):
            cells = {id(cell): cell for one in (row, *more) for cell in one.children[at : at + 1]}
            cell = Block("item", children=[b for one in cells.values() for b in one.children])
            text = one_line(render([cell]))
            if is_codes and text:
                content.append(Block("text", f"Code: {text}"))
            elif role is Role.SYMPTOM and (re.search(r"(?i)error|message", name) or is_coded(text)):
                is_plain = len(cell.children) == 1 and text and "`" not in text
                exact = [Block("text", code_span(text))] if is_plain else cell.children
                content.append(_part(name, exact, role))
            elif role and cell.children:
                content.append(_part(name, cell.children, role))
            elif text:
                content.append(Block("text", f"{name}: {text}" if name else text))
        if key < len(row.children) and (title := first_sentence(row.children[key].children)):
            found.append(_node(title, row.line, content))
    return found


def _column_roles(names: list[str], rows: list[Block]) -> list[Role | None]:
    """Return each column's role by its name, or else by what most of its cells hold."""
    hints = (None if hint is Role.MEANING else hint for hint in map(hinted_role, names))
    roles = [role_of(name) or hint for name, hint in zip(names, hints, strict=True)]

    def column(holds: Callable[[str], bool]) -> int | None:
        for at, role in enumerate(roles):
            texts = [one_line(render(row.children[at : at + 1])) for row in rows[:20]]
            if not role and 2 * sum(map(holds, texts)) > len(list(filter(None, texts))) > 0:
                return at
        return None

    if Role.SYMPTOM not in roles and (at := column(_is_message)) is not None:
        roles[at] = Role.SYMPTOM
    if Role.SYMPTOM in roles and Role.FIX not in roles and (at := column(is_command)) is not None:
        roles[at] = Role.FIX
    return roles


def _is_message(text: str) -> bool:
    plain = without_ticks(text)
    is_quoted = CODE_SPAN.fullmatch(text) and count_words(plain) > 2 and says_error(plain)
    return is_coded(plain) or is_error_line(plain) or bool(is_quoted)


def _items(block: Block, scope: Scope) -> list[Node]:
    """Return a node for each of a list's items, if most start with a code or a problem."""
    nodes = [_item(item, scope) for item in block.children]
    if 2 * sum(node is not None for node in nodes) <= len(nodes):
        return []
    return [
        node or _node(first_sentence(item.children), item.line, [*item.children])
        for node, item in zip(nodes, block.children, strict=True)
    ]


def _item(item: Block, scope: Scope) -> Node | None:
    if not item.children or item.children[0].kind != "text":
        return None
    first, *others = item.children
    text = one_line(first.text)
    bold = one_line(first.bold[0]) if first.bold else ""
    is_title = bold and others and text.startswith(bold)
    if scope and is_title and (text.endswith("?") or (text != bold and title_messages(text))):
        return _node(text, item.line, outline(others, "").content)
    span = CODE_SPAN.match(text)
    term = bold if bold and text.startswith(bold) else span[0] if span else ""
    after = _AFTER_TERM.match(text, len(term))
    if not term or not after:
        return None
    rest = [Block("text", text[after.end() :], first.line)] if text[after.end() :] else []
    if not rest and not others:
        return None
    term = term.rstrip(":. ")
    name = without_ticks(term)
    set_off = bool(after[0].strip()) or not rest or bold.endswith((":", ".", "?"))
    content = outline([*rest, *others], "").content
    if set_off and (is_code(name) or (scope is Scope.ERRORS and is_slug(name))):
        # The words after a code are its message, unless that is given in brackets.
        message = f"{name}: {after[1]}" if after[1] else first_sentence(rest)
        title = message if after[1] else f"{name}: {message}".rstrip(": ")
        symptom = _part("Message", [Block("text", code_span(without_ticks(message)))], Role.SYMPTOM)
        return _node(title, item.line, [symptom, *content])
    is_problem = title_messages(term) or (count_words(name) > 1 and says_problem(name))
    if scope and set_off and is_problem:
        note = [Block("text", f"({after[1]})")] if after[1] else []
        return _node(term, item.line, [*note, *content])
    return None
