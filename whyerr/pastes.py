"""What front ends need to turn a log or a chat into a question."""

import gzip
import zlib
from collections.abc import Callable, Iterator
from typing import IO

from rag.conversation import may_follow_up, new_words
from rag.model import MAX_QUESTION_CHARACTERS
from rag.parse import Salience, parse
from rag.parse.builds.passing import reduced
from rag.parse.cleaning import MAX_LINE
from rag.parse.condensing import Condenser, Extract
from whyerr.errors import WhyerrError
from whyerr.ingest.formats.decoding import as_utf_8, decode, gunzip, open_text


def _blocks(stream: IO[bytes], warn: Callable[[str], None]) -> Iterator[bytes]:
    def unpack(file: IO[bytes]) -> Iterator[bytes]:
        try:
            yield from gunzip(file)  # With no limit, as a log packs as well as a zip bomb.
        except (EOFError, zlib.error, gzip.BadGzipFile):
            warn("The gzipped log is cut off or damaged. This is about the part before that.")

    return as_utf_8(stream, unpack)


def read_passing(stream: IO[bytes], warn: Callable[[str], None]) -> str:
    """Read the log of a passing run, of any length, and reduce it to fit a question."""

    def lines() -> Iterator[str]:
        rest = b""
        for block in _blocks(stream, warn):
            *whole, rest = (rest + block).replace(b"\r", b"\n").split(b"\n")
            yield from (line[:MAX_LINE].decode(errors="replace") for line in whole)
            rest = rest[:MAX_LINE]
        yield rest.decode(errors="replace")

    text = reduced(lines(), MAX_QUESTION_CHARACTERS)
    if not text.strip() or text.count("\0") > len(text) / 500:
        raise WhyerrError(
            "The passing log is empty, or no text. Give the log of a run that passed."
        )
    return text


def read_log(stream: IO[bytes], warn: Callable[[str], None]) -> Extract:
    """Read a log of any length, plain or gzipped, and condense it to fit a question."""
    condenser = Condenser()
    for block in _blocks(stream, warn):
        condenser.feed(block)
    log = condenser.extract(MAX_QUESTION_CHARACTERS)
    is_one_long_line = log.line_numbers and max(log.line_numbers) == 1
    if is_one_long_line and all(m.salience < Salience.SUSPICIOUS for m in parse(log.text).messages):
        raise WhyerrError(
            "The input is one line of over 1 MB with no error in it: too long for a question, and "
            "no log. Check what you piped in."
        )
    return log
