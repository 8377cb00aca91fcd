"""What a team keeps: its fixes, its votes, and the errors that it has no fix for."""

import hashlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from index.errors import Conflict, WhyerrError
from index.provenance import TEAM
from index.record import Record, TeamFix
from index.store import fixes, votes
from index.store.changes import Store
from index.store.settings import has_old_rules
from index.text.masking import mask_message

MAX_GAPS, GAP_DAYS = 1000, 90
MAX_FIXES_PER_RECORD = 200
_SHORT_TIMEOUT = 2.0  # Seconds to wait for a writer, where trying again later costs nothing.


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
    """Reads and writes the feedback. Votes and gaps change no answer, so start no generation."""

    def __init__(self, store: Store) -> None:
        self._store, self._db = store, store.db

    def add_fix(self, record: Record, fix: TeamFix, closes: Iterable[str] = ()) -> str:
        """Store a fix and return its id. If the same fix is there already, return that one's.

        A `record` that the index doesn't have becomes one of the team's own. The gaps that it
        `closes` are dropped. A person who saves an agent's fix as their own confirms it.
        """
        with self._store.changing():
            for message in closes:
                self._db.execute("DELETE FROM gaps WHERE message = ?", [message])
            others = fixes.fixes_of(self._db, record.id)
            for old in others:
                if (old.text, old.author) == (fix.text, fix.author):
                    if old.unconfirmed and not fix.agent:
                        fixes.confirm(self._db, old, fix.at, fix.author)
                    return old.id
            if len(others) >= MAX_FIXES_PER_RECORD:
                raise Conflict(f"This record has {MAX_FIXES_PER_RECORD} fixes. Edit or delete one.")
            if self._db.value("SELECT 1 FROM records WHERE id = ?", [record.id]):
                fixes.insert(self._db, record.id, fix)
                self._store.reindex_fixes(record.id)
            else:
                self._store.add([record.as_teams().with_fixes([fix])], TEAM)
        return fix.id

    def edit_fix(
        self, id_: str, text: str, as_typed: bool, at: str | None
    ) -> tuple[str, TeamFix] | None:
        """Reword a fix, and drop its votes and its confirmation.

        Return its record's id and the old fix, or None.
        """
        with self._store.changing():
            if not (found := fixes.find(self._db, id_)):
                return None
            record_id, old = found
            if text != old.text:
                _check_is_unchanged(old, at, "save yours again to replace it")
                fixes.erase(self._db, [id_])
                changes = {"text": text, "at": _later_than(old.at), "as_typed": as_typed}
                new = old.model_copy(update=changes).with_confirmation(None, None)
                fixes.insert(self._db, record_id, new)
                self._store.reindex_fixes(record_id)
        self.finish_erasing(_SHORT_TIMEOUT)
        return found

    def record_id_of(self, fix_id: str) -> str | None:
        return fixes.record_id_of(self._db, fix_id)

    def confirm_fix(self, id_: str, at: str | None, by: str | None) -> TeamFix | None:
        """Confirm a fix if it is unconfirmed. Return it as it is then, or None."""
        with self._store.changing():
            if not (found := fixes.find(self._db, id_)):
                return None
            fix = found[1]
            _check_is_unchanged(fix, at, "confirm that")
            return fixes.confirm(self._db, fix, now(), by) if fix.unconfirmed else fix

    def delete_fix(self, id_: str, at: str | None) -> bool:
        with self._store.changing():
            if found := fixes.find(self._db, id_):
                _check_is_unchanged(found[1], at, "delete it again")
                fixes.erase(self._db, [id_])
                self._store.reindex_fixes(found[0])
        self.finish_erasing(_SHORT_TIMEOUT)
        return bool(found)

    def finish_erasing(self, timeout: float = 0) -> None:
        with suppress(WhyerrError):  # It is noted in the store, for the next try.
            fixes.finish_erasing(self._db, timeout)

    def vote(self, record_id: str, fix_id: str, at: str | None, voter: str, helpful: bool) -> bool:
        """Store a vote. Return False if the record has no such fix."""
        with self._db.lock_timeout(_SHORT_TIMEOUT), self._db.transaction():
            if fix_id:
                if not (found := fixes.find(self._db, fix_id)) or found[0] != record_id:
                    return False
                _check_is_unchanged(found[1], at, "vote again")
            votes.cast(self._db, record_id, fix_id, voter, helpful)
        return True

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
        """Add to these messages' counts. Past the limit, the rarest earlier gaps are dropped."""
        seen = now()
        with self._db.transaction():
            self._db.execute("DELETE FROM gaps WHERE last_seen < ?", [now(GAP_DAYS)])
            for message, more in times.items():
                if self._db.value("SELECT 1 FROM gaps WHERE message = ?", [dismissal(message)]):
                    continue
                self._db.execute(
                    "INSERT INTO gaps VALUES (?, ?, ?) ON CONFLICT (message) "
                    "DO UPDATE SET times = gaps.times + excluded.times, last_seen = ?",
                    [message, more, seen, seen],
                )
            self._db.execute(
                "DELETE FROM gaps WHERE times AND message NOT IN (SELECT message FROM gaps "
                "WHERE times ORDER BY last_seen = ? DESC, times DESC, last_seen DESC LIMIT ?)",
                [seen, MAX_GAPS],
            )

    def gaps(self) -> list[Gap]:
        """Return the gaps, the most frequent first."""
        rows = self._db.execute(
            "SELECT message, times, last_seen FROM gaps WHERE times AND last_seen >= ? "
            "ORDER BY times DESC, last_seen DESC, message",
            [now(GAP_DAYS)],
        )
        gaps = list(map(Gap._make, rows))
        if has_old_rules(self._db):  # It can't be written, or these would be masked already.
            return [gap._replace(message=mask_message(gap.message)) for gap in gaps]
        return gaps

    def dismiss_gap(self, message: str) -> bool:
        """Erase a gap, and return whether it was there. A row with its hash keeps it away."""
        with self._db.transaction():
            sql = "SELECT 1 FROM gaps WHERE times AND message = ?"
            if is_there := bool(self._db.value(sql, [message])):
                self._db.execute("REPLACE INTO gaps VALUES (?, 0, ?)", [dismissal(message), now()])
                self._db.execute("DELETE FROM gaps WHERE message = ?", [message])
                fixes.scrub(self._db, "gaps")
        self.finish_erasing(_SHORT_TIMEOUT)
        return is_there

    def drop_gaps(self, messages: list[str]) -> None:
        """Delete these gaps and the expired ones, unless the store can't be written just now."""
        db, oldest = self._db, now(GAP_DAYS)
        if messages or db.value("SELECT 1 FROM gaps WHERE last_seen < ?", [oldest]):
            with suppress(WhyerrError), db.lock_timeout(0), db.transaction():
                db.execute("DELETE FROM gaps WHERE last_seen < ?", [oldest])
                for message in messages:
                    db.execute("DELETE FROM gaps WHERE message = ?", [message])


def _check_is_unchanged(fix: TeamFix, at: str | None, then: str) -> None:
    """Raise `Conflict` if the fix has changed since the caller read it with the time `at`."""
    if at is not None and at != fix.at:
        raise Conflict(
            f"Someone has changed this fix meanwhile. Read what it says now, then {then}."
        )


def _later_than(at: str) -> str:
    """Return the time now, or the next millisecond if that is `at`, so that two edits differ."""
    while (time := now()) == at:
        pass
    return time


def dismissal(message: str) -> str:
    """Return the message of the row that keeps a dismissed gap away."""
    return hashlib.sha256(message.encode()).hexdigest()
