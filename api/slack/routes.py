"""POST /slack/events."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor

from fastapi import APIRouter, HTTPException, Request, Response
from slack_bolt.adapter.starlette.handler import to_bolt_request, to_starlette_response
from slack_sdk.signature import SignatureVerifier

from api.slack.app import AT_ONCE, SlackApp


def slack_routes(slack: SlackApp) -> APIRouter:
    router = APIRouter(include_in_schema=False)
    # Bolt's own adapter would wait for the answer on the event loop, and stall every other route.
    listeners = ThreadPoolExecutor(AT_ONCE, "slack")

    @router.post("/slack/events")
    async def events(request: Request) -> Response:
        arrived, body = time.monotonic(), await request.body()
        secret = slack.settings.slack_signing_secret
        if not secret:
            raise HTTPException(401, "Slack is off here. Set SLACK_SIGNING_SECRET to turn it on.")
        if b"ssl_check=1" in body[:1000].split(b"&"):  # Slack tests the certificate, unsigned.
            return Response()
        if not _is_signed(secret, body, request):
            raise HTTPException(
                401,
                "The Slack signature is missing, wrong or stale. "
                "Check SLACK_SIGNING_SECRET and the clock.",
            )
        try:
            parsed = to_bolt_request(request, body, {"arrived": arrived})
        except (ValueError, TypeError, AttributeError, LookupError) as error:
            raise HTTPException(
                400, "This is not a request of the kind that Slack sends."
            ) from error
        response = await asyncio.wrap_future(listeners.submit(slack.bolt.dispatch, parsed))
        return to_starlette_response(response)

    return router


def _is_signed(secret: str, body: bytes, request: Request) -> bool:
    try:
        return SignatureVerifier(secret).is_valid_request(body, dict(request.headers))
    except (ValueError, TypeError, OverflowError):  # A timestamp that is no number, or odd bytes.
        return False
