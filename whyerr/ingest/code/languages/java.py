"""Java."""

import re
import textwrap
from collections.abc import Iterator

import tree_sitter
import tree_sitter_java
from tree_sitter import Node

from whyerr.ingest.code.source_file import ErrorSite, Language, SourceFile, prefilter, prose
from whyerr.ingest.code.surroundings import comment_above, negated, one_line, plain_text
from whyerr.ingest.code.syntax import arguments_of, children
from whyerr.ingest.code.texts import Texts, braced, printf, unescaped

_PREFILTER = prefilter(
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
        _PREFILTER,
        (
            "throw_statement assert_statement object_creation_expression method_invocation "
            "explicit_constructor_invocation"
        ).split(),
        _sites,
        _string,
        _BINDINGS,
        scopes=(
            "block constructor_body class_body interface_body enum_body "
            "switch_block_statement_group"
        ).split(),
        functions=(
            "method_declaration constructor_declaration compact_constructor_declaration "
            "lambda_expression"
        ).split(),
    )


def _sites(file: SourceFile, node: Node) -> Iterator[ErrorSite]:
    match node.type, children(node):
        case "throw_statement", [thrown]:
            name = _class_made(file, thrown)
            if not _ERROR_CLASS.search(name):  # Or else the `new` is a site of its own.
                messages = _message(file, arguments_of(thrown))
                yield ErrorSite(node, messages if name or prose(messages) else [], name or None)
        case "assert_statement", [test, message]:
            guard = negated(file, test)
            yield ErrorSite(node, file.evaluate(message), "AssertionError", guard=guard)
        case "object_creation_expression", _:
            if _ERROR_CLASS.search(name := _class_made(file, node)):
                yield ErrorSite(node, _message(file, arguments_of(node)), name)
        case "explicit_constructor_invocation", _:
            owner = file.enclosing(node, "class_declaration")
            if owner and _ERROR_CLASS.search(file.field(owner, "superclass")):
                doc = plain_text(comment_above(file, owner).partition("\n@")[0])
                messages = _message(file, arguments_of(node))
                yield ErrorSite(node, messages, file.field(owner, "name"), doc=doc)
        case "method_invocation", _:
            yield from _call_site(file, node)


def _call_site(file: SourceFile, node: Node) -> Iterator[ErrorSite]:
    owner, name = file.field(node, "object"), file.field(node, "name")
    arguments = arguments_of(node)
    error_class = _CHECKS.get(name) or _CHECKS.get(f"{owner}.{name}")
    if arguments[1:] and (error_class or owner in ("Assert", "Validate")):
        guard = negated(file, arguments[0]) if error_class else None
        if name.endswith("Null") and name != "isNull":
            guard = one_line(f"{file.text(arguments[0])} == null")
        messages = _message(file, arguments[1:])
        yield ErrorSite(node, messages, error_class or "IllegalArgumentException", guard=guard)
    elif name in _LOG_LEVELS and "log" in owner.lower():
        messages, rest = file.first_string(arguments)
        messages = braced(messages, file.values(rest)) if rest else messages
        yield ErrorSite(node, messages, kind="console", severity=_LOG_LEVELS[name])
    elif owner == "System.err":
        yield ErrorSite(node, _message(file, arguments), kind="console")
    elif re.search(r"[eE]rror$|Exception$", name):
        yield ErrorSite(node, prose(_message(file, arguments)))


def _class_made(file: SourceFile, node: Node) -> str:
    made = file.field(node, "type") if node.type == "object_creation_expression" else ""
    return made.partition("<")[0].rpartition(".")[2]


def _message(file: SourceFile, arguments: list[Node]) -> Texts:
    """Return the first string, filled in by the later arguments if it looks like a format."""
    messages, rest = file.first_string(arguments)
    written = str(messages)
    if rest and re.search(r"%[-\d$.,]*[sdxf]", written):
        return printf(messages, file.values(rest))
    return braced(messages, file.values(rest)) if rest and "{}" in written else messages


def _string(file: SourceFile, node: Node) -> Texts:
    match node.type:
        case "string_literal" | "character_literal":
            text = file.text(node)
            if text.startswith('"""'):
                return unescaped(textwrap.dedent(text[:-3].partition("\n")[2]))
            return unescaped(text[1:-1])
        case "lambda_expression":
            return file.evaluate(node.child_by_field_name("body"))
        case "field_access":
            return file.variables.constant(file.field(node, "field"))
        case "object_creation_expression" if _class_made(file, node).startswith("String"):
            return file.first_string(arguments_of(node))[0] or [()]
        case "method_invocation":
            return _call_string(file, node)
    return []


def _call_string(file: SourceFile, call: Node) -> Texts:
    subject, arguments = call.child_by_field_name("object"), arguments_of(call)
    match file.text(subject), file.field(call, "name"):
        case "MessageFormat", "format":
            formats, rest = file.first_string(arguments)
            unquoted = [
                tuple(re.sub("'('?)", r"\1", p) if isinstance(p, str) else p for p in text)
                for text in formats
            ]
            return braced(unquoted, file.values(rest))
        case ("String" | "Strings" | "", "format" | "lenientFormat"):
            formats, rest = file.first_string(arguments)
            return printf(formats, file.values(rest))
        case _, "formatted":
            return printf(file.evaluate(subject), file.values(arguments))
        case _, "append" | "concat":
            return file.concat([subject, *arguments[:1]])
        case _, "toString" | "trim" | "strip" if not arguments:
            return file.evaluate(subject)
    return []
