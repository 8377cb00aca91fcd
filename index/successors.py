"""Which record takes over from one that goes, as after a new title or a move to another folder."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import PurePosixPath

from index.record import Record
from index.text.characters import plain_spelling
from index.text.template import wording
from index.text.words import words

# What a record is known by, the most telling first.
Keys = Callable[[Record], Iterator[tuple[object, ...]]]


def error_of(record: Record) -> tuple[str, str]:
    return plain_spelling(record.error_code or ""), wording(plain_spelling(record.error_message))


def keys_in_one_source(record: Record) -> Iterator[tuple[object, ...]]:
    error, advice = error_of(record), hash(tuple(record.prose))
    yield "file", error, advice, PurePosixPath(record.file_path or "").name
    yield "advice", error, advice
    yield "project", error, plain_spelling(record.repo)
    # A section that quotes no message has its title for one.
    if record.prose and words(record.title or "") == words(record.error_message):
        yield "title", advice


class Successors:
    def __init__(self, arrivals: Iterable[Record], keys: Keys = keys_in_one_source) -> None:
        self._keys = keys
        self._ids: defaultdict[tuple[object, ...], set[str]] = defaultdict(set)
        for record in arrivals:
            for key in keys(record):
                self._ids[key].add(record.id)

    def of(self, gone: Record) -> str | None:
        """Return the id of the one new record that is this one in another place, if any."""
        found = (self._ids.get(key, ()) for key in self._keys(gone))
        return next((next(iter(ids)) for ids in found if len(ids) == 1), None)

    def has_any(self, gone: Record) -> bool:
        return any(key in self._ids for key in self._keys(gone))
