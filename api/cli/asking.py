"""`ask` and `show`."""

import gzip
import io
import sys
import zlib
from pathlib import Path
from typing import IO, Any, cast

import click
from pydantic import ValidationError

from api.cli.asker import Asker
from api.cli.options import index_option, json_option, model_option, no_handbook_option, setting
from api.cli.terminal import print_blocks, print_json, warn
from whyerr.errors import WhyerrError
from whyerr.ingest.formats.decoding import open_text
from whyerr.library import Library
from whyerr.model import MAX_MATCHES, MAX_QUESTION_CHARACTERS, Question, describe
from whyerr.pastes import Condenser, Extract, Salience, parse
from whyerr.rendering import write_record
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
    repo: str | None,
    limit: int,
    failure: int | None,
    about: str | None,
    likely_message: str | None,
    no_handbook: bool,
    folder: Path,
    store: str | None,
    model: str | None,
) -> None:
    """Find the cause and the fix of an error.

    QUESTION is plain words or a paste, up to 1 MB. Without it, or with -, standard input is read:
    a log of any length, plain or gzipped. The exit status is 0 whatever the verdict.
    """
    if about and not words:
        words = ("what causes it?",)
    log = _read_input() if words in ((), ("-",)) else Extract(printable(" ".join(words)))
    if not log.text.strip():
        raise click.UsageError(
            "The question is empty. Give it as an argument, or pipe a log in (with 2>&1)."
        )
    try:
        question = Question(
            question=log.text,
            repo=repo,
            limit=limit,
            failure=failure,
            about=about,
            likely_message=likely_message and printable(likely_message),
        )
    except ValidationError as error:
        raise WhyerrError(describe(error.errors())) from None
    asker = Asker(folder, store, model, no_handbook)
    answer = asker.ask(question, log)
    found = len(answer.failures)
    if failure and failure > max(found, 1):
        raise click.BadParameter(
            f"the last failure is number {max(found, 1)}.", param_hint="--failure"
        )
    if as_json:
        print_json(answer.model_dump_json())
    else:
        print_blocks(answer.blocks, answer.verdict)
        if found > 1:
            warn(f"\nTo open another failure, ask again with --failure N, from 1 to {found}.")
    asker.advise()
    if asker.fault:
        raise asker.fault


def _read_input() -> Extract:
    if sys.stdin.isatty():
        warn("Paste the error, then press Ctrl-D on an empty line.")
    file: io.BufferedReader = io.BufferedReader(_Input(sys.stdin.buffer), 2**16)
    if file.peek(2).startswith(b"\x1f\x8b"):
        # Not left to `open_text`, which takes a log that packs as well as logs do for a bomb.
        file = io.BufferedReader(_Input(cast(IO[bytes], gzip.GzipFile(fileobj=file))), 2**16)
    text, condenser = cast(io.TextIOWrapper, open_text(file)), Condenser()
    text.reconfigure(newline="")  # A match's span counts the characters as they were sent.
    while part := text.read(2**18):
        condenser.feed(part.encode())
    log = condenser.extract(MAX_QUESTION_CHARACTERS)
    is_one_long_line = log.line_numbers and max(log.line_numbers) == 1
    if is_one_long_line and all(m.salience < Salience.SUSPICIOUS for m in parse(log.text).messages):
        raise WhyerrError(
            "The input is one line of over 1 MB with no error in it: too long for a question, and "
            "no log. Check what you piped in."
        )
    return log


class _Input(io.RawIOBase):
    """Fills each read, so that an encoding can be told however a pipe cuts it. It ends for good
    at the first Ctrl-D, or where a gzipped log was cut off."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._ended = cast(io.BufferedIOBase, file), False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = 0
        while size < len(buffer) and not self._ended:
            try:
                more = self._file.readinto1(memoryview(buffer)[size:])
            except (EOFError, zlib.error, gzip.BadGzipFile):
                warn("The gzipped log is cut off or damaged. This is about the part before that.")
                more = 0
            size, self._ended = size + more, not more
        return size


@click.command()
@click.argument("record_id", metavar="ID")
@json_option
@index_option
def show(record_id: str, as_json: bool, folder: Path, store: str | None) -> None:
    """Print one record in full."""
    record = Library.open(folder, store=store, create=False).record(record_id)
    if record is None:
        raise WhyerrError(f"No record has the id {record_id}. `whyerr ask` prints ids.")
    if as_json:
        print_json(record.to_json())
    else:
        print_blocks(write_record(record).blocks)
