"""Read the function, the guarding condition and the doc comment around an error site."""

import re
from itertools import pairwise

from tree_sitter import Node

from whyerr.ingest.code.source_file import ErrorSite, SourceFile
from whyerr.ingest.code.syntax import children

_MAX_CONDITION = 400
_MAX_COMMENT_LINES = 200
_MAX_DOC = 1000
_OPPOSITES = {"==": "!=", "!=": "==", "===": "!==", "!==": "==="}
_IFS = ("if_statement", "if_expression")
# Past these, an `if` no longer says why the error is raised.
_OWN_CONDITIONS = re.compile(r"catch_clause|.*_case|case_statement|switch_\w+")
_NAMED_BY = {"variable_declarator": "name", "pair": "key", "assignment_expression": "left"}
_COMMENT_MARK = re.compile(r"\s*(?://[/!]?|/\*[*!]?|\*/|\*(?=\s|$)) ?")
_BETWEEN_COMMENT_AND_CODE = ("#[", "@", "template")
_FAILS = r"\b(?:return\w*\b.{0,40}\berror|error\b.{0,20}\breturned|throws?|fails? (?:if|when))\b"
_MARKUP = re.compile(r"\{@\w+\s+([^{}]*)\}|</?(?:code|p|em|i|b|tt|ul|li)>")


def function_of(file: SourceFile, ancestors: list[Node]) -> tuple[str | None, Node | None]:
    """Return the name and the node of the innermost function that has a name."""
    for node, outer in pairwise(ancestors):
        if node.type in file.language.functions:
            name = file.field(node, "name") or _declared_name(file, node)
            name = name or file.field(outer, _NAMED_BY.get(outer.type, "name"))
            if found := re.search(r"(?:operator\W+|[~#]?[\w$]+)$", name[-200:]):
                return found[0], node
    return None, None


def guard_of(file: SourceFile, ancestors: list[Node]) -> str | None:
    """Return the condition of the innermost `if`. An `else` negates its whole chain."""
    for depth, (inner, node) in enumerate(pairwise(ancestors)):
        part = node.child_by_field_name
        if node.type in file.language.functions or _OWN_CONDITIONS.fullmatch(node.type):
            return None
        if node.type in _IFS and inner == part("consequence"):
            test = [file.field(node, "initializer"), file.text(_unwrapped(part("condition")))]
            return one_line("; ".join(filter(None, test)))
        if node.type in _IFS and inner == part("alternative"):
            return _else_condition(file, ancestors[depth + 1 :])
        if node.type == "match_arm" and depth + 3 < len(ancestors):
            subject, pattern = (
                file.field(ancestors[depth + 3], "value"),
                file.field(node, "pattern"),
            )
            matches_all = re.fullmatch(r"[a-z_]+", pattern)
            return None if matches_all else one_line(f"matches!({subject}, {pattern})")
        if node.type == "let_declaration" and inner == part("alternative"):
            return _unmatched(file, node)
    return None


def negated(file: SourceFile, test: Node | None) -> str | None:
    test = _unwrapped(test)
    if test is None or (text := file.text(test)) in ("false", "0"):
        return None
    if test.type == "let_condition":
        return _unmatched(file, test)
    if test.type == "unary_expression" and text.startswith("!"):
        return one_line(file.text(_unwrapped(children(test)[0])))
    if opposite := _OPPOSITES.get(file.field(test, "operator")):
        return one_line(f"{file.field(test, 'left')} {opposite} {file.field(test, 'right')}")
    is_simple = re.search("identifier|call|invocation|field|member|selector", test.type)
    return one_line(f"!{text}" if is_simple else f"!({text})")


def comment_above(file: SourceFile, node: Node) -> str:
    row = node.start_point[0]
    lines: list[str] = []
    for line in reversed(file.lines[max(0, row - _MAX_COMMENT_LINES) : row]):
        if mark := _COMMENT_MARK.match(line):
            lines.append(line[mark.end() :].removesuffix("*/"))
        elif not line.lstrip().startswith(_BETWEEN_COMMENT_AND_CODE):
            break
    return "\n".join(reversed(lines))


def raises_doc(site: ErrorSite, comment: str) -> str | None:
    """Return what a doc comment says of this error, in a @throws tag, a section or its prose."""
    tags = re.findall(r"^\s*[@\\](?:throws?|exception)\b(.*(?:\n(?!\s*[@\\]).*)*)", comment, re.M)
    heading = "Panics" if site.kind == "panic" else "Errors"
    if site.kind == "console":
        return None
    if tags:
        name = rf"\s*\{{?(?:\w+(?:\.|::))*{re.escape(site.error_class or '')}\b\}}?[\s:-]*"
        lines = [tag[found.end() :] for tag in tags if (found := re.match(name, tag))]
    elif section := re.search(rf"^#+ {heading}\s*\n((?:(?!#|```).*\n?)*)", comment, re.M):
        lines = [section[1]]
    else:
        word = r"\bpanic" if site.kind == "panic" else _FAILS
        prose = re.split(r"^\s*(?:[@\\#]|```)", comment, maxsplit=1, flags=re.M)[0]
        lines = [s for s in re.split(r"(?<=\.)\s+|\n\n", prose) if re.search(word, s, re.I)]
    return plain_text("\n".join(lines))


def plain_text(comment: str) -> str | None:
    return " ".join(_MARKUP.sub(lambda m: m[1] or "", comment).split())[:_MAX_DOC] or None


def one_line(code: str) -> str:
    code = " ".join(code.replace("\\\n", " ").split())
    return code if len(code) <= _MAX_CONDITION else f"{code[:_MAX_CONDITION]}…"


def _else_condition(file: SourceFile, ancestors: list[Node]) -> str | None:
    chain = [node for node in ancestors if node.type != "else_clause"]
    tests = [negated(file, chain[0].child_by_field_name("condition"))]
    for inner, outer in pairwise(chain):
        other = outer.child_by_field_name("alternative")
        if outer.type not in _IFS or not other or inner not in (other, *children(other)):
            break
        tests.insert(0, negated(file, outer.child_by_field_name("condition")))
    known = [f"({test})" if "||" in test and tests[1:] else test for test in tests if test]
    return one_line(" && ".join(known)) or None


def _unmatched(file: SourceFile, let: Node) -> str:
    return one_line(f"!matches!({file.field(let, 'value')}, {file.field(let, 'pattern')})")


def _unwrapped(test: Node | None) -> Node | None:
    while test and test.type in ("parenthesized_expression", "condition_clause"):
        test = next(reversed(children(test)), None)
    return test


def _declared_name(file: SourceFile, function: Node) -> str:
    """Return a C function's name, which lies inside its pointers and references."""
    node = function.child_by_field_name("declarator")
    while node and node.type != "function_declarator":
        node = node.child_by_field_name("declarator") or next(iter(children(node)), None)
    return re.sub(r"<.*>$", "", file.field(node, "declarator"))
