"""Put what was read into the store, without ever dropping what the user put there."""

import os
import re
from collections.abc import Sequence
from functools import cached_property
from itertools import chain, islice

from index.record import Origin, Record
from index.sources.learn.planning import Job, Plan
from index.sources.learn.state import Learnt, State, load_states
from index.sources.moves import Source, follow_moves
from index.store import Changes, Store
from index.store.lookup import Lookup
from index.store.source_names import DOCUMENT
from index.store.successors import Successors
from index.text.characters import storable

_LEARNT = "learnt:"
_EXAMPLES_TRIED = 50
_PLAIN_MESSAGE = re.compile(r"[A-Za-z][\w,.:-]*(?: [\w,.:-]+){3,12}", re.ASCII)


class Writer:
    def __init__(self, store: Store, plan: Plan) -> None:
        self._store, self._lookup, self._plan = store, Lookup(store.db), plan
        origins = (Origin.ADDED, Origin.SCANNED) if plan.jobs else ()
        self._sources = {source for origin in origins for source in store.sources(origin)}

    def write(self, job: Job, records: Sequence[Record], count: int) -> Changes:
        """The first `count` records are this project's."""
        is_page = job.key.startswith(DOCUMENT)
        by_hand = is_page and self._was_added_by_hand(job.key)
        if by_hand and not any(map(self._is_stored_alike, records)):
            changes, count = Changes(), 0  # It is gone, or was added with options of the user's.
        elif is_page and not job.parts:
            changes = self._store.withdraw(Origin.ADDED, job.key, (), self._new_pages)
        elif is_page:
            changes = self._store.replace_source(records, Origin.ADDED, job.key)
        else:
            changes = self._write_scanned(job, records)
        self._plan.state.parts.pop(job.key, None)
        if job.own:
            tried = list(islice(records, min(count, _EXAMPLES_TRIED)))
            example = next((r.id for r in [*filter(as_question, tried), *tried]), None)
            part, editions = job.own[0], [part.edition for part in job.own]
            learnt = Learnt(part.name, part.group, job.stamp, editions, count, example, by_hand)
            self._plan.state.parts[job.key] = learnt
        return changes

    @cached_property
    def _new_pages(self) -> Successors:
        """One of them may be a page that is gone, under another name. They are written first."""
        new = (
            j.key
            for j in self._plan.jobs
            if j.key.startswith(DOCUMENT) and j.key not in self._sources
        )
        records = (self._store.records_from(Origin.ADDED, key) for key in new)
        return Successors(chain.from_iterable(records))

    def _write_scanned(self, job: Job, records: Sequence[Record]) -> Changes:
        """An id has one source. Those that `scan` stored must not come to be ours, to drop."""
        source, changes = _LEARNT + job.key, Changes()
        keys = [job.key, *(key for part in job.parts for key in part.scanned_as)]
        if scan := next((key for key in map(storable, keys) if key in self._sources), None):
            changes += self._store.replace_source([], Origin.SCANNED, source)  # What stays is its.
            theirs = {record.id for record in records if self._lookup.entry_of(record.id)}
            changes += self._store.add((r for r in records if r.id in theirs), Origin.SCANNED, scan)
            records = [record for record in records if record.id not in theirs]
        return changes + self._store.replace_source(records, Origin.SCANNED, source)

    def _was_added_by_hand(self, key: str) -> bool:
        if key not in self._sources:
            return False
        known = filter(None, [self._plan.state.parts.get(key), *self._plan.theirs(key)])
        return not any(k.example and not k.by_hand and self._plan.is_intact(k) for k in known)

    def _is_stored_alike(self, record: Record) -> bool:
        stored = self._lookup.record(record.id)
        return bool(stored and (stored.url, stored.source) == (record.url, record.source))


def follow_project(store: Store, plan: Plan) -> Changes:
    """Drop what was learnt of this project where it lay before."""
    ours = set(_own_sources(plan.state))
    gone = {
        folder: [source for source in _own_sources(state) if source not in ours]
        for folder, state in load_states(store).items()
        if not os.path.lexists(folder)
    }
    return follow_moves(store, gone, list(ours))


def _own_sources(state: State) -> list[Source]:
    pages = [(Origin.ADDED, key) for key in state.parts if key.startswith(DOCUMENT)]
    folders = (storable(_LEARNT + key) for key in state.parts if key.startswith("own:"))
    return [*pages, *((Origin.SCANNED, name) for name in folders)]


def as_question(record: Record) -> str | None:
    """Its message or its title, if that can be asked as it stands."""
    texts = filter(None, [record.error_message, record.title])
    return next(filter(_PLAIN_MESSAGE.fullmatch, texts), None)
