"""`ask` and `show`."""

import sys
from pathlib import Path

import click
from pydantic import ValidationError

from api.cli.options import (
    HANDBOOK_HINT,
    index_option,
    json_option,
    model_option,
    no_handbook_option,
    option,
)
from api.cli.terminal import print_blocks, print_json, progress, warn
from index.catalog import Catalog, decode
from index.errors import WhyerrError
from rag.answer.writing import write_record
from rag.engine import Engine
from rag.model import MAX_MATCHES, MAX_QUESTION_CHARACTERS, Question
from rag.paste.cleaning import printable
from whyerr.library import Library
from whyerr.problems import describe


@click.command()
@click.argument("words", nargs=-1, metavar="[QUESTION]")
@json_option
@option("--repo", metavar="OWNER/NAME", help="Look only at this project's records.")
@option(
    "--limit",
    type=click.IntRange(1, MAX_MATCHES),
    default=5,
    show_default=True,
    help="How many matches to list.",
)
@no_handbook_option
@index_option
@model_option
def ask(
    words: tuple[str, ...],
    as_json: bool,
    repo: str | None,
    limit: int,
    no_handbook: bool,
    folder: Path,
    model: str | None,
) -> None:
    """Find the cause and the fix of an error.

    QUESTION is plain words or a paste. Without it, or with -, standard input is read, up to 1 MB.
    The exit status is 0 whatever the verdict.
    """
    text = _read_input() if words in ((), ("-",)) else printable(" ".join(words))
    if not text.strip():
        raise click.UsageError(
            "The question is empty. Give it as an argument, or pipe a log in (with 2>&1)."
        )
    try:
        question = Question(question=text, repo=repo, limit=limit)
    except ValidationError as error:
        raise WhyerrError(describe(error.errors())) from None
    catalog = Catalog(folder, model)
    library = Library(catalog, progress=progress)
    library.prepare(handbook=not no_handbook)
    failure = None
    try:
        if catalog.holds_only_seeds():
            library.embed()
        answer = library.answer(question)
    except WhyerrError as error:  # Without the model, the words still find much.
        by_words = Engine(catalog, wait_for_model=False)
        failure, answer = error, Library(catalog, by_words).answer(question)
        warn("This answer goes by words alone.")
    if as_json:
        print_json(answer.model_dump_json())
    else:
        print_blocks(answer.blocks, answer.verdict)
    if answer.verdict != "answered" and not no_handbook and not catalog.has_handbook:
        warn(HANDBOOK_HINT)
    if failure:
        raise failure


def _read_input() -> str:
    if sys.stdin.isatty():
        warn("Paste the error, then press Ctrl-D on an empty line.")
    # No encoding spends over four bytes on a character, so more than this is over the limit.
    return decode(sys.stdin.buffer.read(4 * MAX_QUESTION_CHARACTERS + 8))


@click.command()
@click.argument("record_id", metavar="ID")
@json_option
@index_option
def show(record_id: str, as_json: bool, folder: Path) -> None:
    """Print one record in full."""
    record = Library(Catalog(folder)).record(record_id)
    if record is None:
        raise WhyerrError(f"No record has the id {record_id}. `whyerr ask` prints ids.")
    if as_json:
        print_json(record.to_json())
    else:
        print_blocks(write_record(record).blocks)
