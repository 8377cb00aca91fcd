"""What marks a quotation or draws a box."""

from rag.parse.dialects import Format

FORMAT = Format(prefix=r"[|│┃>](?=\s|$) | \*\*\*(?=\ )", general=True)
