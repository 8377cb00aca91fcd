"""Making and dropping entries: what the search structures index."""

from index.entry import language_of, package_of
from index.names import keys_of
from index.record import Record
from index.searched_text import full_text
from index.store.database import Database
from index.store.fixes import FIXED_ENTRIES, with_fixes
from index.store.rows import details_of, hash64, other_codes_of
from index.text.template import short_class, wording


def entry_for(
    db: Database, record: Record, path: str, model: str | None, generation: int, text_hash: int = 0
) -> int:
    """Return the number of the record's entry, making that if it is new.

    Given a `text_hash`, the entry gets that text's vectors instead of its own.
    """
    record = with_fixes(db, record)
    details = details_of(record)
    # Two sections of a document are no copies of each other, whatever message they quote. Nor is
    # the team's own record a copy of one that it stands in for.
    stands_alone = record.source == "team" or (details and record.provenance.kind.is_document)
    family = hash64(
        record.repo.lower(), record.id if stands_alone else wording(record.error_message)
    )
    text_hash = text_hash or hash64(full_text(record))
    columns = [
        record.repo,
        short_class(record.error_class or ""),
        record.error_code or "",
        language_of(path),
        package_of(path),
        record.severity or "",
        "\n".join(record.tags or []).lower(),
        record.documented,
        text_hash,
    ]
    keys = keys_of(record)
    more = [details, *keys, *(f"{record.id} {fix.text}" for fix in record.team_fixes)]
    identity = hash64(record.error_message, *map(str, columns), *filter(None, more))
    sql = "SELECT number FROM entries WHERE family = ? AND identity = ?"
    if number := db.value(sql, [family, identity]):
        return int(number)
    sql = "SELECT 1 FROM vectors WHERE text_hash = ? AND model = ?"
    embedded = generation if model and db.value(sql, [text_hash, model]) else None
    cursor = db.execute(
        "INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [family, identity, *columns, embedded, record.error_message],
    )
    number = cursor.lastrowid or 0
    if details:
        db.execute("INSERT INTO entry_details VALUES (?, ?)", [number, details])
    for code in [*other_codes_of(record), *keys]:  # A key has a space, so it passes for no code.
        db.execute("INSERT OR IGNORE INTO entry_codes VALUES (?, ?)", [code, number])
    return number


def drop_if_unused(db: Database, entry: int, generation: int, *, with_vectors: bool) -> None:
    """Delete an entry that no record has any more, and leave a tombstone for the segments."""
    if db.value("SELECT 1 FROM records WHERE entry = ? LIMIT 1", [entry]):
        return
    if with_vectors:
        text_hash = db.value("SELECT text_hash FROM entries WHERE number = ?", [entry])
        others = "SELECT 1 FROM entries WHERE text_hash = ? AND number != ? AND number IN "
        if not db.value(others + FIXED_ENTRIES, [text_hash, entry]):
            db.execute("DELETE FROM vectors WHERE text_hash = ?", [text_hash])
    db.execute("DELETE FROM entries WHERE number = ?", [entry])
    db.execute("INSERT INTO tombstones VALUES (?, ?)", [entry, generation])
