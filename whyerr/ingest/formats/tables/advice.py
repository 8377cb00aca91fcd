"""Sort what a row advises into its steps, and the parts of a runbook that are no steps."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from whyerr.ingest.formats.documents.classify import count_words
from whyerr.ingest.formats.tables.cells import (
    advice_in,
    forbidden,
    items_in,
    json_list,
    texts_in,
    warns,
)
from whyerr.ingest.formats.tables.columns import ASIDES, Header
from whyerr.ingest.formats.tables.comments import FAILED, FIX, TALK, comments_in, sort_comments
from whyerr.ingest.formats.tables.outcomes import has_no_fix, is_declined, is_verdict
from whyerr.ingest.formats.tables.tickets import as_markdown

UNKNOWN = ""  # The field of a column that we don't understand.
ADVICE = {UNKNOWN, "solutions", "comments", "notes", *ASIDES}
# So that a long thread doesn't take its ticket over the size of a record.
_MAX_COMMENTS, _MAX_COMMENT_CHARACTERS = 100, 5_000
# A tracker exports scores of columns on people and planning, which say nothing of the error.
_PLANNING = re.compile(r"project|parent|epic|sprint|cycle|attachment|logwork|watch|development")
_FEWEST_WORDS = 5

Cells = Mapping[str, list[tuple[int, Any]]]  # Each field's cells, with their positions.


class _Advice:
    def __init__(self, header: Header) -> None:
        self.header = header
        self.lists: defaultdict[str, list[Any]] = defaultdict(list)

    def note(self, heading: str, text: str) -> None:
        self.lists["notes"].append({"heading": heading, "text": text})

    def add_comments(self, comments: list[str]) -> None:
        for text in comments[-_MAX_COMMENTS:]:
            cut = " […]" * (len(text) > _MAX_COMMENT_CHARACTERS)
            self.note("Comments", text[:_MAX_COMMENT_CHARACTERS] + cut)

    def add_aside(self, field: str, at: int, value: Any) -> None:
        # A warning that is wrapped over lines is still one.
        items = items_in(value, by_line=field not in ("warnings", "escalation"))
        if field == "whatNotToDo":
            items = list(map(forbidden, items))
        elif field == "warnings" and not re.match("warning|caution", self.header.key(at)):
            items = [f"{self.header.name(at)}: {item}" for item in items]  # "Risk: high"
        self.lists[field] += items

    def add_unknown(self, at: int, value: Any) -> None:
        name, text = self.header.name(at), as_markdown("\n".join(texts_in(value)))
        if self.header.is_tracker:
            if count_words(text) >= _FEWEST_WORDS and not _PLANNING.match(self.header.key(at)):
                self.note(name, text)
        elif warns(text):
            self.lists["warnings"].append(f"{name}: {text}" if name else text)
        elif text and not (text.isdigit() and _is_counter(self.header.key(at))):
            self.note(name, text)


def add_advice(fields: dict[str, Any], cells: Cells, header: Header) -> None:
    """Add a row's advice to its other fields."""
    advice = _Advice(header)
    for field in ASIDES:
        for at, value in cells.get(field, []):
            advice.add_aside(field, at, value)
    for _, value in cells.get("notes", []):
        _add_remarks(fields, advice, value)
    written = list(_without_verdicts(fields, cells.get("solutions", []), header))
    texts = [text for _, value in cells.get("comments", []) for text in texts_in(value)]
    comments = [
        one for text in texts for part in json_list(text) or [text] for one in comments_in(part)
    ]
    status, resolution = fields.get("status", ""), fields.get("resolution", "")
    if "ticket" in fields and has_no_fix(status, resolution, header.is_tracker):
        for at, value in written:
            advice.note(header.name(at), as_markdown("\n".join(texts_in(value))))
        advice.add_comments(comments)
    else:
        _add_steps(advice, [value for _, value in written])
        _add_comments(advice, comments)
    for at, value in cells.get(UNKNOWN, []):
        advice.add_unknown(at, value)
    fields.update({field: items for field, items in advice.lists.items() if items})


def _add_remarks(fields: dict[str, Any], advice: _Advice, value: Any) -> None:
    """Add a column of notes to the explanation, or to the warnings if it holds one."""
    for text in map(as_markdown, texts_in(value)):
        if warns(text):
            advice.lists["warnings"].append(text)
        else:
            fields["documentation"] = f"{fields.get('documentation', '')}\n\n{text}".strip()


def _without_verdicts(
    fields: dict[str, Any], cells: list[tuple[int, Any]], header: Header
) -> Iterable[tuple[int, Any]]:
    """Yield the cells that give a fix. One that says "Done" or "Won't Do" is the resolution."""
    for at, value in cells:
        text = "\n".join(texts_in(value))
        is_resolution = header.key(at) == "resolution"
        if not is_verdict(text) and not (is_resolution and header.is_tracker and text.isalpha()):
            yield from [(at, value)] * bool(text)
        elif is_resolution or is_declined(text):
            fields.setdefault("resolution", text)
    # GitHub and GitLab close a ticket in one way, and say why with a label.
    labels = fields.get("tags", []) if header.is_tracker else []
    if label := next((one for one in labels if one.lower() in ("wontfix", "duplicate")), None):
        fields["resolution"] = fields.get("resolution") or label


def _add_steps(advice: _Advice, values: list[Any]) -> None:
    for value in values:
        parts = list(advice_in(value))
        if advice.header.is_tracker:  # A ticket's closing notes may tell the whole story.
            steps = "\n".join(text for field, text in parts if field == FIX)
            story = list(sort_comments([steps], FIX))
            if any(kind == FAILED for kind, _ in story):
                parts = [part for part in parts if part[0] != FIX] + story
        for field, text in parts:
            if field == TALK:
                advice.add_comments([text])
            else:
                advice.lists[field].append(text)


def _add_comments(advice: _Advice, comments: list[str]) -> None:
    has_steps, talk = bool(advice.lists[FIX]), []
    for kind, text in sort_comments(comments):
        if kind == TALK or (kind == FIX and has_steps):
            talk.append(text)
        else:
            advice.lists[kind].append(text)
    advice.add_comments(talk)


def _is_counter(key: str) -> bool:
    """Return whether a column of this name only numbers the rows or the steps."""
    return key in ("", "no", "nr", "row", "index", "step", "stepno", "unnamed0")
