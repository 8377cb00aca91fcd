"""Java."""

import re
import textwrap
from collections.abc import Iterator

import tree_sitter
import tree_sitter_java
from tree_sitter import Node

from whyerr.ingest.code.surroundings import comment_above, negated, one_line, plain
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
from whyerr.ingest.code.texts import Texts, braced, printf, unescaped

_HINT = hint(
    r"xception rror super fatal severe check\w+ verify\w* requireNonNull",
    r"throw\b assert\b System\.err\. Assert\. Validate\.",
)
_ERROR_CLASS = re.compile(r"(?:Exception|Error|Throwable)$")
# What the usual checks throw. Those that throw NullPointerException test for null.
_CHECKS = {
    "checkArgument": "IllegalArgumentException",
    "checkState": "IllegalStateException",
    "checkNotNull": "NullPointerException",
    "requireNonNull": "NullPointerException",
    "verify": "VerifyException",
    "Assert.isTrue": "IllegalArgumentException",
    "Assert.state": "IllegalStateException",
    "Validate.isTrue": "IllegalArgumentException",
    "Validate.notNull": "NullPointerException",
}
_LOG_LEVELS = {"error": "error", "severe": "error", "fatal": "critical"}
_BINDINGS = """
(local_variable_declaration (variable_declarator name: (_) @declared value: (_)? @value))
(field_declaration (modifiers "final") (variable_declarator name: (_) @declared value: (_) @value))
(constant_declaration (variable_declarator name: (_) @declared value: (_) @value))
(formal_parameter name: (_) @declared)
(assignment_expression left: (identifier) @assigned "=" right: (_) @value)
(assignment_expression left: (identifier) @appended "+=" right: (_) @value)
((method_invocation object: (identifier) @appended name: (_) @method) (#eq? @method "append"))
"""


def language(_suffix: str) -> Language:
    return Language(
        tree_sitter.Language(tree_sitter_java.language()),
        _HINT,
        names(
            "throw_statement assert_statement object_creation_expression method_invocation "
            "explicit_constructor_invocation"
        ),
        _sites,
        _string,
        _BINDINGS,
        scopes=names(
            "block constructor_body class_body interface_body enum_body "
            "switch_block_statement_group"
        ),
        functions=names(
            "method_declaration constructor_declaration compact_constructor_declaration "
            "lambda_expression"
        ),
    )


def _sites(source: Source, node: Node) -> Iterator[Site]:
    match node.type, children(node):
        case "throw_statement", [thrown]:
            name = _class_made(source, thrown)
            if not _ERROR_CLASS.search(name):  # Or it has a hint of its own.
                messages = _message(source, arguments_of(thrown))
                yield Site(node, messages if name or is_prose(messages) else [], name or None)
        case "assert_statement", [test, message]:
            yield Site(node, source.known(message), "AssertionError", guard=negated(source, test))
        case "object_creation_expression", _:
            if _ERROR_CLASS.search(name := _class_made(source, node)):
                yield Site(node, _message(source, arguments_of(node)), name)
        case "explicit_constructor_invocation", _:
            owner = next((n for n in source.around(node) if n.type == "class_declaration"), None)
            if owner and _ERROR_CLASS.search(source.field(owner, "superclass")):
                doc = plain(comment_above(source, owner).partition("\n@")[0])
                messages = _message(source, arguments_of(node))
                yield Site(node, messages, source.field(owner, "name"), doc=doc)
        case "method_invocation", _:
            yield from _call(source, node)


def _call(source: Source, node: Node) -> Iterator[Site]:
    owner, name = source.field(node, "object"), source.field(node, "name")
    arguments = arguments_of(node)
    error_class = _CHECKS.get(name) or _CHECKS.get(f"{owner}.{name}")
    if arguments[1:] and (error_class or owner in ("Assert", "Validate")):
        guard = negated(source, arguments[0]) if error_class else None
        if name.endswith("Null") and name != "isNull":
            guard = one_line(f"{source.text(arguments[0])} == null")
        messages = _message(source, arguments[1:])
        yield Site(node, messages, error_class or "IllegalArgumentException", guard=guard)
    elif name in _LOG_LEVELS and "log" in owner.lower():
        messages, rest = source.first_string(arguments)
        messages = braced(messages, source.values(rest)) if rest else messages
        yield Site(node, messages, kind="console", severity=_LOG_LEVELS[name])
    elif owner == "System.err":
        yield Site(node, _message(source, arguments), kind="console")
    elif re.search(r"[eE]rror$|Exception$", name):
        messages = _message(source, arguments)
        yield Site(node, messages if is_prose(messages) else [])


def _class_made(source: Source, node: Node) -> str:
    made = source.field(node, "type") if node.type == "object_creation_expression" else ""
    return made.partition("<")[0].rpartition(".")[2]


def _message(source: Source, arguments: list[Node]) -> Texts:
    """A helper that takes more after a format is taken to fill it in."""
    messages, rest = source.first_string(arguments)
    written = str(messages)
    if rest and re.search(r"%[-\d$.,]*[sdxf]", written):
        return printf(messages, source.values(rest))
    return braced(messages, source.values(rest)) if rest and "{}" in written else messages


def _string(source: Source, node: Node) -> Texts:
    part = node.child_by_field_name
    match node.type:
        case "string_literal" | "character_literal":
            text = source.text(node)
            if text.startswith('"""'):
                return unescaped(textwrap.dedent(text[:-3].partition("\n")[2]))
            return unescaped(text[1:-1])
        case "lambda_expression":
            return source.known(part("body"))
        case "field_access":
            return source.variables.constant(source.field(node, "field"))
        case "object_creation_expression" if _class_made(source, node).startswith("String"):
            return source.first_string(arguments_of(node))[0] or [()]
        case "method_invocation":
            return _called(source, node)
    return []


def _called(source: Source, call: Node) -> Texts:
    subject, arguments = call.child_by_field_name("object"), arguments_of(call)
    match source.text(subject), source.field(call, "name"):
        case "MessageFormat", "format":
            formats, rest = source.first_string(arguments)
            unquoted = [
                tuple(re.sub("'('?)", r"\1", p) if isinstance(p, str) else p for p in text)
                for text in formats
            ]
            return braced(unquoted, source.values(rest))
        case ("String" | "Strings" | "", "format" | "lenientFormat"):
            formats, rest = source.first_string(arguments)
            return printf(formats, source.values(rest))
        case _, "formatted":
            return printf(source.known(subject), source.values(arguments))
        case _, "append" | "concat":
            return source.sum([subject, *arguments[:1]])
        case _, "toString" | "trim" | "strip" if not arguments:
            return source.known(subject)
    return []
