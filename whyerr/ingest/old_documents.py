"""Which of the documents that an earlier release stored are still to be read again.

One whose file is out of reach stays on the list, as another machine or user may have that.
"""

import os
from collections.abc import Collection

from index.provenance import path_of
from index.reader import Reader
from index.writer import OLD_DOCUMENTS
from whyerr.ingest.source import Run


def listed(reader: Reader) -> dict[str, bool]:
    """Return their keys, each with whether its file was looked for in vain."""
    return reader.setting(OLD_DOCUMENTS) or {}


def due(reader: Reader) -> list[str]:
    return [key for key, was_missed in listed(reader).items() if not was_missed or is_here(key)]


def is_here(key: str) -> bool:
    path = path_of(key)
    return os.access(path, os.R_OK) and path.is_file()


def tick_off(run: Run, keys: Collection[str], missed: Collection[str]) -> None:
    """Take these off the list, except the `missed`. Call it in the transaction that stores them."""
    left = {
        key: was_missed or key in missed
        for key, was_missed in listed(run.reader).items()
        if key in missed or key not in keys
    }
    run.writer.set_setting(OLD_DOCUMENTS, left or None)
