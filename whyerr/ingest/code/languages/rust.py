"""Rust."""

import itertools
import re
from collections.abc import Iterator

import tree_sitter
import tree_sitter_rust
from tree_sitter import Node

from whyerr.ingest.code.source_file import ErrorSite, Language, SourceFile, prefilter, prose
from whyerr.ingest.code.surroundings import comment_above, negated, one_line, plain_text
from whyerr.ingest.code.syntax import arguments_of, children
from whyerr.ingest.code.texts import Texts, braced, either, joined, unescaped

_PREFILTER = prefilter(
    r"anyhow eyre bail ensure err\w* panic assert\w* unreachable unimplemented todo whatever "
    r"eprint\w* write\w* expect\w* context ok_or\w* pad",
    r'Err[\w:]*(?:\(|\s\{) =>\s*\{?\s*"',
    then="[!(]",
)
_PANICS = "panic unreachable unimplemented todo".split()
_ERROR_MACRO = re.compile(r"anyhow|eyre|bail|whatever|compile_error|(?:\w+_)?err")
_CHECK = re.compile(r"ensure|(?:debug_)?assert(_eq|_ne)?")
_ADAPTERS = "context with_context wrap_err wrap_err_with map_err ok_or ok_or_else".split()
_CONVERSIONS = "into to_string to_owned as_str as_ref clone".split()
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
        _PREFILTER,
        "call_expression macro_invocation attribute_item struct_expression match_arm".split(),
        _sites,
        _string,
        _BINDINGS,
        scopes="block declaration_list match_arm if_expression for_expression".split(),
        functions="function_item closure_expression".split(),
        macro_body="token_tree",
    )


def _sites(file: SourceFile, node: Node) -> Iterator[ErrorSite]:
    site = None
    if node.type == "macro_invocation":
        site = _macro_site(file, node)
    elif node.type == "call_expression":
        site = _call_site(file, node)
    elif node.type == "attribute_item":
        site = _attribute_site(file, node)
    elif node.type == "match_arm":
        value = node.child_by_field_name("value")
        site = value and _display_site(file, value, file.evaluate(value))
    elif found := _ERROR_PATH.search(file.field(node, "name")):
        fields = children(node.child_by_field_name("body"))
        messages, _ = file.first_string([f.child_by_field_name("value") or f for f in fields])
        site = ErrorSite(node, prose(messages), found[1])
    if site and site.messages and not _is_in_test(file, node):
        yield site


def _macro_site(file: SourceFile, node: Node) -> ErrorSite | None:
    name, arguments = _last_name(file.field(node, "macro")), _macro_arguments(file, node)
    if name in _PANICS:
        return ErrorSite(node, _formatted(file, arguments), kind="panic", severity="critical")
    if _ERROR_MACRO.fullmatch(name):
        return ErrorSite(node, _formatted(file, arguments))
    if name in ("error", "eprintln", "eprint"):
        return ErrorSite(node, _formatted(file, arguments), kind="console")
    if name in ("write", "writeln"):
        return _display_site(file, node, _formatted(file, arguments[1:]))
    if not (check := _CHECK.fullmatch(name)) or not arguments:
        return None
    messages = _formatted(file, arguments[2 if check[1] else 1 :])
    tested = [one_line(file.text(argument)) for argument in arguments[:2]]
    opposite = {"_eq": " != ", "_ne": " == "}.get(check[1])
    guard = opposite.join(tested) if opposite else negated(file, arguments[0])
    if name == "ensure":
        return ErrorSite(node, messages or [(f"Condition failed: `{tested[0]}`",)], guard=guard)
    if not check[1] and not arguments[1:]:
        messages = [(f"assertion failed: {tested[0]}",)]
    return ErrorSite(node, messages, kind="panic", severity="critical", guard=guard)


def _call_site(file: SourceFile, node: Node) -> ErrorSite | None:
    callee = file.field(node, "function")
    name, (messages, _) = _last_name(callee), file.first_string(arguments_of(node))
    # A panic names the line of the method, not that of the chain's start.
    at = node.child_by_field_name("arguments") or node
    if name in ("expect", "expect_err"):
        return ErrorSite(at, messages, kind="panic", severity="critical")
    if name in _ADAPTERS:
        return ErrorSite(at, messages)
    if name in ("write_str", "pad"):
        return _display_site(file, node, messages)
    found = _ERROR_PATH.search(callee[-100:])
    return ErrorSite(at, prose(messages), found[1]) if found else None


def _attribute_site(file: SourceFile, node: Node) -> ErrorSite | None:
    """Return the site of thiserror's #[error("…")], on a variant or a struct."""
    if not file.text(node).startswith("#[error("):
        return None
    item = node.next_named_sibling
    while item and item.type not in ("enum_variant", "struct_item", "enum_item"):
        item = item.next_named_sibling
    name = file.field(item, "name")
    if enum := file.enclosing(node, "enum_item"):
        name = f"{file.field(enum, 'name')}::{name}"
    messages = _formatted(file, _macro_arguments(file, children(node)[0]))
    return ErrorSite(node, messages, name, doc=plain_text(comment_above(file, item or node)))


def _display_site(file: SourceFile, node: Node, messages: Texts) -> ErrorSite | None:
    """Return a site if the text is how an error type describes itself, as in its `Display`."""
    function = file.enclosing(node, "function_item") if messages else None
    if file.field(function, "name") not in ("fmt", "description", "as_str", "message"):
        return None
    block = file.enclosing(node, "impl_item")
    name = _last_name(file.field(block, "type").partition("<")[0])
    is_error = "Err" in name or re.search(rf"Error for {re.escape(name)}\b".encode(), file.data)
    is_debug = file.field(block, "trait").endswith("Debug")
    return ErrorSite(node, messages, name) if name and is_error and not is_debug else None


def _is_in_test(file: SourceFile, node: Node) -> bool:
    for item in file.nodes_at(*node.byte_range):
        before = item.prev_named_sibling if item.type.endswith("_item") else None
        while before and before.type in ("attribute_item", "line_comment"):
            if _TEST.match(file.text(before)):
                return True
            before = before.prev_named_sibling
    return False


def _string(file: SourceFile, node: Node) -> Texts:
    part = node.child_by_field_name
    match node.type:
        case "string_literal":
            inside = file.text(node).partition('"')[2][:-1]
            return unescaped(re.sub(r"(\\\\)|\\\n\s*", lambda m: m[1] or "", inside))
        case "raw_string_literal":
            return [(file.text(node).partition('"')[2].rpartition('"')[0],)]
        case "closure_expression":
            return file.evaluate(part("body"))
        case "block" | "else_clause":
            last = children(node)[-1:]
            return file.evaluate(last[0]) if last and file.text(last[0])[-1:] != ";" else []
        case "if_expression":
            return either(file.evaluate(part("consequence")), file.evaluate(part("alternative")))
        case "scoped_identifier":
            return file.variables.constant(file.field(node, "name"))
        case "macro_invocation":
            name = _last_name(file.field(node, "macro"))
            if name in ("format", "format_args"):
                return _formatted(file, _macro_arguments(file, node))
            if name == "concat":
                return joined(*file.values(_macro_arguments(file, node)))
        case "call_expression" if function := part("function"):
            if file.field(function, "field") in _CONVERSIONS:
                return file.evaluate(function.child_by_field_name("value"))
            if file.text(function) in ("String::from", "Cow::Borrowed", "Cow::Owned"):
                return file.first_string(arguments_of(node))[0]
    return []


def _formatted(file: SourceFile, arguments: list[Node]) -> Texts:
    for position, argument in enumerate(arguments):  # A logger's target and fields come first.
        if formats := file.evaluate(argument):
            rest = arguments[position + 1 :]
            if argument.type.endswith("string_literal") or rest:
                named = {
                    file.field(a, "left"): file.value(a.child_by_field_name("right"))
                    for a in rest
                    if a.type == "assignment_expression"
                }
                values = file.values([a for a in rest if a.type != "assignment_expression"])
                return braced(formats, values, named)
            return formats
    return []


def _macro_arguments(file: SourceFile, macro: Node) -> list[Node]:
    tokens = [t for t in macro.children[-1].children[1:-1] if not t.type.endswith("comment")]
    arguments = []
    for is_comma, group in itertools.groupby(tokens, lambda token: token.type == ","):
        if not is_comma:
            first, *more = group
            if first.type == "." and more:  # thiserror's way to name a field.
                first, *more = more
            node = file.parse_tokens(first, more[-1]) if more else first
            while node.type in ("source_file", "expression_statement") and len(children(node)) == 1:
                node = children(node)[0]
            arguments.append(node)
    return arguments


def _last_name(path: str) -> str:
    return path.rpartition(".")[2].rpartition(":")[2].strip()
