"""What `run` says of a command that failed: on the screen, and in GitHub's summary of the step."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from api.cli.candidates import with_commands
from api.cli.options import HANDBOOK_HINT
from api.cli.summary import append_summary, as_markdown
from api.cli.terminal import label_of, print_blocks, progress, warn
from whyerr.library import own_index
from whyerr.model import MAX_QUESTION_CHARACTERS, Answer, Block
from whyerr.pastes import Condenser
from whyerr.rendering import code
from whyerr.secrets import mask
from whyerr.session import Session
from whyerr.text import printable

_SUMMARY = "GITHUB_STEP_SUMMARY"


def explain(
    command: str, outcome: str, output: Condenser, folder: str | None, **index: Any
) -> None:
    log = output.extract(MAX_QUESTION_CHARACTERS)
    sections = []
    if not printable(log.text).strip():
        warn("It printed nothing to explain.")
    else:
        path = Path(folder).expanduser() if folder else own_index(index["store"])
        session = Session(path, **index, progress=progress, warn=warn)
        for number, (blocks, label) in enumerate(_sections(session.ask_each(log))):
            print_blocks(with_commands(blocks), label, spaced=number > 0)
            sections.append(blocks)
        if session.needs_handbook:
            warn(HANDBOOK_HINT)
        if session.model_error:
            warn(f"whyerr: {session.model_error}")
    if summary := os.environ.get(_SUMMARY):
        title = f"### whyerr: {code(mask(printable(command)))} {outcome}"
        append_summary(Path(summary), [title, *as_markdown(log.text, sections)], _SUMMARY)


def _sections(answers: list[Answer]) -> Iterator[tuple[list[Block], str | None]]:
    """Yield the list of the failures, if there are several, and then each answer in full."""
    if not answers[0].failures[1:]:
        yield answers[0].blocks, label_of(answers[0])
        return
    for answer in answers:
        at = [n for n, block in enumerate(answer.blocks) if block.kind == "heading"][1]
        if answer is answers[0]:
            yield [b.model_copy(update={"citation": None}) for b in answer.blocks[:at]], None
        failure = answer.failures[(answer.failure or 1) - 1]
        title = f"{answer.blocks[at].text}: {label_of(answer).upper()}"
        quote = [] if failure.lines else [Block(kind="text", text=code(failure.text, 500))]
        yield [Block(kind="heading", text=title), *quote, *answer.blocks[at + 1 :]], None
