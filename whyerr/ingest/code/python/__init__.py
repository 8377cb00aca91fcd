"""The scanner for Python, which uses `ast` where the other languages use tree-sitter."""
