"""Mask the secrets in a record."""

from collections.abc import Iterator
from typing import Any

from index.record import Record, TeamFix
from index.text.masking import MASK, is_secret, mask, mask_together

# These say which record it is, and where from. A fix is masked as it is written.
_KEPT = {"id", "repo", "slug", "filePath", "githubUrl", "analyzedSha", "teamFixes", "whyerrVotes"}


def masked(record: Record) -> tuple[Record, set[str]]:
    """Return the record as it may be stored, and its secrets. A published one is unchanged."""
    if record.provenance.kind.is_published:
        return record, set()
    fields = {key: value for key, value in record.as_given().items() if key not in _KEPT}
    keys, texts = zip(*_texts("", fields), strict=True)
    clean, secrets = mask_together(texts)
    for at, key in enumerate(keys):
        if is_secret(key, clean[at]):
            secrets.add(clean[at])
            clean[at] = MASK
    if not secrets:
        return record, secrets
    fields = _with_texts(fields, iter(clean))
    # The link's anchor spells out a heading.
    if record.url and MASK in f"{fields.get('title')} {fields['errorMessage']}":
        fields["url"] = fields["url"].partition("#")[0]
    copy = Record.model_validate(record.as_given() | fields)
    return copy.set_provenance(record.provenance), secrets


def masked_fix(fix: TeamFix) -> TeamFix:
    return fix if fix.as_typed else fix.model_copy(update={"text": mask(fix.text)})


def _texts(key: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, dict):
        for inner, item in value.items():
            if inner == "text" and _is_note(value):  # Its heading may call it a password.
                item = f"{value['heading']}: {item}"
            yield from _texts(inner, item)
    elif isinstance(value, list):
        for item in value:
            yield from _texts(key, item)


def _is_note(value: dict[str, Any]) -> bool:
    return isinstance(value.get("heading"), str) and isinstance(value.get("text"), str)


def _with_texts(value: Any, texts: Iterator[str]) -> Any:
    if isinstance(value, str):
        return next(texts)
    if isinstance(value, dict):
        new = {key: _with_texts(item, texts) for key, item in value.items()}
        if _is_note(value):
            new["text"] = new["text"].removeprefix(f"{new['heading']}: ")
        return new
    return [_with_texts(item, texts) for item in value] if isinstance(value, list) else value
