"""Nearest vectors, on FAISS: search compressed codes, then rescore the best exactly."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from index.embedding import Vectors
from index.entry import Hits
from index.search.templates import Mask

# Product quantisation needs training, and a flat search is quick below this many vectors.
_COMPRESS_FROM = 2048
# From here on, vectors are sorted into clusters, and only the nearest clusters are searched. A
# question lies far from all records, so searching fewer than these loses true neighbours.
_CLUSTER_FROM, _CLUSTERS, _CLUSTERS_SEARCHED = 40_000, 512, 192
_CLOSE_CLUSTERS = 48
_TRAINING_SAMPLE = 20_000
_RESCORED, _RESCORED_FOR_EACH = 100, 10  # The best by their codes; fewer where few hits are wanted.
# A filter that passes no more rows than this is searched exactly, which is then quicker too.
_EXACT_UP_TO = 1000


def _faiss() -> Any:
    import faiss  # A third of a second, which an index without vectors never pays.

    faiss.omp_set_num_threads(1)  # Holds for the calling thread only.
    return faiss


@cache
def _float16_codec(width: int) -> Any:
    """Return a codec that widens to float32 three times as fast as NumPy does."""
    faiss = _faiss()
    return faiss.ScalarQuantizer(width, faiss.ScalarQuantizer.QT_fp16)


@dataclass(frozen=True)
class VectorIndex:
    entries: NDArray[np.int64]  # Sorted. A long record has two rows.
    vectors: NDArray[np.float16]
    # All vectors of a model point much the same way. Without that shared part the codes spend their
    # bits on what differs, and distances between unit vectors still rank as cosines do.
    centre: Vectors
    codes: Any

    @classmethod
    def build(cls, entries: NDArray[np.int64], vectors: NDArray[np.float16], *, flat: bool) -> Self:
        count, width = vectors.shape
        sample = vectors[:: max(1, count // _TRAINING_SAMPLE)].astype(np.float32)
        centre = sample.mean(axis=0)
        kind = "SQfp16"
        if not flat and count >= _COMPRESS_FROM and width % 2 == 0:
            kind = f"IVF{_CLUSTERS}," * (count >= _CLUSTER_FROM) + f"PQ{width // 2}x4fs"
        codes = _faiss().index_factory(width, kind)
        codes.train(sample - centre)
        for start in range(0, count, 16384):
            codes.add(vectors[start : start + 16384].astype(np.float32) - centre)
        return cls(entries, vectors, centre, codes)

    def save(self, folder: Path, name: str) -> None:
        for part in ("entries", "vectors", "centre"):
            np.save(folder / f"{name}.{part}.npy", getattr(self, part))
        (folder / f"{name}.faiss").write_bytes(_faiss().serialize_index(self.codes))

    @classmethod
    def open(cls, folder: Path, name: str) -> Self:
        entries, vectors, centre = (
            np.asarray(np.load(folder / f"{name}.{part}.npy", mmap_mode="r"))
            for part in ("entries", "vectors", "centre")
        )
        faiss = _faiss()
        codes = faiss.read_index(str(folder / f"{name}.faiss"), faiss.IO_FLAG_MMAP_IFC)
        return cls(entries, vectors, centre, codes)

    def search(
        self, query: Vectors, limit: int, allowed: Mask | None, *, only_close: bool = False
    ) -> Hits:
        """Return the nearest entries. With `only_close`, one that is far away may be missed."""
        faiss = _faiss()
        parameters = faiss.SearchParameters()
        if isinstance(self.codes, faiss.IndexIVF):
            clusters = _CLOSE_CLUSTERS if only_close else _CLUSTERS_SEARCHED
            parameters = faiss.SearchParametersIVF(nprobe=clusters)
        if allowed is not None:
            passing = allowed[self.entries]
            count = np.count_nonzero(passing)
            if count <= _EXACT_UP_TO:
                return self._best(query, np.flatnonzero(passing), limit)
            bitmap = np.packbits(passing, bitorder="little")
            selector = faiss.IDSelectorBitmap(len(bitmap), faiss.swig_ptr(bitmap))
            parameters.sel = selector
            if count < 0.9 * len(passing) and isinstance(self.codes, faiss.IndexIVF):
                parameters.nprobe = _CLUSTERS  # What a filter passes may lie in any cluster.
        exact_codes = isinstance(self.codes, faiss.IndexScalarQuantizer)
        rescored = min(_RESCORED, _RESCORED_FOR_EACH * limit)
        wanted = 2 * limit if exact_codes else max(rescored, 4 * limit)
        _, rows = self.codes.search((query - self.centre)[None], wanted, params=parameters)
        return self._best(query, rows[rows >= 0], limit)

    def cosines(self, query: Vectors, entries: Collection[int]) -> Hits:
        """Return the cosine for each of these entries that has a row here."""
        wanted = np.fromiter(entries, dtype=np.int64)
        first, end = self.entries.searchsorted(wanted), self.entries.searchsorted(wanted, "right")
        rows = np.concatenate([first[end > first], end[end > first + 1] - 1])
        return self._best(query, rows, len(rows))

    def _best(self, query: Vectors, rows: NDArray[np.intp], limit: int) -> Hits:
        if not len(rows):
            return {}
        vectors = _float16_codec(len(query)).decode(self.vectors[rows].view(np.uint8))
        cosines = np.einsum("ij,j->i", vectors, query)  # BLAS would wake its threads for this.
        order = (-cosines).argsort()[: 2 * limit]
        hits: Hits = {}
        for entry, cosine in zip(
            self.entries[rows[order]].tolist(), cosines[order].tolist(), strict=True
        ):
            if len(hits) < limit:
                hits.setdefault(entry, cosine)
        return hits
