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
from whyerr.ingest.project.report import add_totals, as_question, report_of
from whyerr.ingest.project.state import SavedComponent, State, load_states
from whyerr.ingest.source import Batch, Missing, Run, Steps

_LEARNT = "learnt:"  # Before a component's key, to keep its records apart from those of `scan`.
_EXAMPLES_TRIED = 50
_RECORDS_PER_TRANSACTION, _JOBS_PER_TRANSACTION = 4000, 500


class WholeProject:
    def __init__(self, folder: Path, python: str | None, reader: Reader | None) -> None:
        """Plan the run, and describe that in `report`. `reader` is None if there is no index."""
        if not folder.expanduser().is_dir():
            raise WhyerrError(
                f"{folder} is not a folder. Give the project's folder, or run it there."
            )
        self._plan = Plan(folder.expanduser().resolve(), python, reader)
        self.report = report_of(self._plan)
        self._stored_keys: set[str] = set()  # As they were before this run.

    def read(self, run: Run) -> Steps:
        plan = self._plan
        if plan.jobs:
            self._stored_keys = {*run.writer.keys(Origin.ADDED), *run.writer.keys(Origin.SCANNED)}
        with closing(read_jobs(plan.complete_jobs(run.on_problem), run)) as results:
            while group := _next_transaction(results):
                with run.writer.transaction():  # The state never claims records that aren't stored.
                    for result in group:
                        yield from self._store(result, run.reader)
                    plan.state.save(run)
        plan.state.save(run)
        yield _missing_projects(plan.state, run.reader)
        add_totals(self.report, plan, run.reader)

    def _store(self, result: Result, reader: Reader) -> Steps:
        """Yield one job's batches, and update the state to match."""
        job, records, count = result
        user_added = job.key.startswith(DOCUMENT) and self._is_user_added(job.key)
        if not job.key.startswith(DOCUMENT):
            yield from self._learnt_batches(job, records, reader)
        elif user_added and not any(_is_stored_alike(record, reader) for record in records):
            count = 0  # The file is gone, or the user added it with options. Leave it as it is.
        else:
            yield Batch(Provenance(Kind.DOCUMENT, job.key), records)
        self._plan.state.components.pop(job.key, None)
        if job.own:
            tried = list(islice(records, min(count, _EXAMPLES_TRIED)))
            example = next((record.id for record in [*filter(as_question, tried), *tried]), None)
            first, variants = job.own[0], [component.variant for component in job.own]
            self._plan.state.components[job.key] = SavedComponent(
                first.name, first.group, job.fingerprint, variants, count, example, user_added
            )

    def _learnt_batches(self, job: Job, records: Sequence[Record], reader: Reader) -> Steps:
        """Yield the batches of code or a manual. What `scan` stored stays under the scan's key."""
        kind = job.components[0].kind if job.components else Kind.SCAN
        learnt = Provenance(kind, _LEARNT + job.key)
        keys = [job.key, *(key for component in job.components for key in component.scanned_as)]
        if scan_key := next((key for key in map(storable, keys) if key in self._stored_keys), None):
            yield Batch(learnt, [])  # After this, the ids that are still stored are the scan's.
            scanned = {record.id for record in records if reader.lookup.entry_of(record.id)}
            updates = [record for record in records if record.id in scanned]
            yield Batch(Provenance(kind, scan_key), updates, complete=False)
            records = [record for record in records if record.id not in scanned]
        yield Batch(learnt, records)

    def _is_user_added(self, key: str) -> bool:
        """Return whether a document is in the index, and no project's `learn` put it there."""
        plan = self._plan
        saved = filter(None, [plan.state.components.get(key), *plan.saved_by_others(key)])
        learnt = (one.example and not one.user_added and plan.is_intact(one) for one in saved)
        return key in self._stored_keys and not any(learnt)


def _next_transaction(results: Iterator[Result]) -> list[Result]:
    group, size = [], 0
    for result in islice(results, _JOBS_PER_TRANSACTION):
        group.append(result)
        if (size := size + len(result.records)) >= _RECORDS_PER_TRANSACTION:
            break
    return group


def _is_stored_alike(record: Record, reader: Reader) -> bool:
    """Return whether `add` stored this record as `learn` would: same id, link and kind."""
    stored = reader.lookup.record(record.id)
    return bool(stored and stored.url == record.url and stored.provenance.kind is Kind.DOCUMENT)


def _missing_projects(state: State, reader: Reader) -> Missing:
    """Return the learnt projects whose folders are gone, as one may have moved to this one."""
    own = _own_keys(state)
    gone = (other for other in load_states(reader).values() if not os.path.lexists(other.folder))
    return Missing({p.folder: [key for key in _own_keys(p) if key not in own] for p in gone}, own)


def _own_keys(state: State) -> list[Provenance]:
    """Return the keys of a project's own documents and source folders."""
    keys = state.components
    documents = [Provenance(Kind.DOCUMENT, key) for key in keys if key.startswith(DOCUMENT)]
    folders = [Provenance(Kind.SCAN, _LEARNT + key) for key in keys if key.startswith("own:")]
    return documents + folders
