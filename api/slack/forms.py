"""The modal in which a fix is written."""

from pydantic import BaseModel

from api.slack.blocks import Json, context, label, section
from index.record import Record
from rag.answer.markdown import one_line

CALLBACK = "save_fix"
MAX_INPUT = 3000  # Slack's limit, in characters.
_PUBLIC = "*All readers of whyerr will see this*, in Slack and elsewhere, with your name."


class Subject(BaseModel):
    """What a fix is for: the record `about`, or else the drafted `error`.

    With both, the record is only the nearest. With neither, the error is still to be pasted.
    """

    about: str | None = None
    error: str | None = None
    repo: str | None = None


def form(subject: Subject, record: Record | None, text: str = "", problem: str = "") -> Json:
    name = f"{record.title or record.error_message} ({record.repo})" if record else ""
    blocks = [_plain_section(f"Not saved. {problem}")] if problem else []
    if subject.error is not None:
        hint = "This line is all that is kept of the paste. Put {name} where the text varies."
        blocks.append(_input("error", "The error", subject.error, hint))
        repo = _input("repo", "Its project", subject.repo or "", "As owner/name.", multiline=False)
        blocks.append(repo | {"optional": True})
        blocks += [_nearest(name)] if record else []
    elif subject.about:
        blocks.append(_plain_section(f"For: {one_line(name, 500)}"))
    else:
        hint = "Paste it. You can correct the line that is kept before anything is saved."
        blocks.append(_input("paste", "The error", "", hint))
    hint = "Secrets are masked. Put code between lines of ```."
    blocks += [_input("fix", "The fix", text, hint), context([_PUBLIC])]
    return _modal(blocks) | {
        "callback_id": CALLBACK,
        "private_metadata": subject.model_dump_json(exclude_none=True),
        "submit": label("Save" if subject.about or subject.error is not None else "Next"),
    }


def entered(view: Json) -> dict[str, str]:
    """By each field's name."""
    fields = {
        name: field for block in view["state"]["values"].values() for name, field in block.items()
    }
    return {
        name: "yes" if field.get("selected_options") else field.get("value") or ""
        for name, field in fields.items()
    }


def status(mrkdwn: str) -> Json:
    return _modal([section(mrkdwn)])


def _modal(blocks: list[Json]) -> Json:
    return {
        "type": "modal",
        "title": label("Add our fix"),
        "close": label("Close"),
        "blocks": blocks,
    }


def _plain_section(text: str) -> Json:
    return {"type": "section", "text": label(text[:MAX_INPUT])}


def _input(name: str, title: str, value: str, hint: str, *, multiline: bool = True) -> Json:
    element = {"type": "plain_text_input", "multiline": multiline, "max_length": MAX_INPUT}
    return _field(name, title, element | ({"initial_value": value} if value else {})) | {
        "hint": label(hint)
    }


def _nearest(name: str) -> Json:
    option = {"text": label(one_line(name, 75)), "value": "yes"}
    element = {"type": "checkboxes", "options": [option]}
    return _field("nearest", "Or add it to the nearest record", element) | {"optional": True}


def _field(name: str, title: str, element: Json) -> Json:
    return {
        "type": "input",
        "block_id": name,
        "label": label(title),
        "element": element | {"action_id": name},
    }
