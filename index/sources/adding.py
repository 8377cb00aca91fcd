"""Put what files hold into the store."""

import itertools
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from index.record import Origin, Record
from index.sources.files import FileReader, WholeDocument
from index.sources.sections import AddOptions
from index.sources.validation import OnProblem, Problem, good_records
from index.store import Changes, Store

# Each transaction rewrites much of the indexes on hashes, so many small ones would not scale.
_RECORDS_PER_TRANSACTION = 64_000
_CHARACTERS_PER_TRANSACTION = 200_000_000
_DOCUMENT = "document:"  # With its path, a document's name in the store.


def add_records(store: Store, records: Iterable[Record], origin: Origin) -> Changes:
    """In batches, each of which is safe once written."""
    changes: Changes = Counter()
    remaining = iter(records)
    while batch := list(_batch(remaining)):
        changes += store.add(batch, origin)
    return changes


def add_files(
    store: Store,
    paths: Sequence[Path],
    options: AddOptions,
    on_problem: OnProblem,
    on_progress: Callable[[int, int], None],
) -> Changes:
    """Documents replace what they gave before. All else only adds and updates."""
    reader = FileReader(paths, options)
    known = {name for name in store.sources(Origin.ADDED) if name.startswith(_DOCUMENT)}
    changes: Changes = Counter()

    def loose_records() -> Iterator[Record]:
        for part in reader.parts():
            on_progress(reader.bytes_read, reader.total_bytes)
            if not isinstance(part, WholeDocument):
                yield from good_records([part], on_problem)
                continue
            records, name = list(good_records(part.items, on_problem)), document_name(part.path)
            if records or name in known:
                changes.update(store.replace_source(records, Origin.ADDED, name))

    changes.update(add_records(store, loose_records(), Origin.ADDED))
    if not changes:
        on_problem(nothing_found(paths))
    folders = tuple(
        document_name(path.resolve()).rstrip(os.sep) + os.sep for path in paths if path.is_dir()
    )
    for name in known:
        if name.startswith(folders) and not Path(name.removeprefix(_DOCUMENT)).exists():
            changes += store.replace_source([], Origin.ADDED, name)
    note_dataset_version(store, reader.dataset_version)
    return changes


def nothing_found(paths: Sequence[Path]) -> Problem:
    return Problem(
        ", ".join(map(str, paths)),
        "no record was found. whyerr reads pages that treat errors (runbooks, postmortems, FAQs), "
        "tables of errors, and JSON records. For source code, use `whyerr scan`",
    )


def note_dataset_version(store: Store, version: str | None) -> None:
    if version and version > (store.setting("dataset_version") or ""):
        store.set_setting("dataset_version", version)


def document_name(path: Path) -> str:
    return _DOCUMENT + os.fsencode(path).decode(errors="replace")


def _batch(records: Iterator[Record]) -> Iterator[Record]:
    size = 0
    for record in itertools.islice(records, _RECORDS_PER_TRANSACTION):
        yield record
        texts = [record.error_message, record.source_code, record.example_fix, *record.prose]
        size += sum(map(len, filter(None, texts)))
        if size > _CHARACTERS_PER_TRANSACTION:
            return
