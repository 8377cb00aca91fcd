"""/v1/models, /v1/chat/completions and /v1/responses."""

import json
import time
import uuid

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from api.chat import responses
from api.chat.messages import ChatMessage
from api.chat.replying import MODEL, Json, reply_to, tokens
from api.runtime.service import Service
from whyerr.model import MAX_TURNS

_MAY_STREAM: dict[int | str, Json] = {200: {"content": {"text/event-stream": {}}}}


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class ChatRequest(BaseModel):
    """Other fields are accepted and ignored, `model` among them."""

    messages: list[ChatMessage] = Field(
        min_length=1,
        max_length=5 * MAX_TURNS,
        examples=[[{"role": "user", "content": "stale cache after I changed the keyframes"}]],
    )
    stream: bool | None = None
    stream_options: StreamOptions | None = None


def chat_routes(service: Service) -> APIRouter:
    failure: Json = {"description": "An error, in OpenAI's shape."}
    router = APIRouter(
        prefix="/v1",
        tags=["Chat"],
        responses=dict.fromkeys([400, 401, 413, 422, 503], failure),
    )
    model = {"id": MODEL, "object": "model", "created": int(time.time()), "owned_by": MODEL}

    @router.get("/models")
    async def list_models() -> Json:
        return {"object": "list", "data": [model]}

    @router.get(f"/models/{MODEL}", include_in_schema=False)
    async def get_model() -> Json:
        return model

    @router.post("/chat/completions", responses=_MAY_STREAM)
    async def complete(request: ChatRequest) -> Response:
        """Answer the last user message. Earlier ones tell what a follow-up is about."""
        reply = await reply_to(service, request.messages)
        annotations = [{"type": "url_citation", "url_citation": link} for link in reply.links]
        read, written = tokens(request.messages, reply)
        usage = {
            "prompt_tokens": read,
            "completion_tokens": written,
            "total_tokens": read + written,
        }
        head = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": int(time.time()), "model": MODEL}
        if request.stream:
            wants_usage = request.stream_options and request.stream_options.include_usage
            return _stream(_chunks(head, reply.text, annotations, usage if wants_usage else None))
        message = {"role": "assistant", "content": reply.text, "annotations": annotations}
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        return JSONResponse(
            {**head, "object": "chat.completion", "choices": [choice], "usage": usage}
        )

    @router.post("/responses", responses=_MAY_STREAM)
    async def respond(request: responses.ResponseRequest) -> Response:
        """Answer the last user message, in the shape of OpenAI's Responses API."""
        messages = request.messages()
        whole = responses.response(messages, await reply_to(service, messages))
        return _stream(responses.events(whole)) if request.stream else JSONResponse(whole)

    return router


def _chunks(head: Json, content: str, annotations: list[Json], usage: Json | None) -> list[str]:
    deltas: list[Json] = [{"role": "assistant", "content": ""}]
    deltas += [{"content": line} for line in content.splitlines(keepends=True)]
    deltas += [{"annotations": annotations}] if annotations else []
    chunks: list[Json] = [
        {"choices": [{"index": 0, "delta": delta, "finish_reason": None if delta else "stop"}]}
        for delta in [*deltas, {}]
    ]
    chunks += [{"choices": [], "usage": usage}] if usage else []
    events = [json.dumps({**head, "object": "chat.completion.chunk", **chunk}) for chunk in chunks]
    return [f"data: {event}" for event in [*events, "[DONE]"]]


def _stream(events: list[str]) -> Response:
    """Send all the events at once, so that no error can come mid-stream."""
    body = "".join(f"{event}\n\n" for event in events)
    return Response(body, media_type="text/event-stream", headers={"Cache-Control": "no-store"})
