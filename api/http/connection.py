"""The limits on a connection that docs/operations.md lists, none of which uvicorn has.

This overrides methods that are private to uvicorn, so pyproject.toml pins it.
"""

import asyncio
import json
import time
from http import HTTPStatus
from typing import Any

from httptools import HttpParserError, HttpParserUpgrade, HttpRequestParser
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle

MAX_HEAD_BYTES, MAX_HEADERS = 64 * 2**10, 100
MAX_CONNECTIONS = 800  # Many systems let a process open 1,024 files.
MAX_PIPELINED = 16
MAX_CHUNKS = 50_000
_HEAD_TOO_LARGE = (
    f"The address and headers are over the limit of {MAX_HEAD_BYTES // 2**10} KB, or of "
    f"{MAX_HEADERS} headers. Send a paste by POST."
)


class BoundedConnection(HttpToolsProtocol):
    def __init__(self, *arguments: Any, timeout: float, **named: Any) -> None:
        super().__init__(*arguments, **named)
        self._timeout, self._opened = timeout, time.monotonic()
        self._unanswered: list[RequestResponseCycle] = []
        self._waiting_since: float | None = self._opened  # For the end of some headers.
        self._in_head = False
        self._head_bytes = self._chunks = 0
        self._unsent = 0  # Bytes of replies, at the last check.
        self._refusal: tuple[int, str] | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._timer = self.loop.call_later(self._timeout, self._check_timeouts)
        if len(self.connections) > MAX_CONNECTIONS:
            self._close_oldest_idle()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        self._unset_keepalive_if_required()
        for cycle in self._unanswered:  # uvicorn tells only the last of those that are pipelined.
            cycle.disconnected = True
            cycle.message_event.set()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        # With no request in progress, this begins one, or is the rest of a body that was refused.
        if not self._unanswered and self._waiting_since is None:
            self._waiting_since = time.monotonic()
        self._head_bytes += len(data)
        self._unset_keepalive_if_required()
        try:
            self._parse(data)
        except HttpParserError:
            self._refuse(*self._refusal or (400, "This is not HTTP/1.1. Is the address http://?"))
        if self._head_bytes > MAX_HEAD_BYTES:  # The parser keeps a header until it ends.
            self._refuse(431, _HEAD_TOO_LARGE)

    def _parse(self, data: bytes) -> None:
        """Feed the parser, and parse a request that offers `Upgrade: h2c` again without the offer.

        Java and `curl --http2` make one. httptools takes it for accepted, and skips the body.
        """
        while True:
            try:
                self.parser.feed_data(data)
                return
            except HttpParserUpgrade as upgrade:
                method, version = self.parser.get_method(), self.parser.get_http_version()
                lines = [b"%s %s HTTP/%s" % (method, self.url, version.encode())]
                lines += [b"%s: %s" % header for header in self.headers if header[0] != b"upgrade"]
                data = b"\r\n".join([*lines, b"", data[upgrade.args[0] :]])
                self.parser = HttpRequestParser(self)
                self.parser.set_dangerous_leniencies(lenient_data_after_close=True)  # As uvicorn's.

    def on_message_begin(self) -> None:
        self._in_head, self._chunks = True, 0
        super().on_message_begin()

    def on_header(self, name: bytes, value: bytes) -> None:
        super().on_header(name, value)
        if len(self.headers) > MAX_HEADERS:
            self._stop_parsing(431, _HEAD_TOO_LARGE)

    def on_headers_complete(self) -> None:
        if len(self.url) + sum(len(n) + len(v) for n, v in self.headers) > MAX_HEAD_BYTES:
            self._stop_parsing(431, _HEAD_TOO_LARGE)
        if len(self._unanswered) >= MAX_PIPELINED:
            self._stop_parsing(429, f"Send at most {MAX_PIPELINED} requests before their replies.")
        if self.parser.get_method() == b"CONNECT":  # An upgrade too, with no header to drop.
            self._stop_parsing(405, "whyerr is no proxy. Check the client's proxy settings.")
        if self.parser.should_upgrade():
            return
        self._in_head, self._head_bytes, self._waiting_since = False, 0, None
        super().on_headers_complete()
        self._unanswered.append(self.cycle)

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        self._chunks += 1
        if self._chunks > MAX_CHUNKS:
            self._stop_parsing(413, f"The body is in over {MAX_CHUNKS:,} chunks. Send larger ones.")
        super().on_body(body)

    def on_message_complete(self) -> None:
        if not self.parser.should_upgrade():
            super().on_message_complete()

    def on_response_complete(self) -> None:
        self._unanswered = [cycle for cycle in self._unanswered if not cycle.response_complete]
        self._unsent = 0
        super().on_response_complete()

    def _stop_parsing(self, status: int, why: str) -> None:
        """Note the refusal and raise, as only an exception stops the parser."""
        self._refusal = status, why
        raise ValueError(why)

    def _refuse(self, status: int, why: str) -> None:
        if self.transport.is_closing():
            return
        body = json.dumps({"error": why})
        self.transport.write(
            f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\ncontent-type: application/json\r\n"
            f"content-length: {len(body)}\r\nconnection: close\r\n\r\n{body}".encode()
        )
        for cycle in self._unanswered:
            cycle.disconnected = True
        self.transport.close()

    def _check_timeouts(self) -> None:
        now, since = time.monotonic(), self._waiting_since
        left = self._timeout if since is None else since + self._timeout - now
        delay = left if left > 0 else self._timeout
        self._timer = self.loop.call_later(delay, self._check_timeouts)
        before, self._unsent = self._unsent, self.transport.get_write_buffer_size()
        if self._unsent >= before > 0:
            self.transport.abort()  # `close` would wait for the reply to be read.
        elif left <= 0 and self._in_head:
            self._refuse(408, f"The headers took over {self._timeout:g} seconds. Send it again.")
        elif left <= 0:
            self.transport.close()

    def _close_oldest_idle(self) -> None:
        """Close an idle or stalled connection, as those could keep every question out."""
        held = [one for one in self.connections if isinstance(one, BoundedConnection)]
        waiting = [one for one in held if all(cycle.more_body for cycle in one._unanswered)]
        oldest = min(waiting, key=lambda one: one._opened)
        self.connections.discard(oldest)
        oldest.transport.abort()
