"""Put what files hold into the store."""

import itertools
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from index.record import Origin, Record
from index.sources.files import FileReader, WholeTable, absolute
from index.sources.gitignore import is_ignored_below
from index.sources.moves import follow_moves
from index.sources.sections import AddOptions
from index.sources.validation import OnProblem, Problem, good_records
from index.store import Changes, Store
from index.store.row_ids import RowIds
from index.store.source_names import DOCUMENT, TABLE, is_gone, path_of, source_name
from index.store.successors import Successors

# Each transaction rewrites much of the indexes on hashes, so many small ones would not scale.
_RECORDS_PER_TRANSACTION = 64_000
_CHARACTERS_PER_TRANSACTION = 200_000_000
_NAMED = "named:"  # With its path, the setting for what .gitignore excludes and a user has named.


def add_records(
    store: Store, records: Iterable[Record], origin: Origin, ids: RowIds | None = None
) -> Changes:
    """In batches, each of which is safe once written."""
    changes: Changes = Counter()
    remaining, ids = iter(records), ids or RowIds(store.db)
    while batch := list(_batch(remaining)):
        with store.changing():
            if origin == Origin.ADDED:
                ids.assign(batch)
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
    reader, ids = FileReader(paths, options), RowIds(store.db)
    known = {name for name in store.sources(Origin.ADDED) if name.startswith((DOCUMENT, TABLE))}
    read: list[str] = []
    changes: Changes = Counter()

    def loose_records() -> Iterator[Record]:
        for part in reader.parts():
            on_progress(reader.bytes_read, reader.total_bytes)
            if isinstance(part, (Record, Problem)):
                yield from good_records([part], on_problem)
                continue
            records = list(good_records(part.items, on_problem))
            is_table = isinstance(part, WholeTable)
            read.append(name := source_name(TABLE if is_table else DOCUMENT, part.path))
            if is_table:
                with store.changing():
                    ids.assign(records, name)
                    changes.update(store.add(records, Origin.ADDED, name))
            elif records or name in known:
                changes.update(store.replace_source(records, Origin.ADDED, name))

    changes.update(add_records(store, loose_records(), Origin.ADDED, ids))
    if not changes:
        on_problem(nothing_found(paths))
    _note_named(store, paths)
    unread = sorted(known.difference(read))
    gone = {path_of(name): [(Origin.ADDED, name)] for name in unread if is_gone(name)}
    changes += follow_moves(store, gone, [(Origin.ADDED, name) for name in read])
    folders = [path.resolve() for path in paths if path.is_dir()]
    if left := [name for name in unread if any(_has_left(store, top, name) for top in folders)]:
        new = (store.records_from(Origin.ADDED, name) for name in read if name not in known)
        successors = Successors(itertools.chain.from_iterable(new))
        for name in left:
            changes += store.withdraw(Origin.ADDED, name, (), successors)
    note_dataset_version(store, reader.dataset_version)
    return changes


def _note_named(store: Store, paths: Sequence[Path]) -> None:
    """So that adding a folder above it doesn't drop it."""
    for path in (path.resolve() if path.is_dir() else absolute(path) for path in paths):
        above = [folder for folder in path.parents if os.path.lexists(folder / ".gitignore")]
        if any(is_ignored_below(folder, path) for folder in above):
            store.set_setting(source_name(_NAMED, path), True)


def _has_left(store: Store, folder: Path, source: str) -> bool:
    """Whether a file is no longer one of the folder's."""
    if folder not in (path := path_of(source)).parents:
        return False
    if is_gone(source):
        return source.startswith(DOCUMENT)
    was_named = (store.setting(source_name(_NAMED, one)) for one in (path, *path.parents))
    return is_ignored_below(folder, path) and not any(was_named)


def nothing_found(paths: Sequence[Path]) -> Problem:
    return Problem(
        ", ".join(map(str, paths)),
        "no record was found. whyerr reads pages that treat errors (runbooks, postmortems, FAQs), "
        "tables of errors, and JSON records. For source code, use `whyerr scan`",
    )


def note_dataset_version(store: Store, version: str | None) -> None:
    if version and version > (store.setting("dataset_version") or ""):
        store.set_setting("dataset_version", version)


def _batch(records: Iterator[Record]) -> Iterator[Record]:
    size = 0
    for record in itertools.islice(records, _RECORDS_PER_TRANSACTION):
        yield record
        texts = [record.error_message, record.source_code, record.example_fix, *record.prose]
        size += sum(map(len, filter(None, texts)))
        if size > _CHARACTERS_PER_TRANSACTION:
            return
