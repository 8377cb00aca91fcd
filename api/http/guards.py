"""What every request passes first: the Host check, the keys and the limits on its body."""

import asyncio
import logging
import time
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from api.http.access import request_access, right_needed
from api.http.bodies import Bodies, Refused
from api.rates import check_rate
from api.runtime.background import log_failure
from api.runtime.service import Overloaded, Service
from whyerr.errors import Conflict, Denied, Invalid, KeyNeeded, NotFound, RateLimited, WhyerrError
from whyerr.outgoing import LOOPBACK

_STATUSES = {KeyNeeded: 401, Denied: 403, NotFound: 404, Conflict: 409, Invalid: 422}
_CLIENT_LEFT = 499  # As nginx counts it.
log = logging.getLogger("whyerr")


def error_response(
    path: str, status: int, message: str, headers: dict[str, str] | None = None
) -> JSONResponse:
    if path.startswith("/v1/"):
        kind = "invalid_request_error" if status < 500 else "server_error"
        code = "invalid_api_key" if status == 401 else None
        body = {"message": message, "type": kind, "param": None, "code": code}
        return JSONResponse({"error": body}, status, headers)
    return JSONResponse({"error": message}, status, headers)


def response_to(error: WhyerrError, path: str) -> JSONResponse:
    if isinstance(error, RateLimited):
        return error_response(path, 429, str(error), {"Retry-After": "60"})
    if status := next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), None):
        challenge = {"WWW-Authenticate": "Bearer"} if status == 401 else None
        return error_response(path, status, str(error), challenge)
    log.debug("A request failed.", exc_info=error)
    seconds = "1" if isinstance(error, Overloaded) else "30"
    return error_response(path, 503, str(error), {"Retry-After": seconds})


class Guards:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app, self._service, settings = app, service, service.settings
        self._bodies = Bodies(settings.client_timeout)
        # A web page can point its own name at 127.0.0.1, and would then read a keyless server.
        self._hosts: set[str] | None = None
        if (settings.on_loopback or settings.allowed_host) and "*" not in settings.allowed_host:
            self._hosts = {*LOOPBACK, settings.host, *map(_host_name, settings.allowed_host)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        status, started = 0, time.perf_counter()

        async def send_and_note(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                if status < 300 and right_needed(scope["method"], scope["path"]) == "write":
                    self._service.shared.note_write()
                message["headers"] = [*message["headers"], (b"x-content-type-options", b"nosniff")]
            await send(message)

        try:
            await self._guard(scope, receive, send_and_note)
        except ClientDisconnect:
            status = status or _CLIENT_LEFT
        except Exception as error:
            log_failure("serving a request", error)
            if not status:
                text = "whyerr failed on this request. Its log says where; please report that."
                await error_response(scope["path"], 500, text)(scope, receive, send_and_note)
        route = getattr(scope.get("route"), "path", "other")
        self._service.metrics.count_request(route, status)
        # The route's pattern, as a real path or query may hold a question.
        milliseconds = 1000 * (time.perf_counter() - started)
        log.debug("Served %s %s: %d, in %.0f ms", scope["method"], route, status, milliseconds)

    async def _guard(self, scope: Scope, receive: Receive, send: Send) -> None:
        path, headers = scope["path"], Headers(scope=scope)
        try:
            self._admit(scope, headers)
            async with self._bodies.read(path, headers.get("content-length", ""), receive) as body:
                await self._serve_until_disconnect(scope, body, receive, send)
        except Refused as refusal:
            response = error_response(path, refusal.status, refusal.why, refusal.headers)
            await response(scope, receive, send)
        except (Denied, RateLimited) as error:
            await response_to(error, path)(scope, receive, send)

    async def _serve_until_disconnect(
        self, scope: Scope, body: bytes, receive: Receive, send: Send
    ) -> None:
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
                deadline.reschedule(0)
            return message

        try:
            async with asyncio.timeout(None) as deadline:
                leaving = asyncio.create_task(watch())
                try:
                    await self._app(scope, replay, sending)
                finally:
                    leaving.cancel()
        except TimeoutError:
            if deadline.expired():
                raise ClientDisconnect from None
            raise

    def _admit(self, scope: Scope, headers: Headers) -> None:
        path, settings, host = scope["path"], self._service.settings, headers.get("host", "")
        if self._hosts is not None and _host_name(host) not in self._hosts:
            text = "This server doesn't answer to that Host. Start it with --allowed-host NAME."
            raise Refused(421, text)
        if right := right_needed(scope["method"], path):
            request_access(headers, settings).require(right)
        if right in ("write", "vote"):
            check_rate(self._service, right, (scope.get("client") or [""])[0])
        origin = headers.get("origin") if path == "/mcp" else None
        is_foreign = origin and origin.partition("://")[2] != host
        if is_foreign and not {origin, "*"} & {*settings.cors_origin}:
            raise Denied("That origin may not call /mcp. See --cors-origin.")


def _host_name(authority: str) -> str:
    try:
        return urlsplit(f"//{authority}").hostname or ""
    except ValueError:
        return ""
