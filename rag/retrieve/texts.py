"""Entries' texts, normalised and cached, for looking up a query's words in them."""

import string
from collections.abc import Collection
from typing import NamedTuple
from weakref import WeakKeyDictionary

from index.entry import Entry, project_name
from index.reader import Lookup, Snapshot
from index.text.stems import stems
from index.text.words import COMMON_WORDS, with_identifiers
from rag.retrieve.view import IndexView

_COMMON_STEMS = frozenset(stems(" ".join(COMMON_WORDS)))
_PROSE = 6000  # Characters of a record in which words are looked for.
_CACHE_SIZE = 4096  # About 12 MB.
_SPACES = bytes.maketrans(
    f"{string.punctuation}\n\t".encode(), b" " * (len(string.punctuation) + 2)
)


class EntryText(NamedTuple):
    entry: Entry
    spaced: str  # All that it says, in lower case, with spaces for punctuation.
    message_stems: tuple[str, ...]  # Distinct, and without those that any error has.


# The same few records are near to many questions. Their texts go when their snapshot does, so a
# fix that is added or deleted shows here as soon as it does in the searches.
_caches: WeakKeyDictionary[Snapshot, tuple[Lookup, dict[int, EntryText]]] = WeakKeyDictionary()


def entry_texts(view: IndexView, numbers: Collection[int]) -> list[EntryText]:
    """Return these entries' texts, in the order of their numbers."""
    lookup, cache = _caches.get(view.snapshot, (None, {}))
    if lookup is not view.lookup or len(cache) > _CACHE_SIZE:
        cache = {}
        _caches[view.snapshot] = view.lookup, cache
    texts = {number: text for number in numbers if (text := cache.get(number))}
    if missing := [number for number in numbers if number not in texts]:
        entries = view.lookup.entries(missing)
        prose = view.lookup.prose([entry.number for entry in entries if entry.documented])
        loaded = {entry.number: _prepare(entry, prose.get(entry.number, "")) for entry in entries}
        cache |= loaded
        texts |= loaded
    return [texts[number] for number in sorted(texts)]


def _prepare(entry: Entry, prose: str) -> EntryText:
    labels = _spaced(f"{project_name(entry.repo)} {entry.error_class} {entry.error_code}")
    message = _spaced(with_identifiers(entry.message[:300]))
    own = tuple(set(stems(message)) - _COMMON_STEMS)
    return EntryText(entry, f" {labels} {message} {_spaced(prose[:_PROSE])} ", own)


def _spaced(text: str) -> str:
    """Lower the case and turn punctuation into spaces, as bytes, which translate far faster."""
    return text.lower().encode().translate(_SPACES).decode()
