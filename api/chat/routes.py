"""/v1/models and /v1/chat/completions."""

import json
import re
import time
import uuid
from typing import Any

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from api.chat.housekeeping import housekeeping_reply
from api.chat.llm import reword
from api.service import Service
from rag.answer.markdown import safe_url, to_markdown
from rag.model import MAX_QUESTION_CHARACTERS, MAX_TURNS, Answer, Question, Turn
from rag.paste.cleaning import printable

MODEL = "whyerr"
Json = dict[str, Any]


class Part(BaseModel):
    text: str | None = None  # Images and the like have none, and are passed over.


class ChatMessage(BaseModel):
    role: str
    content: str | list[Part] | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return printable("\n".join(part.text for part in self.content if part.text))
        return printable(self.content or "")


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
        prefix="/v1", tags=["Chat"], responses=dict.fromkeys([400, 401, 413, 422, 503], failure)
    )
    model = {"id": MODEL, "object": "model", "created": int(time.time()), "owned_by": MODEL}

    @router.get("/models")
    async def list_models() -> Json:
        return {"object": "list", "data": [model]}

    @router.get(f"/models/{MODEL}", include_in_schema=False)
    async def get_model() -> Json:
        return model

    @router.post("/chat/completions", responses={200: {"content": {"text/event-stream": {}}}})
    async def complete(request: ChatRequest) -> Response:
        """Answer the last user message. Earlier ones tell what a follow-up is about."""
        said = [message.text for message in request.messages if message.role == "user"]
        content, annotations = await _reply(service, said, request.messages[-1])
        prompt_tokens, tokens = sum(map(len, said)) // 4 + 1, len(content) // 4 + 1  # Estimates.
        usage = {
            "prompt_tokens": prompt_tokens,
            "completion_tokens": tokens,
            "total_tokens": prompt_tokens + tokens,
        }
        head = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": int(time.time()), "model": MODEL}
        if request.stream:
            wants_usage = request.stream_options and request.stream_options.include_usage
            return _stream(head, content, annotations, usage if wants_usage else None)
        message = {"role": "assistant", "content": content, "annotations": annotations}
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        return JSONResponse(
            {**head, "object": "chat.completion", "choices": [choice], "usage": usage}
        )

    return router


async def _reply(service: Service, said: list[str], last: ChatMessage) -> tuple[str, list[Json]]:
    prompt = last.text if last.role == "system" else "".join(said[-1:])
    if chore := housekeeping_reply(prompt):
        return chore, []
    if not said:
        raise HTTPException(400, "messages: there is none from the user. Add one with the error.")
    if not said[-1].strip():
        return "I read text only. Describe the error, or paste it with its log.", []
    question = Question(question=said[-1], history=_latest(said[:-1]))
    answer = await service.ask(question)
    blocks = await reword(service.settings, said[-1], answer) or answer.blocks
    content = to_markdown(blocks, {citation.n: citation.url for citation in answer.citations})
    return content, _annotations(content, answer)


def _latest(said: list[str]) -> list[Turn]:
    """Clients send the whole chat each time, and a long one must not start failing."""
    turns: list[Turn] = []
    room = MAX_QUESTION_CHARACTERS
    for text in reversed(said[-MAX_TURNS:]):
        if (room := room - len(text)) < 0:
            break
        turns.insert(0, Turn(role="user", content=text))
    return turns


def _annotations(content: str, answer: Answer) -> list[Json]:
    repos = {match.id: match.repo for match in answer.matches}
    return [
        {
            "type": "url_citation",
            "url_citation": {
                "url": citation.url,
                "title": f"{repos.get(citation.record_id, citation.record_id)}: {citation.field}",
                "start_index": mark.start(),
                "end_index": mark.end(),
            },
        }
        for citation in answer.citations
        if citation.url
        for mark in re.finditer(re.escape(f"[[{citation.n}]]({safe_url(citation.url)})"), content)
    ]


def _stream(head: Json, content: str, annotations: list[Json], usage: Json | None) -> Response:
    """The answer is whole before its first byte is sent, so no error can come mid-stream."""
    deltas: list[Json] = [{"role": "assistant", "content": ""}]
    deltas += [{"content": line} for line in content.splitlines(keepends=True)]
    deltas += [{"annotations": annotations}] if annotations else []
    chunks: list[Json] = [
        {"choices": [{"index": 0, "delta": delta, "finish_reason": None if delta else "stop"}]}
        for delta in [*deltas, {}]
    ]
    chunks += [{"choices": [], "usage": usage}] if usage else []
    events = [json.dumps({**head, "object": "chat.completion.chunk", **chunk}) for chunk in chunks]
    body = "".join(f"data: {event}\n\n" for event in [*events, "[DONE]"])
    return Response(body, media_type="text/event-stream", headers={"Cache-Control": "no-store"})
