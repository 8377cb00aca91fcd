"""Bytes to text, however they were saved: gzipped or not, with a BOM, UTF-16, CRLF."""

import codecs
import gzip
import io
from typing import IO, Any

from index.errors import WhyerrError

MAX_UNPACKED_BYTES = 16 * 2**30
# Records pack about 10 to 1. Past this ratio, once the output is large, the input is a bomb.
MAX_PACKING_RATIO = 200
_RATIO_CHECKED_FROM = 64 * 2**20


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


def _codec(head: bytes) -> tuple[str, str]:
    """The encoding of a text that starts so, and what to do about bytes that don't fit it."""
    if head.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32", "replace"
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16", "replace"
    sample = head[:200]
    for encoding, high_bytes in (("utf-16-le", sample[1::2]), ("utf-16-be", sample[::2])):
        if len(sample) >= 4 and high_bytes.count(0) > 0.7 * len(high_bytes):
            return encoding, "replace"
    # Bytes that are not UTF-8 nearly always come from Windows' "ANSI".
    codecs.register_error("windows-1252", _as_windows_1252)
    return "utf-8-sig", "windows-1252"


def decode(data: bytes) -> str:
    return data.decode(*_codec(data))


def open_text(file: io.BufferedReader) -> IO[str]:
    """A file or pipe as text with plain newlines, unpacked as it is read."""
    if file.peek(2)[:2] == b"\x1f\x8b":
        file = io.BufferedReader(_Unpacked(file), 2**16)
    return io.TextIOWrapper(file, *_codec(file.peek(200)))


class _Counted:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.count = 0

    def read(self, size: int = -1) -> bytes:
        data = self._file.read(size)
        self.count += len(data)
        return data

    def seek(self, offset: int) -> int:
        raise io.UnsupportedOperation("seek")


class _Unpacked(io.RawIOBase):
    def __init__(self, file: IO[bytes]) -> None:
        self._packed = _Counted(file)
        self._gzip = gzip.GzipFile(fileobj=self._packed, mode="rb")
        self._count = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = self._gzip.readinto1(buffer)
        self._count += size
        allowed = max(_RATIO_CHECKED_FROM, MAX_PACKING_RATIO * self._packed.count)
        if self._count > min(allowed, MAX_UNPACKED_BYTES):
            raise WhyerrError(
                f"it unpacks to over {MAX_PACKING_RATIO} times its size, or to over "
                f"{MAX_UNPACKED_BYTES // 2**30} GB, which is the limit. If it really holds "
                "records, unpack it first"
            )
        return size
