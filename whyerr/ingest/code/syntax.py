"""A file's tree-sitter syntax tree, including the bodies of its macros."""

import re

from tree_sitter import Language, Node, Parser, Range


class SyntaxTree:
    def __init__(
        self, data: bytes, grammar: Language, macro_body: str, blanked: re.Pattern[bytes] | None
    ) -> None:
        self.data, self._grammar, self._macro_body = data, grammar, macro_body
        parsed = blanked.sub(lambda found: b" " * len(found[0]), data) if blanked else data
        self._input = bytearray(parsed + b"\n")
        self.root = Parser(grammar).parse(self._input).root_node
        self.lines = data.decode().split("\n")
        self._macros: dict[tuple[int, int], Node] = {}

    def text(self, node: Node | None) -> str:
        return self.data[node.start_byte : node.end_byte].decode(errors="replace") if node else ""

    def field(self, node: Node | None, name: str) -> str:
        return self.text(node and node.child_by_field_name(name))

    def nodes_at(self, start: int, end: int, *, into_macros: bool = True) -> list[Node]:
        """Return the nodes that contain these bytes, the innermost first."""
        nodes: list[Node] = []
        node: Node | None = self.root
        leaf, opened = self.root.descendant_for_byte_range(start, end), None
        while node and leaf:
            nodes.append(node)
            if into_macros and node.type == self._macro_body and node.byte_range != opened:
                opened, node = node.byte_range, self.parse_tokens(node, node)
                leaf = node.descendant_for_byte_range(start, end)
            else:
                node = None if node == leaf else node.child_with_descendant(leaf)
        return nodes[::-1]

    def enclosing(self, node: Node, *types: str) -> Node | None:
        """Return the innermost node of these types that contains this one."""
        return next((n for n in self.nodes_at(*node.byte_range) if n.type in types), None)

    def parse_tokens(self, first: Node, last: Node) -> Node:
        """Parse a range of a macro's tokens as code. The nodes keep their places in the file."""
        start, end = key = first.start_byte, last.end_byte
        if key not in self._macros:
            # The byte after it stands in for the semicolon that makes it a statement.
            row, column = last.end_point
            tokens = Range(first.start_point, (row, column + 1), start, end + 1)
            parser = Parser(self._grammar, included_ranges=[tokens])
            after, self._input[end] = self._input[end], ord(";")
            self._macros[key] = parser.parse(self._input).root_node
            self._input[end] = after
        return self._macros[key]


def children(node: Node | None) -> list[Node]:
    """Return a node's children, without comments and punctuation."""
    named = node.named_children if node else []
    return [child for child in named if not child.type.endswith(("comment", "empty_statement"))]


def arguments_of(call: Node) -> list[Node]:
    return children(call.child_by_field_name("arguments"))
