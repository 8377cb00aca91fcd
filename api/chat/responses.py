"""The requests and replies of /v1/responses, which newer OpenAI clients call by default."""

import json
import time
import uuid
from typing import Annotated

from fastapi import HTTPException
from pydantic import BaseModel, Field

from api.chat.messages import ChatMessage
from api.chat.replying import MODEL, Json, Reply, tokens
from whyerr.model import MAX_TURNS


class Item(ChatMessage):
    role: str = ""  # Tool calls and the like have none, and are passed over.


class ResponseRequest(BaseModel):
    """Other fields are accepted and ignored, `model` among them."""

    input: str | Annotated[list[Item], Field(min_length=1, max_length=5 * MAX_TURNS)] = Field(
        examples=["stale cache after I changed the keyframes"]
    )
    instructions: str | None = None
    stream: bool | None = None
    previous_response_id: str | None = Field(default=None, description="Refused: none is stored.")

    def messages(self) -> list[ChatMessage]:
        if self.previous_response_id:
            raise HTTPException(
                400, "previous_response_id: whyerr stores no chat. Send the earlier turns in input."
            )
        said = self.input
        items = [Item(role="user", content=said)] if isinstance(said, str) else said
        return [ChatMessage(role="developer", content=self.instructions), *items]


def response(messages: list[ChatMessage], reply: Reply) -> Json:
    annotations = [{"type": "url_citation", **link} for link in reply.links]
    part = {"type": "output_text", "text": reply.text, "annotations": annotations, "logprobs": []}
    message = {
        "id": f"msg_{uuid.uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "status": "completed",
        "content": [part],
    }
    read, written = tokens(messages, reply)
    return {
        "id": f"resp_{uuid.uuid4().hex}",
        "object": "response",
        "created_at": int(time.time()),
        "model": MODEL,
        "status": "completed",
        "error": None,
        "incomplete_details": None,
        "output": [message],
        "store": False,
        "parallel_tool_calls": False,
        "tool_choice": "none",
        "tools": [],
        "usage": {
            "input_tokens": read,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens": written,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": read + written,
        },
    }


def events(whole: Json) -> list[str]:
    """Return the server-sent events that stream a finished response."""
    (message,) = whole["output"]
    (part,) = message["content"]
    begun: Json = whole | {"status": "in_progress", "output": [], "usage": None}
    empty = message | {"status": "in_progress", "content": []}
    at = {"item_id": message["id"], "output_index": 0, "content_index": 0}
    steps: list[tuple[str, Json]] = [
        ("created", {"response": begun}),
        ("in_progress", {"response": begun}),
        ("output_item.added", {"output_index": 0, "item": empty}),
        ("content_part.added", at | {"part": part | {"text": "", "annotations": []}}),
        *(
            ("output_text.delta", at | {"delta": line, "logprobs": []})
            for line in part["text"].splitlines(keepends=True)
        ),
        *(
            ("output_text.annotation.added", at | {"annotation_index": n, "annotation": link})
            for n, link in enumerate(part["annotations"])
        ),
        ("output_text.done", at | {"text": part["text"], "logprobs": []}),
        ("content_part.done", at | {"part": part}),
        ("output_item.done", {"output_index": 0, "item": message}),
        ("completed", {"response": whole}),
    ]
    return [
        f"event: response.{name}\ndata: "
        + json.dumps({"type": f"response.{name}", "sequence_number": n, **fields})
        for n, (name, fields) in enumerate(steps)
    ]
