"""Embedding the entries that have no vector. The nodes of one store share the work."""

import os
import sys
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from index.cores import usable_cores
from index.embedding import Encoder, Vectors
from index.embedding.encoders import revision_of
from index.record import Record
from index.searched_text import full_text, heading
from index.store import Store
from index.store.lookup import Lookup
from index.store.vectors import revision, save_vectors, vectors_of, waiting_entries

# Also the most work that Ctrl-C has to wait for, or that a crash loses, on each thread.
_CHARACTERS_PER_BATCH = 24_000
_READ_AT_ONCE, _CLAIMED_AT_ONCE = 1000, 100
_LOOK_AGAIN_SECONDS = 0.2

Done = list[tuple[int, list[int], Vectors]]  # A text's hash, its entries and its vectors.
Batch = list[tuple[int, list[int], Record]]  # The same, with a record that has this text.


def embed_waiting(
    store: Store, encoder: Encoder, model: str, *, wait: bool = True
) -> Iterator[int]:
    """Embed what has no vector, saving as it goes. Yields the number of entries in each batch."""
    while True:
        work = _Pass(store, model, revision_of(encoder))
        try:
            yield from _embed(work, encoder)
        finally:
            store.db.release(work.jobs)
        if not (wait and work.has_skipped) or work.is_obsolete():
            return
        time.sleep(_LOOK_AGAIN_SECONDS)  # Their node may finish them, or die.
        store.db.catch_up()
        yield 0


class _Pass:
    """One pass through the waiting texts, taking those that nobody else has."""

    def __init__(self, store: Store, model: str, model_revision: str | None) -> None:
        self._store, self._lookup = store, Lookup(store.db)
        self._model, self._revision = model, model_revision
        self.jobs: set[str] = set()
        self.has_skipped = False

    def is_obsolete(self) -> bool:
        """Return whether the index has switched to another model or revision, meanwhile."""
        same_revision = self._revision in (None, revision(self._store, self._model))
        return not (same_revision and self._store.setting("model") == self._model)

    def batches(self) -> Iterator[Batch]:
        batch: Batch = []
        size = 0
        for text_hash, entries in self._texts():
            if record := next(filter(None, map(self._lookup.record_of, entries)), None):
                batch.append((text_hash, entries, record))
                size += len(full_text(record))
            if size >= _CHARACTERS_PER_BATCH:
                yield batch
                batch, size = [], 0
        if batch:
            yield batch

    def _texts(self) -> Iterator[tuple[int, list[int]]]:
        """Claim and yield text hashes with their entries, the documented and the newest first."""
        for documented in (True, False):
            before = 2**62
            while rows := waiting_entries(self._store, documented, before, _READ_AT_ONCE):
                if self.is_obsolete():
                    return
                before = rows[-1][0]
                left: dict[str, tuple[int, list[int]]] = {}
                for number, text_hash in rows:
                    left.setdefault(_job(text_hash), (text_hash, []))[1].append(number)
                while left and (jobs := self._store.db.claim(left, _CLAIMED_AT_ONCE)):
                    self.jobs.update(jobs)
                    yield from self._still_missing(dict(map(left.pop, jobs)))
                self.has_skipped |= bool(left)

    def _still_missing(self, texts: dict[int, list[int]]) -> list[tuple[int, list[int]]]:
        """Reuse the vectors that are stored by now, and return the texts that have none."""
        self._store.db.catch_up()
        stored = {text: vectors_of(self._store, self._model, text) for text in texts}
        known = [(text, texts[text], v) for text, v in stored.items() if v is not None]
        if known:
            self.save(known)
        return [(text, entries) for text, entries in texts.items() if stored[text] is None]

    def save(self, done: Done) -> int:
        """Store the vectors, release their jobs, and return the number of entries."""
        with self._store.changing():
            for text_hash, entries, vectors in [] if self.is_obsolete() else done:
                save_vectors(self._store, self._model, text_hash, vectors, entries)
        jobs = {_job(text_hash) for text_hash, _, _ in done}
        self.jobs -= jobs
        self._store.db.release(jobs)
        return sum(len(entries) for _, entries, _ in done)


def _job(text_hash: int) -> str:
    return f"embed {text_hash}"


def _embed(work: _Pass, encoder: Encoder) -> Iterator[int]:
    threads = min(8, usable_cores())
    running: deque[Future[Done]] = deque()
    with ThreadPoolExecutor(threads, initializer=_lower_priority) as pool:
        try:
            for batch in work.batches():
                running.append(pool.submit(_encode, encoder, batch))
                if len(running) > threads:
                    yield work.save(running.popleft().result())
            while running:
                yield work.save(running.popleft().result())
        finally:
            pool.shutdown(cancel_futures=True)


def _lower_priority() -> None:
    if sys.platform == "linux":  # Only there is a priority the thread's own.
        os.nice(10)


def _encode(encoder: Encoder, batch: Batch) -> Done:
    passages = [_passages(encoder, record) for _, _, record in batch]
    vectors = encoder.encode([text for texts in passages for text in texts], "document")
    each = np.split(vectors, np.cumsum([len(texts) for texts in passages])[:-1])
    return [(text, entries, rows) for (text, entries, _), rows in zip(batch, each, strict=True)]


def _passages(encoder: Encoder, record: Record) -> list[str]:
    """Return the texts to embed: the whole, and its end again if the model would cut that off."""
    whole = full_text(record)
    if len(whole) < 400 or len(record.prose) < 2 or not encoder.cuts_off(whole):
        return [whole]
    return [whole, "\n".join([heading(record)[:300], *(record.solutions or record.prose[1:])])]
