"""The source for `add`: files and folders of documents, tables and JSON records."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from index.provenance import DOCUMENT, TABLE, Kind, Provenance, is_gone, path_key, path_of
from index.record import Record
from index.record_masking import masked
from whyerr.ingest.formats.documents.records import AddOptions
from whyerr.ingest.formats.files import FileReader, absolute
from whyerr.ingest.gitignore import is_ignored_below
from whyerr.ingest.source import Batch, Missing, Run, Steps
from whyerr.ingest.validation import OnProblem, Problem, good_records

# Each transaction rewrites much of the indexes on hashes, so many small ones would not scale.
_RECORDS_PER_TRANSACTION = 64_000
_CHARACTERS_PER_TRANSACTION = 200_000_000
_NAMED = "named:"  # With its path, the setting for what .gitignore excludes and a user has named.


@dataclass
class Files:
    """A document replaces what it gave before. Tables and JSON records only add and update."""

    paths: Sequence[Path]
    options: AddOptions = field(default_factory=AddOptions)

    def read(self, run: Run) -> Steps:
        files = FileReader(self.paths, self.options)
        known = run.keys(DOCUMENT, TABLE)
        read: list[Provenance] = []
        loose: list[Record] = []
        size = 0
        for part in files.parts():
            run.on_progress(files.bytes_read, files.total_bytes)
            if isinstance(part, Problem):
                run.on_problem(part)
            elif isinstance(part, Record):
                loose.append(part)
                size += _size(part)
                if len(loose) >= _RECORDS_PER_TRANSACTION or size > _CHARACTERS_PER_TRANSACTION:
                    yield from _loose_batches(loose, run)
                    loose, size = [], 0
            else:
                read.append(provenance := part.provenance)
                if (records := list(good_records(part.items, run.on_problem))) or (
                    provenance.key in known
                ):
                    yield Batch(provenance, records, complete=provenance.kind.is_document)
        if loose:
            yield from _loose_batches(loose, run)
        if not run.changes:
            run.on_problem(self._nothing_found())
        unread = sorted(known - {provenance.key for provenance in read})
        yield from self._removals([Provenance(Kind.ADDED, key) for key in unread], read, run)
        note_dataset_version(run, files.dataset_version)

    def preview(self, on_problem: OnProblem) -> Iterator[Record]:
        """Yield the records that `read` would give, as they would be stored."""
        record = None
        for record in good_records(FileReader(self.paths, self.options), on_problem):
            yield masked(record)[0]
        if record is None:
            on_problem(self._nothing_found())

    def _removals(self, unread: list[Provenance], read: list[Provenance], run: Run) -> Steps:
        """Yield the stored files that have moved, or have left a folder that was just read."""
        for path in (path.resolve() if path.is_dir() else absolute(path) for path in self.paths):
            above = [folder for folder in path.parents if os.path.lexists(folder / ".gitignore")]
            if any(is_ignored_below(folder, path) for folder in above):
                # So that adding a folder above it doesn't drop it.
                run.writer.set_setting(path_key(_NAMED, path), True)
        yield Missing({path_of(file.key): [file] for file in unread if is_gone(file.key)}, read)
        folders = [path.resolve() for path in self.paths if path.is_dir()]
        for file in unread:
            if any(_has_left(folder, file.key, run) for folder in folders):
                yield Batch(file, [])

    def _nothing_found(self) -> Problem:
        return Problem(
            ", ".join(map(str, self.paths)),
            "no record was found. whyerr reads documents that treat errors (runbooks, postmortems, "
            "FAQs), tables of errors, and JSON records. For source code, use `whyerr scan`",
        )


def note_dataset_version(run: Run, version: str | None) -> None:
    if version and version > (run.reader.setting("dataset_version") or ""):
        run.writer.set_setting("dataset_version", version)


def _loose_batches(records: list[Record], run: Run) -> Steps:
    """Yield JSON records in one transaction. Those of an export differ in their provenance."""
    with run.writer.transaction():
        for provenance, group in groupby(records, lambda record: record.provenance):
            yield Batch(provenance, list(group), complete=False)


def _size(record: Record) -> int:
    texts = [record.error_message, record.source_code, record.example_fix, *record.prose]
    return sum(map(len, filter(None, texts)))


def _has_left(folder: Path, key: str, run: Run) -> bool:
    """Return whether a stored file is no longer one of the folder's."""
    if folder not in (path := path_of(key)).parents:
        return False
    if is_gone(key):
        return key.startswith(DOCUMENT)
    was_named = (run.reader.setting(path_key(_NAMED, one)) for one in (path, *path.parents))
    return is_ignored_below(folder, path) and not any(was_named)
