"""The stored vectors, by model and by the hash of their text."""

from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import NDArray

from index.store import settings
from index.store.changes import Store
from index.store.fixes import FIXED_ENTRIES
from index.store.rows import parsing

Vectors = NDArray[np.float32]
_STORED = np.dtype("<f2")


def count_unembedded(store: Store) -> int:
    return int(store.db.value("SELECT count(*) FROM entries WHERE embedded IS NULL"))


def use_model(store: Store, model: str) -> None:
    """Make `model` the index's own. Another model's vectors are kept, so going back is free."""
    with store.changing() as generation:
        if store.setting("model") != model:
            store.set_setting("model", model)
            store.set_setting(settings.VECTORS_SEGMENT, None)
            store.db.execute(
                "UPDATE entries SET embedded = (SELECT ? FROM vectors "
                "WHERE vectors.text_hash = entries.text_hash AND model = ?) "
                "WHERE EXISTS (SELECT 1 FROM vectors)",
                [generation, model],
            )


def revision(store: Store, model: str) -> str | None:
    """Return the model's revision that made the stored vectors. Format 1 didn't record it."""
    found: str | None = (store.setting("revisions") or {}).get(model)
    return found


def use_revision(store: Store, model: str, new: str | None) -> None:
    """Record the model's revision, and drop another's vectors, which would not mix with it."""
    with store.changing():
        if new in (None, old := revision(store, model)):
            return
        store.set_setting("revisions", {**(store.setting("revisions") or {}), model: new})
        if old:
            store.db.execute("DELETE FROM vectors WHERE model = ?", [model])
        if old and store.setting("model") == model:
            store.db.execute("UPDATE entries SET embedded = NULL")
            store.set_setting(settings.VECTORS_SEGMENT, None)


def count_embedded_since(store: Store, generation: int) -> int:
    return int(store.db.value("SELECT count(*) FROM entries WHERE embedded > ?", [generation]))


def waiting_entries(
    store: Store, documented: bool, before: int, limit: int
) -> list[tuple[int, int]]:
    """Return the number and text hash of entries without a vector, the newest first."""
    return store.db.execute(
        "SELECT number, text_hash FROM entries WHERE embedded IS NULL AND documented = ? "
        "AND number < ? ORDER BY number DESC LIMIT ?",
        [documented, before, limit],
    ).fetchall()


def vectors_of(store: Store, model: str, text_hash: int) -> Vectors | None:
    sql = "SELECT count, data FROM vectors WHERE text_hash = ? AND model = ?"
    row = store.db.execute(sql, [text_hash, model]).fetchone()
    return np.frombuffer(row[1], _STORED).reshape(row[0], -1).astype(np.float32) if row else None


def fill_vectors(store: Store, model: str, find: Callable[[int, int], Vectors | None]) -> None:
    """Give waiting entries the vectors that `find` has for (entry, hash), without embedding."""
    with store.changing() as generation:
        use_model(store, model)
        sql = "SELECT number, text_hash FROM entries WHERE embedded IS NULL"
        for entry, text_hash in store.db.execute(sql).fetchall():
            if (vectors := find(entry, text_hash)) is not None:
                _save(store, model, text_hash, vectors, [entry], generation)


def save_vectors(
    store: Store, model: str, text_hash: int, vectors: Vectors, entries: Iterable[int]
) -> None:
    """Store a text's vectors, which the index's model made, and give them to these entries."""
    with store.changing() as generation:
        sql = "SELECT 1 FROM entries WHERE number = ?"
        # Without an entry, the text may be that of a fix which was erased meanwhile.
        if entries := [entry for entry in entries if store.db.value(sql, [entry])]:
            _save(store, model, text_hash, vectors, entries, generation)


def _save(
    store: Store, model: str, text_hash: int, vectors: Vectors, entries: list[int], generation: int
) -> None:
    row = [model, text_hash, len(vectors), vectors.astype(_STORED).tobytes()]
    store.db.execute("INSERT OR IGNORE INTO vectors VALUES (?, ?, ?, ?)", row)
    for entry in entries:
        sql = "UPDATE entries SET embedded = ? WHERE number = ? AND embedded IS NULL"
        store.db.execute(sql, [generation, entry])


def load_vectors(
    store: Store, *, documented: bool, since: int, with_fixes: bool = False
) -> tuple[NDArray[np.int64], NDArray[np.float16]]:
    """Return the entries that were embedded after generation `since`, sorted, and their vectors.

    Entries that have fixes are all included if `with_fixes`, and else all left out.
    """
    select = (
        "SELECT number, count, data FROM entries CROSS JOIN vectors USING (text_hash) "
        "WHERE documented = ?2 AND model = ?3 AND "
    )
    sql = f"{select} embedded > ?1 AND number NOT IN {FIXED_ENTRIES}"
    if with_fixes:
        sql += f" UNION ALL {select} number IN {FIXED_ENTRIES}"
    rows = store.db.execute(sql, [since, documented, store.setting("model")])
    numbers, data = [], bytearray()
    with parsing():
        for number, count, blob in rows:
            numbers += [number] * min(count, len(blob))
            data += blob
        entries = np.array(numbers, dtype=np.int64)
        vectors = np.frombuffer(data, _STORED).reshape(len(numbers), -1 if numbers else 0)
    order = np.argsort(entries, kind="stable")
    return entries[order], vectors[order]
