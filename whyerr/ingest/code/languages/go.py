"""Go."""

import re
from collections.abc import Iterator

import tree_sitter
import tree_sitter_go
from tree_sitter import Node

from whyerr.ingest.code.surroundings import comment_above, plain
from whyerr.ingest.code.syntax import (
    Language,
    Site,
    Source,
    arguments_of,
    children,
    descendants,
    hint,
    is_prose,
    names,
)
from whyerr.ingest.code.texts import (
    WRAPPED,
    Texts,
    joined,
    literal_of,
    printf,
    separated,
    unescaped,
)

_HINT = hint(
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
        _HINT,
        names("call_expression composite_literal method_declaration"),
        _sites,
        _string,
        _BINDINGS,
        scopes=names("statement_list if_statement for_statement"),
        functions=names("function_declaration method_declaration func_literal"),
    )


def _sites(source: Source, node: Node) -> Iterator[Site]:
    if node.type == "call_expression":
        if site := _call(source, node):
            yield _as_sentinel(source, site)
    elif node.type == "composite_literal":
        if _ERROR_NAME.search(name := source.field(node, "type")):
            elements = children(node.child_by_field_name("body"))
            values = [element.child_by_field_name("value") or element for element in elements]
            if is_prose(messages := source.first_string(values)[0]):
                yield _as_sentinel(source, Site(node, messages, name.rpartition(".")[2]))
    elif source.field(node, "name") == "Error":
        receiver = re.findall(r"\w+", source.field(node, "receiver").partition("[")[0])
        for statement in descendants(node, "return_statement"):
            for value in children(statement):
                yield Site(statement, source.known(value), receiver[-1] if receiver else None)


def _call(source: Source, call: Node) -> Site | None:
    callee, arguments = source.field(call, "function"), arguments_of(call)
    # In a chain of calls over several lines, the last is the one that a stack trace names.
    at = call.child_by_field_name("arguments") or call
    if callee == "panic":
        return Site(call, source.first_string(arguments)[0], kind="panic", severity="critical")
    if callee.startswith("fmt.Fprint"):
        if arguments and source.text(arguments[0]) == "os.Stderr":
            return Site(call, _printed(source, callee, arguments[1:]), kind="console")
        return None
    if re.match(r"(?:t|b|tb)\.\w+$", callee):  # A test's helper.
        return None
    messages, rest = source.first_string(arguments)
    if callee.endswith("f"):
        messages = printf(messages, source.values(rest))
    if _WRAPPER.search(callee):
        return Site(call, joined(messages, WRAPPED))
    if _MAKER.search(callee):
        return Site(call, messages)
    if callee == "http.Error":
        return Site(call, messages, kind="http")
    if logged := _LOGGED.search(callee):
        # A structured logger's other arguments are fields, which it prints in its own way.
        goes_on = any(literal_of(text).endswith((" ", ":")) for text in messages)
        if callee.endswith("ln") or (goes_on and callee.endswith(logged[1])):
            messages = _printed(source, callee, arguments)
        severity = "error" if logged[1] == "Error" else "critical"
        return Site(at, messages, kind="console", severity=severity)
    return Site(call, messages) if _ERROR_NAME.search(callee) and is_prose(messages) else None


def _as_sentinel(source: Source, site: Site) -> Site:
    """`var ErrClosed = errors.New(…)` is known by its variable, which has the comment."""
    around = source.around(site.node)
    spec = next((node for node in around if node.type in ("var_spec", "const_spec")), None)
    if not spec or any(node.type in source.language.functions for node in around):
        return site
    doc = plain(comment_above(source, spec))
    return site._replace(error_class=source.field(spec, "name"), doc=doc)


def _string(source: Source, node: Node) -> Texts:
    if node.type == "interpreted_string_literal":
        return unescaped(source.text(node)[1:-1])
    if node.type == "raw_string_literal":
        return [(source.text(node)[1:-1],)]
    if node.type == "call_expression":
        callee = source.field(node, "function")
        if callee.startswith("fmt.Sprint"):
            return _printed(source, callee, arguments_of(node))
    return []


def _printed(source: Source, callee: str, arguments: list[Node]) -> Texts:
    if callee.endswith("f") and arguments:
        return printf(source.known(arguments[0]), source.values(arguments[1:]))
    return separated(source.values(arguments), " " if callee.endswith("ln") else "")
