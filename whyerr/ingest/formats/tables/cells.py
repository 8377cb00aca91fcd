"""Read the text of a cell: as a whole, as a list of items, or as steps among other advice."""

import json
import re
from collections.abc import Iterator
from typing import Any

from whyerr.ingest.formats.documents.cautions import is_marked, is_warning
from whyerr.ingest.formats.documents.classify import sentences
from whyerr.ingest.formats.tables.columns import aside_of
from whyerr.ingest.formats.tables.tickets import as_markdown

_EMPTY = re.compile(r"[-–—?]*|n/?a|#n/a|none|null|nan|tbd|todo|\\N|\[\]", re.I)
_BULLET = re.compile(r"^(?:\(?\d{1,2}[.)]|[-*•])(?:[ \t]+|$)", re.M)
_LABEL = re.compile(r"([^\W\d][\w '’-]{1,30}):(?: +|$)")
_FORBIDS = re.compile(r"\W{0,4}(?:do not|don['’]?t|never)\b(?! (?:forget|worry|panic|mind))", re.I)


def texts_in(value: Any) -> list[str]:
    """Return a cell's texts. In YAML it may be a list, and `- Run: this` is a mapping."""
    if isinstance(value, list):
        return [text for item in value for text in texts_in(item)]
    if isinstance(value, dict):
        return [f"{key}: {' '.join(texts_in(item))}".strip() for key, item in value.items()]
    text = (value or "").replace("\xa0", " ").strip()
    return [] if _EMPTY.fullmatch(text) else [text]


def json_list(text: str) -> list[str]:
    """Return the strings of a JSON list in a cell, as `jq @csv` or a data frame writes it."""
    try:
        items = json.loads(text) if text.startswith('["') else []
    except (ValueError, RecursionError):
        return []
    return [item for item in items if isinstance(item, str) and item.strip()]


def items_in(value: Any, *, by_line: bool = True) -> list[str]:
    """Split a cell into items, at its bullets or else at its lines. A code block is never cut."""
    texts = texts_in(value)
    if not isinstance(value, str) or not texts:
        return texts
    text = as_markdown(texts[0])
    if "```" in text:
        return [text]
    lines = text.split("\n") if by_line else [text]
    items = json_list(text) or (_BULLET.split(text) if _BULLET.match(text) else lines)
    return [item.strip() for item in items if item.strip()]


def advice_in(value: Any) -> Iterator[tuple[str, str]]:
    """Yield the items of a cell of steps, each after its field. "Rollback: …" is no step."""
    parts = _labelled(as_markdown(value)) if isinstance(value, str) else [("solutions", value)]
    items = [(field, item) for field, part in parts for item in items_in(part)]
    has_steps = any(field == "solutions" and not _FORBIDS.match(item) for field, item in items)
    for field, item in items:
        if field == "whatNotToDo" or (field == "solutions" and has_steps and _FORBIDS.match(item)):
            yield "whatNotToDo", forbidden(item)
        else:
            yield "warnings" if field == "solutions" and _is_sign(item) else field, item


def forbidden(text: str) -> str:
    """Return a thing not to do in words that can't be taken for a command."""
    return text if _FORBIDS.match(text) else f"Do not: {text}"


def warns(text: str) -> bool:
    return any(is_warning(one) for line in text.split("\n") for one in sentences(line))


def _is_sign(item: str) -> bool:
    return is_marked(item) and not item.lower().startswith("stop ")


def _labelled(text: str) -> list[tuple[str, str]]:
    """Cut text at its labels. One holds for its own line or, if alone there, for those below."""
    parts: list[tuple[str, list[str]]] = []
    below, is_code = "solutions", False
    for line in text.split("\n"):
        is_code ^= line.startswith("```")
        label = None if is_code else _LABEL.match(line)
        field = label and aside_of(label[1])
        if label and not line[label.end() :].strip() and (field or _names_steps(label[1])):
            below = field or "solutions"
            continue
        if label and field:
            line = line[label.end() :]
        elif not is_code and below == "solutions" and _is_sign(line):
            field = "warnings"
        if not parts or parts[-1][0] != (field or below):
            parts.append((field or below, []))
        parts[-1][1].append(line)
    return [(field, "\n".join(lines)) for field, lines in parts]


def _names_steps(label: str) -> bool:
    return label.lower() in ("steps", "fix", "solution", "then", "instead", "do")
