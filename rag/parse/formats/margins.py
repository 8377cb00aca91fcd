"""What marks a quotation, draws a box, or echoes Ctrl-C."""

from rag.parse.dialects import Format

FORMAT = Format(prefix=r"[|│┃>](?=\s|$) | \*\*\*(?=\ ) | \^C", general=True)
