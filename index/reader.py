"""Reading an index. This is all that `rag` sees of it."""

from collections.abc import Iterator
from typing import Any

from index.embedding import Encoder, Vectors
from index.handle import Index
from index.provenance import HANDBOOK
from index.record import Record
from index.search.snapshot import Snapshot
from index.store import vectors
from index.store.inventory import Family, Holding
from index.store.lookup import Lookup
from index.text.characters import well_formed

__all__ = ["Encoder", "Lookup", "Reader", "Snapshot", "Vectors"]


class Reader:
    def __init__(self, index: Index) -> None:
        self._index = index

    @property
    def snapshot(self) -> Snapshot:
        """The search structures, as of the last `Index.refresh`."""
        return self._index.snapshot

    @property
    def lookup(self) -> Lookup:
        """The queries on the store: records, entries, places and counts."""
        return self._index.lookup

    def record(self, id_: str) -> Record | None:
        return self._index.read(lambda: self.lookup.record(well_formed(id_)))

    def export(self) -> Iterator[str]:
        """Yield every record as a line of JSON, with its provenance, fixes and votes."""
        with self._index.detect_corruption():
            yield from self.lookup.export()

    def inventory(self) -> list[Holding]:
        """Return how many records each project has from each source."""
        return self._index.read(lambda: self._index.inventory.holdings())

    def browse(self, repo: str, source: str, offset: int, limit: int) -> list[Record]:
        """Return some of the records that a row of `inventory` counts, documented ones first."""
        return self._index.inventory.records(repo, source, offset, limit)

    def families(self) -> list[Family]:
        """Return each `backgroundTag` with its number of records, the largest first."""
        return self._index.inventory.families()

    @property
    def has_handbook(self) -> bool:
        return self._index.store.has_records(HANDBOOK)

    def setting(self, key: str) -> Any:
        """Return what `Writer.set_setting` stored, or None."""
        return self._index.store.setting(key)

    def synced_repos(self) -> dict[str, dict[str, Any]]:
        """Return ErrLookup's listing of each repository that was synced."""
        return {repo: state["row"] for repo, state in self._index.store.synced_repos().items()}

    @property
    def model(self) -> str:
        return self._index.model

    @property
    def revision(self) -> str | None:
        """The model's revision, which is recorded with the first vector."""
        return vectors.revision(self._index.store, self.model)

    def encoder(self, model: str) -> Encoder:
        """Return the model's encoder, downloading and exporting it if need be."""
        return self._index.encoders.load(self._index.store, model)

    def loaded_encoder(self, model: str) -> Encoder | None:
        """Return the model's encoder if it is in memory already."""
        return self._index.encoders.loaded(self._index.store, model)

    def model_is_prepared(self) -> bool:
        """Return whether `encoder` would take only a second or so."""
        return self._index.encoders.is_prepared(self._index.store, self.model)

    def count_unembedded(self) -> int:
        """Return how many entries have no vector yet."""
        return vectors.count_unembedded(self._index.store)
