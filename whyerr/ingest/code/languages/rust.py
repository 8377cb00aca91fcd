"""Rust."""

import itertools
import re
from collections.abc import Iterator

import tree_sitter
import tree_sitter_rust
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
from whyerr.ingest.code.texts import Texts, braced, either, joined, unescaped

_HINT = hint(
    r"anyhow eyre bail ensure err\w* panic assert\w* unreachable unimplemented todo whatever "
    r"eprint\w* write\w* expect\w* context ok_or\w* pad",
    r'Err[\w:]*(?:\(|\s\{) =>\s*\{?\s*"',
    then="[!(]",
)
_PANICS = names("panic unreachable unimplemented todo")
_ERROR_MACRO = re.compile(r"anyhow|eyre|bail|whatever|compile_error|(?:\w+_)?err")
_CHECK = re.compile(r"ensure|(?:debug_)?assert(_eq|_ne)?")
_ADAPTERS = names("context with_context wrap_err wrap_err_with map_err ok_or ok_or_else")
_CONVERSIONS = names("into to_string to_owned as_str as_ref clone")
_ERROR_PATH = re.compile(r"(?:^|::)(\w*Error)(?:Kind)?(?:::\w+)?$|^Err$|(?:\b|_)err(?:or)?$")
_TEST = re.compile(r"#\[(?:cfg\((?:all\()?test\b|(?:\w+::)?test\b)")
_BINDINGS = """
(const_item name: (identifier) @declared value: (_) @value)
(static_item name: (identifier) @declared value: (_) @value)
(let_declaration pattern: (identifier) @declared value: (_)? @value)
(parameter pattern: (identifier) @declared)
(closure_parameters (identifier) @declared)
(for_expression pattern: (identifier) @declared)
(tuple_pattern (identifier) @declared)
(tuple_struct_pattern (identifier) @declared)
(ref_pattern (identifier) @declared)
(shorthand_field_identifier) @declared
(assignment_expression left: (identifier) @assigned right: (_) @value)
(compound_assignment_expr left: (identifier) @appended right: (_) @value)
((call_expression
   function: (field_expression value: (identifier) @appended field: (_) @method)
   arguments: (arguments (_) @value))
 (#eq? @method "push_str"))
"""


def language(_suffix: str) -> Language:
    return Language(
        tree_sitter.Language(tree_sitter_rust.language()),
        _HINT,
        names("call_expression macro_invocation attribute_item struct_expression match_arm"),
        _sites,
        _string,
        _BINDINGS,
        scopes=names("block declaration_list match_arm if_expression for_expression"),
        functions=names("function_item closure_expression"),
        unparsed="token_tree",
    )


def _sites(source: Source, node: Node) -> Iterator[Site]:
    site = None
    if node.type == "macro_invocation":
        site = _macro(source, node)
    elif node.type == "call_expression":
        site = _call(source, node)
    elif node.type == "attribute_item":
        site = _attribute(source, node)
    elif node.type == "match_arm":
        value = node.child_by_field_name("value")
        site = value and _displayed(source, value, source.known(value))
    elif found := _ERROR_PATH.search(source.field(node, "name")):
        fields = children(node.child_by_field_name("body"))
        messages, _ = source.first_string([f.child_by_field_name("value") or f for f in fields])
        site = Site(node, messages, found[1]) if is_prose(messages) else None
    if site and site.messages and not _is_in_test(source, node):
        yield site


def _macro(source: Source, node: Node) -> Site | None:
    name, arguments = _last_name(source.field(node, "macro")), _macro_arguments(source, node)
    if name in _PANICS:
        return Site(node, _formatted(source, arguments), kind="panic", severity="critical")
    if _ERROR_MACRO.fullmatch(name):
        return Site(node, _formatted(source, arguments))
    if name in ("error", "eprintln", "eprint"):
        return Site(node, _formatted(source, arguments), kind="console")
    if name in ("write", "writeln"):
        return _displayed(source, node, _formatted(source, arguments[1:]))
    if not (check := _CHECK.fullmatch(name)) or not arguments:
        return None
    messages = _formatted(source, arguments[2 if check[1] else 1 :])
    tested = [one_line(source.text(argument)) for argument in arguments[:2]]
    if check[1]:
        guard: str | None = (" != " if check[1] == "_eq" else " == ").join(tested)
    else:
        guard = negated(source, arguments[0])
    if name == "ensure":
        return Site(node, messages or [(f"Condition failed: `{tested[0]}`",)], guard=guard)
    if not check[1] and not arguments[1:]:
        messages = [(f"assertion failed: {tested[0]}",)]
    return Site(node, messages, kind="panic", severity="critical", guard=guard)


def _call(source: Source, node: Node) -> Site | None:
    callee = source.field(node, "function")
    name, (messages, _) = _last_name(callee), source.first_string(arguments_of(node))
    # A panic names the line of the method, not that of the chain's start.
    at = node.child_by_field_name("arguments") or node
    if name in ("expect", "expect_err"):
        return Site(at, messages, kind="panic", severity="critical")
    if name in _ADAPTERS:
        return Site(at, messages)
    if name in ("write_str", "pad"):
        return _displayed(source, node, messages)
    found = _ERROR_PATH.search(callee[-100:])
    return Site(at, messages, found[1]) if found and is_prose(messages) else None


def _attribute(source: Source, node: Node) -> Site | None:
    """thiserror's #[error("…")], on a variant or a struct."""
    if not source.text(node).startswith("#[error("):
        return None
    item = node.next_named_sibling
    while item and item.type not in ("enum_variant", "struct_item", "enum_item"):
        item = item.next_named_sibling
    owners = [source.field(n, "name") for n in source.around(node) if n.type == "enum_item"]
    name = "::".join([*owners[:1], source.field(item, "name")])
    messages = _formatted(source, _macro_arguments(source, children(node)[0]))
    return Site(node, messages, name, doc=plain(comment_above(source, item or node)))


def _displayed(source: Source, node: Node, messages: Texts) -> Site | None:
    """Text is an error's message where an error type describes itself."""
    around = source.around(node) if messages else []
    function = next((n for n in around if n.type == "function_item"), None)
    block = next((n for n in around if n.type == "impl_item"), None)
    if source.field(function, "name") not in ("fmt", "description", "as_str", "message"):
        return None
    name = _last_name(source.field(block, "type").partition("<")[0])
    is_error = "Err" in name or re.search(rf"Error for {re.escape(name)}\b".encode(), source.data)
    is_debug = source.field(block, "trait").endswith("Debug")
    return Site(node, messages, name) if name and is_error and not is_debug else None


def _is_in_test(source: Source, node: Node) -> bool:
    for item in source.around(node):
        before = item.prev_named_sibling if item.type.endswith("_item") else None
        while before and before.type in ("attribute_item", "line_comment"):
            if _TEST.match(source.text(before)):
                return True
            before = before.prev_named_sibling
    return False


def _string(source: Source, node: Node) -> Texts:
    part = node.child_by_field_name
    match node.type:
        case "string_literal":
            inside = source.text(node).partition('"')[2][:-1]
            return unescaped(re.sub(r"(\\\\)|\\\n\s*", lambda m: m[1] or "", inside))
        case "raw_string_literal":
            return [(source.text(node).partition('"')[2].rpartition('"')[0],)]
        case "closure_expression":
            return source.known(part("body"))
        case "block" | "else_clause":
            last = children(node)[-1:]
            return source.known(last[0]) if last and source.text(last[0])[-1:] != ";" else []
        case "if_expression":
            return either(source.known(part("consequence")), source.known(part("alternative")))
        case "scoped_identifier":
            return source.variables.constant(source.field(node, "name"))
        case "macro_invocation":
            name = _last_name(source.field(node, "macro"))
            if name in ("format", "format_args"):
                return _formatted(source, _macro_arguments(source, node))
            if name == "concat":
                return joined(*source.values(_macro_arguments(source, node)))
        case "call_expression" if function := part("function"):
            if source.field(function, "field") in _CONVERSIONS:
                return source.known(function.child_by_field_name("value"))
            if source.text(function) in ("String::from", "Cow::Borrowed", "Cow::Owned"):
                return source.first_string(arguments_of(node))[0]
    return []


def _formatted(source: Source, arguments: list[Node]) -> Texts:
    for position, argument in enumerate(arguments):  # A logger's target and fields come first.
        if formats := source.known(argument):
            rest = arguments[position + 1 :]
            if argument.type.endswith("string_literal") or rest:
                named = {
                    source.field(a, "left"): source.value(a.child_by_field_name("right"))
                    for a in rest
                    if a.type == "assignment_expression"
                }
                values = source.values([a for a in rest if a.type != "assignment_expression"])
                return braced(formats, values, named)
            return formats
    return []


def _macro_arguments(source: Source, macro: Node) -> list[Node]:
    tokens = [t for t in macro.children[-1].children[1:-1] if not t.type.endswith("comment")]
    arguments = []
    for is_comma, group in itertools.groupby(tokens, lambda token: token.type == ","):
        if not is_comma:
            first, *more = group
            if first.type == "." and more:  # thiserror's way to name a field.
                first, *more = more
            node = source.parsed(first, more[-1]) if more else first
            while node.type in ("source_file", "expression_statement") and len(children(node)) == 1:
                node = children(node)[0]
            arguments.append(node)
    return arguments


def _last_name(path: str) -> str:
    return path.rpartition(".")[2].rpartition(":")[2].strip()
