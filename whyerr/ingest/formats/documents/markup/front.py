"""Read a document's front matter, in YAML or TOML."""

import re
import tomllib
from datetime import date
from typing import Any

from index.errors import WhyerrError
from whyerr.ingest.formats.documents.blocks import one_line
from whyerr.ingest.formats.documents.safe_yaml import InvalidYaml, load_all

MAX_FRONT_MATTER_CHARACTERS = 100_000

_OPENING = re.compile(r"\s*(---|\+\+\+)[ \t]*\n(?=\n?(?:#.*\n)*[\w\"'-]+ *[:=])")
_PAIR = re.compile(r"^([\w-]+) *[:=] *(\S.*)", re.M)
_SCALARS = (str, int, date)
_NAMES = {
    "repo": ("repo",),
    "title": ("title",),
    "owner": ("owner", "owners", "team", "maintainer", "maintainers"),
    "url": ("url", "canonical", "canonical_url", "canonicalurl", "og:url"),
    "tags": ("tags", "keywords", "labels"),
    "status": ("status", "state", "lifecycle"),
    "date": (
        *("last_reviewed", "last_reviewed_on", "reviewed", "last_updated", "last_update"),
        *("updated", "lastmod", "last_modified", "last_modified_at", "modified", "date"),
    ),
    "warning": ("warning", "warnings"),
    "alert": ("alert", "alerts", "alertname", "alert_name"),
}


def split_front_matter(text: str) -> tuple[dict[str, Any], str]:
    """Return the front matter, and the text with blank lines in its place."""
    opening = _OPENING.match(text)
    if not opening:
        return {}, text
    mark = opening[1]
    closing = re.compile(rf"^(?:{re.escape(mark)}|\.\.\.)[ \t]*$", re.M).search(text, opening.end())
    if not closing:
        return {}, text
    source = text[opening.end() : closing.start()]
    if len(source) > MAX_FRONT_MATTER_CHARACTERS:
        raise WhyerrError(
            f"front matter may hold {MAX_FRONT_MATTER_CHARACTERS:,} characters. Shorten it"
        )
    try:
        front = tomllib.loads(source) if mark == "+++" else next(iter(load_all(source)), None)
    except (InvalidYaml, ValueError, RecursionError):
        # Most often `title: Error: something`, whose meaning is plain enough.
        front = {key: value.strip("\"'[] ") for key, value in _PAIR.findall(source)}
    rest = "\n" * text.count("\n", 0, closing.end()) + text[closing.end() :]
    return (dict(front), rest) if isinstance(front, dict) else ({}, text)


def normalised(front: dict[str, Any]) -> dict[str, Any]:
    """Return the keys of `_NAMES` as text, but `tags` as a list. A `url` is only ever http(s)."""
    given = {re.sub(r"[ -]", "_", str(key).lower()): value for key, value in front.items()}
    for flag in ("deprecated", "archived", "obsolete", "superseded_by"):
        if (value := str(given.get(flag) or "")).lower() not in ("", "false", "no"):
            more = "" if value.lower() in ("true", "yes") else f" {value}"
            given["status"] = flag.replace("_", " ") + more
    result: dict[str, Any] = {}
    for name, spellings in _NAMES.items():
        texts = next((found for key in spellings if (found := _texts(given.get(key)))), [])
        text = ", ".join(texts)
        if name == "tags" and text:
            result[name] = [tag for part in text.split(",") if (tag := part.strip("[]\"' "))]
        elif text and (name != "url" or re.fullmatch(r"https?://\S+", text)):
            result[name] = text
    return result


def _texts(value: Any) -> list[str]:
    values = value if isinstance(value, list) else [value]
    return [text for v in values if isinstance(v, _SCALARS) and (text := one_line(str(v)))]
