"""Named values, as JSON."""

import json
from typing import Any

from index.errors import Damaged
from index.store.database import Database
from index.text import RULES_VERSION

# These tell of one folder's files, so a cache keeps them to itself, and they start no generation.
OWN_KEYS = ("base:words", "base:vectors", "erasing", "position")


def is_own(key: str) -> bool:
    return key in OWN_KEYS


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


def has_old_rules(db: Database) -> bool:
    return bool((read(db, "rules") or 1) < RULES_VERSION)


def note_todays_rules(db: Database) -> None:
    write(db, "rules", RULES_VERSION)


def makers(db: Database) -> dict[str, Any]:
    """For each kind of segment, the settings with which it goes out of date."""
    model = read(db, "model")
    return {
        "words": read(db, "rules"),
        "vectors": (model, (read(db, "revisions") or {}).get(model)),
    }


def _table(db: Database, key: str) -> str:
    return db.own_settings if is_own(key) else "meta"
