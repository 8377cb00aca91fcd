"""The index, as one question sees it."""

from collections.abc import Callable
from dataclasses import dataclass

from index.entry import Filter
from index.reader import Encoder, Lookup, Snapshot


@dataclass(frozen=True)
class IndexView:
    search: Snapshot
    lookup: Lookup
    only: Filter
    encoder: Callable[[], Encoder | None]  # Called only when meaning is needed: loading is slow.
