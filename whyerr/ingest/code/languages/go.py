"""Go."""

import re
from collections.abc import Iterator

import tree_sitter
import tree_sitter_go
from tree_sitter import Node

from whyerr.ingest.code.source_file import ErrorSite, Language, SourceFile, prefilter, prose
from whyerr.ingest.code.surroundings import comment_above, plain_text
from whyerr.ingest.code.syntax import arguments_of, children
from whyerr.ingest.code.texts import Slot, Texts, joined, literal_of, printf, separated, unescaped

_PREFILTER = prefilter(
    r"err\w* Err\w* Panic\w* panic Fatal\w* fatal\w* Wrap\w* Fprint\w* Newf? WithMessagef? "
    r"Annotatef? Msgf? failf",
    then="[({]",
)
_MAKER = re.compile(
    r"(?:err|status)\w*\.(?:New|Errorf?|Newf)$|^(?:fmt|grpc)\.Errorf$"
    r"|(?:^|\.)(?:(?:new|make)\w*err(?:or)?f?|failf)$",
    re.IGNORECASE,
)
_WRAPPER = re.compile(r"err\w*\.(?:Wrap|WithMessage|Annotate)f?$", re.IGNORECASE)
_WRAPPED: Texts = [(": ", Slot("%w"))]
_LOGGED = re.compile(r"\.(Error|Fatal|Panic)(?:f|ln|w|S|Context|\(\).*\.Msgf?)?$", re.DOTALL)
_ERROR_NAME = re.compile(r"(?:[eE]rror|Err|[fF]atal)f?$|(?:^|\.)[eE]rr[A-Z]\w*$")
_BINDINGS = """
(const_spec name: (identifier) @declared value: (_) @value)
(var_spec name: (identifier) @declared value: (_) @value)
(var_spec name: (identifier) @declared !value) @empty
(short_var_declaration left: (expression_list (identifier) @declared) right: (_) @value)
(parameter_declaration name: (identifier) @declared)
(range_clause left: (expression_list (identifier) @declared))
(assignment_statement left: (expression_list (identifier) @assigned) "=" right: (_) @value)
(assignment_statement left: (expression_list (identifier) @appended) "+=" right: (_) @value)
"""


def language(_suffix: str) -> Language:
    return Language(
        tree_sitter.Language(tree_sitter_go.language()),
        _PREFILTER,
        "call_expression composite_literal method_declaration".split(),
        _sites,
        _string,
        _BINDINGS,
        scopes="statement_list if_statement for_statement".split(),
        functions="function_declaration method_declaration func_literal".split(),
    )


def _sites(file: SourceFile, node: Node) -> Iterator[ErrorSite]:
    if node.type == "call_expression":
        if site := _call_site(file, node):
            yield _as_sentinel(file, site)
    elif node.type == "composite_literal":
        if _ERROR_NAME.search(name := file.field(node, "type")):
            elements = children(node.child_by_field_name("body"))
            values = [element.child_by_field_name("value") or element for element in elements]
            if messages := prose(file.first_string(values)[0]):
                yield _as_sentinel(file, ErrorSite(node, messages, name.rpartition(".")[2]))
    elif file.field(node, "name") == "Error":
        receiver = re.findall(r"\w+", file.field(node, "receiver").partition("[")[0])
        for statement in _returns(node):
            for value in children(statement):
                yield ErrorSite(statement, file.evaluate(value), receiver[-1] if receiver else None)


def _returns(node: Node) -> Iterator[Node]:
    for child in node.named_children:
        yield from [child] if child.type == "return_statement" else _returns(child)


def _call_site(file: SourceFile, call: Node) -> ErrorSite | None:
    callee, arguments = file.field(call, "function"), arguments_of(call)
    # In a chain of calls over several lines, the last is the one that a stack trace names.
    at = call.child_by_field_name("arguments") or call
    if callee == "panic":
        return ErrorSite(call, file.first_string(arguments)[0], kind="panic", severity="critical")
    if callee.startswith("fmt.Fprint") and arguments and file.text(arguments[0]) == "os.Stderr":
        return ErrorSite(call, _printed(file, callee, arguments[1:]), kind="console")
    if re.match(r"fmt\.Fprint|(?:t|b|tb)\.\w+$", callee):  # Ordinary output, or a test's helper.
        return None
    messages, rest = file.first_string(arguments)
    if callee.endswith("f"):
        messages = printf(messages, file.values(rest))
    if _WRAPPER.search(callee):
        return ErrorSite(call, joined(messages, _WRAPPED))
    if _MAKER.search(callee):
        return ErrorSite(call, messages)
    if callee == "http.Error":
        return ErrorSite(call, messages, kind="http")
    if logged := _LOGGED.search(callee):
        # A structured logger's other arguments are fields, which it prints in its own way.
        is_prefix = any(literal_of(text).endswith((" ", ":")) for text in messages)
        if callee.endswith("ln") or (is_prefix and callee.endswith(logged[1])):
            messages = _printed(file, callee, arguments)
        severity = "error" if logged[1] == "Error" else "critical"
        return ErrorSite(at, messages, kind="console", severity=severity)
    return ErrorSite(call, messages) if _ERROR_NAME.search(callee) and prose(messages) else None


def _as_sentinel(file: SourceFile, site: ErrorSite) -> ErrorSite:
    """Give `var ErrClosed = errors.New(…)` its variable's name and comment."""
    spec = file.enclosing(site.node, "var_spec", "const_spec")
    if not spec or file.enclosing(site.node, *file.language.functions):
        return site
    doc = plain_text(comment_above(file, spec))
    return site._replace(error_class=file.field(spec, "name"), doc=doc)


def _string(file: SourceFile, node: Node) -> Texts:
    if node.type == "interpreted_string_literal":
        return unescaped(file.text(node)[1:-1])
    if node.type == "raw_string_literal":
        return [(file.text(node)[1:-1],)]
    if (callee := file.field(node, "function")).startswith("fmt.Sprint"):
        return _printed(file, callee, arguments_of(node))
    return []


def _printed(file: SourceFile, callee: str, arguments: list[Node]) -> Texts:
    if callee.endswith("f") and arguments:
        return printf(file.evaluate(arguments[0]), file.values(arguments[1:]))
    return separated(file.values(arguments), " " if callee.endswith("ln") else "")
