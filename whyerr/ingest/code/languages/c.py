"""C and C++. The preprocessor doesn't run, so macros are known by how they are usually named."""

import re
from collections.abc import Iterator

import tree_sitter
import tree_sitter_c
import tree_sitter_cpp
from tree_sitter import Node

from whyerr.ingest.code.surroundings import negated, one_line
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
from whyerr.ingest.code.texts import Texts, braced, joined, literal_of, printf, slot, unescaped

_CHECK_WORDS = "CHECK|ASSERT|ENFORCE|REQUIRE|VERIFY|ENSURE"
_FAIL_WORDS = "ERR|THROW|FATAL|PANIC|FAIL|ABORT"
_HINT = hint(
    " ".join(rf"{word}\w*" for word in f"{_CHECK_WORDS}|{_FAIL_WORDS}|LOG".split("|"))
    + r" assert errx? rror xception die fatal panic fail Err_\w+",
    r"throw\b stderr cerr",
)
_CHECK = re.compile(rf"[A-Z\d_]*(?:{_CHECK_WORDS})[A-Z\d_]*")
_FAILURE = re.compile(
    rf"[A-Z\d_]*(?:{_FAIL_WORDS})[A-Z\d_]*|\w*(?:[eE]rror|_err|_fail|die|fatal|panic)|errx?|\w+Err_\w+"
)
_COMPARISON = re.compile(r"_(?:EQ|NE|LT|LE|GT|GE)(?:_|$)")
_ERROR_STREAM = re.compile(r"(?:std::)?w?cerr|\w*LOG\w*\((?:\w*ERROR|\w*FATAL)\b.*", re.DOTALL)
_PRINTF_VERB = re.compile(r"%[-+#0-9.*]*(?:hh?|ll?|[zjt])?[sdiuxXfgpcRSU]")
# Macros that stand for attributes, and the # that makes a string of a macro's argument.
_MISLEADING = (
    rb"[A-Z](?<!\w.)[A-Z\d_]*_(?:API|EXPORT|INLINE|DEVICE|NOINLINE)(?=\s+[A-Za-z])"
    rb"|#(?:(?<=[\",(]#)|(?<=[\",(] #))(?=\w)"
)
_BINDINGS = """
(preproc_def name: (_) @declared value: (_) @value)
(init_declarator
  declarator: [(identifier) @declared (_ declarator: (identifier) @declared)] value: (_) @value)
(declaration declarator: [(identifier) @declared (_ declarator: (identifier) @declared)]) @empty
(parameter_declaration declarator: [(identifier) @declared (_ (identifier) @declared)])
(assignment_expression left: (identifier) @assigned "=" right: (_) @value)
(assignment_expression left: (identifier) @appended "+=" right: (_) @value)
(binary_expression left: (identifier) @appended "<<")
"""


def language(suffix: str) -> Language:
    return Language(
        tree_sitter.Language((tree_sitter_c if suffix == ".c" else tree_sitter_cpp).language()),
        _HINT,
        names("throw_statement call_expression static_assert_declaration expression_statement"),
        _sites,
        _string,
        _BINDINGS,
        scopes=names("compound_statement case_statement field_declaration_list"),
        functions=names("function_definition lambda_expression"),
        unparsed="preproc_arg",
        misleading=re.compile(_MISLEADING),
    )


def _sites(source: Source, node: Node) -> Iterator[Site]:
    part = node.child_by_field_name
    if node.type == "throw_statement":
        for thrown in children(node):
            name = source.field(thrown, "function") or source.field(thrown, "type")
            arguments = arguments_of(thrown) or children(thrown.child_by_field_name("value"))
            if messages := source.known(thrown):
                yield Site(node, messages)
            else:
                yield Site(node, _message(source, arguments), name.partition("<")[0] or None)
    elif node.type == "static_assert_declaration":
        yield Site(node, source.known(part("message")), guard=negated(source, part("condition")))
    elif node.type == "expression_statement":
        for chain in children(node):
            yield from _streamed(source, chain)
    elif node.parent and source.field(node.parent, "operator") == "<<":
        while node.parent and node.parent.type == "binary_expression":
            node = node.parent
        yield from _streamed(source, node)
    elif not node.parent or node.parent.type != "throw_statement":
        yield from _call(source, node)


def _call(source: Source, node: Node) -> Iterator[Site]:
    name, arguments = _callee(source, node), arguments_of(node)
    if not arguments:
        return
    if name in ("fprintf", "fputs", "print", "println"):
        if source.text(arguments[-1 if name == "fputs" else 0]) == "stderr":
            messages, rest = source.first_string(arguments)
            fill = {"fprintf": printf, "print": braced, "println": braced}.get(name)
            yield Site(
                node, fill(messages, source.values(rest)) if fill else messages, None, "console"
            )
    elif name in ("perror", "err"):
        messages = joined(_message(source, arguments), [(": ",)], slot("strerror(errno)"))
        yield Site(node, messages, kind="console")
    elif name == "assert":  # As glibc words it.
        message = f"Assertion `{one_line(source.text(arguments[0]))}' failed."
        yield Site(node, [(message,)], None, "panic", "critical", negated(source, arguments[0]))
    elif _CHECK.fullmatch(name) or name == "_Static_assert":
        compares = _COMPARISON.search(name)
        messages = _message(source, arguments[2 if compares else 1 :], concatenates=True)
        # In CHECK_WITH(ValueError, test, "…") and its like, the test isn't first.
        is_test = not compares and not source.text(arguments[0]).endswith("Error")
        yield Site(node, messages, guard=negated(source, arguments[0]) if is_test else None)
    elif _FAILURE.fullmatch(name):
        messages = _message(source, arguments, concatenates=name.isupper())
        named = re.fullmatch(r"(?:PyExc_)?([A-Z]\w*Error)", source.text(arguments[0]))
        if is_prose(messages):
            guard = one_line(source.text(arguments[0])) if name.endswith("_IF") else None
            yield Site(node, messages, named and named[1], guard=guard)


def _streamed(source: Source, chain: Node) -> Iterator[Site]:
    """std::cerr << …, LOG(ERROR) << … and CHECK(test) << …."""
    head, *parts = _operands(source, chain)
    messages = joined(*source.values(parts))
    if _ERROR_STREAM.fullmatch(text := source.text(head)):
        yield Site(chain, messages, None, "console", "critical" if "FATAL" in text else "error")
    elif _CHECK.fullmatch(_callee(source, head)):
        tests = arguments_of(head)
        yield Site(chain, messages, guard=negated(source, tests[0]) if len(tests) == 1 else None)


def _message(source: Source, arguments: list[Node], concatenates: bool = False) -> Texts:
    """What follows the first string fills it in, or in a macro may be printed after it."""
    found = next((n for n, node in enumerate(arguments) if source.known(node)), None)
    if found is None:
        return []
    first, rest = source.known(arguments[found]), source.values(arguments[found + 1 :])
    written = literal_of(first[0])
    if rest and _PRINTF_VERB.search(written):
        return printf(first, rest)
    if rest and re.search(r"\{\d?(?::[^{}]*)?\}", written):
        return braced(first, rest)
    if not concatenates:
        return source.first_string(arguments)[0]
    goes_on = found > 0 and written[:1] in " :(.,"  # CHECK(test, name, " must be set")
    return joined(*source.values(arguments[found - goes_on : found]), first, *rest)


def _string(source: Source, node: Node) -> Texts:
    match node.type:
        case "string_literal" | "char_literal":
            return unescaped(source.text(node).lstrip("LuU8")[1:-1])
        case "raw_string_literal":
            return [(source.text(node).partition("(")[2].rpartition(")")[0],)]
        case "concatenated_string":
            return joined(*(_adjacent(source, part) for part in children(node)))
        case "preproc_arg" if source.text(node).lstrip("\\\n \t(").startswith('"'):
            return source.known(source.parsed(node, node))
        case "ERROR" if len(parts := children(node)) == 1:  # As a macro between literals may be.
            return source.known(parts[0])
        case "qualified_identifier" if source.text(node) == "std::endl":
            return [("\n",)]
        case "binary_expression" if source.field(node, "operator") == "<<":
            head, *parts = _operands(source, node)
            start = source.known(head) or [()]  # A new stream is empty.
            return joined(start, *source.values(parts)) if any(map(source.known, parts)) else start
        case "call_expression":
            return _called(source, node)
    return []


def _called(source: Source, call: Node) -> Texts:
    name, arguments = _callee(source, call), arguments_of(call)
    function = call.child_by_field_name("function")
    if name in ("c_str", "str", "data") and function and not arguments:
        return source.known(function.child_by_field_name("argument"))
    if name in ("string", "move", "_", "gettext") and len(arguments) == 1:
        return source.known(arguments[0])
    if re.fullmatch(r"str|Str(?:ing)?Cat|MakeString|concat", name):
        return source.sum(arguments)
    if re.search(r"[fF]ormat$|[pP]rintf$", name):
        return _message(source, arguments)
    return []


def _adjacent(source: Source, part: Node) -> Texts:
    if re.fullmatch(r"PRI[diuxX]\w+", name := source.text(part)):
        return [(name[3],)]
    return source.known(part) or slot(name)


def _operands(source: Source, chain: Node) -> list[Node]:
    operands: list[Node] = []
    while source.field(chain, "operator") == "<<":
        chain, right = children(chain)[0], children(chain)[-1]
        operands.append(right)
    return [chain, *reversed(operands)]


def _callee(source: Source, call: Node) -> str:
    return re.split(r"::|\.|->", source.field(call, "function"))[-1].partition("<")[0]
