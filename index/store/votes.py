"""Votes on records and on fixes.

A voter is kept as a hash, salted with the id of what it voted on, so that its votes can't be strung
together. A vote that has moved to another record or fix has its salt before that hash.
"""

import hashlib
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from index.store.database import Database

EXPORT_KEY = "whyerrVotes"
_HASH = 32  # Characters.


class _Exported(BaseModel):
    fix: str = ""  # Empty for a vote on the record itself.
    voter: str = Field(min_length=_HASH, max_length=1000)
    helpful: bool


def cast(db: Database, record_id: str, fix_id: str, voter: str, helpful: bool) -> None:
    """Store a vote, replacing this voter's earlier one."""
    subject = "record_id = ? AND fix_id = ?"
    salts = db.execute(
        f"SELECT DISTINCT substr(voter, 1, length(voter) - {_HASH}) FROM votes "
        f"WHERE {subject} AND length(voter) > {_HASH}",
        [record_id, fix_id],
    )
    for (salt,) in salts.fetchall():
        earlier = [record_id, fix_id, salt + _hash(salt, voter)]
        db.execute(f"DELETE FROM votes WHERE {subject} AND voter = ?", earlier)
    db.execute(
        "INSERT INTO votes VALUES (?, ?, ?, ?) "
        "ON CONFLICT (record_id, fix_id, voter) DO UPDATE SET helpful = excluded.helpful",
        [record_id, fix_id, _hash(fix_id or record_id, voter), int(helpful)],
    )


def move(db: Database, old_id: str, new_id: str) -> None:
    """Move a record's votes, and those on its fixes, to another record."""
    db.execute(
        "UPDATE OR IGNORE votes SET record_id = ?2, voter = CASE WHEN fix_id = '' AND "
        f"length(voter) = {_HASH} THEN ?1 || voter ELSE voter END WHERE record_id = ?1",
        [old_id, new_id],
    )
    db.execute("DELETE FROM votes WHERE record_id = ?", [old_id])


def move_on_fix(db: Database, old_id: str, record_id: str, new_id: str) -> None:
    """Move one fix's votes to another fix or another record."""
    db.execute(
        "UPDATE OR IGNORE votes SET record_id = ?2, fix_id = ?3, voter = CASE WHEN ?1 != ?3 AND "
        f"length(voter) = {_HASH} THEN ?1 || voter ELSE voter END WHERE fix_id = ?1",
        [old_id, record_id, new_id],
    )


def voted_ids(db: Database) -> set[str]:
    return {id_ for (id_,) in db.execute("SELECT DISTINCT record_id FROM votes")}


def exported(db: Database, record_id: str) -> list[dict[str, Any]]:
    sql = "SELECT fix_id, voter, helpful FROM votes WHERE record_id = ? ORDER BY fix_id, voter"
    return [
        _Exported(fix=fix, voter=voter, helpful=helpful).model_dump(exclude_defaults=True)
        for fix, voter, helpful in db.execute(sql, [record_id])
    ]


def restore(db: Database, record_id: str, votes: Any, fix_ids: set[str]) -> int:
    """Add an export's votes on the record and on these fixes. Return how many are new."""
    count = 0
    for item in votes if isinstance(votes, list) else []:
        with suppress(ValidationError):
            vote = _Exported.model_validate(item)
            if not vote.fix or vote.fix in fix_ids:
                row = [record_id, vote.fix, vote.voter, int(vote.helpful)]
                count += db.execute("INSERT OR IGNORE INTO votes VALUES (?, ?, ?, ?)", row).rowcount
    return count


def _hash(salt: str, voter: str) -> str:
    return hashlib.sha256(f"{salt}\0{voter}".encode(errors="replace")).hexdigest()[:_HASH]
