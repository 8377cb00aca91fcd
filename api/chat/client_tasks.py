"""Replies to a chat client's own requests: for a title, tags or suggested follow-ups."""

import json
import re

from whyerr.rendering import one_line
from whyerr.secrets import mask

_ASKS_FOR_A_TITLE = re.compile(
    r"\b(?:generate|write|provide|create|give|suggest)\b[^\n]{0,120}\btitle\b[^\n]{0,120}\b(?:conversation|chat)\b",
    re.IGNORECASE,
)
# Continue's request for a title. The text to name follows it.
_NAMES_WHAT_FOLLOWS = re.compile(
    r"[^\n]{0,120}\breply with a title for the chat\b[^\n]*\s*([^\n]*)"
)
_FIRST_TURN = re.compile(r"^[|> ]{0,4}user:\s{0,4}\"?([^\n]+)", re.IGNORECASE | re.MULTILINE)
_FOLLOW_UPS = ["How do I fix it?", "How do I prevent it?", "Where is it raised?"]


def task_reply(prompt: str) -> str | None:
    """Return the reply to such a request, or None if the prompt is a user's question."""
    prompt = prompt.lstrip()[:20_000]
    if prompt.startswith("### Task:"):  # Open WebUI, which wants JSON.
        task = prompt.removeprefix("### Task:").partition("###")[0][:600].lower()
        if "follow-up" in task or '"follow_ups"' in prompt or task.lstrip().startswith("predict"):
            return json.dumps({"follow_ups": _FOLLOW_UPS})
        if "title" in task:
            return json.dumps({"title": _title(prompt)})
        if "tags" in task:
            return json.dumps({"tags": ["Debugging"]})
        if "queries" in task or "autocomplet" in task or "<chat_history>" in prompt:
            return json.dumps({"queries": [], "text": ""})
    if named := _NAMES_WHAT_FOLLOWS.match(prompt):
        return _title(f"user: {named[1]}")
    return _title(prompt) if _ASKS_FOR_A_TITLE.search(prompt[:400]) else None


def _title(conversation: str) -> str:
    turn = _FIRST_TURN.search(conversation)
    return (turn and one_line(mask(turn[1]).strip('"*` '), 50)) or "Error lookup"
