"""The exceptions that a Python file defines, and the messages that they build themselves."""

import ast
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from whyerr.ingest.code.python.messages import Names, joined, known_templates, templates_of
from whyerr.ingest.code.texts import MAX_CHOICES

_EXCEPTION_NAME = re.compile(r"(?:Error|Exception|Warning|Exit|Interrupt)$")
_MESSAGE_NAMES = ("message", "msg", "detail", "default_detail", "default_message", "description")
_PLACEHOLDER = re.compile(r"\{[^{}]*\}|%(?:\(\w+\))?\w")
_MAX_DOC = 1000


class ExceptionClass(NamedTuple):
    node: ast.ClassDef
    messages: list[str]
    is_only_default: bool  # A message given where it is raised takes the place of these.
    doc: str | None


def exceptions_in(module: ast.Module, constants: Names) -> dict[str, ExceptionClass]:
    lineages: dict[str, list[ast.ClassDef]] = {}  # Each class, then its bases in this file.
    for node in _classes(module.body):
        bases = [ast.unparse(base).partition("[")[0] for base in node.bases]
        inherited = next((lineages[base] for base in bases if base in lineages), [])
        if inherited or (bases and any(map(_EXCEPTION_NAME.search, [*bases, node.name]))):
            lineages[node.name] = [node, *inherited]
    return {name: _exception(lineage, constants) for name, lineage in lineages.items()}


def _classes(body: Sequence[ast.stmt]) -> Iterator[ast.ClassDef]:
    for node in body:
        if isinstance(node, ast.ClassDef):
            yield node
        if isinstance(node, (ast.ClassDef, ast.If, ast.Try)):
            yield from _classes(node.body)


def _exception(lineage: list[ast.ClassDef], constants: Names) -> ExceptionClass:
    attributes: dict[str, list[str]] = {}
    methods: dict[str, ast.FunctionDef] = {}
    for statement in (statement for node in reversed(lineage) for statement in node.body):
        if isinstance(statement, ast.FunctionDef):
            methods[statement.name] = statement
        elif assigned := _assignment(statement):
            attributes[f"self.{assigned[0]}"] = known_templates(assigned[1], constants)
    names = constants.new_child(attributes)
    passed, defaults = _method_messages(methods.get("__init__"), names)
    built = _with_words(_method_messages(methods.get("__str__"), names)[0]) or _with_words(passed)
    messages = built or _with_words([t for n in _MESSAGE_NAMES for t in names.get(f"self.{n}", [])])
    doc = " ".join((ast.get_docstring(lineage[0]) or "").split())[:_MAX_DOC] or None
    is_only_default = not built or set(built) <= set(defaults)
    return ExceptionClass(lineage[0], messages, is_only_default, doc)


def _method_messages(method: ast.FunctionDef | None, outer: Names) -> tuple[list[str], list[str]]:
    """Return what a method returns or passes to a base's __init__, and its default messages."""
    if not method:
        return [], []
    parameters = method.args.args
    names = outer.new_child({parameter.arg: [] for parameter in parameters})
    for parameter, default in zip(parameters[::-1], method.args.defaults[::-1], strict=False):
        if parameter.arg in _MESSAGE_NAMES:
            names[parameter.arg] = known_templates(default, outer)
    defaults = [text for texts in names.maps[0].values() for text in texts]
    messages: list[str] = []
    statements = (node for node in ast.walk(method) if isinstance(node, ast.stmt))
    for node in sorted(statements, key=lambda node: node.lineno):
        always_runs = node in method.body
        if assigned := _assignment(node):
            name, texts = assigned[0], known_templates(assigned[1], names)
            scope = outer if name.startswith("self.") else names
            scope[name] = texts if always_runs else [*scope.get(name, []), *texts]
        match node:
            case ast.AugAssign(value=value) if names.get(name := ast.unparse(node.target)):
                longer = joined(names[name], templates_of(value, names))
                names[name] = (longer if always_runs else names[name] + longer)[:MAX_CHOICES]
            case ast.Return(value=ast.expr() as value):
                messages += known_templates(value, names)
            case ast.Expr(value=ast.Call(func=ast.Attribute(attr="__init__")) as call):
                given = [k.value for k in call.keywords if k.arg in _MESSAGE_NAMES] + call.args
                messages += next(filter(None, (known_templates(a, names) for a in given)), [])
    return messages, defaults


def _assignment(node: ast.stmt) -> tuple[str, ast.expr] | None:
    match node:
        case ast.Assign(targets=[target]) | ast.AnnAssign(target=target) if node.value:
            return ast.unparse(target), node.value
    return None


def _with_words(templates: list[str]) -> list[str]:
    worded = (text for text in templates if re.search(r"\w\w", _PLACEHOLDER.sub("", text)))
    return list(dict.fromkeys(worded))[:MAX_CHOICES]
