"""Output: colour on a terminal, plain text in a pipe, and never a record's control sequences.

Every command imports this, and `run` must start at once, so what is slow to import waits.
"""

import os
import re
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING

import click

if TYPE_CHECKING:
    from whyerr.model import Answer, Block

_VERDICT_COLOURS = {"answered": "green", "unsure": "yellow", "no-match": "red", "found": "cyan"}
# JSON escapes the first 32 control characters. Terminals obey these as well.
_OTHER_CONTROLS = re.compile("[\x7f-\x9f]")


def warn(text: str) -> None:
    from whyerr.text import printable

    print(printable(text), file=sys.stderr, flush=True)


def standard_input() -> IO[bytes]:
    if sys.stdin.isatty():
        warn("Paste the error, then press Ctrl-D on an empty line.")
    return sys.stdin.buffer


def print_json(text: str) -> None:
    print(_OTHER_CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", text))


def label_of(answer: "Answer") -> str:
    """Return the verdict, or "found" where the log says it all and no record is wanted."""
    kind = answer.failures[answer.failure - 1].kind if answer.failure else None
    is_whole = answer.verdict == "no-match" and kind in ("assertion", "format")
    return "found" if is_whole else answer.verdict


def print_blocks(
    blocks: Sequence["Block"], verdict: str | None = None, *, spaced: bool = False
) -> None:
    """Print blocks under their verdict, after an empty line if `spaced`."""
    from whyerr.rendering import step_number

    coloured = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    width = min(shutil.get_terminal_size().columns, 100) if sys.stdout.isatty() else None
    lines, step, previous, cited = [""] * spaced, 0, "heading", None
    warned = False
    if verdict:
        lines.append(click.style(verdict.upper(), fg=_VERDICT_COLOURS[verdict], bold=True))
    for block in blocks:
        step = step_number(block, step)
        is_warning = block.part == "warning"
        is_apart = block.kind in ("heading", "note") or is_warning != warned
        if is_apart and previous != "heading":
            lines.append("")
        said_above = block.kind == "code" and block.citation == cited
        mark = f" [{block.citation}]" if block.citation and not said_above else ""
        text = _block(block, step, mark, width and width - 2 * is_warning)
        lines.append(_as_warning(text, block.kind) if is_warning else text)
        previous, cited, warned = block.kind, block.citation, is_warning
    click.echo("\n".join(lines), color=coloured)


def _as_warning(text: str, kind: str) -> str:
    """Mark each line, so that it stands out without colour too."""
    lines = click.unstyle(text).split("\n")
    return "\n".join(
        click.style(f"! {line}", fg="yellow", bold=kind == "heading") for line in lines
    )


def _block(block: "Block", step: int, mark: str, width: int | None) -> str:
    from whyerr.rendering import one_line, safe_url, spans

    if block.kind == "heading":
        return click.style(block.text, bold=True)
    if block.kind == "code":
        return click.style(
            textwrap.indent(textwrap.dedent(block.text), "    "), fg="cyan"
        ) + click.style(f"\n   {mark}" if mark else "", dim=True)
    if block.kind == "link":
        url = click.style(safe_url(block.url or ""), fg="blue", underline=True)
        return f"{one_line(block.text)}{click.style(mark, dim=True)}\n{url}"
    lead = {"step": f"{step}. ", "bullet": "- "}.get(block.kind, "")
    text = lead + one_line(block.text) + mark
    if width:
        text = textwrap.fill(
            text,
            width,
            subsequent_indent=" " * len(lead),
            break_long_words=False,
            break_on_hyphens=False,
        )
    if block.kind == "note":
        return click.style(text, dim=True)
    return "".join(
        click.style(f"`{piece}`", fg="cyan") if is_code else piece for piece, is_code in spans(text)
    )


@contextmanager
def progress(title: str) -> Iterator[Callable[[int, int], None]]:
    """Show a progress bar for slow work, and yield a function to call with (done, total)."""
    from tqdm import tqdm

    form = "{desc}: {percentage:3.0f}%|{bar}| {elapsed} gone, {remaining} left"
    interval = 0.2 if sys.stderr.isatty() else 5  # A log gets a line now and then.
    with tqdm(
        desc=title, total=1, bar_format=form, delay=1, mininterval=interval, smoothing=0.05
    ) as bar:

        def show(done: int, total: int) -> None:
            bar.total = max(total, done, 1)
            bar.update(done - bar.n)

        yield show
        bar.update((bar.total or 0) - bar.n)
