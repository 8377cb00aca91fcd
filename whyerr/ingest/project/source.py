"""The source for `learn`. It reads only what has changed, and never drops what the user added."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path

from index.errors import WhyerrError
from index.provenance import DOCUMENT, Kind, Origin, Provenance
from index.reader import Reader
from index.record import Record
from index.text.characters import storable
from whyerr.ingest.project.planning import Job, Plan
from whyerr.ingest.project.reading import Result, read_jobs
from whyerr.ingest.project.report import as_question, report_of
from whyerr.ingest.project.state import Learnt, State, load_states
from whyerr.ingest.source import Batch, Missing, Run, Steps

_LEARNT = "learnt:"  # Before a part's key, to keep its records apart from those of `scan`.
_EXAMPLES_TRIED = 50
_RECORDS_PER_TRANSACTION, _JOBS_PER_TRANSACTION = 4000, 500


class WholeProject:
    def __init__(self, folder: Path, python: str | None, reader: Reader | None) -> None:
        """Plan the run. `reader` is None if there is no index yet. `report` then has the plan."""
        if not folder.expanduser().is_dir():
            raise WhyerrError(
                f"{folder} is not a folder. Give the project's folder, or run it there."
            )
        self._plan = Plan(
            folder.expanduser().resolve(),
            python,
            load_states(reader) if reader else {},
            lambda id_: bool(reader and reader.lookup.entry_of(id_)),
        )
        self.report = report_of(self._plan)
        self._stored_keys: set[str] = set()

    def read(self, run: Run) -> Steps:
        plan, state = self._plan, self._plan.state
        if plan.jobs:
            self._stored_keys = {*run.writer.keys(Origin.ADDED), *run.writer.keys(Origin.SCANNED)}
        with closing(read_jobs(plan, run.on_problem, run.on_progress)) as results:
            while group := _next_transaction(results):
                with run.writer.transaction():  # With the state, so that it never says too much.
                    for result in group:
                        yield from self._batches(*result, run.reader)
                    state.save(run)
        state.save(run)
        own = _own_keys(state)
        gone = {
            folder: [key for key in _own_keys(other) if key not in own]
            for folder, other in load_states(run.reader).items()
            if not os.path.lexists(folder)
        }
        yield Missing(gone, own)
        learnt = [state.parts[key] for key in plan.parts if key in state.parts]
        for part in learnt:
            self.report.groups[part.group].records += part.records
        examples = filter(None, (run.reader.record(part.example or "") for part in learnt))
        self.report.question = next(filter(None, map(as_question, examples)), None)

    def _batches(self, job: Job, records: Sequence[Record], count: int, reader: Reader) -> Steps:
        """Yield one job's records, of which the first `count` are this project's, and note it."""
        by_hand = job.key.startswith(DOCUMENT) and self._was_added_by_hand(job.key)
        if by_hand and not any(_is_stored_alike(record, reader) for record in records):
            count = 0  # It is gone, or was added with options of the user's.
        elif job.key.startswith(DOCUMENT):
            yield Batch(Provenance(Kind.DOCUMENT, job.key), records)
        else:
            yield from self._scanned_batches(job, records, reader)
        self._plan.state.parts.pop(job.key, None)
        if job.own:
            tried = list(islice(records, min(count, _EXAMPLES_TRIED)))
            example = next((r.id for r in [*filter(as_question, tried), *tried]), None)
            part, editions = job.own[0], [part.edition for part in job.own]
            learnt = Learnt(part.name, part.group, job.stamp, editions, count, example, by_hand)
            self._plan.state.parts[job.key] = learnt

    def _scanned_batches(self, job: Job, records: Sequence[Record], reader: Reader) -> Steps:
        """Records that `scan` stored keep its key, so that a later `learn` doesn't drop them."""
        kind = job.parts[0].kind if job.parts else Kind.SCAN
        learnt = Provenance(kind, _LEARNT + job.key)
        keys = [job.key, *(key for part in job.parts for key in part.scanned_as)]
        if scan := next((key for key in map(storable, keys) if key in self._stored_keys), None):
            yield Batch(learnt, [])  # The ids that remain are the scan's.
            theirs = {record.id for record in records if reader.lookup.entry_of(record.id)}
            updates = [record for record in records if record.id in theirs]
            yield Batch(Provenance(kind, scan), updates, complete=False)
            records = [record for record in records if record.id not in theirs]
        yield Batch(learnt, records)

    def _was_added_by_hand(self, key: str) -> bool:
        if key not in self._stored_keys:
            return False
        known = filter(None, [self._plan.state.parts.get(key), *self._plan.theirs(key)])
        return not any(k.example and not k.by_hand and self._plan.is_intact(k) for k in known)


def _next_transaction(results: Iterator[Result]) -> list[Result]:
    group, size = [], 0
    for result in islice(results, _JOBS_PER_TRANSACTION):
        group.append(result)
        if (size := size + len(result.records)) >= _RECORDS_PER_TRANSACTION:
            break
    return group


def _is_stored_alike(record: Record, reader: Reader) -> bool:
    stored = reader.lookup.record(record.id)
    return bool(stored and stored.url == record.url and stored.provenance.kind is Kind.DOCUMENT)


def _own_keys(state: State) -> list[Provenance]:
    """Return the keys of a project's own documents and source folders."""
    documents = [Provenance(Kind.DOCUMENT, key) for key in state.parts if key.startswith(DOCUMENT)]
    folders = [
        Provenance(Kind.SCAN, _LEARNT + key) for key in state.parts if key.startswith("own:")
    ]
    return documents + folders
