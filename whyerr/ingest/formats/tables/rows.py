"""Turn one row's cells into a record's fields."""

import json
import re
from collections.abc import Sequence
from typing import Any

from whyerr.ingest.formats.documents.blocks import one_line
from whyerr.ingest.formats.documents.classify import is_error_line, is_instruction
from whyerr.ingest.formats.documents.messages import tidy
from whyerr.ingest.formats.tables.columns import Columns
from whyerr.ingest.formats.tables.tickets import as_markdown, ticket_messages
from whyerr.ingest.validation import Problem

_STEPS = ("solutions", "preventionTips", "otherMessages")
_WORDS = ("tags", "otherCodes")
_PROSE = ("documentation", "triggerScenarios", "commonSituations")
_NUMBERS = ("httpStatus", "lineNumber", "sourceCodeStart", "sourceCodeEnd", "schemaVersion")
# Other tools have columns of these names too. A "P1" in one must not cost the row.
_CHOICES = {
    "severity": ("critical", "error", "warning", "info"),
    "errorType": ("exception", "error_code", "console", "http", "validation", "panic"),
    "handlingStrategy": ("try-catch", "type-guard", "validation", "retry", "fallback"),
}
_EMPTY = re.compile(r"[-–—?]*|n/?a|#n/a|none|null|nan|tbd|todo|\\N", re.I)
_STATUS = re.compile(
    r"(?:done|fixed|resolved|unresolved|closed|open|completed?|incomplete|duplicate|declined|yes|no"
    r"|rejected|invalid|obsolete|abandoned|cancell?ed|answered|deferred|later|moved|known error"
    r"|won['’]?t ?(?:do|fix)|(?:cannot|can['’]t|could not) reproduce|not (?:a bug|planned)"
    r"|not a problem|works (?:for me|as \w+)|(?:as|by) design\w*|timed out"
    r"|workaround|solved(?: \(.*\))?)\.?",
    re.I,
)
_BULLET = re.compile(r"^(?:\(?\d{1,2}[.)]|[-*•])[ \t]+", re.M)
_SIGNATURE = re.compile(r"\d[^;\n]{5,30};[^;\n]{1,130};")  # Jira's "time;author;" before a comment.

Item = tuple[str, dict[str, Any]] | Problem  # A row's location and fields, or why it has none.


def to_item(where: str, cells: Sequence[Any], columns: Columns) -> Item:
    fields: dict[str, Any] = {}
    for field, positions in columns.items():
        values = [cells[at] for at in positions if at < len(cells)]
        if value := _value(field, values):
            fields[field] = value
    _set_solutions(fields)
    _set_messages(fields)
    if "errorMessage" not in fields:
        return Problem(where, "the row has no error message or title. Fill it in, or delete it")
    if "documentation" not in fields and "triggerScenarios" in fields:
        fields["documentation"] = fields.pop("triggerScenarios")
    return where, fields


def _value(field: str, values: list[Any]) -> Any:
    if field in _STEPS:
        return [step for value in values for step in _items(value)]
    texts = [text for value in values for text in _texts(value)]
    if field in _WORDS:
        parts = (part for text in texts for part in _json_list(text) or re.split(r"[,;\n]", text))
        return list(dict.fromkeys(word for part in parts if (word := part.strip())))
    if field in ("comments", "errorMessage"):
        return texts
    text = "\n\n".join(texts)
    # A data frame writes 404 as 404.0 in a column that has gaps.
    whole = re.fullmatch(r"([0-9]{1,9})(?:\.0+)?", text)
    if whole and field in (*_NUMBERS, "errorCode", "ticket"):
        return int(whole[1]) if field in _NUMBERS else whole[1]
    if field in _CHOICES:
        return text.lower() if text.lower() in _CHOICES[field] else None
    return as_markdown(text) if field in _PROSE else text


def _texts(value: Any) -> list[str]:
    """Return a cell's texts. In YAML it may be a list, and `- Run: this` is a mapping."""
    if isinstance(value, list):
        return [text for item in value for text in _texts(item)]
    if isinstance(value, dict):
        return [f"{key}: {' '.join(_texts(item))}".strip() for key, item in value.items()]
    text = (value or "").replace("\xa0", " ").strip()
    return [] if _EMPTY.fullmatch(text) else [text]


def _json_list(text: str) -> list[str]:
    """Return the strings of a JSON list in a cell, as `jq @csv` or a data frame writes it."""
    try:
        items = json.loads(text) if text.startswith('["') else []
    except (ValueError, RecursionError):
        return []
    return [item for item in items if isinstance(item, str) and item.strip()]


def _items(value: Any) -> list[str]:
    """Split a cell into items, at its bullets or else at its lines. A code block is never cut."""
    texts = _texts(value)
    if not isinstance(value, str) or not texts or texts == ["[]"]:
        return [text for text in texts if text != "[]"]
    text = as_markdown(texts[0])
    if "```" in text:
        return [text]
    items = _json_list(text) or (_BULLET.split(text) if _BULLET.match(text) else text.split("\n"))
    return [item.strip() for item in items if item.strip()]


def _set_solutions(fields: dict[str, Any]) -> None:
    """Drop resolutions that are only a status, and fall back on comments that give a fix."""
    steps = [step for step in fields.pop("solutions", []) if not _STATUS.fullmatch(step)]
    comments = []
    for comment in fields.pop("comments", []):
        signature = _SIGNATURE.match(comment)
        comments.append(as_markdown(comment[signature.end() if signature else 0 :]))
    if steps := steps or [comment for comment in comments if is_instruction(comment)]:
        fields["solutions"] = steps


def _set_messages(fields: dict[str, Any]) -> None:
    """Take the messages from the error column, or else from the description or the title."""
    messages: list[str] = []
    for text in fields.pop("errorMessage", []):
        found = ticket_messages(as_markdown(text)) if "\n" in text else []
        # A log, rather than one wrapped line.
        if found and (is_error_line(found[0]) or text.count("\n") > 1):
            log = as_markdown(text)
            log = log if "```" in log else f"```\n{log}\n```"
            fields["documentation"] = f"{fields.get('documentation', '')}\n\n{log}".strip()
            messages += found
        else:
            messages.append(one_line(text))
    if not messages:
        prose = [fields[name] for name in ("documentation", "commonSituations") if name in fields]
        messages = ticket_messages("\n\n".join(prose))
        names = [fields[name] for name in ("title", "errorCode") if name in fields]
        messages = messages or [tidy(text.partition("\n")[0]) for text in [*names, *prose][:1]]
    messages = list(dict.fromkeys(filter(None, [*messages, *fields.pop("otherMessages", [])])))
    if messages:
        fields["errorMessage"] = messages[0]
    if messages[1:]:
        fields["otherMessages"] = messages[1:]
