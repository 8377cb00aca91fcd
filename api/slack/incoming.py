"""From what Slack sends to the text that a person wrote."""

import re
from collections.abc import Iterator
from typing import Any

_LINK = re.compile(r"<((?:https?|mailto|tel):[^<>|\s]{1,3000})(?:\|([^<>]{0,3000}))?>")
_MENTION = re.compile(r"<[@#!][^<>\s|]{1,100}(?:\|[^<>]{0,200})?>")
_REPO = re.compile(r"(?:^|(?<=\s))repo:([\w.-]+(?:/[\w.-]+)?)(?=\s|$)")


def plain_text(text: str) -> str:
    text = _MENTION.sub("", _LINK.sub(lambda link: link[2] or link[1], text))
    text = text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
    text = text.replace("```", "\n").strip()
    return (
        text.strip("`")
        if text.startswith("`") and text.endswith("`") and text.count("`") == 2
        else text
    )


def split_repo(text: str) -> tuple[str, str | None]:
    """The question, and the project that a `repo:owner/name` in its first or last line names."""
    for found in _REPO.finditer(text):
        before, after = text[: found.start()], text[found.end() :]
        if ("\n" not in before or "\n" not in after) and ("/" in found[1] or not before):
            return f"{before}{after}".strip(), found[1]
    return text, None


def message_text(message: Any) -> str:
    """All that a message says. Alerting bots put the error in attachments and blocks."""
    return plain_text("\n".join(dict.fromkeys(_texts(message))))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _texts(item)
    # Rich text repeats the message's own text, and buttons say nothing about the error.
    elif isinstance(value, dict) and value.get("type") not in ("rich_text", "actions"):
        for key in ("pretext", "title", "text", "value", "preview"):
            if isinstance(value.get(key), str):
                yield value[key]
        for key in ("text", "fields", "elements", "blocks", "attachments", "files"):
            yield from _texts(value.get(key))
