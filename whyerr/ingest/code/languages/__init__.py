"""The languages that tree-sitter parses. Each module has `language(suffix)`."""

from index.entry import C_SUFFIXES, JAVASCRIPT_SUFFIXES

MODULES = {
    ".go": "go",
    ".rs": "rust",
    ".java": "java",
    **{f".{suffix}": "javascript" for suffix in JAVASCRIPT_SUFFIXES},
    **{f".{suffix}": "c" for suffix in C_SUFFIXES},
}
