"""Read bytes as text: UTF-8, UTF-16, UTF-32 or Windows-1252, gzipped or not."""

import codecs
import gzip
import io
from collections.abc import Callable, Iterator
from itertools import chain
from typing import IO, Any

from charset_normalizer import from_bytes

from index.errors import WhyerrError

MAX_UNPACKED_BYTES = 16 * 2**30
# Records pack about 10 to 1. Past this ratio, once the output is large, the input is a bomb.
MAX_PACKING_RATIO = 200
_RATIO_CHECKED_FROM = 64 * 2**20
_BLOCK, _MAX_LINE = 2**16, 2**24
_UTF_8 = "utf_8_sig"  # It drops a byte order mark.

Unpack = Callable[[IO[bytes]], Iterator[bytes]]


def decode(data: bytes) -> str:
    """Return the text, with U+FFFD for bytes that don't fit its encoding."""
    return "".join(_decoded(io.BufferedReader(io.BytesIO(data)), "replace"))


def open_text(file: IO[bytes], errors: str = "replace") -> IO[str]:
    """Stream a file or pipe as text with plain newlines. `errors` is as for `open`."""
    return io.TextIOWrapper(_as_file(as_utf_8(file, _gunzip_unless_a_bomb, errors)), "utf-8")


def as_utf_8(file: IO[bytes], unpack: Unpack, errors: str = "replace") -> Iterator[bytes]:
    """Yield a file's text in blocks of UTF-8. A gzipped file goes through `unpack` first."""
    whole = _as_file(_blocks(file))
    plain = _as_file(unpack(whole)) if whole.peek(2).startswith(b"\x1f\x8b") else whole
    return map(str.encode, _decoded(plain, errors))


def gunzip(file: IO[bytes]) -> Iterator[bytes]:
    unpacked = gzip.GzipFile(fileobj=file)
    return iter(lambda: unpacked.read1(_BLOCK), b"")


def _gunzip_unless_a_bomb(file: IO[bytes]) -> Iterator[bytes]:
    size = 0
    for block in gunzip(file):
        allowed = max(_RATIO_CHECKED_FROM, MAX_PACKING_RATIO * file.tell())
        if (size := size + len(block)) > min(allowed, MAX_UNPACKED_BYTES):
            raise WhyerrError(
                f"it unpacks to over {MAX_PACKING_RATIO} times its size, or to over "
                f"{MAX_UNPACKED_BYTES // 2**30} GB, which is the limit. If it really holds "
                "records, unpack it first"
            )
        yield block


def _decoded(file: io.BufferedReader, errors: str) -> Iterator[str]:
    blocks = _line_blocks(file)
    first = next(blocks, b"")
    if (wide := _encoding(first[:4])) in ("utf_16", "utf_32"):  # Only the start says so.
        yield from codecs.iterdecode(chain([first], blocks), wide, errors)
        return
    for block in chain([first], blocks):
        yield block.decode(_UTF_8) if _encoding(block) == _UTF_8 else _mixed(block, errors)


def _mixed(block: bytes, errors: str) -> str:
    """Decode the lines that aren't UTF-8 apart from the rest, as two programs may share a log."""
    lines = block.splitlines(keepends=True)
    others = [line for line in lines if line.decode(errors="ignore").encode() != line]
    # After a newline, nothing counts as a byte order mark.
    encodings = dict.fromkeys(others, _encoding(b"\n" + b"".join(others)) or _UTF_8)
    return "".join(line.decode(encodings.get(line, _UTF_8), errors) for line in lines)


def _line_blocks(file: io.BufferedReader) -> Iterator[bytes]:
    """Yield blocks of whole lines. A huge line is cut, but not inside a character of UTF-8."""
    while block := file.read(_BLOCK) + file.readline(_MAX_LINE):
        for _ in range(3):
            if not block.endswith(b"\n") and b"\x80" <= file.peek(1)[:1] <= b"\xbf":
                block += file.read(1)
        yield block


def _encoding(data: bytes) -> str | None:
    # Without chunks, the library takes the first encoding that decodes. Its statistics would
    # mistake some coloured UTF-8 logs for Windows-1252.
    match = from_bytes(
        data,
        cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252"],
        steps=1,
        chunk_size=0,
        preemptive_behaviour=False,
    ).best()
    return match.encoding.replace("utf_8", _UTF_8) if match else None


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    """Yield full blocks, and end at a short one: a terminal would wait for a second Ctrl-D."""
    while len(block := file.read(_BLOCK)) == _BLOCK:
        yield block
    yield block


def _as_file(blocks: Iterator[bytes]) -> io.BufferedReader:
    return io.BufferedReader(_Stream(blocks))


class _Stream(io.RawIOBase):
    """A file that reads from an iterator of blocks."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks, self._block, self._position = filter(None, blocks), io.BytesIO(), 0

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: Any) -> int:
        if not (size := self._block.readinto(buffer)):
            self._block = io.BytesIO(next(self._blocks, b""))
            size = self._block.readinto(buffer)
        self._position += size
        return size
