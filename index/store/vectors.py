"""The stored vectors, by model and by the hash of their text."""

from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import NDArray

from index.embedding import Vectors
from index.store.changes import Store
from index.store.fixes import FIXED_ENTRIES
from index.store.rows import parsing

_STORED = np.dtype("<f2")


def count_unembedded(store: Store) -> int:
    return int(store.db.value("SELECT count(*) FROM entries WHERE embedded IS NULL"))


def use_model(store: Store, model: str) -> None:
    """Make `model` the index's own. Another model's vectors are kept, so going back is free."""
    with store.changing() as generation:
        if store.setting("model") != model:
            store.set_setting("model", model)
            store.set_setting("base:vectors", None)
            store.db.execute(
                "UPDATE entries SET embedded = (SELECT ? FROM vectors "
                "WHERE vectors.text_hash = entries.text_hash AND model = ?) "
                "WHERE EXISTS (SELECT 1 FROM vectors)",
                [generation, model],
            )


def revision(store: Store, model: str) -> str | None:
    """Of the model, as its vectors here were made. An index of format 1 didn't record it."""
    found: str | None = (store.setting("revisions") or {}).get(model)
    return found


def use_revision(store: Store, model: str, new: str | None) -> None:
    """Vectors of another revision are dropped: they would not mix with the new ones."""
    with store.changing():
        if new in (None, old := revision(store, model)):
            return
        store.set_setting("revisions", {**(store.setting("revisions") or {}), model: new})
        if old:
            store.db.execute("DELETE FROM vectors WHERE model = ?", [model])
        if old and store.setting("model") == model:
            store.db.execute("UPDATE entries SET embedded = NULL")
            store.set_setting("base:vectors", None)


def count_embedded_since(store: Store, generation: int) -> int:
    return int(store.db.value("SELECT count(*) FROM entries WHERE embedded > ?", [generation]))


def waiting_entries(
    store: Store, documented: bool, before: int, limit: int
) -> list[tuple[int, int]]:
    """Entries without a vector, the newest first, each with its text's hash."""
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
                _insert(store, model, text_hash, vectors)
                _attach(store, entry, generation)


def save_vectors(
    store: Store, model: str, text_hash: int, vectors: Vectors, entries: Iterable[int]
) -> None:
    """Keep a text's vectors, and give them to these entries if the model is still the index's."""
    with store.changing() as generation:
        sql = "SELECT 1 FROM entries WHERE number = ?"
        entries = [entry for entry in entries if store.db.value(sql, [entry])]
        if not entries:  # The text may be that of a fix which was erased meanwhile.
            return
        _insert(store, model, text_hash, vectors)
        for entry in entries if store.setting("model") == model else []:
            _attach(store, entry, generation)


def _insert(store: Store, model: str, text_hash: int, vectors: Vectors) -> None:
    row = [model, text_hash, len(vectors), vectors.astype(_STORED).tobytes()]
    store.db.execute("INSERT OR IGNORE INTO vectors VALUES (?, ?, ?, ?)", row)


def _attach(store: Store, entry: int, generation: int) -> None:
    sql = "UPDATE entries SET embedded = ? WHERE number = ? AND embedded IS NULL"
    store.db.execute(sql, [generation, entry])


def load_vectors(
    store: Store, *, documented: bool, since: int, with_fixes: bool = False
) -> tuple[NDArray[np.int64], NDArray[np.float16]]:
    """The vectors attached after generation `since`, with their entries, in entry order.

    Of the entries that have fixes it gives all, or none.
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
