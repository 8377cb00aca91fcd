"""Write answers to a CI job's summary, which more people may see than its log."""

import os
from collections.abc import Callable
from pathlib import Path

from api.cli.terminal import warn
from whyerr.model import Block
from whyerr.rendering import code, one_line, spans, to_markdown
from whyerr.secrets import mask
from whyerr.text import printable

_MAX_SUMMARY = 2**20  # In bytes. GitHub drops the whole of a larger one.
_CUT = b"\n\n_The rest is in the step's log._\n"


def as_markdown(log: str, sections: list[list[Block]]) -> list[str]:
    """Return each section of the answers about a log, with secrets masked."""
    masked = _masker(log)
    return [to_markdown(list(map(masked, blocks))) for blocks in sections]


def _masker(log: str) -> Callable[[Block], Block]:
    """Return a function that masks a block, including values that only the log shows are secret."""
    log = printable(log)
    plain, safe = one_line(log), one_line(mask(log))

    def quoted(text: str) -> str:
        start = one_line(mask(text)).removesuffix("…")
        return "[masked]" if start in plain and start not in safe else mask(text)

    def masked(block: Block) -> Block:
        if block.kind == "code" and block.part == "log":
            text = "\n".join(map(quoted, block.text.split("\n")))
        else:
            pieces = [(block.text, False)] if block.kind == "code" else spans(block.text)
            text = "".join(code(quoted(x), 2000) if is_code else mask(x) for x, is_code in pieces)
        return block.model_copy(update={"text": text})

    return masked


def append_summary(file: Path, parts: list[str], name: str = "") -> None:
    """Append as many parts as there is room for. `name` is what the user knows the file by."""
    try:
        with file.open("ab") as summary:
            room = _MAX_SUMMARY - os.fstat(summary.fileno()).st_size - len(_CUT)
            for number, part in enumerate(parts):
                data = f"\n{part}\n".encode()
                room -= len(data)
                if room < 0:
                    summary.write(_CUT if number else b"")
                    warn(f"whyerr: {name or file} has no room for all of this.")
                    break
                summary.write(data)
    except OSError as error:
        warn(f"whyerr: {name or file} can't be written: {error}.")
