"""What a tree-sitter language must define, and the evaluation of strings that all of them share."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import tree_sitter
from tree_sitter import Node, Query

from whyerr.ingest.code.syntax import SyntaxTree, children
from whyerr.ingest.code.texts import MAX_CHOICES, Texts, either, joined, literal_of, slot
from whyerr.ingest.code.variables import Variables

# Nodes that have the value of their only child.
_WRAPPERS = frozenset(
    "parenthesized_expression expression_list expression_statement source_file translation_unit "
    "reference_expression argument_list literal_element template_substitution".split()
)


class ErrorSite(NamedTuple):
    """A place that raises or logs an error. `guard` and `doc` default to what surrounds it."""

    node: Node
    messages: Texts  # Without any, it gives no record.
    error_class: str | None = None
    kind: str = "exception"
    severity: str = "error"
    guard: str | None = None
    doc: str | None = None


@dataclass(frozen=True)
class Language:
    grammar: tree_sitter.Language
    prefilter: re.Pattern[bytes]  # Matches within every site. Far quicker than visiting each node.
    site_types: Collection[str]  # The innermost such node around a match is given to `sites`.
    sites: Callable[["SourceFile", Node], Iterable[ErrorSite]]
    string: Callable[["SourceFile", Node], Texts]  # Evaluates its literals and format calls.
    bindings: str  # The query that `Variables` needs.
    scopes: Collection[str]
    functions: Collection[str]
    macro_body: str = ""  # The node type that the grammar leaves as tokens.
    blanked: re.Pattern[bytes] | None = None  # What confuses the parser, and is hidden from it.

    @cached_property
    def bindings_query(self) -> Query:
        return Query(self.grammar, self.bindings)


class SourceFile(SyntaxTree):
    def __init__(self, data: bytes, language: Language) -> None:
        super().__init__(data, language.grammar, language.macro_body, language.blanked)
        self.language = language

    @cached_property
    def variables(self) -> Variables:
        query, functions = self.language.bindings_query, self.language.functions
        scopes = {*self.language.scopes, *functions}
        return Variables(self, query, scopes, functions, self.evaluate, self.value)

    def evaluate(self, node: Node | None) -> Texts:
        """Return the strings that an expression may be, or none unless it is visibly a string."""
        if node is None:
            return []
        kind, part = node.type, node.child_by_field_name
        if kind in _WRAPPERS:
            return self.evaluate(inner[0]) if len(inner := children(node)) == 1 else []
        if kind == "identifier":
            return self.variables.value(node)
        if kind == "binary_expression" and self.field(node, "operator") == "+":
            return self.concat([part("left"), part("right")])
        if kind in ("ternary_expression", "conditional_expression"):
            found = [self.evaluate(part("consequence")), self.evaluate(part("alternative"))]
            return either(*(texts or slot("…") for texts in found)) if any(found) else []
        return self.language.string(self, node)

    def value(self, node: Node | None) -> Texts:
        """Evaluate one part of a message. It becomes a slot unless every alternative is known."""
        return self._or_slot(node, self.evaluate(node))

    def values(self, nodes: Sequence[Node]) -> list[Texts]:
        return [self.value(node) for node in nodes]

    def concat(self, nodes: Sequence[Node | None]) -> Texts:
        found = [self.evaluate(node) for node in nodes]
        return joined(*map(self._or_slot, nodes, found)) if any(found) else []

    def first_string(self, nodes: Sequence[Node]) -> tuple[Texts, list[Node]]:
        """Return the message among a call's arguments, and those after it. Prose beats a code."""
        found = [(self.evaluate(node), list(nodes[n + 1 :])) for n, node in enumerate(nodes[:4])]
        strings = [pair for pair in found if any(map(literal_of, pair[0]))]
        return min(strings, key=lambda pair: not prose(pair[0]), default=([], []))

    def _or_slot(self, node: Node | None, texts: Texts) -> Texts:
        is_vague = any(any(text) and not literal_of(text) for text in texts)
        if any(map(literal_of, texts)) and not is_vague and len(texts) <= MAX_CHOICES:
            return texts
        while node and node.type in _WRAPPERS and len(inner := children(node)) == 1:
            node = inner[0]
        code = self.text(node)
        return [(code,)] if re.fullmatch(r"0|[1-9][0-9]*", code) else slot(code)


def prose(texts: Texts) -> Texts:
    """Return the texts if one has a space, which a code or a name hasn't, or else none."""
    return texts if any(" " in literal_of(text) for text in texts) else []


def prefilter(called: str, others: str = "", then: str = r"\s*\(") -> re.Pattern[bytes]:
    """Join space-separated patterns. The search is quick if each starts with a plain character."""
    patterns = [name + then for name in called.split()] + others.split()
    return re.compile("|".join(patterns).encode())
