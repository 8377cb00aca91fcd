"""Parse each markup into front matter and blocks. A parser is imported when first needed."""

from typing import Any, Literal

from whyerr.ingest.formats.documents.blocks import Block, too_deep
from whyerr.ingest.formats.documents.markup.front import normalised, split_front_matter

Kind = Literal["markdown", "mdx", "rst", "html"]


def parse(text: str, kind: Kind) -> tuple[dict[str, Any], list[Block]]:
    front, text = split_front_matter(text)
    more: dict[str, Any] = {}
    try:
        if kind == "html":
            from whyerr.ingest.formats.documents.markup.html import parse_html

            more, blocks = parse_html(text)
        elif kind == "rst":
            from whyerr.ingest.formats.documents.markup.rst import parse_rst

            more, blocks = parse_rst(text)
        else:
            from whyerr.ingest.formats.documents.markup.markdown import parse_markdown

            blocks = parse_markdown(text, mdx=kind == "mdx")
    except RecursionError:
        raise too_deep() from None
    return normalised(more | front), blocks
