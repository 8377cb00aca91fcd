"""JavaScript and TypeScript."""

import re
from collections.abc import Iterator

import tree_sitter
import tree_sitter_javascript
import tree_sitter_typescript
from tree_sitter import Node

from whyerr.ingest.code.source_file import ErrorSite, Language, SourceFile, prefilter, prose
from whyerr.ingest.code.surroundings import comment_above, negated, plain_text
from whyerr.ingest.code.syntax import arguments_of, children
from whyerr.ingest.code.texts import Texts, either, joined, literal_of, printf, separated, unescaped

_PREFILTER = prefilter(
    r"rror\d* xception reject nvariant ssert[\w.]* super fatal fail", r"throw\b", then=r"\)?\s*\("
)
_ERROR_CLASS = re.compile(r"(?:^|\.)((?:[A-Z]\w*)?(?:Error|Exception))\d*$")
_CHECK = re.compile(r"(?:^|\.)(?:invariant|assert(?:\.ok)?)$")
_LOGGED = re.compile(r"(?:console|log|logger)\.(error|fatal)$", re.IGNORECASE)
_MAKER = re.compile(r"(?:[eE]rror|Exception|\bfail)$")
_BUILT_IN = "Error TypeError RangeError SyntaxError DOMException".split()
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
        _PREFILTER,
        "throw_statement new_expression call_expression".split(),
        _sites,
        _string,
        _BINDINGS + (_TYPESCRIPT_BINDINGS if "ts" in suffix else _JAVASCRIPT_BINDINGS),
        scopes=(
            "statement_block switch_case catch_clause for_in_statement class_body enum_body object"
        ).split(),
        functions=(
            "function_declaration function_expression arrow_function method_definition "
            "generator_function generator_function_declaration"
        ).split(),
    )


def _sites(file: SourceFile, node: Node) -> Iterator[ErrorSite]:
    if node.type == "throw_statement":
        for thrown in children(node):
            if messages := file.evaluate(thrown):
                yield ErrorSite(node, messages)
            elif not _ERROR_CLASS.search(callee := _callee(file, thrown)):
                name = callee.rpartition(".")[2] if thrown.type == "new_expression" else None
                yield ErrorSite(node, prose(_message(file, thrown)), name)
        return
    callee, arguments = _callee(file, node), arguments_of(node)
    if found := _ERROR_CLASS.search(callee):
        yield ErrorSite(node, _message(file, node), found[1])
    elif logged := _LOGGED.search(callee):
        severity = "error" if logged[1] == "error" else "critical"
        yield ErrorSite(node, _printed(file, arguments), kind="console", severity=severity)
    elif _CHECK.search(callee) and arguments[1:]:
        messages, rest = file.first_string(arguments[1:])
        messages = printf(messages, file.values(rest)) if rest else messages
        error_class = None if callee.endswith("invariant") else "AssertionError"
        yield ErrorSite(node, messages, error_class, guard=negated(file, arguments[0]))
    elif callee == "super":
        owner = file.enclosing(node, "class", "class_declaration", "abstract_class_declaration")
        heading = file.text(owner)[:300].partition("{")[0]
        if owner and re.search(r"Error|Exception", heading):
            name, doc = file.field(owner, "name") or None, plain_text(comment_above(file, owner))
            yield ErrorSite(node, _message(file, node), name, doc=doc)
    elif callee.endswith("reject") or _MAKER.search(callee):
        yield ErrorSite(node, prose(_message(file, node)))


def _callee(file: SourceFile, node: Node) -> str:
    text = file.field(node, "constructor") or file.field(node, "function")
    return text[-100:].rstrip(")")  # Compilers write a call of an import as (0, a.b)(…).


def _message(file: SourceFile, call: Node) -> Texts:
    """Return a call's message, also from an array or from `new HttpError({ message: "…" })`."""
    arguments = arguments_of(call)
    pairs = [pair for node in arguments if node.type == "object" for pair in children(node)]
    values = [p.child_by_field_name("value") for p in pairs if file.field(p, "key") == "message"]
    if _callee(file, call) in _BUILT_IN:
        arguments = arguments[:1]
    items = [item for node in arguments if node.type == "array" for item in children(node)]
    return file.first_string([*filter(None, values), *arguments, *items])[0]


def _string(file: SourceFile, node: Node) -> Texts:
    part = node.child_by_field_name
    match node.type:
        case "string":
            return unescaped(file.text(node)[1:-1])
        case "template_string":
            return _template(file, node)
        case "as_expression" | "satisfies_expression" | "non_null_expression":
            return file.evaluate(children(node)[0])
        case "binary_expression" if file.field(node, "operator") in ("||", "??"):
            fallback = file.evaluate(part("right"))
            return either(file.value(part("left")), fallback) if fallback else []
        case "member_expression":
            return file.variables.constant(file.field(node, "property"))
        case "call_expression" if function := part("function"):
            method, arguments = file.field(function, "property"), arguments_of(node)
            subject = function.child_by_field_name("object")
            if method == "concat":
                return file.concat([subject, *arguments])
            if method == "join" and subject and subject.type == "array" and arguments:
                separator = "".join(map(literal_of, file.evaluate(arguments[0])[:1]))
                return separated(file.values(children(subject)), separator)
            if method in ("trim", "toString"):
                return file.evaluate(subject)
            if file.text(function) in ("format", "util.format", "sprintf"):
                return _printed(file, arguments)
    return []


def _template(file: SourceFile, node: Node) -> Texts:
    parts, start = [], node.start_byte + 1
    for child in children(node):
        if child.type == "template_substitution":
            parts += [unescaped(file.data[start : child.start_byte].decode()), file.value(child)]
            start = child.end_byte
    return joined(*parts, unescaped(file.data[start : node.end_byte - 1].decode()))


def _printed(file: SourceFile, arguments: list[Node]) -> Texts:
    """Format as console.error does: %s takes an argument, and the rest follow after spaces."""
    values = file.values(arguments)
    if not values:
        return []
    taken = len(re.findall(r"%[sdifoOjc]", literal_of(values[0][0]))) if values[1:] else 0
    first = printf(values[0], values[1:]) if taken else values[0]
    return separated([first, *values[1 + taken :]], " ")
