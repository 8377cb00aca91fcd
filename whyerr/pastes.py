"""What front ends need to turn a log or a chat into a question."""

import gzip
import zlib
from collections.abc import Callable, Iterator
from typing import IO

from rag.conversation import may_follow_up, new_words
from rag.model import MAX_QUESTION_CHARACTERS
from rag.parse import Salience, parse
from rag.parse.condensing import Condenser, Extract
from whyerr.errors import WhyerrError
from whyerr.ingest.formats.decoding import as_utf_8, decode, gunzip, open_text


def read_log(stream: IO[bytes], warn: Callable[[str], None]) -> Extract:
    """Read a log of any length, plain or gzipped, and condense it to fit a question."""

    def unpack(file: IO[bytes]) -> Iterator[bytes]:
        try:
            yield from gunzip(file)  # With no limit, as a log packs as well as a zip bomb.
        except (EOFError, zlib.error, gzip.BadGzipFile):
            warn("The gzipped log is cut off or damaged. This is about the part before that.")

    condenser = Condenser()
    for block in as_utf_8(stream, unpack):
        condenser.feed(block)
    log = condenser.extract(MAX_QUESTION_CHARACTERS)
    is_one_long_line = log.line_numbers and max(log.line_numbers) == 1
    if is_one_long_line and all(m.salience < Salience.SUSPICIOUS for m in parse(log.text).messages):
        raise WhyerrError(
            "The input is one line of over 1 MB with no error in it: too long for a question, and "
            "no log. Check what you piped in."
        )
    return log
