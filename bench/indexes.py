"""The indexes that a fit asks, which are kept between runs."""

import shutil
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from index.embedding import Encoder, Role, Vectors
from index.entry import Entry
from index.provenance import ADDED
from index.reader import Lookup
from index.record import Record
from index.store import hash64
from index.store.vectors import fill_vectors, vectors_of
from whyerr.library import Library


class CachingEncoder:
    """Keeps queries' vectors in a file, as encoding is most of a fit's time."""

    def __init__(self, encoder: Encoder, file: Path) -> None:
        self._encoder, self.scale, self._file = encoder, encoder.scale, file
        self._seen: dict[int, Vectors] = {}
        if file.exists():
            with np.load(file) as saved:
                self._seen = dict(zip(saved["hashes"].tolist(), saved["vectors"], strict=True))

    def cuts_off(self, document: str) -> bool:
        return self._encoder.cuts_off(document)

    def encode(self, texts: Sequence[str], role: Role) -> Vectors:
        for text in texts:
            if hash64(text) not in self._seen:
                self._seen[hash64(text)] = self._encoder.encode([text], role)[0]
        return np.array([self._seen[hash64(text)] for text in texts])

    def save(self) -> None:
        np.savez(self._file, hashes=list(self._seen), vectors=np.array(list(self._seen.values())))


class Hiding(Lookup):
    """A look-up that hides some entries and one project, which spares building another index."""

    def __init__(self, lookup: Lookup, numbers: Collection[int | None], repo: str) -> None:
        super().__init__(lookup.db)
        self._numbers, self._repo = numbers, repo

    def entries(self, numbers: Collection[int]) -> list[Entry]:
        found = super().entries(numbers)
        return [e for e in found if e.number not in self._numbers and e.repo != self._repo]


def embedded_index(folder: Path, records: list[Record]) -> Library:
    library = Library.open(folder)
    if not library.reader.lookup.counts()[0]:
        library.writer.add(records, ADDED)
    return embedded(library)


def embedded(library: Library) -> Library:
    sum(library.writer.embed())
    library.index.update_segments()
    return library


def subset(full: Library, folder: Path, records: list[Record], share: float = 1.0) -> Library:
    """Return an index of some of `full`'s records, with this `share` of their vectors."""

    def vectors(_entry: int, text_hash: int) -> Vectors | None:
        kept = abs(text_hash) % 100 < 100 * share
        return vectors_of(full.index.store, full.reader.model, text_hash) if kept else None

    done = folder / f"done-{hash64(*(record.id for record in records))}"
    if not done.exists():
        shutil.rmtree(folder, ignore_errors=True)
        library = Library.open(folder)
        library.writer.add(records, ADDED)
        fill_vectors(library.index.store, full.reader.model, vectors)
        library.index.update_segments()
        done.touch()
    return Library.open(folder)


def copy_of(library: Library, folder: Path) -> Library:
    if not folder.exists():
        library.writer.back_up(folder)
    return Library.open(folder)


def with_handbook(library: Library) -> Library:
    library.add(handbook=True, embed=False)
    return embedded(library)
