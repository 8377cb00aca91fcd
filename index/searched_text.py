"""The text of a record that is searched."""

import re

from index.entry import project_name
from index.record import Record, is_stub
from index.text.words import with_identifiers, words

# Where a question's words are looked for, beside the message.
PROSE_KEYS = (
    *("title", "otherMessages", "otherCodes", "tags"),
    *("commonSituations", "documentation", "triggerScenarios", "solutions"),
    *("notes", "verification", "rollback", "failedAttempts"),
)
# Links and Markdown take up the model's attention, and say nothing.
_MARKUP = re.compile(r"\](?:\[[^\]\[]{0,200}\]|\([^()]{0,300}\))?|`|\[|\*|https?://\S+")


def joined(values: list[object]) -> str:
    """Join the texts among the values of `PROSE_KEYS`, leaving out stubs."""
    items = (item for value in values for item in (value if isinstance(value, list) else [value]))
    texts = (text for item in items for text in _parts(item))
    return " ".join([text for text in texts if isinstance(text, str) and not is_stub(text)])


def _parts(item: object) -> tuple[object, ...]:
    """Return a note's heading and text, or any other item by itself."""
    return (item.get("heading"), item.get("text")) if isinstance(item, dict) else (item,)


def heading(record: Record) -> str:
    """Return the project, class, code and message as a line. A code of words is split in words."""
    code = record.error_code or ""
    if len(code) > 4 and not code[1:].isdigit():
        code = " ".join(words(code))
    labels = " ".join(filter(None, [record.error_class, code]))
    return f"{project_name(record.repo)} error: {labels}. {record.error_message}"


def full_text(record: Record) -> str:
    """Return the text that is embedded. Its hash is its vector's key."""
    if record.provenance.kind.is_document:
        return _section_text(record)
    if record.source == "team":  # Any other record keeps its vector when it gets a fix.
        return _MARKUP.sub("", "\n".join([heading(record), *_fixes(record)]))
    prose = [
        text for text in [*record.prose, record.raises_doc] if text and text != record.error_message
    ]
    return _MARKUP.sub("", "\n".join([heading(record), *prose]))


def _section_text(record: Record) -> str:
    """Return a section's text with its subject first, as the model reads only the start."""
    parts = [
        f"{project_name(record.repo)}: {record.title or ''}",
        record.error_message,
        *record.other_messages[:2],
        record.common_situations,
        record.documentation,
        record.trigger_scenarios,
        *(record.solutions or []),
        *record.runbook.texts(),
    ]
    return _MARKUP.sub("", "\n".join(filter(None, parts)))


def keyword_text(record: Record) -> str:
    """Return the full text, and the names that people type but that mean nothing to a model."""
    names = [*(record.tags or ()), record.error_code or "", record.function_name or ""]
    names += [record.title or "", *record.other_codes, *record.other_messages]
    runbook = record.runbook
    names += [runbook.ticket, *runbook.cautions]
    if not record.provenance.kind.is_document:  # A section's full text has them.
        names += runbook.texts()
    fixes = [] if record.source == "team" else _fixes(record)
    return with_identifiers(" ".join([full_text(record), *names, *fixes]))


def _fixes(record: Record) -> list[str]:
    return [fix.text for fix in record.team_fixes]
