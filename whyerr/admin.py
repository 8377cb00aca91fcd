"""Looking after an index as a whole: its status, its model and its copies.

Commands call these, as a front end may not touch the `Writer`.
"""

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


def postpone_embedding(library: Library) -> None:
    """Have a later `embed` use the model that the library was opened with."""
    library.writer.save_requested_model()


def switch_model(library: Library, model: str) -> None:
    library.writer.switch_model(model)


def back_up(library: Library, folder: Path) -> None:
    library.writer.back_up(folder)


def upload(library: Library, folder: Path) -> None:
    """Fill the library's shared store from the index in `folder`."""
    library.writer.upload(folder)


def rescue(folder: Path, store: str, *, discard: bool) -> dict[str, int] | None:
    """Put back the writes that the store has lost, and count them. Return None if it lost none."""
    counts = handle.rescue(folder, store, discard=discard)
    Library.open(folder, store=store, create=False).index.refresh()  # Deletes the old cache.
    return counts
