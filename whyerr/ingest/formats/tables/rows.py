"""Turn one row's cells into a record's fields."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from whyerr.ingest.formats.documents.blocks import one_line
from whyerr.ingest.formats.documents.classify import is_error_line
from whyerr.ingest.formats.documents.code_blocks import without_time
from whyerr.ingest.formats.documents.messages import tidy
from whyerr.ingest.formats.tables.advice import ADVICE, UNKNOWN, add_advice
from whyerr.ingest.formats.tables.cells import items_in, json_list, texts_in
from whyerr.ingest.formats.tables.columns import FIRST_FILLED, Header
from whyerr.ingest.formats.tables.dates import iso_date
from whyerr.ingest.formats.tables.duplicates import name_original
from whyerr.ingest.formats.tables.grid import Styled
from whyerr.ingest.formats.tables.tickets import as_markdown, ticket_messages
from whyerr.ingest.validation import Problem

_LISTS = ("preventionTips", "otherMessages")
_WORDS = ("tags", "otherCodes")
_PROSE = ("documentation", "triggerScenarios", "commonSituations")
_DESCRIBING = ("documentation", "commonSituations")
_NUMBERS = ("httpStatus", "lineNumber", "sourceCodeStart", "sourceCodeEnd", "schemaVersion")
# Other tools have columns of these names too. A "P1" in one must not cost the row.
_CHOICES = {
    "severity": ("critical", "error", "warning", "info"),
    "errorType": ("exception", "error_code", "console", "http", "validation", "panic"),
    "handlingStrategy": ("try-catch", "type-guard", "validation", "retry", "fallback"),
}
_FENCE = re.compile(r" *```[^`]*$")
NAMING = ("errorMessage", "title", "errorCode")  # What a row is known by, the best first.

Item = tuple[str, dict[str, Any]] | Problem  # A row's location and fields, or why it has none.


def to_item(where: str, row: Iterable[tuple[int, Any]], header: Header) -> Item:
    """Return the fields of a row's cells, which come with their positions."""
    cells, styles = _by_field(row, header)
    fields: dict[str, Any] = {}
    for field, found in cells.items():
        if field not in ADVICE and (value := _value(field, _in_order(field, found, header))):
            fields[field] = value
    fields |= styles
    # Before remarks join the description: "checked" names no error.
    name = next((fields[one] for one in ("title", "errorCode", *_DESCRIBING) if one in fields), "")
    add_advice(fields, cells, header)
    name_original(fields, cells, header)
    _set_messages(fields, name)
    if "errorMessage" not in fields:
        return Problem(where, "the row has no error message or title. Fill it in, or delete it")
    if _is_echo(fields):
        fields.pop("documentation", None)
    if "documentation" not in fields and "triggerScenarios" in fields:
        fields["documentation"] = fields.pop("triggerScenarios")
    return where, fields


def _by_field(
    row: Iterable[tuple[int, Any]], header: Header
) -> tuple[dict[str, list[tuple[int, Any]]], dict[str, str]]:
    """Return each field's cells, and the fields that their links and strokes give."""
    cells: defaultdict[str, list[tuple[int, Any]]] = defaultdict(list)
    styled: list[tuple[str, Styled]] = []
    for at, value in row:
        for field in header.fields.get(at, [UNKNOWN]):
            if isinstance(value, Styled):
                styled.append((field, value))
            cells[field].append((at, _text(field, value) if isinstance(value, Styled) else value))
    name = next((field for field in NAMING if field in cells), None)
    styles: dict[str, str] = {}
    for field, cell in styled:
        if field in (name, "errorCode", "id", "ticket") and not cell.text:
            # It keeps its name, to replace the record that the row gave while it held.
            cells[field] = [(cells[field][0][0], " ".join(cell.struck))]
            styles |= {"status": "Withdrawn (struck out)"} if field == name else {}
        elif cell.struck:
            cells["struckOut"].append((0, list(cell.struck)))
        if cell.link and cell.text and field in (*NAMING, "ticket", "id"):
            if "url" in cells or "url" in styles or not cell.link.startswith("http"):
                cells[UNKNOWN].append((cells[field][0][0], cell.with_link))
            else:
                styles["url"] = cell.link
    return cells, styles


def _text(field: str, cell: Styled) -> str:
    if not (cell.link and cell.text):
        return cell.text
    if field in ("url", "githubUrl"):
        return cell.link
    is_prose = field in ADVICE or field in (*_PROSE, "preventionTips", "reference", "owner")
    return cell.with_link if is_prose else cell.text


def _in_order(field: str, cells: list[tuple[int, Any]], header: Header) -> list[Any]:
    """Return the values of a field's cells, with that of its best column first."""
    if field in FIRST_FILLED:
        cells = sorted(cells, key=lambda cell: header.columns[field].index(cell[0]))
    return [value for _, value in cells]


def _value(field: str, values: list[Any]) -> Any:
    if field in _LISTS:
        return [item for value in values for item in items_in(value)]
    texts = [text for value in values for text in texts_in(value)]
    if field in _WORDS:
        parts = (part for text in texts for part in json_list(text) or re.split(r"[,;\n]", text))
        return list(dict.fromkeys(word for part in parts if (word := part.strip())))
    if field == "errorMessage":
        return texts
    if field == "status":  # "Todo" is no placeholder here.
        return next(iter(texts or [one for one in values if str(one).lower() == "todo"]), None)
    if field == "date":  # "Resolved" may also hold a yes or a no.
        return next((iso_date(text) for text in texts if re.search(r"\d", text)), None)
    text = "\n\n".join(texts[:1] if field in ("resolution", "url") else dict.fromkeys(texts))
    # A data frame writes 404 as 404.0 in a column that has gaps.
    whole = re.fullmatch(r"([0-9]{1,9})(?:\.0+)?", text)
    if whole and field in (*_NUMBERS, "errorCode", "ticket"):
        return int(whole[1]) if field in _NUMBERS else whole[1]
    if field in _CHOICES:
        return text.lower() if text.lower() in _CHOICES[field] else None
    return as_markdown(text) if field in _PROSE else text


def _is_echo(fields: dict[str, Any]) -> bool:
    """Return whether the description says no more than the row's messages."""
    messages = set(map(_wording, [fields["errorMessage"], *fields.get("otherMessages", [])]))
    lines = [line for line in fields.get("documentation", "").split("\n") if not _FENCE.match(line)]
    return _wording(" ".join(lines)) in messages or set(map(_wording, lines)) <= {"", *messages}


def _wording(text: str) -> str:
    return without_time(one_line(text)).strip("`\"'“”>*. ").casefold()


def _set_messages(fields: dict[str, Any], name: str) -> None:
    """Take the messages from the error column, or else from the description or the row's name."""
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
        prose = "\n\n".join(fields[one] for one in _DESCRIBING if one in fields)
        messages = ticket_messages(prose) or [tidy(name.partition("\n")[0])]
    messages = list(dict.fromkeys(filter(None, [*messages, *fields.pop("otherMessages", [])])))
    if messages:
        fields["errorMessage"] = messages[0]
    if messages[1:]:
        fields["otherMessages"] = messages[1:]
