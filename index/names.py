"""The keys by which a team's record is looked up, beside its messages and codes."""

import re

from index.record import Record
from index.text.stems import stems
from index.text.words import words

ALERT_NAME = r"[A-Z]+[a-z0-9]+(?:[A-Z]+[a-z0-9]*)+|[A-Z]{3,}[a-z]{2,}[a-z0-9]*"
MAX_NAME = 200
_QUOTED_ALERT = re.compile(rf"`(?=\w{{4,80}}`)((?>{ALERT_NAME}))(?<!Error)(?<!Exception)`")
_CODE = re.compile(r"```[^\n]*\n(.*?)```|`([^`\n]+)`", re.DOTALL)
_MAX_WARNED = 300  # Stems of its warnings, and as many words of its commands.


def name_key(name: str) -> str:
    return f"name {' '.join(words(name))}"


def mention_key(name: str) -> str:
    return f"mention {name.lower()}"


def warning_key(stem: str) -> str:
    return f"warning {stem}"


def command_key(word: str) -> str:
    return f"command {word}"


def commands_of(record: Record) -> list[str]:
    """Return the code in its steps."""
    return ["".join(found) for step in record.solutions or () for found in _CODE.findall(step)]


def keys_of(record: Record) -> list[str]:
    """Return the keys of its names, the alerts it mentions, its warnings and their commands."""
    if not record.is_own:
        return []
    runbook = record.runbook
    codes = (code for code in [record.error_code or "", *record.other_codes] if code.isidentifier())
    # A reader leaves out the page's title where it is the record's own.
    names = [runbook.ticket, runbook.page_title or record.title or "", *codes]
    commands = words(" ".join(commands_of(record))) if runbook.cautions else []
    texts = [record.title, record.documentation, record.trigger_scenarios, record.common_situations]
    texts += [note.text for note in runbook.notes]
    keys = [
        *(name_key(name) for name in names if len(name) <= MAX_NAME and words(name)),
        *map(mention_key, _QUOTED_ALERT.findall(" ".join(filter(None, texts)))),
        *map(warning_key, [*dict.fromkeys(stems(" ".join(runbook.cautions)))][:_MAX_WARNED]),
        *map(command_key, [*dict.fromkeys(commands)][:_MAX_WARNED]),
    ]
    return list(dict.fromkeys(keys))
