"""The one loop that every source goes through: read, compare, write and prune."""

from contextlib import closing
from functools import cache
from itertools import chain

from index.provenance import Origin, Provenance
from index.successors import Successors
from index.writer import Changes
from whyerr.ingest.moves import follow_moves
from whyerr.ingest.source import Missing, Run, Source


def ingest(source: Source, run: Run) -> Changes:
    """Store all that a source yields, and count the records by outcome. Safe to stop anywhere."""
    writer, taken_ids = run.writer, set[str]()
    new_documents: list[Provenance] = []

    @cache
    def renamed() -> Successors:
        return Successors(chain.from_iterable(map(writer.records_from, new_documents)))

    with closing(source.read(run)) as steps:
        for step in steps:
            if isinstance(step, Missing):
                changes = follow_moves(writer, step)
            elif not step.complete:
                changes = writer.add(step.records, step.provenance, taken_ids)
            elif step.provenance.kind.origin is not Origin.ADDED:
                changes = writer.replace(step.records, step.provenance)
            elif step.records:
                if not any(writer.records_from(step.provenance)):
                    new_documents.append(step.provenance)
                    renamed.cache_clear()
                changes = writer.replace(step.records, step.provenance)
            else:
                changes = writer.prune(step.provenance, lambda record: renamed().of(record))
            run.changes += changes
    return run.changes
