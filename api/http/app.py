"""Put the HTTP front ends together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from mcp.server.transport_security import TransportSecuritySettings
from pydantic import ValidationError
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import Message, Receive, Scope, Send

from api.chat.routes import chat_routes
from api.http.access import request_access
from api.http.bodies import MAX_BODY_BYTES
from api.http.guards import Guards, error_response, response_to
from api.http.page import add_page
from api.http.routes import ask_routes, errlookup_routes, operations_routes
from api.http.team_routes import team_routes
from api.mcp.server import create_mcp_server
from api.runtime.service import Service
from api.slack.app import SlackApp
from api.slack.routes import slack_routes
from whyerr.access import agent_access
from whyerr.errors import WhyerrError
from whyerr.model import describe
from whyerr.text import well_formed_json

_ADVICE = {
    "Not Found": "There is no such route. /docs lists them.",
    "Method Not Allowed": "This route doesn't take that method. /docs lists what it takes.",
}


class _Mcp:
    """Two MCP servers, so that only callers who may write are shown the tool that writes."""

    def __init__(self, service: Service) -> None:
        self._settings = service.settings
        self.reading = create_mcp_server(service, agent_access(allow_fixes=False))
        self.writing = create_mcp_server(service, agent_access(allow_fixes=True))
        self._apps = [
            server.streamable_http_app(
                stateless_http=True,
                json_response=True,
                max_request_body_size=MAX_BODY_BYTES,
                # Guards checks Host and Origin, for every route alike.
                transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
            )
            for server in (self.reading, self.writing)
        ]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def receive_well_formed() -> Message:
            """Replace lone surrogates, for which the SDK would reject the whole body."""
            message = await receive()
            if b"\\ud" in (body := message.get("body", b"")).lower():
                return {**message, "body": await asyncio.to_thread(well_formed_json, body)}
            return message

        may_write = request_access(Headers(scope=scope), self._settings).allows("write")
        await self._apps[may_write](scope, receive_well_formed, send)


def create_app(service: Service) -> FastAPI:
    slack, mcp = SlackApp(service), _Mcp(service)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        service.start()
        if service.is_primary:
            slack.start()
        async with mcp.reading.session_manager.run(), mcp.writing.session_manager.run():
            yield
        service.stop()
        slack.stop()

    app = FastAPI(
        title="whyerr",
        summary="Ask about an error, or paste its log, and get the cause and the fix.",
        version=version("whyerr"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        # It would hand addresses and exceptions, and so questions, to any OpenTelemetry provider.
        telemetry={"tracing": False, "logs": False, "metrics": False, "auto_configure": False},
    )
    for routes in (ask_routes, team_routes, errlookup_routes, chat_routes, operations_routes):
        app.include_router(routes(service))
    app.include_router(slack_routes(slack))
    add_page(app, service)
    # POST alone: without sessions, the stream that a GET opens would only hold up a shutdown.
    app.add_route("/mcp", mcp, methods=["POST"], include_in_schema=False)  # type: ignore[arg-type]

    for kind in (HTTPException, RequestValidationError, ValidationError, WhyerrError):
        app.add_exception_handler(kind, _handle_error)
    app.add_middleware(Guards, service=service)
    if origins := service.settings.cors_origin:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=origins,
            allow_methods=["GET", "POST"],
            allow_headers=["*"],
        )
    if service.settings.api_key or service.settings.write_key:
        spec = app.openapi()
        spec["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        spec["security"] = [{"key": []}, {}]
    return app


async def _handle_error(request: Request, error: Exception) -> Response:
    path = request.scope["path"]
    if isinstance(error, HTTPException):
        text = _ADVICE.get(error.detail, error.detail)
        return error_response(path, error.status_code, text, dict(error.headers or {}))
    if isinstance(error, (RequestValidationError, ValidationError)):
        status = 400 if path.startswith("/v1/") else 422
        too_long = any(e["type"] in ("string_too_long", "too_long") for e in error.errors())
        return error_response(path, 422 if too_long else status, describe(error.errors()))
    assert isinstance(error, WhyerrError)
    return response_to(error, path)
