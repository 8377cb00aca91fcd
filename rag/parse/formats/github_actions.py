"""GitHub Actions: `##[group]Run make`, `##[error]…`."""

from rag.parse.dialects import Format

FORMAT = Format(
    prefix=r"\#\#(?=\[)",
    section=r"##\[group\]Run ",
    summary=r"Process completed with exit code",
)
