"""Which record takes over from one that goes, as after a new title or a move to another folder."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator

from index.record import Record
from index.text.characters import plain_spelling
from index.text.template import wording
from index.text.words import words

_Key = tuple[object, ...]


class Successors:
    def __init__(self, arrivals: Iterable[Record], *, same_source: bool) -> None:
        """In the `same_source`, the error alone tells. Elsewhere, more must be the same."""
        self._same_source = same_source
        self._ids: defaultdict[_Key, set[str]] = defaultdict(set)
        for record in arrivals:
            for key in self._keys(record):
                self._ids[key].add(record.id)

    def of(self, gone: Record) -> str | None:
        """The id of the one record that is this one in another place."""
        found = (self._ids.get(key, ()) for key in self._keys(gone))
        return next((next(iter(ids)) for ids in found if len(ids) == 1), None)

    def has_any(self, gone: Record) -> bool:
        return any(key in self._ids for key in self._keys(gone))

    def _keys(self, record: Record) -> Iterator[_Key]:
        """The most telling first."""
        repo, code = plain_spelling(record.repo), plain_spelling(record.error_code or "")
        error = code, wording(plain_spelling(record.error_message))
        path = record.file_path or ""
        advice = hash((self._same_source or record.title, *record.prose))
        name = posixpath.basename(path)
        yield "path", error, advice, path
        yield "folder", error, advice, posixpath.basename(posixpath.dirname(path)), name
        yield "name", error, advice, name
        if record.prose:
            yield "advice", error, advice
        if self._same_source or (path and record.prose):
            yield "project", error, repo, self._same_source or (name, record.title)
        # A section that quotes no message has its title for one.
        is_title = words(record.title or "") == words(record.error_message)
        if self._same_source and record.prose and is_title:
            yield "title", advice
