"""The index, as one question sees it."""

from collections.abc import Callable
from dataclasses import dataclass

from index.entry import Filter
from index.reader import Encoder, Lookup, Snapshot
from index.record import Record


@dataclass(frozen=True)
class IndexView:
    snapshot: Snapshot
    lookup: Lookup
    filter: Filter
    encoder: Callable[[], Encoder | None]  # Called only for a vector search, as loading is slow.

    def permitted_record(self, id_: str) -> Record | None:
        """Return the record, unless it is unknown or outside the filter's repos."""
        record, repos = self.lookup.record(id_), {repo.lower() for repo in self.filter.repos}
        return record if record and (not repos or record.repo.lower() in repos) else None
