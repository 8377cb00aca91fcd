"""C and C++. The preprocessor doesn't run, so macros are known by how they are usually named."""

import re
from collections.abc import Iterator

import tree_sitter
import tree_sitter_c
import tree_sitter_cpp
from tree_sitter import Node

from whyerr.ingest.code.source_file import ErrorSite, Language, SourceFile, prefilter, prose
from whyerr.ingest.code.surroundings import negated, one_line
from whyerr.ingest.code.syntax import arguments_of, children
from whyerr.ingest.code.texts import Texts, braced, joined, literal_of, printf, slot, unescaped

_CHECK_WORDS = "CHECK|ASSERT|ENFORCE|REQUIRE|VERIFY|ENSURE"
_FAIL_WORDS = "ERR|THROW|FATAL|PANIC|FAIL|ABORT"
_PREFILTER = prefilter(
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
_BLANKED = (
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
        _PREFILTER,
        "throw_statement call_expression static_assert_declaration expression_statement".split(),
        _sites,
        _string,
        _BINDINGS,
        scopes="compound_statement case_statement field_declaration_list".split(),
        functions="function_definition lambda_expression".split(),
        macro_body="preproc_arg",
        blanked=re.compile(_BLANKED),
    )


def _sites(file: SourceFile, node: Node) -> Iterator[ErrorSite]:
    part = node.child_by_field_name
    if node.type == "throw_statement":
        for thrown in children(node):
            name = file.field(thrown, "function") or file.field(thrown, "type")
            arguments = arguments_of(thrown) or children(thrown.child_by_field_name("value"))
            if messages := file.evaluate(thrown):
                yield ErrorSite(node, messages)
            else:
                yield ErrorSite(node, _message(file, arguments), name.partition("<")[0] or None)
    elif node.type == "static_assert_declaration":
        guard = negated(file, part("condition"))
        yield ErrorSite(node, file.evaluate(part("message")), guard=guard)
    elif node.type == "expression_statement":
        for chain in children(node):
            yield from _stream_site(file, chain)
    elif node.parent and file.field(node.parent, "operator") == "<<":
        while node.parent and node.parent.type == "binary_expression":
            node = node.parent
        yield from _stream_site(file, node)
    elif not node.parent or node.parent.type != "throw_statement":
        yield from _call_site(file, node)


def _call_site(file: SourceFile, node: Node) -> Iterator[ErrorSite]:
    name, arguments = _callee(file, node), arguments_of(node)
    if not arguments:
        return
    if name in ("fprintf", "fputs", "print", "println"):
        if file.text(arguments[-1 if name == "fputs" else 0]) == "stderr":
            messages, rest = file.first_string(arguments)
            if name != "fputs":
                messages = (printf if name == "fprintf" else braced)(messages, file.values(rest))
            yield ErrorSite(node, messages, kind="console")
    elif name in ("perror", "err"):
        messages = joined(_message(file, arguments), [(": ",)], slot("strerror(errno)"))
        yield ErrorSite(node, messages, kind="console")
    elif name == "assert":  # As glibc words it.
        message = f"Assertion `{one_line(file.text(arguments[0]))}' failed."
        yield ErrorSite(node, [(message,)], None, "panic", "critical", negated(file, arguments[0]))
    elif _CHECK.fullmatch(name) or name == "_Static_assert":
        compares = _COMPARISON.search(name)
        messages = _message(file, arguments[2 if compares else 1 :], concatenates=True)
        # In CHECK_WITH(ValueError, test, "…") and its like, the test isn't first.
        is_test = not compares and not file.text(arguments[0]).endswith("Error")
        yield ErrorSite(node, messages, guard=negated(file, arguments[0]) if is_test else None)
    elif _FAILURE.fullmatch(name):
        messages = _message(file, arguments, concatenates=name.isupper())
        named = re.fullmatch(r"(?:PyExc_)?([A-Z]\w*Error)", file.text(arguments[0]))
        guard = one_line(file.text(arguments[0])) if name.endswith("_IF") else None
        yield ErrorSite(node, prose(messages), named and named[1], guard=guard)


def _stream_site(file: SourceFile, chain: Node) -> Iterator[ErrorSite]:
    """Yield the site of std::cerr << …, LOG(ERROR) << … or CHECK(test) << …."""
    head, *parts = _operands(file, chain)
    messages = joined(*file.values(parts))
    if _ERROR_STREAM.fullmatch(text := file.text(head)):
        severity = "critical" if "FATAL" in text else "error"
        yield ErrorSite(chain, messages, kind="console", severity=severity)
    elif _CHECK.fullmatch(_callee(file, head)):
        tests = arguments_of(head)
        yield ErrorSite(chain, messages, guard=negated(file, tests[0]) if len(tests) == 1 else None)


def _message(file: SourceFile, arguments: list[Node], concatenates: bool = False) -> Texts:
    """Return the first string, which later arguments fill in or, in a macro, may follow."""
    found = next((n for n, node in enumerate(arguments) if file.evaluate(node)), None)
    if found is None:
        return []
    first, rest = file.evaluate(arguments[found]), file.values(arguments[found + 1 :])
    written = literal_of(first[0])
    if rest and _PRINTF_VERB.search(written):
        return printf(first, rest)
    if rest and re.search(r"\{\d?(?::[^{}]*)?\}", written):
        return braced(first, rest)
    if not concatenates:
        return file.first_string(arguments)[0]
    has_prefix = found > 0 and written[:1] in " :(.,"  # CHECK(test, name, " must be set")
    return joined(*file.values(arguments[found - has_prefix : found]), first, *rest)


def _string(file: SourceFile, node: Node) -> Texts:
    match node.type:
        case "string_literal" | "char_literal":
            return unescaped(file.text(node).lstrip("LuU8")[1:-1])
        case "raw_string_literal":
            return [(file.text(node).partition("(")[2].rpartition(")")[0],)]
        case "concatenated_string":
            return joined(*(_adjacent(file, part) for part in children(node)))
        case "preproc_arg" if file.text(node).lstrip("\\\n \t(").startswith('"'):
            return file.evaluate(file.parse_tokens(node, node))
        case "ERROR" if len(parts := children(node)) == 1:  # As a macro between literals may be.
            return file.evaluate(parts[0])
        case "qualified_identifier" if file.text(node) == "std::endl":
            return [("\n",)]
        case "binary_expression" if file.field(node, "operator") == "<<":
            head, *parts = _operands(file, node)
            start = file.evaluate(head) or [()]  # A new stream is empty.
            return joined(start, *file.values(parts)) if any(map(file.evaluate, parts)) else start
        case "call_expression":
            return _call_string(file, node)
    return []


def _call_string(file: SourceFile, call: Node) -> Texts:
    name, arguments = _callee(file, call), arguments_of(call)
    function = call.child_by_field_name("function")
    if name in ("c_str", "str", "data") and function and not arguments:
        return file.evaluate(function.child_by_field_name("argument"))
    if name in ("string", "move", "_", "gettext") and len(arguments) == 1:
        return file.evaluate(arguments[0])
    if re.fullmatch(r"str|Str(?:ing)?Cat|MakeString|concat", name):
        return file.concat(arguments)
    if re.search(r"[fF]ormat$|[pP]rintf$", name):
        return _message(file, arguments)
    return []


def _adjacent(file: SourceFile, part: Node) -> Texts:
    if re.fullmatch(r"PRI[diuxX]\w+", name := file.text(part)):
        return [(name[3],)]
    return file.evaluate(part) or slot(name)


def _operands(file: SourceFile, chain: Node) -> list[Node]:
    operands: list[Node] = []
    while file.field(chain, "operator") == "<<":
        chain, right = children(chain)[0], children(chain)[-1]
        operands.append(right)
    return [chain, *reversed(operands)]


def _callee(file: SourceFile, call: Node) -> str:
    return re.split(r"::|\.|->", file.field(call, "function"))[-1].partition("<")[0]
