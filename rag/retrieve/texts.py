"""Entries' texts, made ready for looking up a question's words in them."""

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
_KEPT = 4096  # About 12 MB.
_SPACES = bytes.maketrans(
    f"{string.punctuation}\n\t".encode(), b" " * (len(string.punctuation) + 2)
)


class EntryText(NamedTuple):
    entry: Entry
    spaced: str  # All that it says, in lower case, with spaces for punctuation.
    message_stems: tuple[str, ...]  # The distinct ones, but for those that any error has.


# The same few records are near to many questions. Their texts go when their snapshot does, so a
# fix that is kept or deleted shows here as soon as it does in the searches.
_kept: WeakKeyDictionary[Snapshot, tuple[Lookup, dict[int, EntryText]]] = WeakKeyDictionary()


def entry_texts(view: IndexView, numbers: Collection[int]) -> list[EntryText]:
    """In the order of their numbers."""
    lookup, kept = _kept.get(view.search, (None, {}))
    if lookup is not view.lookup or len(kept) > _KEPT:
        kept = {}
        _kept[view.search] = view.lookup, kept
    texts = {number: text for number in numbers if (text := kept.get(number))}
    if missing := [number for number in numbers if number not in texts]:
        loaded = _load(view, missing)
        kept |= loaded
        texts |= loaded
    return [texts[number] for number in sorted(texts)]


def _load(view: IndexView, numbers: list[int]) -> dict[int, EntryText]:
    entries = view.lookup.entries(numbers)
    prose = view.lookup.prose([entry.number for entry in entries if entry.documented])
    return {entry.number: _prepare(entry, prose.get(entry.number, "")) for entry in entries}


def _prepare(entry: Entry, prose: str) -> EntryText:
    labels = _spaced(f"{project_name(entry.repo)} {entry.error_class} {entry.error_code}")
    message = _spaced(with_identifiers(entry.message[:300]))
    own = tuple(set(stems(message)) - _COMMON_STEMS)
    return EntryText(entry, f" {labels} {message} {_spaced(prose[:_PROSE])} ", own)


def _spaced(text: str) -> str:
    """Bytes translate far faster than text."""
    return text.lower().encode().translate(_SPACES).decode()
