"""GitHub Actions' `##[error]`."""

from rag.paste.dialects import Format

FORMAT = Format(prefix=r"\#\#(?=\[)")
