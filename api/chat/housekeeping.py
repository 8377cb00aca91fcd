"""Chat clients also ask their model for titles, tags and follow-ups. Those are no questions."""

import json
import re

from api.chat.masking import mask
from rag.answer.markdown import one_line

_ASKS_FOR_A_TITLE = re.compile(
    r"\b(?:generate|write|provide|create|give|suggest)\b[^\n]{0,120}\btitle\b[^\n]{0,120}\b(?:conversation|chat)\b",
    re.IGNORECASE,
)
_FIRST_TURN = re.compile(r"^[|> ]{0,4}user:\s{0,4}\"?([^\n]+)", re.IGNORECASE | re.MULTILINE)
_FOLLOW_UPS = ["How do I fix it?", "How do I prevent it?", "Where is it raised?"]


def housekeeping_reply(prompt: str) -> str | None:
    if prompt.lstrip().startswith("### Task:"):  # Open WebUI, which wants JSON.
        task = prompt.lstrip().removeprefix("### Task:").partition("###")[0][:600].lower()
        if "follow-up" in task or "follow_ups" in task:
            return json.dumps({"follow_ups": _FOLLOW_UPS})
        if "title" in task:
            return json.dumps({"title": _title(prompt)})
        if "tags" in task:
            return json.dumps({"tags": ["Debugging"]})
        return json.dumps({"queries": [], "text": ""})
    return _title(prompt) if _ASKS_FOR_A_TITLE.search(prompt[:400]) else None


def _title(conversation: str) -> str:
    turn = _FIRST_TURN.search(conversation[:20_000])
    return one_line(mask(turn[1]).rstrip('"'), 50) if turn else "Error lookup"
