"""What `run` says of a command that failed: on the screen, and in GitHub's summary of the step."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from api.cli.candidates import with_commands
from api.cli.options import HANDBOOK_HINT
from api.cli.terminal import print_blocks, progress, warn
from whyerr.library import own_index
from whyerr.model import MAX_QUESTION_CHARACTERS, Answer, Block, Verdict
from whyerr.pastes import Condenser
from whyerr.rendering import code, one_line, spans, to_markdown
from whyerr.secrets import mask
from whyerr.session import Session
from whyerr.text import printable

_MAX_SUMMARY = 2**20  # In bytes. GitHub drops the whole of a larger one.
_CUT = b"\n\n_The rest is in the step's log._\n"


def explain(
    command: str, outcome: str, output: Condenser, folder: str | None, **index: Any
) -> None:
    log = output.extract(MAX_QUESTION_CHARACTERS)
    parts = [f"### whyerr: {code(mask(printable(command)))} {outcome}"]
    summary = os.environ.get("GITHUB_STEP_SUMMARY")
    if not printable(log.text).strip():
        warn("It printed nothing to explain.")
    else:
        path = Path(folder).expanduser() if folder else own_index(index["store"])
        session = Session(path, **index, progress=progress, warn=warn)
        masked = _masker(log.text) if summary else None
        for number, (blocks, verdict) in enumerate(_sections(session.ask_each(log))):
            print_blocks(with_commands(blocks), verdict, spaced=number > 0)
            if masked:
                parts.append(to_markdown(list(map(masked, blocks))))
        if session.needs_handbook:
            warn(HANDBOOK_HINT)
        if session.model_error:
            warn(f"whyerr: {session.model_error}")
    if summary:
        try:
            _append(Path(summary), parts)
        except OSError as error:
            warn(f"whyerr: GITHUB_STEP_SUMMARY can't be written: {error}.")


def _sections(answers: list[Answer]) -> Iterator[tuple[list[Block], Verdict | None]]:
    """Yield the list of the failures, if there are several, and then each of them in full."""
    if len(answers) == 1:
        yield answers[0].blocks, answers[0].verdict
        return
    for number, (answer, failure) in enumerate(zip(answers, answers[0].failures, strict=True), 1):
        at = [n for n, block in enumerate(answer.blocks) if block.kind == "heading"][1]
        if number == 1:
            yield [b.model_copy(update={"citation": None}) for b in answer.blocks[:at]], None
        heading = Block(kind="heading", text=f"{answer.blocks[at].text}: {answer.verdict.upper()}")
        quote = Block(kind="text", text=code(failure.text, 500))
        yield [heading, quote, *answer.blocks[at + 1 :]], None


def _masker(log: str) -> Callable[[Block], Block]:
    """Return a function that masks a block, including values that only the log shows are secret."""
    log = printable(log)
    plain, safe = one_line(log), one_line(mask(log))

    def quoted(text: str) -> str:
        is_secret = (start := mask(text).removesuffix("…")) in plain and start not in safe
        return code("[masked]" if is_secret else mask(text), 2000)

    def masked(block: Block) -> Block:
        pieces = [(block.text, False)] if block.kind == "code" else spans(block.text)
        text = "".join(quoted(piece) if is_code else mask(piece) for piece, is_code in pieces)
        return block.model_copy(update={"text": text})

    return masked


def _append(file: Path, parts: list[str]) -> None:
    with file.open("ab") as summary:
        room = _MAX_SUMMARY - os.fstat(summary.fileno()).st_size - len(_CUT)
        for number, part in enumerate(parts):
            data = f"\n{part}\n".encode()
            room -= len(data)
            if room < 0:
                summary.write(_CUT if number else b"")
                warn("whyerr: GITHUB_STEP_SUMMARY has no room for all of this.")
                break
            summary.write(data)
