"""What front ends need to turn a log or a chat into a question."""

import gzip
import io
import zlib
from collections.abc import Callable
from typing import IO, Any, cast

from rag.conversation import may_follow_up, new_words
from rag.model import MAX_QUESTION_CHARACTERS
from rag.parse import Salience, parse
from rag.parse.condensing import Condenser, Extract
from whyerr.errors import WhyerrError
from whyerr.ingest.formats.decoding import decode, open_text


def read_log(stream: IO[bytes], warn: Callable[[str], None]) -> Extract:
    """Read a log of any length, plain or gzipped, and condense it to fit a question."""
    file: io.BufferedReader = io.BufferedReader(_FullReads(stream, warn), 2**16)
    if file.peek(2).startswith(b"\x1f\x8b"):
        # Not left to `open_text`, which would take a log's high packing ratio for a zip bomb.
        unpacked = cast(IO[bytes], gzip.GzipFile(fileobj=file))
        file = io.BufferedReader(_FullReads(unpacked, warn), 2**16)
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


class _FullReads(io.RawIOBase):
    """A stream that fills each read, so that an encoding can be detected however a pipe cuts it.

    It ends for good at the first Ctrl-D, or where a gzipped log was cut off.
    """

    def __init__(self, file: IO[bytes], warn: Callable[[str], None]) -> None:
        self._file, self._warn, self._ended = cast(io.BufferedIOBase, file), warn, False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = 0
        while size < len(buffer) and not self._ended:
            try:
                more = self._file.readinto1(memoryview(buffer)[size:])
            except (EOFError, zlib.error, gzip.BadGzipFile):
                self._warn(
                    "The gzipped log is cut off or damaged. This is about the part before that."
                )
                more = 0
            size, self._ended = size + more, not more
        return size
