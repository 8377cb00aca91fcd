"""Read bytes as text: UTF-8, UTF-16, UTF-32 or Windows-1252, gzipped or not."""

import codecs
import gzip
import io
from collections.abc import Iterator
from typing import IO, Any

from index.errors import WhyerrError

MAX_UNPACKED_BYTES = 16 * 2**30
# Records pack about 10 to 1. Past this ratio, once the output is large, the input is a bomb.
MAX_PACKING_RATIO = 200
_RATIO_CHECKED_FROM = 64 * 2**20
_BLOCK = 2**16


class UndecodableError(WhyerrError):
    pass


def decode(data: bytes) -> str:
    """Return the text, with U+FFFD for bytes that don't fit its encoding."""
    return "".join(_decoded(io.BytesIO(data), "replace"))


def open_text(file: io.BufferedReader, errors: str = "replace") -> IO[str]:
    """Stream a file or pipe as text with plain newlines. "strict" raises `UndecodableError`."""
    if file.peek(2)[:2] == b"\x1f\x8b":
        file = io.BufferedReader(_Stream(_unpacked(file)))
    as_utf_8 = _Stream(map(str.encode, _decoded(file, errors)))
    return io.TextIOWrapper(io.BufferedReader(as_utf_8), "utf-8")


def _encoding(block: bytes, is_first: bool) -> str:
    """Return the block's encoding, or UTF-8 if none fits."""
    # Left to choose among all, the library takes some coloured UTF-8 logs, and some lines of
    # Windows-1252, for UTF-16. So it is offered only what the bytes leave open.
    if is_first and block[:4].count(0) in (2, 3):  # Characters that are padded with NULs.
        order = "le" if block[0] else "be"
        candidates = ["utf_32", f"utf_32_{order}", f"utf_16_{order}"]
    elif block.isascii():
        return "ascii"
    elif _is_utf_8(block):
        return "utf-8-sig"
    else:
        candidates = ["utf_16", "utf_32", "cp1252"]
    from charset_normalizer import from_bytes  # Slow to import, and seldom needed.

    sample = block[: len(block) // 2 * 2] or block  # UTF-16 may have been cut off.
    # The default threshold takes markup and stack traces for noise.
    match = from_bytes(sample, cp_isolation=candidates, threshold=1).best()
    return match.encoding if match else "utf-8-sig"


def _is_utf_8(block: bytes) -> bool:
    """Return whether the block is UTF-8, with no more stray bytes than continuation bytes."""
    text = block.decode(errors="ignore")
    valid = len(text.encode())
    return len(block) - valid <= valid - len(text)


def _decoded(file: IO[bytes], errors: str) -> Iterator[str]:
    encoding, line = None, 1
    while True:
        block = file.read(_BLOCK)
        # Read on to two ASCII bytes, as no character is cut in two there.
        while not block[-2:].isascii() and len(block) < 2 * _BLOCK and (more := file.read(4)):
            block += more
        if encoding in (None, "ascii", "cp1252"):  # A later block may still prove to be UTF-8.
            encoding = _encoding(block, is_first=encoding is None)
            decoder = codecs.getincrementaldecoder(encoding)(errors)
        try:
            yield (text := decoder.decode(block, final=not block))
        except UnicodeDecodeError as error:
            line += error.object.count(b"\n", 0, error.start)
            raise UndecodableError(
                f"it is not all UTF-8, UTF-16, UTF-32 or Windows-1252 (see line {line}). "
                "Save it as UTF-8"
            ) from None
        if not block:
            return
        line += text.count("\n")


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
