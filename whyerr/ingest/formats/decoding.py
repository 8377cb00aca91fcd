"""Read bytes as text: UTF-8, UTF-16, UTF-32 or Windows-1252, gzipped or not."""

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
_BLOCK = 2**16
HEAD_BYTES = 4 * 2**20  # A stream's encoding is that of its first this many bytes.


def decode(data: bytes) -> str:
    """Return the text, with U+FFFD for bytes that don't fit its encoding."""
    return data.decode(_encoding(data), "replace")


def open_text(file: io.BufferedReader, errors: str = "replace") -> IO[str]:
    """Stream a file or pipe as text with plain newlines. `errors` is as for `open`."""
    if file.peek(2)[:2] == b"\x1f\x8b":
        file = io.BufferedReader(_Stream(_unpacked(file)))
    head = bytearray(file.read(HEAD_BYTES))
    # Read on to two ASCII bytes, as no character is cut in two there.
    while not head[-2:].isascii() and len(head) < 2 * HEAD_BYTES and (more := file.read(4)):
        head += more
    whole = _Stream(chain([bytes(head)], iter(lambda: file.read(_BLOCK), b"")))
    return io.TextIOWrapper(io.BufferedReader(whole), _encoding(bytes(head)), errors)


def _encoding(data: bytes) -> str:
    # Without chunks, the library takes the first encoding that decodes. Its statistics would
    # mistake some coloured UTF-8 logs for Windows-1252.
    match = from_bytes(
        data,
        cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252"],
        steps=1,
        chunk_size=0,
        preemptive_behaviour=False,
    ).best()
    return match.encoding if match and match.encoding != "utf_8" else "utf_8_sig"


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
