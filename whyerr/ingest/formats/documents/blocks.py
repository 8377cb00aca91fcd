"""The blocks that every markup is parsed into, and how they are rendered as light Markdown."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from index.errors import WhyerrError

MAX_CHARACTERS = 5_000_000
MAX_NESTING = 40

# The levels of pseudo-headings, which rank below the six real ones.
BOX = 20  # An admonition, a tab, a <summary> or a defined term. An "end" block closes it.
BOLD = 21  # A paragraph in bold, or a "Q:".
LABEL = 22  # "Cause:" and the like.

CODE_SPAN = re.compile(r"(?<!`)(`{1,3})(?!`)(.{1,2000}?)(?<!`)\1(?!`)", re.S)

Style = Literal["", "warning", "note", "tab"]
_STYLES: dict[str, Style] = {
    **dict.fromkeys("warning warn danger caution important attention alert".split(), "warning"),
    **dict.fromkeys("note info tip hint callout notice aside panel todo".split(), "note"),
    **dict.fromkeys("tab tabitem tab-item group-tab".split(), "tab"),
}
BlockKind = (
    Literal["heading", "end", "label", "text", "code", "quote", "list", "item", "table", "row"]
    | Literal["omitted", "markdown"]
)


@dataclass
class Block:
    """A piece of a document. Prose is plain text with code spans. A row's cells are items.

    An "omitted" block names what wasn't read, such as an included file or an image.
    A "markdown" block is rendered already.
    """

    kind: BlockKind
    text: str = ""
    line: int = 1
    children: list["Block"] = field(default_factory=list)
    level: int = 0  # Of a heading.
    anchor: str = ""  # Of a heading: the one that a link would use.
    names: tuple[str, ...] = ()  # Of a heading: those that its author gave it.
    info: str = ""  # Of code: its language, and what follows that. Of a box: its `Style`.
    start: int | None = None  # Of a numbered list.
    bold: tuple[str, ...] = ()  # Of text: the parts in bold.
    struck: tuple[str, ...] = ()  # Of text: the parts that are struck out, and so not in `text`.
    span: tuple[int, int] = (1, 1)  # Of a cell: its rows and columns.

    @property
    def language(self) -> str:
        match = re.match(r"[{. ]*([\w+#-]+)(?![\w=])", self.info)
        return match[1].lower() if match else ""


def style_of(name: str) -> Style:
    """Return the style of a box that a site generator knows by this name."""
    return _STYLES.get(name.lower(), "")


def box(title: str, line: int, content: list[Block], style: Style = "") -> list[Block]:
    heading = Block("heading", title, line, level=BOX, info=style or style_of(title))
    return [heading, *content, Block("end")]


def included(name: str, line: int) -> Block:
    return Block("omitted", f"the included {code_span(name[:200]) or 'part'}", line)


def image(description: str, line: int) -> Block:
    text = one_line(description)[:100]
    return Block("omitted", f"an image ({text})" if text else "an image", line)


def too_long() -> WhyerrError:
    return WhyerrError(
        f"a document may hold {MAX_CHARACTERS:,} characters. Split it into smaller files"
    )


def too_deep() -> WhyerrError:
    return WhyerrError(
        f"lists, quotes or boxes are nested over {MAX_NESTING} levels deep. Flatten them"
    )


def one_line(text: str) -> str:
    return " ".join(text.split())


def code_span(text: str) -> str:
    text = one_line(text)
    if "`" not in text:
        return f"`{text}`" if text else ""
    return f"``` {text} ```" if "``" in text else f"`` {text} ``"


def without_ticks(text: str) -> str:
    return one_line(CODE_SPAN.sub(lambda span: span[2].strip(), text))


def mask_code_spans(text: str) -> str:
    """Return the text with each code span filled with backticks, so that positions stay."""
    return CODE_SPAN.sub(lambda span: "`" * len(span[0]), text)


def link(text: str, target: str) -> str:
    """Return the text with its URL, unless that is relative and so leads nowhere in an answer."""
    if not re.match(r"https?://", target) or not text.strip():
        return text
    return target if text.strip() in (target, target.rstrip("/")) else f"{text} ({target})"


def walk(blocks: Iterable[Block]) -> Iterator[Block]:
    for block in blocks:
        yield block
        yield from walk(block.children)


def render(blocks: Iterable[Block]) -> str:
    return "\n\n".join(text for block in blocks if (text := _render(block)))


def _render(block: Block) -> str:
    match block.kind:
        case "code":
            fence = "`" * max([2, *map(len, re.findall(r"`+", block.text))]) + "`"
            return f"{fence}{block.language}\n{block.text}\n{fence}" if block.text.strip() else ""
        case "heading" | "label":
            text = one_line(block.text)
            return text if not text or text[-1] in ".:?!" else f"{text}:"
        case "list":
            return "\n".join(
                _item("- " if block.start is None else f"{block.start + number}. ", item)
                for number, item in enumerate(block.children)
            )
        case "table":
            rows = ([one_line(render([cell])) for cell in row.children] for row in block.children)
            return "\n".join("- " + " | ".join(cells) for cells in rows if any(cells))
        case "markdown":
            return block.text
        case "text":
            return one_line(block.text)
    return render(block.children)


def _item(mark: str, item: Block) -> str:
    first, *rest = render(item.children).split("\n")
    return "\n".join([mark + first, *(line and " " * len(mark) + line for line in rest)])
