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
from whyerr.ingest.code.python.classes import ExceptionClass, exceptions_in
from whyerr.ingest.code.python.messages import Names, joined, known_templates, templates_of
from whyerr.ingest.code.python.syntax import parse_module, restored
from whyerr.ingest.code.texts import MAX_CHOICES
from whyerr.ingest.formats.decoding import decode

_MESSAGE_KEYWORDS = ("message", "msg", "detail", "reason")
_LOG_LEVELS = {"error": "error", "exception": "error", "critical": "critical", "fatal": "critical"}
_LOGGER = re.compile(r"(?:^|[._])log(?:ger|ging)?$|get_?logger\(", re.IGNORECASE)
_NEGATIONS = [(ast.Eq, ast.NotEq), (ast.Is, ast.IsNot), (ast.In, ast.NotIn)]
_OPPOSITES = {a: b for pair in _NEGATIONS for a, b in (pair, pair[::-1])}

_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
_Guards = tuple[ast.expr, ...]


@dataclass(frozen=True)
class _Context:
    names: Names
    classes: dict[str, ExceptionClass]
    function: str = ""
    docstring: str = ""
    guards: _Guards = ()  # Of the innermost `if`; an `else` negates its whole chain.


def python_errors(data: bytes) -> list[Fields]:
    """Return a record's fields for each error. Raise an error if the file can't be parsed."""
    source = _decoded(data).replace("\r\n", "\n").replace("\r", "\n")
    module, stand_ins = parse_module(source)
    constants = _constants(module.body)  # A function may use one that is defined below it.
    lines = source.split("\n")
    classes = exceptions_in(module, constants)
    errors = list(_walk(module.body, _Context(constants.new_child(), classes)))
    raised = {fields["errorClass"] for _, fields in errors}
    messages = {fields["errorMessage"] for _, fields in errors}
    # A class may be raised only in other files, so its definition stands for those places.
    errors += [
        (own.node, _fields(message, name, "exception", "error") | {"raisesDoc": own.doc})
        for name, own in classes.items()
        for message in own.messages or ([] if name in raised else [name])
        if message not in messages
    ]
    return [
        {name: text and restored(text, stand_ins) for name, text in fields.items()}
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
        if isinstance(node, _Definition):
            yield from _walk(node.body, _inside(node, context))
        elif hasattr(node, "body") or isinstance(node, ast.Match):
            continuing = []
            for block, guards in _branches(node, context.guards):
                names = context.names.new_child()
                yield from _walk(block, replace(context, names=names, guards=guards))
                if not (block and isinstance(block[-1], (ast.Raise, ast.Return))):
                    continuing.append(names)
            _merge(context.names, continuing)
        else:
            _assign(node, context.names)
            if isinstance(node, (ast.Raise, ast.Assert, ast.Expr)):
                yield from ((node, fields) for fields in _errors(node, context))


def _constants(body: Sequence[ast.stmt]) -> Names:
    constants: Names = ChainMap()
    for statement in body:
        _assign(statement, constants)
    return constants


def _inside(node: _Definition, outer: _Context) -> _Context:
    if isinstance(node, ast.ClassDef):
        constants = _constants(node.body)
        own = {f"{o}.{k}": v for k, v in constants.items() for o in ("self", "cls", node.name)}
        return _Context(outer.names.new_child(own), outer.classes)
    # A parameter hides a constant of its name.
    own = {arg.arg: [] for arg in ast.iter_child_nodes(node.args) if isinstance(arg, ast.arg)}
    docstring = ast.get_docstring(node) or ""
    return _Context(outer.names.new_child(own), outer.classes, node.name, docstring)


def _branches(node: ast.stmt, guards: _Guards) -> list[tuple[list[ast.stmt], _Guards]]:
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


def _merge(names: Names, branches: list[Names]) -> None:
    """Let each variable hold what any of the branches left in it."""
    for name in {name for branch in branches for name in branch.maps[0]}:
        options = dict.fromkeys(text for branch in branches for text in branch.get(name, []))
        names[name] = list(options)[:MAX_CHOICES]


def _assign(node: ast.stmt, names: Names) -> None:
    match node:
        case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)) if node.value:
            texts = known_templates(node.value, names)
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
        case ast.Raise(ast.Call(ast.Name(error_class) | ast.Attribute(attr=error_class)) as call):
            arguments = [k.value for k in call.keywords if k.arg in _MESSAGE_KEYWORDS] + call.args
        case ast.Raise(exc=ast.Name(id=error_class)) if error_class in context.classes:
            arguments = []
        case ast.Assert(test=test, msg=ast.expr() as message):
            error_class, arguments, guards = "AssertionError", [message], (_negated(test),)
        case ast.Expr(ast.Call(ast.Attribute(logger, level), [message, *_])) if (
            level in _LOG_LEVELS and _LOGGER.search(ast.unparse(logger))
        ):
            error_class, arguments, severity, kind = None, [message], _LOG_LEVELS[level], "console"
        case _:
            return
    messages = next(filter(None, (known_templates(a, context.names) for a in arguments)), [])
    if len(arguments) == 1 and not isinstance(arguments[0], (ast.Constant, ast.Starred)):
        messages = messages or templates_of(arguments[0], context.names)
    doc = _raises_doc(context.docstring, error_class) if error_class else None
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


def _fields(message: str, name: str | None, kind: str, severity: str) -> Fields:
    return {"errorMessage": message, "errorClass": name, "errorType": kind, "severity": severity}


def _raises_doc(docstring: str, error_class: str) -> str | None:
    """Return what a Google, NumPy or Sphinx docstring says about raising this class."""
    name = rf"[`~]*(?:\w+\.)*{re.escape(error_class)}\b`*"
    section = re.search(r"^[ \t]*Raises:?[ \t]*$", docstring, re.MULTILINE)
    item = re.compile(rf"^([ \t]*):raises? {name}:(.*)$", re.MULTILINE).search(docstring)
    if section and not item:
        pattern = re.compile(rf"^([ \t]*)(?:[-*] )?\[?{name}\]?[ :-]*(.*)$", re.MULTILINE)
        item = pattern.search(docstring, section.end())
    if not item:
        return None
    lines = [item[2]]
    for line in docstring[item.end() :].split("\n")[1:]:
        if len(line) - len(line.lstrip()) <= len(item[1]):
            break
        lines.append(line)
    return " ".join(" ".join(lines).split()) or None
