"""Render an answer's blocks as Markdown, in which text from records and pastes stays text."""

import re
from collections.abc import Iterator, Mapping, Sequence
from urllib.parse import quote

from index.text.characters import LINE_BREAK
from rag.model import Block

WARNING_SIGN = "⚠️"
_TICKS = re.compile(r"`+")
# Only what could turn into markup is escaped, so that the source stays readable.
_MARKUP = re.compile(
    r"[`*]|\\(?=[^\w\s]|_|$)|<(?=\S)|&(?=#?\w+;)|~(?=~)|(?<!\w)_|_(?!\w)|\[(?=\^?\d+\])|\](?=[(\[:])"
)
_MAY_BE_MARKUP = frozenset("`*\\<&~_[]")
_LINE_MARKUP = re.compile(r"^(\d{1,9})(?=[.)](?:\s|$))|^(?=[#>+=|~-])")


def one_line(text: str, limit: int | None = None) -> str:
    text = " ".join(text.split())
    return text if limit is None or len(text) <= limit else f"{text[: limit - 1].rstrip()}…"


def code(text: str, limit: int = 200) -> str:
    """Return the text as a code span, whatever backticks it holds."""
    text = one_line(text, limit)
    if text and "`" not in text:
        return f"`{text}`"
    fence = "`" * (max(map(len, _TICKS.findall(text)), default=0) + 1)
    return f"{fence} {text} {fence}"


def spans(text: str) -> Iterator[tuple[str, bool]]:
    """Yield the pieces of a block's text, each with whether it is code."""
    ticks = list(_TICKS.finditer(text))
    closers: dict[int, re.Match[str] | None] = {}
    latest: dict[int, re.Match[str]] = {}
    for run in reversed(ticks):
        closers[run.start()] = latest.get(len(run[0]))
        latest[len(run[0])] = run
    position = 0
    for run in ticks:
        if run.start() >= position and (closer := closers[run.start()]):
            yield text[position : run.start()], False
            yield text[run.end() : closer.start()].strip(), True
            position = closer.end()
    yield text[position:], False


def escape(text: str) -> str:
    if text[:1].isalpha() and _MAY_BE_MARKUP.isdisjoint(text):
        return one_line(text)
    pieces = (
        code(piece, len(piece)) if is_code else _MARKUP.sub(r"\\\g<0>", piece)
        for piece, is_code in spans(one_line(text))
    )
    return _LINE_MARKUP.sub(r"\1\\", "".join(pieces))


def safe_url(url: str) -> str:
    """Percent-encode whatever could end a link, in Markdown or in Slack."""
    return quote(url, safe=":/?#@!$&+,;=%~")


def step_number(block: Block, last: int) -> int:
    """Return a step's number, or 0 for another block. `last` is the previous block's result."""
    return block.number or last + 1 if block.kind == "step" else 0


def to_markdown(blocks: Sequence[Block], links: Mapping[int, str | None] | None = None) -> str:
    """With `links`, each [n] links to the address that it gives for n."""
    parts, step, previous = [], 0, Block(kind="text", text="")
    for block in blocks:
        mark = f" [{block.citation}]" if block.citation else ""
        if block.citation and (url := (links or {}).get(block.citation)):
            mark = f" [[{block.citation}]]({safe_url(url)})"
        step = step_number(block, step)
        in_list = block.kind == previous.kind and block.kind in ("step", "bullet")
        gap, text = "\n" if in_list else "\n\n", _block(block, step, mark)
        if block.part == "warning":
            text = "> " + LINE_BREAK.sub("\n> ", text)
            gap = "\n>\n" if previous.part == "warning" and not in_list else gap
        parts += [gap, text]
        previous = block
    return "".join(parts).strip()


def _block(block: Block, step: int, mark: str) -> str:
    if block.kind == "code":
        fence = "`" * max(3, max(map(len, _TICKS.findall(block.text)), default=0) + 1)
        return f"{fence}{block.language or ''}\n{block.text}\n{fence}\n{mark.strip()}".rstrip()
    text = escape(block.text)
    if block.kind == "link" and block.url:
        label = re.sub(r"[\[\]\\`<*]", "", one_line(block.text))
        return f"[{label}]({safe_url(block.url)}){mark}"
    if block.kind == "heading" and block.part == "warning":
        text = f"{WARNING_SIGN} {text}"
    patterns = {"heading": "**{}**", "step": f"{step}. {{}}", "bullet": "- {}", "note": "_{}_"}
    return patterns.get(block.kind, "{}").format(text) + mark
