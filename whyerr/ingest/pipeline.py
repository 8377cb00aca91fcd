"""The one loop that every source goes through: read, compare, write and prune."""

import logging
from collections.abc import Generator
from contextlib import closing
from functools import cache
from itertools import chain

from index.provenance import Origin, Provenance
from index.successors import Successors
from index.writer import Changes
from whyerr.ingest.moves import follow_moves
from whyerr.ingest.source import Batch, Missing, Run, Source

log = logging.getLogger("whyerr")


def ingest(source: Source, run: Run) -> Changes:
    """Store all that a source yields, and count the records by outcome. Safe to stop anywhere."""
    writer, taken_ids = run.writer, set[str]()
    new_documents: list[Provenance] = []

    @cache
    def renamed() -> Successors:
        return Successors(chain.from_iterable(map(writer.records_from, new_documents)))

    def write(batch: Batch) -> Changes:
        provenance, records = batch.provenance, batch.records
        log.debug("Read %s: %d records", provenance.key or provenance.kind.source, len(records))
        if not batch.complete:
            return writer.add(records, provenance, taken_ids)
        if provenance.kind.origin is Origin.ADDED:  # A document, which may be another renamed.
            if not records:
                return writer.prune(provenance, lambda record: renamed().of(record))
            if not any(writer.records_from(provenance)):
                new_documents.append(provenance)
                renamed.cache_clear()
        return writer.replace(records, provenance)

    def read() -> Generator[Batch | Missing, None, None]:
        yield from source.read(run)

    with closing(read()) as steps:  # After an error, this rolls the source's transaction back.
        for step in steps:
            if isinstance(step, Missing):
                run.changes += follow_moves(writer, step)
            else:
                run.changes += write(step)
            del step  # Or a large batch stays in memory while the next is read.
    return run.changes
