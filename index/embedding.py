"""The stored vectors, and the work of making the missing ones."""

import os
import sys
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from index.encoder import Encoder, Vectors
from index.entry import full_text, heading
from index.lookup import Lookup
from index.record import Record
from index.store import Store

_STORED = np.dtype("<f2")
# Also the most work that Ctrl-C has to wait for, or that a crash loses, on each thread.
_CHARACTERS_PER_BATCH = 24_000
_PAGE = 1000

# The entries that wait for a text's vectors, and a record that has this text, by the text's hash.
Batch = dict[int, tuple[list[int], Record]]


def count_waiting(store: Store) -> int:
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


def embed_waiting(store: Store, encoder: Encoder, model: str) -> Iterator[int]:
    """Embed what has no vector, saving as it goes. Yields the number of entries in each batch."""
    threads = min(8, os.cpu_count() or 1)
    running: deque[tuple[Batch, Future[list[Vectors]]]] = deque()
    with ThreadPoolExecutor(threads, initializer=_yield_to_questions) as pool:
        try:
            for batch in _batches(store, model):
                running.append((batch, pool.submit(_encode, encoder, batch)))
                if len(running) > threads:
                    yield _save(store, model, *running.popleft())
            while running:
                yield _save(store, model, *running.popleft())
        finally:
            pool.shutdown(cancel_futures=True)


def load_vectors(
    store: Store, *, documented: bool, since: int
) -> tuple[NDArray[np.int64], NDArray[np.float16]]:
    """The vectors attached after generation `since`, with their entries, in entry order."""
    rows = store.db.execute(
        "SELECT number, count, data FROM entries CROSS JOIN vectors USING (text_hash) "
        "WHERE embedded > ? AND documented = ? AND model = ?",
        [since, documented, store.setting("model")],
    )
    numbers, data = [], bytearray()
    for number, count, blob in rows:
        numbers += [number] * count
        data += blob
    entries = np.array(numbers, dtype=np.int64)
    order = np.argsort(entries, kind="stable")
    vectors = np.frombuffer(data, _STORED).reshape(len(numbers), -1 if numbers else 0)
    return entries[order], vectors[order]


def _yield_to_questions() -> None:
    if sys.platform == "linux":  # Only there is a priority the thread's own.
        os.nice(10)


def _batches(store: Store, model: str) -> Iterator[Batch]:
    """Documented entries first, as questions need them most, and of those the newest."""
    lookup = Lookup(store.db)
    for documented in (True, False):
        before = 2**62
        while page := store.db.execute(
            "SELECT number, text_hash FROM entries WHERE embedded IS NULL AND documented = ? "
            "AND number < ? ORDER BY number DESC LIMIT ?",
            [documented, before, _PAGE],
        ).fetchall():
            before = page[-1][0]
            batch: Batch = {}
            size = 0
            for number, text_hash in page:
                if record := lookup.record_of(number):
                    batch.setdefault(text_hash, ([], record))[0].append(number)
                    size += len(full_text(record))
                if size >= _CHARACTERS_PER_BATCH:
                    yield batch
                    batch, size = {}, 0
            if batch:
                yield batch
            if store.setting("model") != model:
                return


def _encode(encoder: Encoder, batch: Batch) -> list[Vectors]:
    passages = [_passages(encoder, record) for _, record in batch.values()]
    vectors = encoder.encode([text for texts in passages for text in texts], "document")
    return np.split(vectors, np.cumsum([len(texts) for texts in passages])[:-1])


def _passages(encoder: Encoder, record: Record) -> list[str]:
    """The whole text; and where the model would cut off its end, that end again."""
    whole = full_text(record)
    if len(whole) < 400 or len(record.prose) < 2 or not encoder.cuts_off(whole):
        return [whole]
    return [whole, "\n".join([heading(record)[:300], *(record.solutions or record.prose[1:])])]


def _save(store: Store, model: str, batch: Batch, encoded: Future[list[Vectors]]) -> int:
    results = encoded.result()
    with store.changing() as generation:
        still_ours = store.setting("model") == model
        for (text_hash, (entries, _)), vectors in zip(batch.items(), results, strict=True):
            row = [model, text_hash, len(vectors), vectors.astype(_STORED).tobytes()]
            store.db.execute("INSERT OR IGNORE INTO vectors VALUES (?, ?, ?, ?)", row)
            for entry in entries if still_ours else []:
                store.db.execute(
                    "UPDATE entries SET embedded = ? WHERE number = ? AND embedded IS NULL",
                    [generation, entry],
                )
    return sum(len(entries) for entries, _ in batch.values())
