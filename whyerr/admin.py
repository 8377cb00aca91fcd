"""Looking after an index as a whole: its status, and rescuing its lost writes."""

from pathlib import Path
from typing import Any

from index import handle
from whyerr.library import Library


def status(library: Library) -> dict[str, Any]:
    index, reader = library.index, library.reader
    records, embedded = reader.lookup.counts()
    facts = {
        "records": records,
        "embedded": embedded,
        "model": reader.model,
        "revision": reader.revision,
        "datasetVersion": reader.setting("dataset_version"),
        "format": index.format,
        "index": str(index.folder),
    }
    if (lag := index.store_lag) is not None:
        facts |= {"store": index.store_name, "storeLagSeconds": round(lag, 1)}
        facts["aheadOfStore"] = index.is_ahead_of_store
    return facts


def rescue(folder: Path, store: str, *, discard: bool) -> dict[str, int] | None:
    """Put back the writes that the store has lost, and count them. Return None if it lost none."""
    counts = handle.rescue(folder, store, discard=discard)
    Library.open(folder, store=store, create=False).index.refresh()  # Deletes the old cache.
    return counts
