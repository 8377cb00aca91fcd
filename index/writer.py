"""Changing an index: its records, its settings and its vectors."""

from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from index import backup
from index.embedding import DEFAULT_MODEL, DEFAULT_REVISION, Vectors, backfill
from index.embedding.loading import canonical_name
from index.errors import NoIndex, WhyerrError
from index.handle import Index
from index.provenance import Origin, Provenance
from index.record import Record
from index.store import Changes, vectors
from index.store.row_ids import RowIds
from index.store.settings import OLD_DOCUMENTS
from index.store.team import GAP_DAYS, MAX_GAPS, Team, now

__all__ = ["GAP_DAYS", "MAX_GAPS", "OLD_DOCUMENTS", "Changes", "Writer", "now"]


class Writer:
    """Each call is one transaction. `Index.refresh` makes the changes searchable."""

    def __init__(self, index: Index) -> None:
        self._index = index

    @property
    def team(self) -> Team:
        """The fixes, votes and gaps."""
        return self._index.team

    def transaction(self) -> AbstractContextManager[int]:
        """Make the calls inside it one transaction."""
        return self._index.store.changing()

    def add(
        self, records: Iterable[Record], provenance: Provenance, taken_ids: set[str] | None = None
    ) -> Changes:
        """Add or update records, giving each this provenance whatever its own fields claim.

        Calls that share `taken_ids` never give two different rows the same derived id.
        """
        store = self._index.store
        with store.changing():
            if provenance.kind.origin is Origin.ADDED:
                RowIds(store.db, taken_ids).assign(records := list(records), provenance)
            return store.add(records, provenance)

    def replace(self, records: Sequence[Record], provenance: Provenance) -> Changes:
        """Add records, and remove all others that have this provenance's key."""
        return self._index.store.replace(records, provenance)

    def prune(
        self,
        provenance: Provenance,
        successor: Callable[[Record], str | None],
        kept: Collection[str] = (),
    ) -> Changes:
        """Remove a key's records, except the ids `kept`. Feedback moves to each `successor`."""
        return self._index.store.prune(provenance, successor, kept)

    def remove(self, ids: Iterable[str], *, with_fixes: bool = False) -> list[str]:
        """Remove records, and return the ids that existed."""
        removed = self._index.store.remove(ids, with_fixes=with_fixes)
        self.team.finish_erasing()
        return removed

    def keys(self, origin: Origin) -> list[str]:
        """Return the provenance keys that have records of this origin."""
        return self._index.store.keys(origin)

    def records_from(self, provenance: Provenance) -> Iterator[Record]:
        return self._index.store.records_from(provenance)

    def set_setting(self, key: str, value: Any) -> None:
        self._index.store.set_setting(key, value)

    def sync_states(self) -> dict[str, dict[str, Any]]:
        """Return what `set_synced_repo` stored for each repository."""
        return self._index.store.synced_repos()

    def set_synced_repo(self, repo: str, state: dict[str, Any] | None) -> None:
        """Remember a repository's state for the next sync. Removing a record resets it."""
        self._index.store.set_synced_repo(repo, state)

    def set_mirror(self, repos: Iterable[str], location: str) -> None:
        """Make these repositories' synced records link to the site at `location`."""
        self._index.store.set_mirror(repos, location)

    def embed(self, *, wait: bool = True) -> Generator[int, None, None]:
        """Embed what has no vector, yielding the size of each saved batch. Safe to stop anywhere.

        What another node is embedding is left to it, and waited for if `wait` is set.
        """
        store, model = self._index.store, self._index.model
        if count := vectors.count_unembedded(store):
            encoder = self._index.encoders.for_embedding(store, model, count)
            yield from backfill.embed_waiting(store, encoder, model, wait=wait)

    def import_default_vectors(self, load: Callable[[], Mapping[int, Vectors]]) -> None:
        """Store the default model's vectors, by their text's hash, if the index uses that model."""
        store, model = self._index.store, self._index.model
        if model == DEFAULT_MODEL and vectors.revision(store, model) in (None, DEFAULT_REVISION):
            vectors.use_revision(store, DEFAULT_MODEL, DEFAULT_REVISION)
            known = load()
            vectors.fill_vectors(store, model, lambda _, text_hash: known.get(text_hash))

    def save_requested_model(self) -> None:
        """Record the model that the index was opened with, for when embedding is left for later."""
        if model := self._index.requested_model:
            vectors.use_model(self._index.store, model)

    def switch_model(self, model: str) -> None:
        self._index.encoders.switch(self._index.store, canonical_name(model))

    def back_up(self, folder: Path) -> None:
        """Write a consistent copy, ready to serve, while others read and write this index."""
        backup.back_up(self._index.store.db, folder)

    def upload(self, folder: Path) -> None:
        """Fill this index's shared store with all that the index in `folder` holds."""
        try:
            original = Index(folder, read_only=True)
        except NoIndex:
            raise WhyerrError(f"There is no index in {folder} to upload. Check the path.") from None
        backup.upload(original.store, self._index.store)
        self._index.catch_up()
        self._index.derive_if_old()
