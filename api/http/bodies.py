"""Read a request's body, within the limits that docs/operations.md lists."""

import asyncio
import json
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.requests import ClientDisconnect
from starlette.types import Receive

from api.http.access import is_open

MAX_BODY_BYTES = 8 * 2**20  # Room for a question of 1 MB in which JSON escapes every character.
MAX_BUFFERED_BYTES = 64 * 2**20
MAX_PARTS = 10_000  # Counted as JSON objects, so messages and tools' schemas are among them.
MAX_VALUES = 50_000
_SMALL_BYTES = 64 * 2**10  # A body up to this size is not counted as buffered.
_SLACK, _SLACK_BYTES = "/slack/events", 2 * 2**20
_RECORDS, _RECORDS_SCALE = "/api/records", 4  # A thousand full records have more values.
_BODY_TIMEOUTS = 6  # A whole body may take this many times the client timeout.


class Refused(Exception):
    def __init__(self, status: int, why: str, headers: dict[str, str] | None = None) -> None:
        self.status, self.why, self.headers = status, why, headers


class Bodies:
    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        # Bodies that need no key have a sum of their own, so that they can't crowd out the rest.
        self._buffered: Counter[bool] = Counter()

    @asynccontextmanager
    async def read(self, path: str, announced: str, receive: Receive) -> AsyncIterator[bytes]:
        """Yield the body, which counts as buffered until the block ends, or raise `Refused`."""
        _check_size(path, int(announced[:20]) if announced.isdecimal() else 0)
        keyless, counted, body = is_open(path), 0, bytearray()
        deadline = asyncio.get_running_loop().time() + _BODY_TIMEOUTS * self._timeout
        try:
            more = True
            while more:  # Counted as it comes, as a chunked body announces no length.
                piece, more = await self._next(receive, deadline)
                body += piece
                _check_size(path, len(body))
                if len(body) > _SMALL_BYTES:
                    self._buffered[keyless] += len(body) - counted
                    counted = len(body)
                    if self._buffered[keyless] > MAX_BUFFERED_BYTES:
                        why = "Too many large requests are in hand. Try again in a few seconds."
                        raise Refused(503, why, {"Retry-After": "5"})
            whole = bytes(body)
            body.clear()
            if path != _SLACK:  # A form, which is parsed only if Slack has signed it.
                await _check_parts(whole, _RECORDS_SCALE if path == _RECORDS else 1)
            yield whole
        finally:
            self._buffered[keyless] -= counted

    async def _next(self, receive: Receive, deadline: float) -> tuple[bytes, bool]:
        """Return the next piece of the body, and whether more follow."""
        now = asyncio.get_running_loop().time()
        try:
            async with asyncio.timeout_at(min(deadline, now + self._timeout)):
                message = await receive()
        except TimeoutError:
            why = (
                f"The request's body stalled for {self._timeout:g} seconds, or took over "
                f"{_BODY_TIMEOUTS * self._timeout:g}. Send it again."
            )
            raise Refused(408, why, {"Connection": "close"}) from None
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        return message.get("body", b""), message.get("more_body", False)


def _check_size(path: str, size: int) -> None:
    if size > _SMALL_BYTES and path != _SLACK and is_open(path):
        raise Refused(413, "This route takes no body. /docs lists those that do.")
    if size > (limit := _SLACK_BYTES if path == _SLACK else MAX_BODY_BYTES):
        why = f"The request is over the limit of {limit // 2**20} MB. Send less of the log."
        raise Refused(413, why)


async def _check_parts(body: bytes, scale: int) -> None:
    if len(body) > MAX_PARTS and await asyncio.to_thread(has_too_many_parts, body, scale):
        raise Refused(
            413,
            f"The request is over the limit of {scale * MAX_PARTS:,} parts, or of "
            f"{scale * MAX_VALUES:,} JSON values. Send a log as one text, and records in batches.",
        )


def has_too_many_parts(body: bytes, scale: int = 1) -> bool:
    """Count JSON objects and values without parsing, which can take 100 times the memory."""

    def has_too_many_marks(text: bytes) -> bool:
        values = text.count(b",") + text.count(b"[")
        return text.count(b"{") > scale * MAX_PARTS or values > scale * MAX_VALUES

    if not has_too_many_marks(body):
        return False
    if not (encoding := json.detect_encoding(body)).startswith("utf-8"):
        body = body.decode(encoding, "replace").encode()
    body = body.replace(b"\\\\", b"").replace(b'\\"', b"")
    if body.count(b'"') > 4 * scale * MAX_VALUES:  # A key and a value have four.
        return True
    return has_too_many_marks(b"".join(body.split(b'"')[::2]))
