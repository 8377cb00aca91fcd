"""One chat completion from the server at --llm-url."""

import asyncio
import json
import re
from typing import Any

import httpx

from api import outgoing
from api.settings import Settings
from whyerr.text import printable

_MAX_REPLY_BYTES = 2**20
_MAX_CHARACTERS = 20_000
_REASONING_TOKENS = 4000  # A reasoning model's thoughts count against its limit.
_THOUGHTS = re.compile(r"<(/?)think(?:ing)?>")
_REJECTED = re.compile(rb"max_tokens|max_completion_tokens|temperature")
_reasoning_models: set[tuple[str | None, str | None]] = set()


class NoReply(Exception):
    """The model gave nothing of use. The message says why, and quotes nothing."""


async def complete(settings: Settings, messages: list[dict[str, str]], tokens: int) -> str:
    """The model's whole reply, without its thoughts, within --llm-timeout."""
    try:
        async with asyncio.timeout(settings.llm_timeout):
            body = await _request(settings, messages, tokens)
    except outgoing.FAILURES as error:
        raise NoReply(outgoing.reason(error)) from None
    try:
        choice = json.loads(body)["choices"][0]
        text, ending = choice["message"]["content"] or "", choice.get("finish_reason")
        *thoughts, reply = _THOUGHTS.split(text)
    except (ValueError, LookupError, TypeError, RecursionError):
        raise NoReply("it is no chat completion") from None
    still_thinking = thoughts[-1:] == [""]
    if ending in ("length", "content_filter") or still_thinking or len(reply) > _MAX_CHARACTERS:
        raise NoReply("it was cut off")
    return printable(reply).strip()


async def _request(settings: Settings, messages: list[dict[str, str]], tokens: int) -> bytes:
    """Reasoning models reject the usual options. Only asking tells which models those are."""
    url = f"{(settings.llm_url or '').rstrip('/')}/chat/completions"
    model = (settings.llm_url, settings.llm_model)
    request: dict[str, Any] = {"model": settings.llm_model, "messages": messages}
    headers = {"Authorization": f"Bearer {settings.llm_key}"} if settings.llm_key else {}
    options = outgoing.client_options(url)
    async with httpx.AsyncClient(timeout=None, headers=headers, **options) as client:
        reasons = model in _reasoning_models
        if not reasons:
            usual = request | {"temperature": 0, "max_tokens": tokens}
            response, body = await _post(client, url, usual)
            reasons = response.status_code in (400, 422) and bool(_REJECTED.search(body))
        if reasons:
            reasoning = request | {"max_completion_tokens": tokens + _REASONING_TOKENS}
            response, body = await _post(client, url, reasoning)
            if response.is_success:
                _reasoning_models.add(model)
    response.raise_for_status()
    return body


async def _post(
    client: httpx.AsyncClient, url: str, request: dict[str, Any]
) -> tuple[httpx.Response, bytes]:
    body = bytearray()
    async with client.stream("POST", url, json=request) as response:
        async for piece in response.aiter_bytes():
            body += piece
            if len(body) > _MAX_REPLY_BYTES:
                raise NoReply("it is over 1 MB")
    return response, bytes(body)
