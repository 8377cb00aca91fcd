"""A container runtime's log files: `stderr F`."""

from rag.paste.dialects import Format

FORMAT = Format(prefix=r"(?:stdout|stderr)\ [FP](?=\ )")
