"""The client for an OpenAI-compatible chat completion server."""

import asyncio
import json
import re
from dataclasses import dataclass, field
from typing import Any

import httpx

from index.text.characters import printable
from whyerr import outgoing

_MAX_REPLY_BYTES = 2**20
_MAX_CHARACTERS = 20_000
_REASONING_TOKENS = 4000  # A reasoning model's thoughts count against its limit.
_THOUGHTS = re.compile(r"<(/?)think(?:ing)?>")
_REJECTED = re.compile(rb"max_tokens|max_completion_tokens|temperature")


class NoReply(Exception):
    """The model gave nothing of use. The message says why, and quotes nothing."""


@dataclass
class LanguageModel:
    url: str  # Up to /v1.
    name: str
    key: str | None = field(default=None, repr=False)
    timeout: float = 20.0
    _is_reasoning_model: bool = field(default=False, init=False)

    async def complete(self, messages: list[dict[str, str]], tokens: int) -> str:
        """Return the model's whole reply, without its thoughts, or raise `NoReply`."""
        try:
            async with asyncio.timeout(self.timeout):
                return _reply_in(await self._request(messages, tokens))
        except outgoing.FAILURES as error:
            raise NoReply(outgoing.reason(error)) from None

    async def _request(self, messages: list[dict[str, str]], tokens: int) -> bytes:
        """Try the usual options first. A reasoning model is known only by its rejecting them."""
        url = f"{self.url.rstrip('/')}/chat/completions"
        request: dict[str, Any] = {"model": self.name, "messages": messages}
        headers = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        options = outgoing.client_options(url)
        async with httpx.AsyncClient(timeout=None, headers=headers, **options) as client:
            if not (reasons := self._is_reasoning_model):
                usual = request | {"temperature": 0, "max_tokens": tokens}
                response, body = await _post(client, url, usual)
                reasons = response.status_code in (400, 422) and bool(_REJECTED.search(body))
            if reasons:
                reasoning = request | {"max_completion_tokens": tokens + _REASONING_TOKENS}
                response, body = await _post(client, url, reasoning)
                self._is_reasoning_model |= response.is_success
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
    outgoing.log_request(response)
    return response, bytes(body)


def _reply_in(body: bytes) -> str:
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
