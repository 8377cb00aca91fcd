"""The strings that a file's variables and constants hold.

A language's query captures each name as @declared, @assigned or @appended, with its @value. A
name that is @appended with no value heads a chain, like `out << a << b`, which its statement holds.
A declaration marked @empty makes an empty string without saying so.
"""

from collections import defaultdict
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from tree_sitter import Node, QueryCursor

from index.text.masking import is_secret
from whyerr.ingest.code.texts import Texts, either, joined, literal_of, slot

if TYPE_CHECKING:
    from whyerr.ingest.code.syntax import Source

_MAX_WRITES = 30
_ROLES = ("declared", "assigned", "appended")


class _Binding(NamedTuple):
    role: str
    name: Node
    value: Node | None
    starts_empty: bool


class Variables:
    def __init__(self, source: "Source") -> None:
        self._source = source
        self._scopes = source.language.scopes | source.language.functions
        self._by_scope: dict[bytes, dict[int, list[_Binding]]] = {}
        self._values: dict[int, Texts] = {}

    def value(self, use: Node) -> Texts:
        if use.start_byte not in self._values:
            self._values[use.start_byte] = []  # For a definition that refers to itself.
            texts = self._value(use)
            # A string that starts empty is filled somewhere that we don't see.
            self._values[use.start_byte] = texts if any(map(literal_of, texts)) else []
        return self._values[use.start_byte]

    def constant(self, name: str) -> Texts:
        """The last name of `Messages.NOT_FOUND`, if the file has just one such constant."""
        found = self._bindings.get(name.encode(), []) if name.isupper() else []
        return self._held(found[0]) if len(found) == 1 else []

    @cached_property
    def _bindings(self) -> dict[bytes, list[_Binding]]:
        source, found = self._source, defaultdict(list)
        for _, captures in QueryCursor(source.language.bindings_query).matches(source.root):
            role = next(role for role in _ROLES if role in captures)
            name, value = captures[role][0], captures.get("value")
            binding = _Binding(role, name, value[0] if value else None, "empty" in captures)
            found[source.data[name.start_byte : name.end_byte]].append(binding)
        return found

    def _value(self, use: Node) -> Texts:
        name = self._source.data[use.start_byte : use.end_byte]
        if name not in self._bindings:
            return []
        around = self._around(use)
        for depth, scope in enumerate(around):
            bindings = self._in_scopes(name).get(scope.id, [])
            declared = [b for b in bindings if b.role == "declared"]
            before = [b for b in declared if (b.value or b.name).end_byte <= use.start_byte]
            is_local = not any(n.type in self._source.language.functions for n in around[:depth])
            if before and is_local:
                return self._replayed(before[-1], bindings, use, around)
            if declared and (not is_local or scope == around[-1] or "body" in scope.type):
                # A function may run at any time, so only what never changes is known to it.
                return self._held(declared[0]) if len(bindings) == 1 else []
        return []

    def _held(self, binding: _Binding) -> Texts:
        place = binding.name.start_byte
        if place not in self._values:
            self._values[place] = []
            name, texts = self._source.text(binding.name), self._source.known(binding.value)
            # In a message, nothing would tell that it is a secret.
            if not any(is_secret(name, literal_of(text)) for text in texts):
                self._values[place] = texts
        return self._values[place]

    def _replayed(
        self, declaration: _Binding, bindings: list[_Binding], use: Node, around: list[Node]
    ) -> Texts:
        unknown = slot(self._source.text(use))
        start: Texts = [()] if declaration.starts_empty else unknown
        writes = [
            b
            for b in bindings
            if declaration.name.start_byte < b.name.start_byte < use.start_byte
            and not (b.value and b.value.end_byte > use.start_byte)
        ]
        texts = self._held(declaration) or (unknown if declaration.value else [])
        for write in writes[-_MAX_WRITES:]:
            statement, holder = self._statement(write.name)
            is_certain = holder in around and holder.type in self._scopes
            if write.role == "assigned":
                new = self._source.known(write.value) or unknown
                texts = new if is_certain else either(texts, new)
            elif not is_certain:
                if not texts or texts[0][-1:] != slot("…")[0]:
                    texts = joined(texts or [()], slot("…"))
            elif write.value:
                texts = joined(texts or start, self._source.value(write.value))
            elif statement.end_byte <= use.start_byte:
                texts = self._source.known(statement) or unknown
        return texts

    def _in_scopes(self, name: bytes) -> dict[int, list[_Binding]]:
        """Each binding of the name under the scope that declares it, in the file's order."""
        if name not in self._by_scope:
            scopes: dict[int, list[_Binding]] = {}
            for binding in sorted(self._bindings[name], key=lambda b: b.name.start_byte):
                ids = [node.id for node in self._around(binding.name) if self._is_scope(node)]
                if binding.role != "declared":
                    ids = [id_ for id_ in ids if id_ in scopes] or ids[-1:]
                scopes.setdefault(ids[0], []).append(binding)
            self._by_scope[name] = scopes
        return self._by_scope[name]

    def _is_scope(self, node: Node) -> bool:
        return node.type in self._scopes or node == self._source.root

    def _statement(self, name: Node) -> tuple[Node, Node]:
        """The statement that a name is in, and what holds that."""
        around = self._around(name)
        ends = ("_statement", "_declaration")
        depth = next((n for n, node in enumerate(around[:-1]) if node.type.endswith(ends)), 0)
        return around[depth], around[depth + 1]

    def _around(self, node: Node) -> list[Node]:
        return self._source.path(*node.byte_range)[::-1]
