"""An answer as Block Kit, within Slack's limits. Text from pastes and records stays text."""

import json
from typing import Any

from rag.answer.markdown import one_line, safe_url, spans, step_number
from rag.model import Answer, Block

_SECTION_LIMIT = 3000
_BLOCK_LIMIT = 50
_VALUE_LIMIT = 2000
# The verdict rides in the action's id, so that an unsure answer is shared as one.
SHARE_ACTIONS = {"answered": "share", "unsure": "share_unsure"}
USAGE = (
    "*Ask about an error, or paste it with its log.* Only you see the answer, until you share it.\n"
    "• `/whyerr stale cache after I changed the keyframes`\n"
    "• `/whyerr repo:owner/name …` looks in one project\n"
    "• In a thread, choose *Explain this error* from a message's ⋮ menu"
)

Json = dict[str, Any]


def escape(text: str, limit: int = _SECTION_LIMIT) -> str:
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    if len(text) <= limit:
        return text
    text = text[: limit - 1]
    return f"{text.rpartition('&')[0] if '&' in text[-4:] else text}…"


def notice(mrkdwn: str) -> Json:
    return {"response_type": "ephemeral", "text": mrkdwn, "blocks": [_section(mrkdwn)]}


def private_message(answer: Answer) -> Json:
    blocks = _blocks(answer)
    if answer.matches:
        first, *others = answer.matches
        ids = [first.id, *(match.id for match in others if match.role == "wrapper")]
        value = json.dumps({"ids": ids, "intent": answer.intent})
        button = {
            "type": "button",
            "text": {"type": "plain_text", "text": "Share to channel"},
            "action_id": SHARE_ACTIONS[answer.verdict],
            "value": value,
        }
        if len(value) <= _VALUE_LIMIT:
            blocks.append({"type": "actions", "elements": [button]})
    return _message(answer, "ephemeral", blocks)


def shared_message(answer: Answer) -> Json:
    return _message(answer, "in_channel", _blocks(answer)) | {"replace_original": False}


def _message(answer: Answer, response_type: str, blocks: list[Json]) -> Json:
    # The fallback has no `verbatim`, so a bare @here in it must not look like one.
    fallback = escape(answer.blocks[0].text.replace("@", "@\u200b"), 300)
    return {
        "response_type": response_type,
        "text": fallback,
        "blocks": blocks,
        "unfurl_links": False,
    }


def _blocks(answer: Answer) -> list[Json]:
    urls = {citation.n: citation.url for citation in answer.citations}
    sections: list[str] = []
    notes: list[str] = []
    step = 0
    for block in answer.blocks:
        step = step_number(block, step)
        line = _line(block, step)
        if block.citation:
            line += " " + _link(f"[{block.citation}]", urls[block.citation])
        if block.kind == "note" or (notes and block.kind == "link"):
            notes.append(line)
        elif (
            sections and block.kind != "heading" and len(sections[-1]) + len(line) < _SECTION_LIMIT
        ):
            sections[-1] += f"\n{line}"
        else:
            sections.append(line)
    blocks = [_section(text) for text in sections[: _BLOCK_LIMIT - 2]]
    if notes:
        blocks.append({"type": "context", "elements": [_mrkdwn(note) for note in notes[:10]]})
    return blocks


def _line(block: Block, step: int) -> str:
    room = _SECTION_LIMIT - 800  # The rest is for a citation's link.
    if block.kind == "code":
        return "```" + escape(block.text.replace("```", "`\u200b`\u200b`"), room) + "```"
    if block.kind == "link":
        return _link(block.text, block.url)
    # Slack's code spans can't hold a backtick.
    pieces = (
        f"`{text.replace('`', 'ʼ')}`" if is_code else text for text, is_code in spans(block.text)
    )
    text = escape(one_line("".join(pieces)), room)
    forms = {"heading": "*{}*", "step": f"{step}. {{}}", "bullet": "• {}"}
    return forms.get(block.kind, "{}").format(text)


def _link(label: str, url: str | None) -> str:
    label, target = escape(one_line(label), 300), escape(safe_url(url or ""))
    return f"<{target}|{label}>" if 0 < len(target) <= 700 else label


def _mrkdwn(text: str) -> Json:
    return {"type": "mrkdwn", "text": text, "verbatim": True}


def _section(text: str) -> Json:
    return {"type": "section", "text": _mrkdwn(text)}
