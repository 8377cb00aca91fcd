"""What the supervisor replies while no worker can."""

import json
import socket
import threading
from contextlib import suppress

_AT_ONCE = 64
_SECONDS = 2


class StandIn:
    def __init__(self, listener: socket.socket) -> None:
        self._listener = listener
        self._room = threading.Semaphore(_AT_ONCE)

    def take(self, why: str, *, is_healthy: bool) -> None:
        """Reply to the connection that is waiting."""
        with suppress(OSError):
            connection, _ = self._listener.accept()
            if self._room.acquire(blocking=False):
                arguments = (connection, why, is_healthy)
                threading.Thread(target=self._reply, args=arguments, daemon=True).start()
            else:
                connection.close()

    def _reply(self, connection: socket.socket, why: str, is_healthy: bool) -> None:
        with suppress(OSError), connection, connection.makefile("rb") as request:
            connection.settimeout(_SECONDS)
            method, _, rest = request.readline(2000).partition(b" ")
            path = rest.partition(b" ")[0].partition(b"?")[0]
            status, body = "503 Service Unavailable", json.dumps({"error": why})
            if is_healthy and path == b"/healthz":
                status, body = "200 OK", json.dumps({"status": "starting"})
            elif path.startswith(b"/v1/"):
                error = {"message": why, "type": "server_error", "param": None, "code": None}
                body = json.dumps({"error": error})
            head = (
                f"HTTP/1.1 {status}\r\ncontent-type: application/json\r\nretry-after: 5\r\n"
                f"content-length: {len(body)}\r\nconnection: close\r\n\r\n"
            )
            connection.sendall((head if method == b"HEAD" else head + body).encode())
            connection.shutdown(socket.SHUT_WR)
            for _ in range(200):  # Closing on an unread request would reset it, reply and all.
                if not request.read1(2**16):
                    break
        self._room.release()
