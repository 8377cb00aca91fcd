"""From what Slack sends to the text that a person wrote."""

import html
import re
from collections.abc import Iterator
from typing import Any

_LINK = re.compile(r"<((?:https?|mailto|tel):[^<>|\s]{1,3000})(?:\|([^<>]{0,3000}))?>")
_MENTION = re.compile(r"<[@#!][^<>\s|]{1,100}(?:\|[^<>]{0,200})?>")
_REPO = re.compile(r"(?:^|(?<=\s))repo:([\w.-]+(?:/[\w.-]+)?)(?=\s|$)")


def plain_text(text: str) -> str:
    text = _MENTION.sub("", _LINK.sub(lambda link: link[2] or link[1], text))
    text = _unescaped(text).replace("```", "\n").strip()
    return (
        text.strip("`")
        if text.startswith("`") and text.endswith("`") and text.count("`") == 2
        else text
    )


def split_repo(text: str) -> tuple[str, str | None]:
    """Return the question, and the project that `repo:` names in its first or last line."""
    for found in _REPO.finditer(text):
        before, after = text[: found.start()], text[found.end() :]
        if ("\n" not in before or "\n" not in after) and ("/" in found[1] or not before):
            return f"{before}{after}".strip(), found[1]
    return text, None


def message_text(message: Any) -> str:
    """Return a message's text, with the attachments and blocks that alerting bots use."""
    return plain_text(_mrkdwn(message))


def message_markdown(message: Any) -> str:
    """Return a message's text for a fix, with its code fenced and its links' addresses."""
    text = _unescaped(_MENTION.sub("", _LINK.sub(_with_address, _mrkdwn(message))))
    return "\n```\n".join(part.strip("\n") for part in text.split("```")).strip()


def attached_files(message: Any) -> list[dict[str, Any]]:
    """Return a message's files, and those of the messages that it forwards."""
    holders = [message, *(message.get("attachments") or [])]
    return [file for holder in holders for file in holder.get("files") or []]


def _with_address(link: re.Match[str]) -> str:
    """Return `label (url)`, or the label alone if Slack made the link from a typed host name."""
    url, label = link[1], link[2] or link[1]
    return label if label in (url, url.partition(":")[2].lstrip("/")) else f"{label} ({url})"


def _unescaped(text: str) -> str:
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def _mrkdwn(message: Any) -> str:
    """Join a message's texts, dropping `text` where the rich text repeats it."""
    texts = list(dict.fromkeys(_texts(message)))
    if isinstance(message, dict) and message.get("text") in texts[:1]:
        own, rest = _letters(texts[0]), _letters("".join(texts[1:]))
        if own and own in rest:
            del texts[0]
    return "\n".join(texts)


def _letters(mrkdwn: str) -> str:
    return "".join(filter(str.isalpha, plain_text(mrkdwn)))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _texts(item)
    elif isinstance(value, dict) and value.get("type") == "rich_text":
        yield _rich_text(value)
    # Buttons say nothing about the error.
    elif isinstance(value, dict) and value.get("type") != "actions":
        for key in ("pretext", "title", "text", "value"):
            if isinstance(value.get(key), str):
                yield value[key]
        for key in ("text", "fields", "elements", "rows", "blocks", "attachments"):
            yield from _texts(value.get(key))


def _rich_text(element: Any) -> str:
    """Return a rich text element as mrkdwn, without its mentions."""
    kind, inner = element.get("type"), [_rich_text(one) for one in element.get("elements") or []]
    text = html.escape(element.get("text") or "", quote=False)
    if kind == "rich_text":
        return "\n".join(part.rstrip("\n") for part in inner)
    if kind == "rich_text_list":
        ordered = element.get("style") == "ordered"
        items = enumerate(inner, 1 + (element.get("offset") or 0))
        return "\n".join(f"{n}. {item}" if ordered else f"- {item}" for n, item in items)
    if kind == "rich_text_preformatted":
        return f"```{''.join(inner)}```"
    if kind == "link":
        url = html.escape(element.get("url") or "", quote=False)
        return link if _LINK.fullmatch(link := f"<{url}|{text}>") else text or url
    if kind == "emoji":
        return f":{element.get('name')}:"
    if kind == "text" and (element.get("style") or {}).get("code"):
        return f"`{text}`"
    return text + "".join(inner)
