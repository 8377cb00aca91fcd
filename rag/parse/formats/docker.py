"""Compose's `web-1  |`, BuildKit's `#5 0.312`, and the daemon's relayed errors."""

from rag.parse.dialects import Format

FORMAT = Format(
    prefix=r"[\w.-]{1,60}[-_]\d{1,3}\ {1,30}\| | \#\d{1,3}\ \d{1,5}\.\d{1,3}(?=\ )",
    failure_label=r"(?:[\w.-]{1,30}: )?(?=error response)",
)
