"""uvicorn, as a worker runs it."""

import asyncio
import functools
import signal
import socket
import sys
import time
from collections.abc import Callable
from types import FrameType

import uvicorn
from starlette.types import ASGIApp

from api.http.connection import BoundedConnection
from api.runtime.shared import Shared
from api.settings import Settings

_TURN_SECONDS = 0.1  # For the worker with the fewest connections to take a new one.


class Server(uvicorn.Server):
    def __init__(
        self,
        app: ASGIApp,
        settings: Settings,
        shared: Shared,
        on_ready: Callable[[], None],
    ) -> None:
        self._takes_turns = settings.workers > 1
        self._shared, self._on_ready = shared, on_ready
        connection = functools.partial(
            BoundedConnection, timeout=settings.client_timeout, on_count=shared.note_connections
        )
        # No access log: an address can hold a question.
        config = uvicorn.Config(
            app,
            http=connection,  # type: ignore[arg-type]
            log_level="error",
            access_log=False,
            ws="none",
            timeout_keep_alive=75,
            timeout_graceful_shutdown=30,
        )
        super().__init__(config)
        self._new_connection = lambda: connection(config, self.server_state, self.lifespan.state)
        self._accepting: asyncio.Task[None] | None = None

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        # The supervisor hears Ctrl-C too, and says what to do. Windows has none.
        if sig != signal.SIGINT or sys.platform == "win32":
            super().handle_exit(sig, frame)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup([] if self._takes_turns else sockets)
        if sockets and self._takes_turns:
            sockets[0].listen(self.config.backlog)
            self._accepting = asyncio.create_task(self._accept_in_turn(sockets[0]))
        self._shared.join()
        self._on_ready()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._shared.leave()
        if self._accepting:
            self._accepting.cancel()
            await asyncio.wait([self._accepting])
        await super().shutdown(sockets)

    async def _accept_in_turn(self, listener: socket.socket) -> None:
        """Left to the kernel, one worker takes a whole burst of connections, and keeps them."""
        loop = asyncio.get_running_loop()
        seen, deadline = None, 0.0
        while True:
            if not await _is_readable(listener, 0.005):
                seen = None
                await _is_readable(listener, None)
            others = self._shared.others_connections()
            fewest = min(others, default=None)
            if fewest is not None and fewest < len(self.server_state.connections):
                if fewest != seen:  # One that takes nothing for long is stuck, and is passed over.
                    seen, deadline = fewest, time.monotonic() + _TURN_SECONDS
                if time.monotonic() < deadline:
                    await asyncio.sleep(0.002)
                    continue
            try:
                connection, _ = listener.accept()
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                await loop.connect_accepted_socket(self._new_connection, connection)
            except BlockingIOError:  # Another worker was quicker.
                seen = None
            except OSError:  # The client has left, or there are too many open files.
                await asyncio.sleep(0.01)


async def _is_readable(listener: socket.socket, seconds: float | None) -> bool:
    loop, readable = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(listener.fileno(), readable.set)
    try:
        async with asyncio.timeout(seconds):
            return await readable.wait()
    except TimeoutError:
        return False
    finally:
        loop.remove_reader(listener.fileno())
