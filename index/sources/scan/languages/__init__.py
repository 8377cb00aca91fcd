"""The languages that tree-sitter parses. Each module has `language(suffix)`."""

MODULES = {
    ".go": "go",
    ".rs": "rust",
    ".java": "java",
    **dict.fromkeys(".js .jsx .mjs .cjs .ts .tsx .mts .cts".split(), "javascript"),
    **dict.fromkeys(".c .h .cc .cpp .cxx .hh .hpp .hxx .cu .cuh".split(), "c"),
}
