"""What every request passes first: the Host check, the keys and the limits on its body."""

import asyncio

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from api.http.access import Access, host_name, is_for_writers
from api.http.bodies import Bodies, Refused
from api.runtime.background import log_failure
from api.runtime.service import Service

_LOOPBACK = {"localhost", "127.0.0.1", "::1"}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "60"}}
_CLIENT_LEFT = 499  # As nginx counts it.


def error_response(
    path: str, status: int, message: str, headers: dict[str, str] | None = None
) -> JSONResponse:
    if path.startswith("/v1/"):
        kind = "invalid_request_error" if status < 500 else "server_error"
        code = "invalid_api_key" if status == 401 else None
        body = {"message": message, "type": kind, "param": None, "code": code}
        return JSONResponse({"error": body}, status, headers)
    return JSONResponse({"error": message}, status, headers)


class Guards:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app, self._metrics, self._settings = app, service.metrics, service.settings
        settings, self._shared = service.settings, service.shared
        self._access = Access(settings, service.shared)
        self._bodies = Bodies(settings.client_timeout)
        # A web page can point its own name at 127.0.0.1, and would then read a keyless server.
        checked = (
            settings.on_loopback or settings.allowed_host
        ) and "*" not in settings.allowed_host
        self._hosts = (
            {*_LOOPBACK, settings.host, *map(host_name, settings.allowed_host)} if checked else None
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        status = 0

        async def noting(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                if status < 300 and scope["method"] != "GET" and is_for_writers(scope["path"]):
                    self._shared.note_write()
                message["headers"] = [*message["headers"], (b"x-content-type-options", b"nosniff")]
            await send(message)

        try:
            await self._guard(scope, receive, noting)
        except ClientDisconnect:
            status = status or _CLIENT_LEFT
        except Exception as error:
            log_failure("serving a request", error)
            if not status:
                text = "whyerr failed on this request. Its log says where; please report that."
                await error_response(scope["path"], 500, text)(scope, receive, noting)
        route = getattr(scope.get("route"), "path", "other")
        self._metrics.count_request(route, status)

    async def _guard(self, scope: Scope, receive: Receive, send: Send) -> None:
        path, headers = scope["path"], Headers(scope=scope)
        try:
            self._admit(scope, headers)
            async with self._bodies.read(path, headers.get("content-length", ""), receive) as body:
                await self._while_wanted(scope, body, receive, send)
        except Refused as refusal:
            response = error_response(path, refusal.status, refusal.why, refusal.headers)
            await response(scope, receive, send)

    async def _while_wanted(self, scope: Scope, body: bytes, receive: Receive, send: Send) -> None:
        """Serve the request, and give it up if its client leaves before the reply begins."""
        unread: list[Message] = [{"type": "http.request", "body": body}]
        # Slack hangs up after 3 seconds, and still takes the answer at its response_url.
        may_give_up = scope["path"] != "/slack/events"

        async def replay() -> Message:
            return unread.pop() if unread else await asyncio.shield(leaving)

        async def sending(message: Message) -> None:
            nonlocal may_give_up
            may_give_up = False
            await send(message)

        async def watch() -> Message:
            message = await receive()  # After the body, only word of a disconnection can come.
            if may_give_up:
                wanted.reschedule(0)
            return message

        try:
            async with asyncio.timeout(None) as wanted:
                leaving = asyncio.create_task(watch())
                try:
                    await self._app(scope, replay, sending)
                finally:
                    leaving.cancel()
        except TimeoutError:
            if wanted.expired():
                raise ClientDisconnect from None
            raise

    def _admit(self, scope: Scope, headers: Headers) -> None:
        path = scope["path"]
        settings, host = self._settings, headers.get("host", "")
        if self._hosts is not None and host_name(host) not in self._hosts:
            text = "This server doesn't answer to that Host. Start it with --allowed-host NAME."
            raise Refused(421, text)
        client = (scope.get("client") or [""])[0]
        if refusal := self._access.refusal(scope["method"], path, headers, client):
            raise Refused(*refusal, _HEADERS.get(refusal[0]))
        origin = headers.get("origin") if path == "/mcp" else None
        if (
            origin
            and origin.partition("://")[2] != host
            and not {origin, "*"} & {*settings.cors_origin}
        ):
            raise Refused(403, "That origin may not call /mcp. See --cors-origin.")
