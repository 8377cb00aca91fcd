"""The work of making the missing vectors."""

import os
import sys
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from index.encoder import Encoder, Vectors
from index.record import Record
from index.store import Store
from index.store.lookup import Lookup
from index.store.vectors import save_vectors, waiting_entries
from index.text.searched import full_text, heading

# Also the most work that Ctrl-C has to wait for, or that a crash loses, on each thread.
_CHARACTERS_PER_BATCH = 24_000
_PAGE = 1000

# The entries that wait for a text's vectors, and a record that has this text, by the text's hash.
Batch = dict[int, tuple[list[int], Record]]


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


def _yield_to_questions() -> None:
    if sys.platform == "linux":  # Only there is a priority the thread's own.
        os.nice(10)


def _batches(store: Store, model: str) -> Iterator[Batch]:
    """Documented entries first, as questions need them most, and of those the newest."""
    lookup = Lookup(store.db)
    for documented in (True, False):
        before = 2**62
        while page := waiting_entries(store, documented, before, _PAGE):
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
    with store.changing():
        for (text_hash, (entries, _)), vectors in zip(batch.items(), results, strict=True):
            save_vectors(store, model, text_hash, vectors, entries)
    return sum(len(entries) for entries, _ in batch.values())
