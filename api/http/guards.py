"""What every request passes first: the Host check, the keys and the limit on its body."""

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from api.http.access import Access, host_name
from api.service import Service
from api.upkeep import log_failure

MAX_BODY_BYTES = 8 * 2**20  # Room for a question of 1 MB in which JSON escapes every character.
_LOOPBACK = {"localhost", "127.0.0.1", "::1"}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "60"}}
_TOO_LARGE = f"The request is over the limit of {MAX_BODY_BYTES // 2**20} MB. Send less of the log."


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
        settings = service.settings
        self._access = Access(settings)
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
                message["headers"] = [*message["headers"], (b"x-content-type-options", b"nosniff")]
            await send(message)

        try:
            await self._guard(scope, receive, noting)
        except Exception as error:
            log_failure("serving a request", error)
            if not status:
                text = "whyerr failed on this request. Its log says where; please report that."
                await error_response(scope["path"], 500, text)(scope, receive, noting)
        route = getattr(scope.get("route"), "path", "other")
        self._metrics.requests.labels(route, status).inc()

    async def _guard(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope)
        body = bytearray()
        while refusal is None:  # Counted as it comes, as a chunked body announces no length.
            message = await receive()
            if message["type"] == "http.disconnect":
                return
            body += message.get("body", b"")
            if len(body) > MAX_BODY_BYTES:
                refusal = error_response(scope["path"], 413, _TOO_LARGE)
            elif not message.get("more_body"):
                break
        unread: list[Message] = [{"type": "http.request", "body": bytes(body)}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        await (refusal or self._app)(scope, replay, send)

    def _refusal(self, scope: Scope) -> JSONResponse | None:
        path, headers = scope["path"], Headers(scope=scope)
        settings, host = self._settings, headers.get("host", "")
        if self._hosts is not None and host_name(host) not in self._hosts:
            text = "This server doesn't answer to that Host. Start it with --allowed-host NAME."
            return error_response(path, 421, text)
        client = (scope.get("client") or [""])[0]
        if refusal := self._access.refusal(scope["method"], path, headers, client):
            return error_response(path, *refusal, _HEADERS.get(refusal[0]))
        origin = headers.get("origin") if path == "/mcp" else None
        if (
            origin
            and origin.partition("://")[2] != host
            and not {origin, "*"} & {*settings.cors_origin}
        ):
            return error_response(path, 403, "That origin may not call /mcp. See --cors-origin.")
        length = headers.get("content-length", "")
        if length.isdecimal() and int(length[:20]) > MAX_BODY_BYTES:
            return error_response(path, 413, _TOO_LARGE)
        return None
