"""The modal in which a fix is written. It holds all of its own state."""

import hashlib
import json
from typing import NamedTuple

from pydantic import BaseModel

from api.slack.blocks import Json, code_sections, context, label, plain_section, section
from whyerr.feedback.model import Reach
from whyerr.feedback.reach import applies_to, is_narrow
from whyerr.model import Record
from whyerr.rendering import one_line
from whyerr.text import well_formed

CALLBACK = "save_fix"
MAX_INPUT = 3000  # Slack's limit, in characters.
_PUBLIC = "*All readers of whyerr will see this*, in Slack and elsewhere, with your name."


class Target(BaseModel):
    """What a fix is for: the record `about`, or else the drafted `error` with its `reach`.

    With both, the writer may choose the record instead. With neither, the form asks for a paste.
    """

    about: str | None = None
    error: str | None = None
    reach: Reach | None = None
    repo: str | None = None


class Draft(Target):
    """The contents of a form. Each field has the name of its input."""

    paste: str = ""
    fix: str = ""
    widen: bool = False
    whole_record: bool = False
    as_typed: bool = False
    previewed: str | None = None  # The digest of the preview that the form showed.


class Preview(NamedTuple):
    """The texts as they would be saved, where that differs from what was typed."""

    fix: str | None
    error: str | None

    def digest(self, draft: Draft) -> str:
        return hashlib.sha256(json.dumps([draft.fix, *self]).encode()).hexdigest()[:32]


def form(
    draft: Draft, record: Record | None, note: str = "", preview: Preview | None = None
) -> Json:
    name = f"{record.title or record.error_message} ({record.repo})" if record else ""
    blocks = [plain_section(note)] if note else []
    blocks += _preview(draft, preview) if preview else []
    if draft.error is not None:
        hint = "Put {name} where the text varies, and take out what is private."
        blocks.append(_input("error", "The error", draft.error, hint))
        blocks += [plain_section(applies_to(draft.reach))] if draft.reach else []
        repo = _input("repo", "Its project", draft.repo or "", "As owner/name.", multiline=False)
        blocks.append(repo | {"optional": True})
        if draft.reach and is_narrow(draft.reach):
            wider = "This message with any values, in any place"
            blocks.append(_checkbox("widen", "Or apply it more widely", wider, ticked=draft.widen))
        if record:
            title = "Or apply it to every error that this record answers"
            blocks.append(_checkbox("whole_record", title, name, ticked=draft.whole_record))
    elif draft.about:
        whole = f"For every error that this record answers: {one_line(name, 500)}"
        blocks += [plain_section(whole)] if record else []
    else:
        hint = "Paste it. You can correct the line that is kept before anything is saved."
        blocks.append(_input("paste", "The error", draft.paste, hint))
    hint = "If it seems to hold a secret, you are asked first. Put code between lines of ```."
    blocks += [_input("fix", "The fix", draft.fix, hint), context([_PUBLIC])]
    # Typed text stays in the inputs, as it may be far over the limit of `private_metadata`.
    state = draft.model_dump(include={"about", "reach"})
    state["previewed"] = preview.digest(draft) if preview else None
    return _modal(blocks) | {
        "callback_id": CALLBACK,
        "private_metadata": json.dumps(state, ensure_ascii=False),
        "submit": label("Save" if draft.about or draft.error is not None else "Next"),
    }


def submitted(view: Json) -> Draft:
    entered = {
        name: bool(field.get("selected_options"))
        if name in ("widen", "whole_record", "as_typed")
        else well_formed(field.get("value") or "")
        for block in view["state"]["values"].values()
        for name, field in block.items()
    }
    return Draft.model_validate(json.loads(view["private_metadata"]) | entered)


def status(mrkdwn: str, *plain: str) -> Json:
    return _modal([section(mrkdwn), *map(plain_section, plain)])


def _preview(draft: Draft, preview: Preview) -> list[Json]:
    blocks = []
    if preview.error:
        blocks.append(section("*Check before you save.* The error will be kept like this:"))
        blocks += code_sections(preview.error)
    if preview.fix:
        lead = "*Check before you save.* The fix seems to hold a secret, so it will be masked:"
        digest = preview.digest(draft)
        ticked = draft.as_typed and draft.previewed == digest
        keep = _checkbox("as_typed", "If that is no secret", "Keep the fix as typed", ticked=ticked)
        # Slack keeps a tick for as long as its block's id stays, and this one is for one text only.
        blocks += [section(lead), *code_sections(preview.fix), keep | {"block_id": digest}]
    return blocks


def _modal(blocks: list[Json]) -> Json:
    return {
        "type": "modal",
        "title": label("Add our fix"),
        "close": label("Close"),
        "blocks": blocks,
    }


def _input(name: str, title: str, value: str, hint: str, *, multiline: bool = True) -> Json:
    element = {"type": "plain_text_input", "multiline": multiline, "max_length": MAX_INPUT}
    return _field(name, title, element | ({"initial_value": value} if value else {})) | {
        "hint": label(hint)
    }


def _checkbox(name: str, title: str, text: str, *, ticked: bool) -> Json:
    options = [{"text": label(one_line(text, 75)), "value": "yes"}]
    element = {"type": "checkboxes", "options": options}
    return _field(name, title, element | ({"initial_options": options} if ticked else {})) | {
        "optional": True
    }


def _field(name: str, title: str, element: Json) -> Json:
    return {
        "type": "input",
        "block_id": name,
        "label": label(title),
        "element": element | {"action_id": name},
    }
