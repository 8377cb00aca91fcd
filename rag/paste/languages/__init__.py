"""One file a language: how it prints a frame, and what gives its output away."""

from rag.paste.dialects import Language, discover

# Python's tracebacks quote other languages' output more often than the reverse, so it comes first.
LANGUAGES: list[Language] = sorted(
    discover(__name__, "LANGUAGE"), key=lambda language: not language.frames_first
)
