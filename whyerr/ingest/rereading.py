"""The source that reads an earlier release's documents again, as they were added."""

import logging

from index.provenance import Kind, Origin, Provenance, path_of
from index.record import Record
from index.record_masking import masked
from index.text.words import words
from whyerr.ingest import old_documents
from whyerr.ingest.formats.documents.records import AddOptions, Place
from whyerr.ingest.formats.files import FileReader, WholeFile
from whyerr.ingest.source import Batch, Run, Steps

_DOCUMENTS_PER_TRANSACTION = 100
_MOST_NAMED = 5
log = logging.getLogger("whyerr")


class Rereading:
    def read(self, run: Run) -> Steps:
        keys, count, kept = old_documents.due(run.reader), 0, list[str]()
        for start in range(0, len(keys), _DOCUMENTS_PER_TRANSACTION):
            run.on_progress(start, len(keys))
            group = keys[start : start + _DOCUMENTS_PER_TRANSACTION]
            held = {key: stored for key in group if (stored := _stored(key, run))}
            missed = {key for key in held if not old_documents.is_here(key)}
            read = {key: _read(key, held[key]) for key in held if key not in missed}
            with run.writer.transaction():
                for key, stored in held.items():
                    if _stored(key, run) != stored:  # Another writer was quicker.
                        continue
                    if (records := read.get(key)) and not _has_edits(key, stored, records, run):
                        yield from _batches(stored, records)
                        count += 1
                    else:
                        kept.append(key)
                old_documents.tick_off(run, group, missed)
        _report(count, kept)


def _stored(key: str, run: Run) -> list[Record]:
    return list(run.writer.records_from(Provenance(Kind.DOCUMENT, key)))


def _read(key: str, stored: list[Record]) -> list[Record]:
    """Return the file's records, or none unless it reads whole and is still that document."""
    first, path = stored[0], path_of(key)
    url = first.url.partition("#")[0] if first.url and stored[1:] else first.url
    options = AddOptions(place=Place(first.repo, first.file_path or path.as_posix(), url))
    try:
        file = next(FileReader([path], options).parts(), None)
    except Exception:  # No file may keep the index from opening.
        log.debug("Can't read %s", path, exc_info=True)
        return []
    if not isinstance(file, WholeFile) or not file.provenance.kind.is_document:
        return []
    records = [item for item in file.items if isinstance(item, Record)]
    is_same = _names(stored) & _names([masked(record)[0] for record in records])
    return records if is_same and len(records) == len(file.items) else []


def _names(records: list[Record]) -> set[str]:
    names = (
        name for one in records for name in (one.title, one.error_message, *one.other_messages)
    )
    return set(filter(None, names))


def _has_edits(key: str, stored: list[Record], records: list[Record], run: Run) -> bool:
    """Return whether a user's own record, such as an edited export's, stands for a section."""
    holders = filter(None, (run.reader.lookup.record(record.id) for record in records))
    return any(
        kind.origin is Origin.ADDED and not (kind.is_document and source == key)
        for kind, source, *_ in (record.provenance for record in (*stored, *holders))
    )


def _batches(stored: list[Record], records: list[Record]) -> Steps:
    # `add` takes a section with another first message for another error, and parts it from its
    # votes. Here it may be only the reader that changed, so these are updated by their ids first.
    provenance, by_id = stored[0].provenance, {record.id: record for record in stored}
    reworded = [new for new in records if new.id in by_id and _is_reworded(by_id[new.id], new)]
    yield Batch(provenance, reworded, complete=False)
    yield Batch(provenance, records)


def _is_reworded(old: Record, new: Record) -> bool:
    """Return whether a section has another first message, but still holds the old one."""
    new = masked(new)[0]
    texts = [*_names([new]), *new.prose, *new.runbook.texts(), *new.runbook.cautions]
    holds = set(words(old.error_message)) <= set(words(" ".join(texts)))
    return holds and old.error_message != new.error_message


def _report(count: int, kept: list[str]) -> None:
    if count:
        log.info(
            "Documents read again by this version: %d. Their words find them now. A running "
            "server, or `whyerr embed`, makes them searchable by meaning.",
            count,
        )
    if kept:
        more = f" and {len(kept) - _MOST_NAMED} more" if kept[_MOST_NAMED:] else ""
        log.warning(
            "These documents couldn't be read again, so their steps may lack a warning or include "
            "a rollback: %s%s. Give them to `whyerr add` again.",
            ", ".join(repr(str(path_of(key))) for key in kept[:_MOST_NAMED]),
            more,
        )
