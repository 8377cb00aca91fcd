"""A file as tree-sitter parses it, and what a language must say about its own syntax."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import tree_sitter
from tree_sitter import Node, Parser, Query, Range

from whyerr.ingest.code.texts import MAX_ALTERNATIVES, Texts, either, joined, literal_of, slot
from whyerr.ingest.code.variables import Variables

# Nodes that say what their only child says.
_WRAPPERS = frozenset(
    "parenthesized_expression expression_list expression_statement source_file translation_unit "
    "reference_expression argument_list literal_element template_substitution".split()
)
_SILENT = ("comment", "empty_statement")
_CHOICES = ("ternary_expression", "conditional_expression")


class Site(NamedTuple):
    """A place that makes an error. What is left out is taken from its surroundings."""

    node: Node
    messages: Texts
    error_class: str | None = None
    kind: str = "exception"
    severity: str = "error"
    guard: str | None = None
    doc: str | None = None


@dataclass(frozen=True)
class Language:
    grammar: tree_sitter.Language
    hint: re.Pattern[bytes]  # Matches in or on every site. Far quicker than visiting each node.
    site_types: frozenset[str]  # The innermost of these around a hint is given to `sites`.
    sites: Callable[["Source", Node], Iterable[Site]]
    string: Callable[["Source", Node], Texts]  # Literals and calls; `Source` does the rest.
    bindings: str  # A query, as `Variables` reads it.
    scopes: frozenset[str]
    functions: frozenset[str]
    unparsed: str = ""  # The type of a macro's body, which the grammar leaves as tokens.
    misleading: re.Pattern[bytes] | None = None  # What the parser does better without.

    @cached_property
    def bindings_query(self) -> Query:
        return Query(self.grammar, self.bindings)


class Source:
    def __init__(self, data: bytes, language: Language) -> None:
        self.data, self.language = data, language
        blank = language.misleading
        shown = blank.sub(lambda found: b" " * len(found[0]), data) if blank else data
        self._shown = bytearray(shown + b"\n")
        self.root = Parser(language.grammar).parse(self._shown).root_node
        self.lines = data.decode().split("\n")
        self.variables = Variables(self)
        self._parts: dict[tuple[int, int], Node] = {}

    def text(self, node: Node | None) -> str:
        return self.data[node.start_byte : node.end_byte].decode(errors="replace") if node else ""

    def field(self, node: Node | None, name: str) -> str:
        return self.text(node and node.child_by_field_name(name))

    def path(self, start: int, end: int, *, into_macros: bool = False) -> list[Node]:
        """The nodes around these bytes, the outermost first."""
        nodes: list[Node] = []
        node: Node | None = self.root
        leaf, opened = self.root.descendant_for_byte_range(start, end), None
        while node and leaf:
            nodes.append(node)
            if into_macros and node.type == self.language.unparsed and node.byte_range != opened:
                opened, node = node.byte_range, self.parsed(node, node)
                leaf = node.descendant_for_byte_range(start, end)
            else:
                node = None if node == leaf else node.child_with_descendant(leaf)
        return nodes

    def around(self, node: Node) -> list[Node]:
        """The node and those around it, the innermost first."""
        return self.path(*node.byte_range, into_macros=True)[::-1]

    def parsed(self, first: Node, last: Node) -> Node:
        """A stretch of a macro's tokens, read as code. Its nodes keep their places in the file."""
        key = first.start_byte, last.end_byte
        if key not in self._parts:
            # The byte after it stands in for the semicolon that makes it a statement.
            (start, end), (row, column) = key, last.end_point
            stretch = Range(first.start_point, (row, column + 1), start, end + 1)
            parser = Parser(self.language.grammar, included_ranges=[stretch])
            after, self._shown[end] = self._shown[end], ord(";")
            self._parts[key] = parser.parse(self._shown).root_node
            self._shown[end] = after
        return self._parts[key]

    def known(self, node: Node | None) -> Texts:
        """What the expression may say. Empty unless it is visibly a string."""
        if node is None:
            return []
        kind, part = node.type, node.child_by_field_name
        if kind in _WRAPPERS:
            return self.known(inner[0]) if len(inner := children(node)) == 1 else []
        if kind == "identifier":
            return self.variables.value(node)
        if kind == "binary_expression" and self.field(node, "operator") == "+":
            return self.sum([part("left"), part("right")])
        if kind in _CHOICES:
            options = [part("consequence"), part("alternative")]
            found = [self.known(option) for option in options]
            return either(*(texts or slot("…") for texts in found)) if any(found) else []
        return self.language.string(self, node)

    def value(self, node: Node | None) -> Texts:
        """The same as a part of a message, where it is a slot unless every option is known."""
        return self._as_part(node, self.known(node))

    def values(self, nodes: Sequence[Node]) -> list[Texts]:
        return [self.value(node) for node in nodes]

    def sum(self, nodes: Sequence[Node | None]) -> Texts:
        found = [self.known(node) for node in nodes]
        return joined(*map(self._as_part, nodes, found)) if any(found) else []

    def first_string(self, nodes: Sequence[Node]) -> tuple[Texts, list[Node]]:
        """Which argument is the message, and those after it. Prose wins over a code or a name."""
        found = [(self.known(node), list(nodes[n + 1 :])) for n, node in enumerate(nodes[:4])]
        strings = [pair for pair in found if any(map(literal_of, pair[0]))]
        return next((pair for pair in strings if is_prose(pair[0])), [*strings, ([], [])][0])

    def _as_part(self, node: Node | None, texts: Texts) -> Texts:
        is_vague = any(any(text) and not literal_of(text) for text in texts)
        if any(map(literal_of, texts)) and not is_vague and len(texts) <= MAX_ALTERNATIVES:
            return texts
        while node and node.type in _WRAPPERS and len(inner := children(node)) == 1:
            node = inner[0]
        code = self.text(node)
        return [(code,)] if re.fullmatch(r"0|[1-9][0-9]*", code) else slot(code)


def children(node: Node | None) -> list[Node]:
    """Without comments and punctuation."""
    return [c for c in node.named_children if not c.type.endswith(_SILENT)] if node else []


def arguments_of(call: Node) -> list[Node]:
    return children(call.child_by_field_name("arguments"))


def descendants(node: Node, kind: str) -> Iterator[Node]:
    for child in node.named_children:
        yield from [child] if child.type == kind else descendants(child, kind)


def is_prose(texts: Texts) -> bool:
    return any(" " in literal_of(text) for text in texts)


def hint(called: str, others: str = "", then: str = r"\s*\(") -> re.Pattern[bytes]:
    """Patterns, set apart by spaces. The search is quick if each starts with a plain character."""
    return re.compile(
        "|".join([*(name + then for name in called.split()), *others.split()]).encode()
    )


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())
