"""A container runtime's log files: `stderr F`."""

from rag.parse.dialects import Format

FORMAT = Format(prefix=r"(?:stdout|stderr)\ [FP](?=\ )")
