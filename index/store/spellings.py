"""Records whose derived ids differ only because one is in NFD, padded, or has no-break spaces.

An id is derived from the text as it is given, as ErrLookup does it. The few that aren't those of
the plain spelling are noted among the settings, with that id, so any spelling finds them.
"""

from collections import defaultdict
from functools import cached_property

from index.record import DerivedId, Record, derive_id
from index.store import settings
from index.store.database import Database
from index.text.characters import plain_spelling

_NOTE = "twin:"  # With the plain id and the other, a setting's key. Stored indexes have this name.


class Spellings:
    """Finds a record by any spelling. Make one for each transaction, as it caches the notes."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def id_for(self, record: Record) -> str:
        """Return its own id if that was given or is stored, else that of a stored spelling."""
        id_ = record.id
        if not isinstance(id_, DerivedId):
            return id_
        plain = _plain_id_if_other(record) or id_
        if plain == id_ and plain not in self._noted:
            return id_
        sql = "SELECT 1 FROM records WHERE id = ?"
        known = [id_, plain, *self._noted.get(plain, ())]
        return DerivedId(next((one for one in known if self._db.value(sql, [one])), id_))

    def note(self, record: Record) -> None:
        """Let other spellings find this record, even if an export or ErrLookup derived its id."""
        if (plain := _plain_id_if_other(record)) and record.id == derive_id(*record.id_parts):
            settings.write(self._db, f"{_NOTE}{plain}:{record.id}", True)
            if "_noted" in vars(self):  # Records that bring their ids never need them read.
                self._noted[plain].append(record.id)

    @cached_property
    def _noted(self) -> defaultdict[str, list[str]]:
        noted = defaultdict(list)
        for (key,) in self._db.execute(f"SELECT key FROM meta WHERE key GLOB '{_NOTE}*'"):
            _, plain, id_ = key.split(":")
            noted[plain].append(id_)
        return noted


def _plain_id_if_other(record: Record) -> str | None:
    parts = record.id_parts
    plain = tuple(map(plain_spelling, parts))
    return None if plain == parts else derive_id(*plain)
