"""Turn the Python expression that makes a message into its templates, without running it."""

import ast
import itertools
from collections import ChainMap

from whyerr.ingest.code.texts import MAX_CHOICES, MAX_LENGTH

# Calls that return their argument, as far as the words go.
_PASS_THROUGH = {"_", "gettext", "gettext_lazy", "dedent", "cleandoc", "str"}

Names = ChainMap[str, list[str]]  # The templates that each variable may hold.


def templates_of(node: ast.expr, names: Names) -> list[str]:
    """Return what the expression may say, with `{code}` for each part known only at run time."""
    return known_templates(node, names) or [_placeholder(node)]


def known_templates(node: ast.expr, names: Names) -> list[str]:
    """Return the templates of an expression that is visibly a string, or else none."""
    match node:
        case ast.Constant(value=str(text)):
            return [text]
        case ast.Name(id=name):
            return names.get(name, [])
        case ast.Attribute(value=ast.Name(id=owner), attr=name):
            return names.get(f"{owner}.{name}", [])
        case ast.JoinedStr(values=parts):
            return joined(*(known_templates(part, names) for part in parts))
        case ast.FormattedValue(value=value):
            return [_placeholder(value)]
        case ast.BinOp(op=ast.Add(), left=left, right=right):
            sides = known_templates(left, names), known_templates(right, names)
            if any(sides):
                return joined(sides[0] or [_placeholder(left)], sides[1] or [_placeholder(right)])
        case ast.BinOp(op=ast.Mod(), left=left):
            return known_templates(left, names)
        case ast.IfExp(body=body, orelse=other):
            return (known_templates(body, names) + known_templates(other, names))[:MAX_CHOICES]
        case ast.Call(func=ast.Attribute(value=text_node, attr="format" | "format_map" | "strip")):
            return known_templates(text_node, names)
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name), args=[argument]):
            return known_templates(argument, names) if name in _PASS_THROUGH else []
    return []


def joined(*parts: list[str]) -> list[str]:
    combinations = itertools.islice(itertools.product(*parts), MAX_CHOICES)
    return ["".join(combination)[:MAX_LENGTH] for combination in combinations]


def _placeholder(node: ast.expr) -> str:
    match node:
        case ast.Call(func=ast.Name(id="str" | "repr"), args=[argument]):
            node = argument
    return f"{{{ast.unparse(node)}}}"
