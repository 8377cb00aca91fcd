"""JavaScript and TypeScript."""

import re
from collections.abc import Iterator

import tree_sitter
import tree_sitter_javascript
import tree_sitter_typescript
from tree_sitter import Node

from whyerr.ingest.code.surroundings import comment_above, negated, plain
from whyerr.ingest.code.syntax import (
    Language,
    Site,
    Source,
    arguments_of,
    children,
    hint,
    is_prose,
    names,
)
from whyerr.ingest.code.texts import Texts, either, joined, literal_of, printf, separated, unescaped

_HINT = hint(
    r"rror\d* xception reject nvariant ssert[\w.]* super fatal fail", r"throw\b", then=r"\)?\s*\("
)
_ERROR_CLASS = re.compile(r"(?:^|\.)((?:[A-Z]\w*)?(?:Error|Exception))\d*$")
_CHECK = re.compile(r"(?:^|\.)(?:invariant|assert(?:\.ok)?)$")
_LOGGED = re.compile(r"(?:console|log|logger)\.(error|fatal)$", re.IGNORECASE)
_MAKER = re.compile(r"(?:[eE]rror|Exception|\bfail)$")
_BUILT_IN = names("Error TypeError RangeError SyntaxError DOMException")
_CLASSES = ("class", "class_declaration")
_BINDINGS = """
(variable_declarator name: (identifier) @declared value: (_)? @value)
(arrow_function parameter: (identifier) @declared)
(catch_clause parameter: (identifier) @declared)
(shorthand_property_identifier_pattern) @declared
(array_pattern (identifier) @declared)
(for_in_statement left: (identifier) @declared)
(pair key: (property_identifier) @declared value: (string) @value)
(assignment_expression left: (identifier) @assigned right: (_) @value)
(augmented_assignment_expression left: (identifier) @appended right: (_) @value)
"""
_JAVASCRIPT_BINDINGS = """
(formal_parameters [(identifier) @declared (assignment_pattern left: (identifier) @declared)])
(field_definition property: (_) @declared value: (string) @value)
"""
_TYPESCRIPT_BINDINGS = """
(required_parameter pattern: (identifier) @declared)
(optional_parameter pattern: (identifier) @declared)
(public_field_definition name: (_) @declared value: (string) @value)
(enum_assignment name: (_) @declared value: (string) @value)
"""


def language(suffix: str) -> Language:
    if suffix == ".tsx":
        grammar = tree_sitter_typescript.language_tsx()
    elif "ts" in suffix:
        grammar = tree_sitter_typescript.language_typescript()
    else:
        grammar = tree_sitter_javascript.language()
    return Language(
        tree_sitter.Language(grammar),
        _HINT,
        names("throw_statement new_expression call_expression"),
        _sites,
        _string,
        _BINDINGS + (_TYPESCRIPT_BINDINGS if "ts" in suffix else _JAVASCRIPT_BINDINGS),
        scopes=names(
            "statement_block switch_case catch_clause for_in_statement class_body enum_body object"
        ),
        functions=names(
            "function_declaration function_expression arrow_function method_definition "
            "generator_function generator_function_declaration"
        ),
    )


def _sites(source: Source, node: Node) -> Iterator[Site]:
    if node.type == "throw_statement":
        for thrown in children(node):
            if messages := source.known(thrown):
                yield Site(node, messages)
            elif not _ERROR_CLASS.search(callee := _callee(source, thrown)):
                is_new = thrown.type == "new_expression"
                if is_prose(messages := _message(source, thrown)):
                    yield Site(node, messages, callee.rpartition(".")[2] if is_new else None)
        return
    callee, arguments = _callee(source, node), arguments_of(node)
    if found := _ERROR_CLASS.search(callee):
        yield Site(node, _message(source, node), found[1])
    elif logged := _LOGGED.search(callee):
        severity = "error" if logged[1] == "error" else "critical"
        yield Site(node, _printed(source, arguments), kind="console", severity=severity)
    elif _CHECK.search(callee) and arguments[1:]:
        messages, rest = source.first_string(arguments[1:])
        messages = printf(messages, source.values(rest)) if rest else messages
        error_class = None if callee.endswith("invariant") else "AssertionError"
        yield Site(node, messages, error_class, guard=negated(source, arguments[0]))
    elif callee == "super":
        owner = next((n for n in source.around(node) if n.type.endswith(_CLASSES)), None)
        heading = source.text(owner)[:300].partition("{")[0]
        if owner and re.search(r"Error|Exception", heading):
            name, doc = source.field(owner, "name") or None, plain(comment_above(source, owner))
            yield Site(node, _message(source, node), name, doc=doc)
    elif callee.endswith("reject") or _MAKER.search(callee):
        messages = _message(source, node)
        yield Site(node, messages if is_prose(messages) else [])


def _callee(source: Source, node: Node) -> str:
    text = source.field(node, "constructor") or source.field(node, "function")
    return text[-100:].rstrip(")")  # Compilers write a call of an import as (0, a.b)(…).


def _message(source: Source, call: Node) -> Texts:
    """Also where it comes in an array, or as in `new HttpError({ message: "…" })`."""
    arguments = arguments_of(call)
    pairs = [pair for node in arguments if node.type == "object" for pair in children(node)]
    values = [p.child_by_field_name("value") for p in pairs if source.field(p, "key") == "message"]
    if _callee(source, call) in _BUILT_IN:
        arguments = arguments[:1]
    items = [item for node in arguments if node.type == "array" for item in children(node)]
    return source.first_string([*filter(None, values), *arguments, *items])[0]


def _string(source: Source, node: Node) -> Texts:
    part = node.child_by_field_name
    match node.type:
        case "string":
            return unescaped(source.text(node)[1:-1])
        case "template_string":
            return _template(source, node)
        case "as_expression" | "satisfies_expression" | "non_null_expression":
            return source.known(children(node)[0])
        case "binary_expression" if source.field(node, "operator") in ("||", "??"):
            fallback = source.known(part("right"))
            return either(source.value(part("left")), fallback) if fallback else []
        case "member_expression":
            return source.variables.constant(source.field(node, "property"))
        case "call_expression" if function := part("function"):
            method, arguments = source.field(function, "property"), arguments_of(node)
            subject = function.child_by_field_name("object")
            if method == "concat":
                return source.sum([subject, *arguments])
            if method == "join" and subject and subject.type == "array" and arguments:
                separator = "".join(map(literal_of, source.known(arguments[0])[:1]))
                return separated(source.values(children(subject)), separator)
            if method in ("trim", "toString"):
                return source.known(subject)
            if source.text(function) in ("format", "util.format", "sprintf"):
                return _printed(source, arguments)
    return []


def _template(source: Source, node: Node) -> Texts:
    parts, start = [], node.start_byte + 1
    for child in children(node):
        if child.type == "template_substitution":
            parts += [
                unescaped(source.data[start : child.start_byte].decode()),
                source.value(child),
            ]
            start = child.end_byte
    return joined(*parts, unescaped(source.data[start : node.end_byte - 1].decode()))


def _printed(source: Source, arguments: list[Node]) -> Texts:
    """As console.error does: %s takes an argument, and the rest follow after spaces."""
    values = source.values(arguments)
    if not values:
        return []
    taken = len(re.findall(r"%[sdifoOjc]", literal_of(values[0][0]))) if values[1:] else 0
    first = printf(values[0], values[1:]) if taken else values[0]
    return separated([first, *values[1 + taken :]], " ")
