"""An answer as Block Kit, within Slack's limits. Text from pastes and records stays text."""

import html
import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, groupby
from typing import Any

from whyerr.model import Answer, Block
from whyerr.rendering import WARNING_SIGN, one_line, safe_url, spans, step_number

_SECTION_LIMIT = 3000
_BLOCK_LIMIT = 50
_VALUE_LIMIT = 2000
_BUTTON_LIMIT, _CONTEXT_LIMIT = 25, 10
_LINE_LIMIT = _SECTION_LIMIT - 800  # The rest is for a citation's link.
# The verdict is part of the action's id, so that an unsure answer is shared as one.
SHARE_ACTIONS = {"answered": "share", "unsure": "share_unsure"}
USAGE = (
    "*Ask about an error, or paste it with its log.* Only you see the answer, until you share it.\n"
    "• `/whyerr stale cache after I changed the keyframes`\n"
    "• `/whyerr repo:owner/name …` looks in one project\n"
    "• In a thread, choose *Explain this error* from a message's ⋮ menu\n"
    "• *Save as our fix*, in the same menu, keeps a message for whoever meets the error next"
)

Json = dict[str, Any]
Votes = Mapping[str | None, list[Json]]  # Buttons, by their fix's id. The record's are under None.


def escape(text: str, limit: int = _SECTION_LIMIT) -> str:
    text = html.escape(text, quote=False)
    return text if len(text) <= limit else f"{_start(text, limit - 1)}…"


def _start(escaped: str, limit: int) -> str:
    """Cut escaped text to `limit`, never inside an entity."""
    text = escaped[:limit]
    return text.rpartition("&")[0] if "&" in text[-4:] else text


def _escaped_pieces(line: str) -> Iterator[str]:
    """Escape a line, and split it into pieces that each fit a section. Nothing is dropped."""
    rest = html.escape(line, quote=False)
    while len(rest) > _LINE_LIMIT:
        piece = _start(rest, rest.rfind(" ", _LINE_LIMIT // 2, _LINE_LIMIT) + 1 or _LINE_LIMIT)
        yield piece
        rest = rest[len(piece) :]
    yield rest


def notice(mrkdwn: str) -> Json:
    return {"response_type": "ephemeral", "text": mrkdwn, "blocks": [section(mrkdwn)]}


def private_message(
    answer: Answer, votes: Votes | None = None, more: Sequence[Json] = (), note: str = ""
) -> Json:
    """Render an answer for its user alone, after the `note`, and with `more` buttons."""
    share = []
    if answer.matches and answer.verdict in SHARE_ACTIONS:
        share = button("Share to channel", SHARE_ACTIONS[answer.verdict], _shared_ids(answer))
    votes = votes or {}
    last = _actions([*share, *votes.get(None, []), *more])
    return _message(answer, "ephemeral", _blocks(answer, votes, note) + last)


def _shared_ids(answer: Answer) -> Json:
    first, *others = answer.matches
    chain = [first.id, *(match.id for match in others if match.role == "wrapper")]
    value: Json = {"ids": answer.candidates or chain, "intent": answer.intent}
    if warning := [one.record_id for one in answer.warnings if one.record_id not in chain]:
        value["warning"] = list(dict.fromkeys(warning))
    return value | {"chosen": True} if answer.chosen else value


def shared_message(answer: Answer, votes: Votes | None = None) -> Json:
    votes = votes or {}
    blocks = _blocks(answer, votes) + _actions(votes.get(None, []))
    return _message(answer, "in_channel", blocks) | {"replace_original": False}


def button(text: str, action_id: str, value: Json) -> list[Json]:
    """Return a list of one button, or an empty one if the value is too long for Slack."""
    element = {"type": "button", "text": label(text), "action_id": action_id}
    return [element | {"value": _packed(value)}] if fits_a_button(value) else []


def fits_a_button(value: Json) -> bool:
    return len(_packed(value)) <= _VALUE_LIMIT


def _packed(value: Json) -> str:
    return json.dumps(value, ensure_ascii=False)


def label(text: str) -> Json:
    return {"type": "plain_text", "text": text, "emoji": False}


def section(mrkdwn: str) -> Json:
    return {"type": "section", "text": _mrkdwn(mrkdwn)}


def plain_section(text: str) -> Json:
    return {"type": "section", "text": label(text[:_SECTION_LIMIT])}


def code_sections(code: str) -> list[Json]:
    return _sections([Block(kind="code", text=code)], {})


def context(notes: Sequence[str]) -> Json:
    return {"type": "context", "elements": [_mrkdwn(note) for note in notes]}


def _message(answer: Answer, response_type: str, blocks: list[Json]) -> Json:
    # The fallback has no `verbatim`, so Slack would take an @here in it for a mention.
    fallback = escape(answer.blocks[0].text.replace("@", "@\u200b"), 300)
    return {
        "response_type": response_type,
        "text": fallback,
        "blocks": blocks,
        "unfurl_links": False,
    }


def _blocks(answer: Answer, votes: Votes, note: str = "") -> list[Json]:
    urls = {citation.n: citation.url for citation in answer.citations}
    # A log's failures are a heading and a step for each. The sources are the closing notes.
    listed = len(answer.failures) + 1 if answer.failures[1:] else 0
    end = len(answer.blocks)
    while end > listed and _may_be_a_source(answer.blocks[end - 1]):
        end -= 1
    while end < len(answer.blocks) and answer.blocks[end].kind == "link":
        end += 1

    blocks = [plain_section(note)] if note else []
    blocks += _sections(answer.blocks[:listed], urls)
    blocks += _actions(_failure_buttons(answer)) if listed else []
    for fix_id, part in groupby(answer.blocks[listed:end], lambda block: block.fix_id):
        blocks += _sections(list(part), urls)
        blocks += _actions(votes.get(fix_id, [])) if fix_id else []
    blocks += _actions(_candidate_buttons(answer))
    notes = [line for block in answer.blocks[end:] for line in _lines(block, 0, urls)]
    sources = [context(notes[n : n + _CONTEXT_LIMIT]) for n in range(0, len(notes), _CONTEXT_LIMIT)]
    if len(blocks) > (room := _BLOCK_LIMIT - len(sources) - 1):  # One is for the buttons.
        blocks[room - 1 :] = [section("The rest doesn't fit in Slack. The record has all of it.")]
    return blocks + sources


def _may_be_a_source(block: Block) -> bool:
    return block.kind in ("note", "link") and not block.fix_id


def _failure_buttons(answer: Answer) -> list[Json]:
    """Return a button for each known failure. It holds a record's id, and none of the paste."""
    return [
        element
        for n, failure in enumerate(answer.failures, 1)
        if failure.record_id
        for element in button(
            f"Open {n} (line {failure.line})",
            f"open_{n}",
            {"ids": [failure.record_id], "intent": answer.intent},
        )
    ]


def _candidate_buttons(answer: Answer) -> list[Json]:
    return [
        element
        for n, id_ in enumerate(answer.candidates, 1)
        for element in button(
            f"Open candidate {n}",
            f"open_candidate_{n}",
            {"ids": [id_], "intent": answer.intent, "chosen": True},
        )
    ]


def _actions(buttons: list[Json]) -> list[Json]:
    return [
        {"type": "actions", "elements": buttons[n : n + _BUTTON_LIMIT]}
        for n in range(0, len(buttons), _BUTTON_LIMIT)
    ]


def _sections(blocks: Sequence[Block], urls: Mapping[int, str | None]) -> list[Json]:
    texts: list[str] = []
    step = 0
    for block in blocks:
        step = step_number(block, step)
        for line in _lines(block, step, urls):
            if texts and block.kind != "heading" and len(texts[-1]) + len(line) < _SECTION_LIMIT:
                texts[-1] += f"\n{line}"
            else:
                texts.append(line)
    return [section(text) for text in texts if text]


def _lines(block: Block, step: int, urls: Mapping[int, str | None]) -> list[str]:
    if block.kind == "code":
        lines = [f"```{piece}```" for piece in _code_pieces(block.text)]
    elif block.kind == "link":
        lines = [_link(block.text, block.url) or escape(one_line(block.text), 300)]
    else:
        # Slack's code spans can't hold a backtick.
        pieces = (
            f"`{text.replace('`', 'ʼ')}`" if is_code else text
            for text, is_code in spans(block.text)
        )
        forms = {"heading": "*{}*", "step": f"{step}. {{}}", "bullet": "• {}"}
        lines = list(_escaped_pieces(forms.get(block.kind, "{}").format(one_line("".join(pieces)))))
        if block.part == "warning":
            sign = f"{WARNING_SIGN} " * (block.kind == "heading")
            lines = [f"> {sign}{line}" for line in lines]
    # Slack has no list of citations to look a number up in, so a mark is a link or nothing.
    if block.citation and (mark := _link(f"[{block.citation}]", urls.get(block.citation))):
        lines[-1] += f" {mark}"
    return lines


def _code_pieces(code: str) -> Iterator[str]:
    piece: list[str] = []
    size = 0
    lines = code.replace("```", "`\u200b`\u200b`").split("\n")
    for line in chain.from_iterable(map(_escaped_pieces, lines)):
        if piece and size + len(line) > _LINE_LIMIT:
            yield "\n".join(piece)
            piece, size = [], 0
        piece.append(line)
        size += len(line) + 1
    yield "\n".join(piece)


def _link(text: str, url: str | None) -> str | None:
    target = escape(safe_url(url or ""))
    return f"<{target}|{escape(one_line(text), 300)}>" if 0 < len(target) <= 700 else None


def _mrkdwn(text: str) -> Json:
    return {"type": "mrkdwn", "text": text, "verbatim": True}
