"""Notice that files have moved, so that their records aren't held twice."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path, PurePosixPath

from index.record import Origin, Record
from index.store import Changes, Store
from index.store.source_names import TABLE, path_of
from index.store.successors import Successors, error_of
from index.text.characters import well_formed

Source = tuple[Origin, str]


def follow_moves(
    store: Store, gone: Mapping[Path, Sequence[Source]], read: Sequence[Source]
) -> Changes:
    """Drop the sources of each path that is `gone`, if most of their records were just `read`.

    Their fixes and votes move along. What is gone and hasn't turned up again stays.
    """
    changes = Changes()
    if not gone:
        return changes
    files: dict[str, PurePosixPath] = {}

    def records_of(origin: Origin, source: str) -> Iterator[Record]:
        for record in store.records_from(origin, source):
            file = path_of(source).name if source.startswith(TABLE) else record.file_path
            files[record.id] = PurePosixPath(file or "")
            yield record

    def keys(record: Record) -> Iterator[tuple[object, ...]]:
        same, file = (error_of(record), record.title), files[record.id]
        advice = hash(tuple(record.prose))
        for depth in (len(file.parts), 2, 1):
            yield same, advice, file.parts[-depth:]
        if record.prose:
            yield same, advice  # Under another name,
            yield same, file.name  # or edited.

    arrivals = [record for source in read for record in records_of(*source)]
    successors, projects = Successors(arrivals, keys), {record.repo for record in arrivals}
    for path, sources in gone.items():
        # A project that is named after a folder changes its name with that. No other does.
        names = projects | set(map(well_formed, path.parts))
        with store.changing():
            held = {source: list(records_of(*source)) for source in sources}
            moved = {
                r.id for r in chain(*held.values()) if r.repo in names and successors.has_any(r)
            }
            if 2 * len(moved) <= sum(map(len, held.values())):
                continue
            for (origin, name), records in held.items():
                # A table's deleted rows stay, wherever the table is.
                kept = {r.id for r in records} - moved if name.startswith(TABLE) else set()
                changes += store.withdraw(origin, name, kept, successors)
    return changes
