"""Each format to its front matter and its blocks. Parsers are imported when first needed."""

from typing import Any, Literal

from index.sources.documents.blocks import Block, too_deep
from index.sources.documents.formats.front import normalised, split_front_matter

Kind = Literal["markdown", "mdx", "rst", "html"]


def parse(text: str, kind: Kind) -> tuple[dict[str, Any], list[Block]]:
    front, text = split_front_matter(text)
    more: dict[str, Any] = {}
    try:
        if kind == "html":
            from index.sources.documents.formats.html import parse_html

            more, blocks = parse_html(text)
        elif kind == "rst":
            from index.sources.documents.formats.rst import parse_rst

            more, blocks = parse_rst(text)
        else:
            from index.sources.documents.formats.markdown import parse_markdown

            blocks = parse_markdown(text, mdx=kind == "mdx")
    except RecursionError:
        raise too_deep() from None
    return normalised(more | front), blocks
