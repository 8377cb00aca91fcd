"""The strings that a file's variables and constants hold.

A language's query captures each name as @declared, @assigned or @appended, with its @value. A
name that is @appended with no value heads a chain, like `out << a << b`, which its statement holds.
A declaration marked @empty makes an empty string without saying so.
"""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from tree_sitter import Node, Query, QueryCursor

from index.text.masking import is_secret
from whyerr.ingest.code.syntax import SyntaxTree
from whyerr.ingest.code.texts import Texts, either, joined, literal_of, slot

_MAX_WRITES = 30
_ROLES = ("declared", "assigned", "appended")


class _Binding(NamedTuple):
    role: str
    name: Node
    value: Node | None
    starts_empty: bool


@dataclass
class Variables:
    tree: SyntaxTree
    query: Query
    scopes: Collection[str]  # Node types, with those of `functions` among them.
    functions: Collection[str]
    evaluate: Callable[[Node | None], Texts]  # Gives nothing for what isn't a string.
    evaluate_part: Callable[[Node], Texts]  # Gives a slot for that.
    _by_scope: dict[str, dict[int, list[_Binding]]] = field(default_factory=dict)
    _values: dict[int, Texts] = field(default_factory=dict)

    def value(self, use: Node) -> Texts:
        """Return the strings that a variable may hold where it is used."""
        if use.start_byte not in self._values:
            self._values[use.start_byte] = []  # For a definition that refers to itself.
            texts = self._value(use)
            # A string that starts empty is filled somewhere that we don't see.
            self._values[use.start_byte] = texts if any(map(literal_of, texts)) else []
        return self._values[use.start_byte]

    def constant(self, name: str) -> Texts:
        """Return the value of NOT_FOUND in `Messages.NOT_FOUND`, if the file has only one such."""
        found = self._bindings.get(name, []) if name.isupper() else []
        return self._initial_value(found[0]) if len(found) == 1 else []

    @cached_property
    def _bindings(self) -> dict[str, list[_Binding]]:
        found = defaultdict(list)
        for _, captures in QueryCursor(self.query).matches(self.tree.root):
            role = next(role for role in _ROLES if role in captures)
            name, value = captures[role][0], captures.get("value")
            binding = _Binding(role, name, value[0] if value else None, "empty" in captures)
            found[self.tree.text(name)].append(binding)
        return found

    def _value(self, use: Node) -> Texts:
        if (name := self.tree.text(use)) not in self._bindings:
            return []
        ancestors = self._ancestors(use)
        for depth, scope in enumerate(ancestors):
            bindings = self._in_scopes(name).get(scope.id, [])
            declared = [b for b in bindings if b.role == "declared"]
            before = [b for b in declared if (b.value or b.name).end_byte <= use.start_byte]
            is_local = not any(n.type in self.functions for n in ancestors[:depth])
            if before and is_local:
                return self._replay(before[-1], bindings, use, ancestors)
            if declared and (not is_local or scope == ancestors[-1] or "body" in scope.type):
                # A function may run at any time, so only what never changes is known to it.
                return self._initial_value(declared[0]) if len(bindings) == 1 else []
        return []

    def _initial_value(self, binding: _Binding) -> Texts:
        place = binding.name.start_byte
        if place not in self._values:
            self._values[place] = []
            name, texts = self.tree.text(binding.name), self.evaluate(binding.value)
            # Inside a message, a secret would lose the name that it is masked by.
            if not any(is_secret(name, literal_of(text)) for text in texts):
                self._values[place] = texts
        return self._values[place]

    def _replay(
        self, declaration: _Binding, bindings: list[_Binding], use: Node, ancestors: list[Node]
    ) -> Texts:
        """Apply the assignments and appends between a variable's declaration and its use."""
        unknown = slot(self.tree.text(use))
        start: Texts = [()] if declaration.starts_empty else unknown
        writes = [
            b
            for b in bindings
            if declaration.name.start_byte < b.name.start_byte < use.start_byte
            and not (b.value and b.value.end_byte > use.start_byte)
        ]
        texts = self._initial_value(declaration) or (unknown if declaration.value else [])
        for write in writes[-_MAX_WRITES:]:
            statement, parent = self._statement(write.name)
            is_certain = parent in ancestors and parent.type in self.scopes
            if write.role == "assigned":
                new = self.evaluate(write.value) or unknown
                texts = new if is_certain else either(texts, new)
            elif not is_certain:
                if not texts or texts[0][-1:] != slot("…")[0]:
                    texts = joined(texts or [()], slot("…"))
            elif write.value:
                texts = joined(texts or start, self.evaluate_part(write.value))
            elif statement.end_byte <= use.start_byte:
                texts = self.evaluate(statement) or unknown
        return texts

    def _in_scopes(self, name: str) -> dict[int, list[_Binding]]:
        """Return a name's bindings, in the file's order, by the scope that declares them."""
        if name not in self._by_scope:
            scopes: dict[int, list[_Binding]] = {}
            for binding in sorted(self._bindings[name], key=lambda b: b.name.start_byte):
                *inner, root = self._ancestors(binding.name)
                ids = [node.id for node in inner if node.type in self.scopes] + [root.id]
                if binding.role != "declared":
                    ids = [id_ for id_ in ids if id_ in scopes] or ids[-1:]
                scopes.setdefault(ids[0], []).append(binding)
            self._by_scope[name] = scopes
        return self._by_scope[name]

    def _statement(self, name: Node) -> tuple[Node, Node]:
        """Return the statement that a name is in, and that statement's parent."""
        ancestors = self._ancestors(name)
        ends = ("_statement", "_declaration")
        depth = next((n for n, node in enumerate(ancestors[:-1]) if node.type.endswith(ends)), 0)
        return ancestors[depth], ancestors[depth + 1]

    def _ancestors(self, node: Node) -> list[Node]:
        return self.tree.nodes_at(*node.byte_range, into_macros=False)
