"""From a chat's messages to the reply, for chat completions and responses alike."""

import re
from dataclasses import dataclass, field
from typing import Any

from fastapi import HTTPException

from api.chat.asking import questions_in
from api.chat.messages import ChatMessage
from api.runtime.service import Service
from whyerr.llm.reword import can_reword, excerpt, reword
from whyerr.model import Answer, Block, Question
from whyerr.rendering import safe_url, to_markdown

MODEL = "whyerr"
Json = dict[str, Any]


@dataclass(frozen=True)
class Reply:
    text: str
    links: list[Json] = field(default_factory=list)  # As the fields of a `url_citation`.


async def reply_to(service: Service, messages: list[ChatMessage]) -> Reply:
    asked = await service.compute(sum(message.size for message in messages), questions_in, messages)
    if not asked:
        raise HTTPException(400, "messages: there is none from the user. Add one with the error.")
    if isinstance(asked, str):
        return Reply(asked)
    tried: list[tuple[Question, Answer]] = []
    for question in asked:
        tried.append((question, answer := await service.ask(question)))
        if answer.verdict == "answered":
            break
    else:  # The answer about the log helps more than the one to "why does this fail?".
        question, answer = max(tried, key=lambda pair: bool(pair[1].failures))
    blocks, settings = answer.blocks, service.settings
    if settings.llm_url and not settings.no_llm_reword and can_reword(answer):
        prompt = await service.compute(len(question.question), excerpt, question.question)
        blocks = await reword(service.llm, prompt, answer) or blocks
    if answer.candidates:
        blocks = [*blocks, Block(kind="text", text=_how_to_open(answer))]
    text = to_markdown(blocks, {citation.n: citation.url for citation in answer.citations})
    return Reply(text, _annotations(text, answer))


def _how_to_open(answer: Answer) -> str:
    if not answer.candidates[1:]:
        return 'If it is your error, say "yes" for its fix.'
    # After a log with several failures, "the second one" is one of those.
    example = "candidate 2" if answer.failures[1:] else "the second one"
    return f'For its fix, tell me which is yours, as in "{example}".'


def tokens(messages: list[ChatMessage], reply: Reply) -> tuple[int, int]:
    """Estimate how many tokens the prompt and the reply have."""
    said = sum(len(message.raw_text) for message in messages if message.role == "user")
    return said // 4 + 1, len(reply.text) // 4 + 1


def _annotations(content: str, answer: Answer) -> list[Json]:
    repos = {match.id: match.repo for match in answer.matches}
    return [
        {
            "url": citation.url,
            "title": f"{repos.get(citation.record_id, citation.record_id)}: {citation.field}",
            "start_index": mark.start(),
            "end_index": mark.end(),
        }
        for citation in answer.citations
        if citation.url
        for mark in re.finditer(re.escape(f"[[{citation.n}]]({safe_url(citation.url)})"), content)
    ]
