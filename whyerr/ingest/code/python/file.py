"""Find the errors that one Python file raises or logs. It is parsed, never imported."""

import ast
import io
import re
import tokenize
from collections import ChainMap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from index.text.masking import is_secret
from whyerr.ingest.code.fields import Fields, source_fields
from whyerr.ingest.code.python import classes as python_classes
from whyerr.ingest.code.python import syntax as python_syntax
from whyerr.ingest.code.python.messages import (
    MAX_ALTERNATIVES,
    joined,
    known_templates,
    templates_of,
)
from whyerr.ingest.formats.decoding import decode

_MESSAGE_KEYWORDS = ("message", "msg", "detail", "reason")
_LOG_LEVELS = {"error": "error", "exception": "error", "critical": "critical", "fatal": "critical"}
_LOGGER = re.compile(r"(?:^|[._])log(?:ger|ging)?$|get_?logger\(", re.IGNORECASE)
_COMPOUND = (
    ast.If,
    ast.For,
    ast.AsyncFor,
    ast.While,
    ast.With,
    ast.AsyncWith,
    ast.Try,
    ast.TryStar,
    ast.Match,
)
_OPPOSITES: dict[type[ast.cmpop], type[ast.cmpop]] = {
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
    ast.Is: ast.IsNot,
    ast.IsNot: ast.Is,
    ast.In: ast.NotIn,
    ast.NotIn: ast.In,
}

Variables = ChainMap[str, list[str]]


@dataclass(frozen=True)
class _Context:
    names: Variables
    classes: dict[str, python_classes.OwnException]
    function: str = ""
    docstring: str = ""
    guards: tuple[ast.expr, ...] = ()  # Of the innermost `if`; an `else` negates its whole chain.


def errors_in(data: bytes) -> list[Fields]:
    """A record's fields for each error. Raises SyntaxError, ValueError or RecursionError."""
    source = _decoded(data).replace("\r\n", "\n").replace("\r", "\n")
    parsed = python_syntax.Module(source)
    module = parsed.tree
    constants: Variables = ChainMap()
    for statement in module.body:  # A function may use a constant that is defined below it.
        _assign(statement, constants)
    lines = source.split("\n")
    classes = python_classes.exceptions_in(module, constants)
    errors = list(_walk(module.body, _Context(constants.new_child(), classes)))
    raised = {fields["errorClass"] for _, fields in errors}
    said = {fields["errorMessage"] for _, fields in errors}
    # Raised in other files, which a file's scan doesn't see: the class stands for those places.
    errors += [
        (own.node, _fields(message, name) | {"raisesDoc": own.doc})
        for name, own in classes.items()
        for message in own.messages or ([] if name in raised else [name])
        if message not in said
    ]
    return [
        {name: text and parsed.restored(text) for name, text in fields.items()}
        | source_fields(lines, node.lineno, node.end_lineno or node.lineno)
        for node, fields in errors
    ]


def _decoded(data: bytes) -> str:
    try:
        declared, _ = tokenize.detect_encoding(io.BytesIO(data).readline)
    except SyntaxError:
        return decode(data)
    try:
        return decode(data) if declared.startswith("utf-8") else data.decode(declared)
    except LookupError:
        raise ValueError(f"{declared} is not a text encoding") from None


def _walk(body: Sequence[ast.stmt], context: _Context) -> Iterator[tuple[ast.stmt, Fields]]:
    for node in body:
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            yield from _walk(node.body, _inside(node, context))
        elif isinstance(node, _COMPOUND):
            branches = _branches(node, context.guards)
            scopes = [context.names.new_child() for _ in branches]
            for (statements, guards), names in zip(branches, scopes, strict=True):
                yield from _walk(statements, replace(context, names=names, guards=guards))
            _merge(context.names, scopes, [statements for statements, _ in branches])
        else:
            _assign(node, context.names)
            if isinstance(node, (ast.Raise, ast.Assert, ast.Expr)):
                yield from ((node, fields) for fields in _errors(node, context))


def _inside(
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef, outer: _Context
) -> _Context:
    own: dict[str, list[str]] = {}
    if isinstance(node, ast.ClassDef):
        constants: Variables = ChainMap()
        for statement in node.body:
            _assign(statement, constants)
        own = {f"{o}.{k}": v for k, v in constants.items() for o in ("self", "cls", node.name)}
        return _Context(outer.names.new_child(own), outer.classes)
    # A parameter hides a constant of its name.
    given = node.args
    parameters = [*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg]
    own = {parameter.arg: [] for parameter in parameters if parameter}
    docstring = ast.get_docstring(node) or ""
    return _Context(outer.names.new_child(own), outer.classes, node.name, docstring)


def _branches(
    node: ast.stmt, guards: tuple[ast.expr, ...]
) -> list[tuple[list[ast.stmt], tuple[ast.expr, ...]]]:
    if isinstance(node, ast.If):
        chain = [node]
        while len(chain[-1].orelse) == 1 and isinstance(chain[-1].orelse[0], ast.If):
            chain.append(chain[-1].orelse[0])
        otherwise = tuple(_negated(link.test) for link in chain)
        return [*((link.body, (link.test,)) for link in chain), (chain[-1].orelse, otherwise)]
    blocks = [(getattr(node, name, None), guards) for name in ("body", "orelse", "finalbody")]
    blocks += [
        (part.body, ()) for name in ("handlers", "cases") for part in getattr(node, name, [])
    ]
    return [(block, inherited) for block, inherited in blocks if block]


def _merge(names: Variables, scopes: list[Variables], blocks: list[list[ast.stmt]]) -> None:
    """After a branching, a variable may hold what any branch that goes on left in it."""
    leaves = (ast.Raise, ast.Return)
    going_on = [
        s for s, b in zip(scopes, blocks, strict=True) if not (b and isinstance(b[-1], leaves))
    ]
    for name in {name for scope in going_on for name in scope.maps[0]}:
        options = dict.fromkeys(text for scope in going_on for text in scope.get(name, []))
        names[name] = list(options)[:MAX_ALTERNATIVES]


def _assign(node: ast.stmt, names: Variables) -> None:
    match node:
        case (
            ast.Assign(targets=[ast.Name(id=name)], value=value)
            | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value)
        ):
            texts = known_templates(value, names)
            names[name] = [] if any(is_secret(name, text) for text in texts) else texts
        case ast.AugAssign(target=ast.Name(id=name), op=ast.Add(), value=value) if names.get(name):
            names[name] = joined(names[name], templates_of(value, names))


def _negated(test: ast.expr) -> ast.expr:
    match test:
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return operand
        case ast.Compare(left=left, ops=[op], comparators=right) if type(op) in _OPPOSITES:
            return ast.Compare(left, [_OPPOSITES[type(op)]()], right)
    return ast.UnaryOp(ast.Not(), test)


def _errors(node: ast.stmt, context: _Context) -> Iterator[Fields]:
    guards, severity, kind = context.guards, "error", "exception"
    error_class: str | None
    match node:
        case ast.Raise(
            exc=ast.Call(func=ast.Name(id=error_class) | ast.Attribute(attr=error_class)) as call
        ):
            arguments = [k.value for k in call.keywords if k.arg in _MESSAGE_KEYWORDS] + call.args
        case ast.Raise(exc=ast.Name(id=error_class)) if error_class in context.classes:
            arguments = []
        case ast.Assert(test=test, msg=ast.expr() as message):
            error_class, arguments, guards = "AssertionError", [message], (_negated(test),)
        case ast.Expr(
            value=ast.Call(func=ast.Attribute(value=logger, attr=level), args=[message, *_])
        ) if level in _LOG_LEVELS and _LOGGER.search(ast.unparse(logger)):
            error_class, arguments, severity, kind = None, [message], _LOG_LEVELS[level], "console"
        case _:
            return
    messages = next(filter(None, (known_templates(a, context.names) for a in arguments)), [])
    if (
        not messages
        and len(arguments) == 1
        and not isinstance(arguments[0], (ast.Constant, ast.Starred))
    ):
        messages = templates_of(arguments[0], context.names)
    doc = _raises_entry(context.docstring, error_class) if error_class else None
    if own := context.classes.get(error_class or ""):
        doc = doc or own.doc
        if own.messages and not (messages and own.is_only_default):
            messages = [*own.messages, *messages]
        messages = messages or [own.node.name]
    condition = guards and (ast.BoolOp(ast.And(), list(guards)) if guards[1:] else guards[0])
    for text in filter(str.strip, messages):
        yield _fields(text, error_class, kind, severity) | {
            "functionName": context.function or None,
            "guardCondition": ast.unparse(condition) if condition else None,
            "raisesDoc": doc,
        }


def _fields(
    message: str, error_class: str | None, kind: str = "exception", severity: str = "error"
) -> Fields:
    return {
        "errorMessage": message,
        "errorClass": error_class,
        "errorType": kind,
        "severity": severity,
    }


def _raises_entry(docstring: str, error_class: str) -> str | None:
    """What a Google, NumPy or Sphinx docstring says about this class."""
    name = rf"[`~]*(?:\w+\.)*{re.escape(error_class)}\b`*"
    section = re.search(r"^[ \t]*Raises:?[ \t]*$", docstring, re.MULTILINE)
    entry = re.compile(rf"^([ \t]*):raises? {name}:(.*)$", re.MULTILINE).search(docstring)
    if section and not entry:
        pattern = re.compile(rf"^([ \t]*)(?:[-*] )?\[?{name}\]?[ :-]*(.*)$", re.MULTILINE)
        entry = pattern.search(docstring, section.end())
    if not entry:
        return None
    said = [entry[2]]
    for line in docstring[entry.end() :].split("\n")[1:]:
        if len(line) - len(line.lstrip()) <= len(entry[1]):
            break
        said.append(line)
    return " ".join(" ".join(said).split()) or None
