"""uvicorn, as a worker runs it."""

import asyncio
import functools
import socket
from collections.abc import Callable

import uvicorn
from starlette.types import ASGIApp

from api.http.connection import BoundedConnection
from api.settings import Settings

_POLL_SECONDS, _POLLS = 0.002, 25  # A worker that takes nothing for this long is passed over.


class Server(uvicorn.Server):
    def __init__(
        self,
        app: ASGIApp,
        settings: Settings,
        on_ready: Callable[[], None],
        is_least_loaded: Callable[[int], bool] = lambda _connections: True,
    ) -> None:
        self._shares_socket = settings.workers > 1
        self._on_ready, self._is_least_loaded = on_ready, is_least_loaded
        self._connection = functools.partial(BoundedConnection, timeout=settings.client_timeout)
        config = uvicorn.Config(
            app,
            http=self._connection,  # type: ignore[arg-type]
            log_level="error",
            access_log=False,  # An address can hold a question.
            ws="none",
            timeout_keep_alive=75,
            timeout_graceful_shutdown=30,
        )
        super().__init__(config)
        self._accepting: asyncio.Task[None] | None = None

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup([] if self._shares_socket else sockets)
        if sockets and self._shares_socket:
            sockets[0].setblocking(False)
            sockets[0].listen(self.config.backlog)
            self._accepting = asyncio.create_task(self._accept_in_turn(sockets[0]))
        self._on_ready()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        if self._accepting:
            self._accepting.cancel()
            await asyncio.wait([self._accepting])
        await super().shutdown(sockets)

    async def _accept_in_turn(self, listener: socket.socket) -> None:
        """Accept a connection at a time, and wait while another worker has fewer.

        Left to the kernel, one worker takes a whole burst, and `--workers` adds no throughput.
        """
        loop = asyncio.get_running_loop()
        protocol = functools.partial(
            self._connection, self.config, self.server_state, self.lifespan.state
        )
        while True:
            for _ in range(_POLLS):
                if self._is_least_loaded(len(self.server_state.connections)):
                    break
                await asyncio.sleep(_POLL_SECONDS)
            try:
                connection, _ = await loop.sock_accept(listener)
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                await loop.connect_accepted_socket(protocol, connection)
            except OSError:  # The client has left, or there are too many open files.
                await asyncio.sleep(0.01)
