"""Read bytes as text: UTF-8, UTF-16, UTF-32 or Windows-1252, gzipped or not."""

import codecs
import gzip
import io
from collections.abc import Iterator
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


def decode(data: bytes) -> str:
    """Return the text, with U+FFFD for bytes that don't fit its encoding."""
    return "".join(_decoded(io.BytesIO(data), "replace"))


def open_text(file: io.BufferedReader, errors: str = "replace") -> IO[str]:
    """Stream a file or pipe as text with plain newlines. `errors` is as for `open`."""
    if file.peek(2)[:2] == b"\x1f\x8b":
        file = io.BufferedReader(_Stream(_unpacked(file)))
    as_utf_8 = _Stream(map(str.encode, _decoded(file, errors)))
    return io.TextIOWrapper(io.BufferedReader(as_utf_8), "utf-8")


def _decoded(file: IO[bytes], errors: str) -> Iterator[str]:
    blocks = iter(lambda: file.read(_BLOCK) + file.readline(_MAX_LINE), b"")
    first = next(blocks, b"")
    if (wide := _encoding(first[:4])) in ("utf_16", "utf_32"):
        yield from codecs.iterdecode(chain([first], blocks), wide, errors)
        return
    for block in chain([first], blocks):
        # Line by line, so that one stray byte doesn't turn a whole log into Windows-1252.
        for part in [block] if _encoding(block) == _UTF_8 else block.splitlines(keepends=True):
            yield part.decode(_encoding(part) or _UTF_8, errors)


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


def _unpacked(file: IO[bytes]) -> Iterator[bytes]:
    packed = _Stream(iter(lambda: file.read(_BLOCK), b""))
    unpacked = gzip.GzipFile(fileobj=io.BufferedReader(packed))
    while block := unpacked.read1(_BLOCK):
        allowed = max(_RATIO_CHECKED_FROM, MAX_PACKING_RATIO * packed.bytes_read)
        if unpacked.tell() > min(allowed, MAX_UNPACKED_BYTES):
            raise WhyerrError(
                f"it unpacks to over {MAX_PACKING_RATIO} times its size, or to over "
                f"{MAX_UNPACKED_BYTES // 2**30} GB, which is the limit. If it really holds "
                "records, unpack it first"
            )
        yield block


class _Stream(io.RawIOBase):
    """A file that reads from an iterator of blocks."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks, self._block, self.bytes_read = filter(None, blocks), io.BytesIO(), 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not (size := self._block.readinto(buffer)):
            self._block = io.BytesIO(next(self._blocks, b""))
            size = self._block.readinto(buffer)
        self.bytes_read += size
        return size
