"""Named values, as JSON."""

import json
from typing import Any

from index.errors import Damaged
from index.store.database import Database
from index.text import RULES_VERSION

# The settings that name the current segments. Stored indexes have these keys.
WORDS_SEGMENT, VECTORS_SEGMENT = "base:words", "base:vectors"
# The keys of the documents that an earlier reader stored, each with whether its file was missed.
OLD_DOCUMENTS = "old_documents"


def is_local(key: str) -> bool:
    """Return whether it is about one folder's files, so isn't shared and starts no generation."""
    return key in (WORDS_SEGMENT, VECTORS_SEGMENT, "erasing", "position")


def read(db: Database, key: str) -> Any:
    text = db.value(f"SELECT value FROM {_table(db, key)} WHERE key = ?", [key])
    try:
        return None if text is None else json.loads(text)
    except (ValueError, TypeError):
        raise Damaged(db.path, "a setting can't be read") from None


def write(db: Database, key: str, value: Any) -> None:
    if read(db, key) != value:
        db.execute(f"REPLACE INTO {_table(db, key)} VALUES (?, ?)", [key, json.dumps(value)])


def generation(db: Database) -> int:
    if not isinstance(value := read(db, "generation"), int):
        raise Damaged(db.path, "its settings are missing")
    return value


def rules(db: Database) -> int:
    """Return the `RULES_VERSION` by which the entries were derived."""
    return int(read(db, "rules") or 1)


def has_old_rules(db: Database) -> bool:
    return rules(db) < RULES_VERSION


def has_newer_rules(db: Database) -> bool:
    return rules(db) > RULES_VERSION


def save_todays_rules(db: Database) -> None:
    write(db, "rules", RULES_VERSION)


def segment_inputs(db: Database) -> dict[str, Any]:
    """Return, by each segment's key, the settings whose change outdates that segment."""
    model = read(db, "model")
    revision = (read(db, "revisions") or {}).get(model)
    return {WORDS_SEGMENT: read(db, "rules"), VECTORS_SEGMENT: (model, revision)}


def _table(db: Database, key: str) -> str:
    return db.local_settings if is_local(key) else "meta"
