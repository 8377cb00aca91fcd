"""Notice that files have moved, so that their records aren't held twice."""

from collections.abc import Iterator
from itertools import chain
from pathlib import PurePosixPath

from index.provenance import TABLE, Provenance, path_of
from index.record import Record
from index.successors import Successors, error_of
from index.text.characters import well_formed
from index.writer import Changes, Writer
from whyerr.ingest.source import Missing


def follow_moves(writer: Writer, missing: Missing) -> Changes:
    """Prune each missing path that has moved. Its fixes and votes move along."""
    changes = Changes()
    if not missing.paths:
        return changes
    files: dict[str, PurePosixPath] = {}

    def records_of(source: Provenance) -> Iterator[Record]:
        for record in writer.records_from(source):
            file = path_of(source.key).name if source.key.startswith(TABLE) else record.file_path
            files[record.id] = PurePosixPath(file or "")
            yield record

    def keys(record: Record) -> Iterator[tuple[object, ...]]:
        same, file = (error_of(record), record.title), files[record.id]
        texts = (*record.prose, *record.runbook.cautions, *record.runbook.texts())
        advice = hash(texts)
        for depth in (len(file.parts), 2, 1):
            yield same, advice, file.parts[-depth:]
        if texts:
            yield same, advice  # Under another name,
            yield same, file.name  # or edited.

    arrivals = [record for source in missing.candidates for record in records_of(source)]
    successors, projects = Successors(arrivals, keys), {record.repo for record in arrivals}
    for path, sources in missing.paths.items():
        # A project that is named after a folder changes its name with that. No other does.
        names = projects | set(map(well_formed, path.parts))
        with writer.transaction():
            held = {source: list(records_of(source)) for source in sources}
            moved = {
                r.id for r in chain(*held.values()) if r.repo in names and successors.has_any(r)
            }
            if 2 * len(moved) <= sum(map(len, held.values())):
                continue
            for source, records in held.items():
                # A table's deleted rows stay, wherever the table is.
                kept = {r.id for r in records} - moved if source.key.startswith(TABLE) else set()
                changes += writer.prune(source, successors.of, kept)
    return changes
