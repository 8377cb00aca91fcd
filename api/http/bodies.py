"""Reading a request's body, within limits on its size, its pace, its parts, and all bodies' sum."""

import asyncio
import json
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.requests import ClientDisconnect
from starlette.types import Receive

from api.http.access import is_open

MAX_BODY_BYTES = 8 * 2**20  # Room for a question of 1 MB in which JSON escapes every character.
MAX_BYTES_IN_HAND = 64 * 2**20
MAX_PARTS = 10_000  # Counted as JSON objects, so messages and tools' schemas are among them.
MAX_VALUES = 50_000
_SMALL = 64 * 2**10  # A body up to this size always has room.
_SLACK, _SLACK_BYTES = "/slack/events", 2 * 2**20
_RECORDS, _RECORDS_SCALE = "/api/records", 4  # A thousand full records have more values.
_WHOLE_BODY = 6  # The time for it, in multiples of the longest silence.


class Refused(Exception):
    def __init__(self, status: int, why: str, headers: dict[str, str] | None = None) -> None:
        self.status, self.why, self.headers = status, why, headers


class Bodies:
    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        # Those that need no key are summed apart, so that they can't take the others' room.
        self._in_hand: Counter[bool] = Counter()

    @asynccontextmanager
    async def read(self, path: str, announced: str, receive: Receive) -> AsyncIterator[bytes]:
        """The body counts as in hand until its request is answered."""
        _check_size(path, int(announced[:20]) if announced.isdecimal() else 0)
        keyless, counted, body = is_open(path), 0, bytearray()
        deadline = asyncio.get_running_loop().time() + _WHOLE_BODY * self._timeout
        try:
            more = True
            while more:  # Counted as it comes, as a chunked body announces no length.
                piece, more = await self._next(receive, deadline)
                body += piece
                _check_size(path, len(body))
                if len(body) > _SMALL:
                    self._in_hand[keyless] += len(body) - counted
                    counted = len(body)
                    if self._in_hand[keyless] > MAX_BYTES_IN_HAND:
                        why = "Too many large requests are in hand. Try again in a few seconds."
                        raise Refused(503, why, {"Retry-After": "5"})
            whole = bytes(body)
            body.clear()
            if path != _SLACK:  # A form, which is parsed only if Slack has signed it.
                await _check_parts(whole, _RECORDS_SCALE if path == _RECORDS else 1)
            yield whole
        finally:
            self._in_hand[keyless] -= counted

    async def _next(self, receive: Receive, deadline: float) -> tuple[bytes, bool]:
        now = asyncio.get_running_loop().time()
        try:
            async with asyncio.timeout_at(min(deadline, now + self._timeout)):
                message = await receive()
        except TimeoutError:
            why = (
                f"The request's body stalled for {self._timeout:g} seconds, or took over "
                f"{_WHOLE_BODY * self._timeout:g}. Send it again."
            )
            raise Refused(408, why, {"Connection": "close"}) from None
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        return message.get("body", b""), message.get("more_body", False)


def _check_size(path: str, size: int) -> None:
    if size > _SMALL and path != _SLACK and is_open(path):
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
    """Without parsing it, which takes a hundred times the memory of a body in tiny parts."""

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
