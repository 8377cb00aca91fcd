"""What a team keeps: its fixes, its votes, and the errors that it has no fix for."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from index.errors import WhyerrError
from index.record import Origin, Record, TeamFix
from index.store import fixes
from index.store.changes import Store

MAX_GAPS, GAP_DAYS = 1000, 90
_BRIEFLY = 2.0  # Seconds to wait for another writer, where trying again later costs nothing.


class Gap(NamedTuple):
    message: str
    times: int
    last_seen: str


class Tally(NamedTuple):
    record_id: str
    fix_id: str  # Empty for the votes on the record itself.
    helpful: int
    unhelpful: int


def now(days_ago: int = 0) -> str:
    time = datetime.now(UTC) - timedelta(days=days_ago)
    return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")


class Team:
    """Votes and gaps change no answer, so they start no generation."""

    def __init__(self, store: Store) -> None:
        self._store, self._db = store, store.db

    def add_fix(self, record: Record, fix: TeamFix) -> None:
        """A `record` that the index doesn't have becomes one of the team's own."""
        with self._store.changing():
            if self._db.value("SELECT 1 FROM records WHERE id = ?", [record.id]):
                fixes.insert(self._db, record.id, fix)
                self._store.lay_fixes(record.id)
            else:
                self._store.add([record.as_teams().with_fixes([fix])], Origin.ADDED)

    def edit_fix(self, id_: str, text: str) -> str | None:
        """Returns its record's id, if there is such a fix. Its votes were on the old text."""
        with self._store.changing():
            if record_id := fixes.record_id_of(self._db, id_):
                old = next(fix for fix in fixes.fixes_of(self._db, record_id) if fix.id == id_)
                if text != old.text:
                    fixes.erase(self._db, [id_])
                    new = old.model_copy(update={"text": text, "at": now()})
                    fixes.insert(self._db, record_id, new)
                    self._store.lay_fixes(record_id)
        self.finish_erasing(_BRIEFLY)
        return record_id

    def delete_fix(self, id_: str) -> bool:
        with self._store.changing():
            if record_id := fixes.record_id_of(self._db, id_):
                fixes.erase(self._db, [id_])
                self._store.lay_fixes(record_id)
        self.finish_erasing(_BRIEFLY)
        return bool(record_id)

    def finish_erasing(self, patience: float = 0) -> None:
        with suppress(WhyerrError):  # It is noted in the store, for the next try.
            fixes.finish_erasing(self._db, patience)

    def vote(self, record_id: str, fix_id: str, voter: str, helpful: bool) -> None:
        with self._db.waiting_at_most(_BRIEFLY), self._db.transaction():
            self._db.execute(
                "INSERT INTO votes VALUES (?, ?, ?, ?) "
                "ON CONFLICT (record_id, fix_id, voter) DO UPDATE SET helpful = excluded.helpful",
                [record_id, fix_id, voter, int(helpful)],
            )

    def tallies(self, record_id: str) -> list[Tally]:
        return self._tallies("record_id = ?", [record_id])

    def tallies_of_fixes(self) -> list[Tally]:
        return self._tallies("fix_id != ''", [])

    def _tallies(self, condition: str, parameters: list[str]) -> list[Tally]:
        rows = self._db.execute(
            "SELECT record_id, fix_id, sum(helpful), sum(1 - helpful) FROM votes "
            f"WHERE {condition} GROUP BY record_id, fix_id",
            parameters,
        )
        return list(map(Tally._make, rows))

    def count_gaps(self, times: Mapping[str, int]) -> None:
        """Past the limit, the rarest of the earlier ones make room."""
        seen = now()
        with self._db.transaction():
            self._db.execute("DELETE FROM gaps WHERE last_seen < ?", [now(GAP_DAYS)])
            for message, more in times.items():
                self._db.execute(
                    "INSERT INTO gaps VALUES (?, ?, ?) ON CONFLICT (message) "
                    "DO UPDATE SET times = gaps.times + excluded.times, last_seen = ?",
                    [message, more, seen, seen],
                )
            self._db.execute(
                "DELETE FROM gaps WHERE message NOT IN (SELECT message FROM gaps "
                "ORDER BY last_seen = ? DESC, times DESC, last_seen DESC LIMIT ?)",
                [seen, MAX_GAPS],
            )

    def gaps(self) -> list[Gap]:
        """The most frequent first."""
        rows = self._db.execute(
            "SELECT message, times, last_seen FROM gaps WHERE last_seen >= ? "
            "ORDER BY times DESC, last_seen DESC, message",
            [now(GAP_DAYS)],
        )
        return list(map(Gap._make, rows))

    def drop_gaps(self, messages: list[str]) -> None:
        """And those that have expired. Left for next time if the store can't be written now."""
        db, oldest = self._db, now(GAP_DAYS)
        if messages or db.value("SELECT 1 FROM gaps WHERE last_seen < ?", [oldest]):
            with suppress(WhyerrError), db.waiting_at_most(0), db.transaction():
                db.execute("DELETE FROM gaps WHERE last_seen < ?", [oldest])
                for message in messages:
                    db.execute("DELETE FROM gaps WHERE message = ?", [message])
