"""`ask` and `show`."""

from pathlib import Path
from typing import IO, Any

import click

from api.cli.candidates import with_commands
from api.cli.options import (
    HANDBOOK_HINT,
    index_option,
    json_option,
    model_option,
    no_handbook_option,
    passing_option,
    setting,
)
from api.cli.summary import append_summary, as_markdown
from api.cli.terminal import label_of, print_blocks, print_json, progress, standard_input, warn
from whyerr.errors import WhyerrError
from whyerr.library import Library
from whyerr.model import MAX_MATCHES, make_question
from whyerr.pastes import Extract, read_log, read_passing
from whyerr.rendering import write_record
from whyerr.session import Session
from whyerr.text import printable


@click.command()
@click.argument("words", nargs=-1, metavar="[QUESTION]")
@json_option
@setting("--repo", metavar="OWNER/NAME", help="Look only at this project's records.")
@setting(
    "--limit",
    type=click.IntRange(1, MAX_MATCHES),
    default=5,
    show_default=True,
    help="How many matches to list.",
)
@click.option(
    "--failure", type=click.IntRange(1), metavar="N", help="Explain the log's Nth failure."
)
@passing_option
@click.option(
    "--summary",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Also append the answer to this file, as Markdown with secrets masked.",
)
@click.option("--about", metavar="ID", help="The record that the question is about.")
@click.option(
    "--likely-message",
    metavar="TEXT",
    help="For a question in plain words: your guess at the error's text, as `tool: message`.",
)
@no_handbook_option
@index_option
@model_option
def ask(
    words: tuple[str, ...],
    as_json: bool,
    passing: IO[bytes] | None,
    summary: Path | None,
    no_handbook: bool,
    folder: Path,
    store: str | None,
    model: str | None,
    **fields: Any,
) -> None:
    """Find the cause and the fix of an error.

    QUESTION is plain words or a paste, up to 1 MB. Without it, or with -, standard input is read:
    a log of any length, plain or gzipped. The exit status is 0 whatever the verdict.
    """
    if fields["about"] and not words:
        words = ("what causes it?",)
    is_piped = words in ((), ("-",))
    log = read_log(standard_input(), warn) if is_piped else Extract(printable(" ".join(words)))
    if not log.text.strip():
        raise click.UsageError(
            "The question is empty. Give it as an argument, or pipe a log in (with 2>&1)."
        )
    fields["likely_message"] = printable(fields["likely_message"] or "") or None
    fields["passing"] = passing and read_passing(passing, warn)
    question = make_question(question=log.text, **fields)
    session = Session(folder, store, model, no_handbook, progress, warn)
    answer = session.ask(question, log)
    found = len(answer.failures)
    if (question.failure or 0) > max(found, 1):
        raise click.BadParameter(
            f"the last failure is number {max(found, 1)}.", param_hint="--failure"
        )
    if as_json:
        print_json(answer.model_dump_json())
    else:
        print_blocks(with_commands(answer.blocks), label_of(answer))
        if found > 1:
            warn(f"\nTo open another failure, ask again with --failure N, from 1 to {found}.")
    if summary:
        append_summary(summary, ["### whyerr", *as_markdown(log.text, [answer.blocks])])
    if session.needs_handbook:
        warn(HANDBOOK_HINT)
    if session.model_error:
        raise session.model_error


@click.command()
@click.argument("record_id", metavar="ID")
@json_option
@index_option
def show(record_id: str, as_json: bool, folder: Path, store: str | None) -> None:
    """Print one record in full."""
    library = Library.open(folder, store=store, create=False)
    record = library.record(record_id)
    if record is None:
        raise WhyerrError(f"No record has the id {record_id}. `whyerr ask` prints ids.")
    if as_json:
        print_json(record.to_json())
    else:
        print_blocks(write_record(record, library.warning_records(record)).blocks)
