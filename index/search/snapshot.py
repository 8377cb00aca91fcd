"""Every search over one state of the store: the segments, plus the delta, less the tombstones."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from copy import copy
from itertools import chain, count, islice
from operator import itemgetter
from typing import TypeVar

import numpy as np

from index.embedding import Vectors
from index.entry import Filter, Hits
from index.search.keywords import PARTS, KeywordIndex
from index.search.segments import Segment, Segments
from index.search.templates import Mask, TemplatePostings, search_templates
from index.search.vectors import VectorIndex
from index.store import Store
from index.store.lookup import Lookup
from index.store.vectors import load_vectors
from index.text.stems import stems
from index.text.words import idf

# Of a delta that is waiting for the next segment, this many of the oldest entries are searched, and
# as many of the newest.
_DELTA_END = 1000
_serials = count()
Item = TypeVar("Item")


class Snapshot:
    """An immutable view, which any number of threads may search while the next one is built."""

    def __init__(
        self, store: Store, segments: Segments, previous: "Snapshot | None", *, whole: bool = True
    ) -> None:
        """Unless it must be `whole`, the middle of a long delta is left out."""
        self._lookup = Lookup(store.db)
        self.serial = next(_serials)  # Unlike a generation, it is new after a restore too.
        with store.reading():
            self.generation = store.generation
            self.model: str | None = store.setting("model")
            self.dataset_version: str | None = store.setting("dataset_version")
            self.segments = words, vectors = segments.current("words"), segments.current("vectors")
            self._last_entry = self._lookup.last_entry()
            self._removed = frozenset(segments.removed_since(words))
            self._removed_vectors = segments.removed_since(vectors)
            last_removal = self._lookup.last_removal()
            self._words_state: object = words, self._last_entry, last_removal, whole
            if previous and previous._words_state == self._words_state:
                self._templates: list[TemplatePostings] = previous._templates
                self._keywords: list[KeywordIndex] = previous._keywords
                self._idfs: dict[str, float] = previous._idfs
                self.size: int = previous.size
                self.left_out: int = previous.left_out  # Entries that their words don't find yet.
            else:
                self._open_words(store, segments, words, whole)
            self._vectors = {d: _open_vectors(store, segments, vectors, d) for d in PARTS}
        self._masks: dict[Filter, Mask] = {}

    def _open_words(
        self, store: Store, segments: Segments, segment: Segment | None, whole: bool
    ) -> None:
        after, self.size = segment.last_entry if segment else 0, store.count_entries()
        self.left_out = 0 if whole else max(0, self._lookup.count_entries(after) - 2 * _DELTA_END)

        def delta(read: Callable[[int], Iterator[Item]]) -> Iterator[Item]:
            if not self.left_out:
                return read(after)
            return chain(islice(read(after), _DELTA_END), read(self._last_entry - _DELTA_END))

        self._templates, self._keywords, self._idfs = [], [], {}
        if segment:
            folder = segments.folder(segment)
            self._templates.append(TemplatePostings.open(folder))
            self._keywords.append(KeywordIndex.open(folder, read_only=store.db.read_only))
        if self._last_entry > after:
            self._templates.append(TemplatePostings.build(delta(self._lookup.entries_after)))
        if (fixed := self._lookup.entries_with_fixes()) or self._last_entry > after:
            records = chain(delta(self._lookup.entries_with_records), fixed)
            self._keywords.append(KeywordIndex.build(records))

    def without(self, entries: Collection[int]) -> "Snapshot":
        """Return a view in which no search finds these entries."""
        view, known = copy(self), [n for n in entries if n <= self._last_entry]
        view._removed = self._removed.union(entries)
        view._removed_vectors = [*self._removed_vectors, *known]
        view._masks = {}
        return view

    @property
    def has_vectors(self) -> bool:
        return any(self._vectors.values())

    def by_template(self, words: Sequence[str], limit: int, only: Filter) -> Hits:
        allowed = self._allowed(only) if only else None
        spare = min(len(self._removed), 1000)
        hits = search_templates(self._templates, words, limit + spare, allowed)
        return _best([{n: s for n, s in hits.items() if n not in self._removed}], limit)

    def by_keywords(
        self, weights: dict[str, float], limit: int, only: Filter, *, documented: bool
    ) -> Hits:
        parts, removed = self._keywords, self._removed
        hits = (p.search(weights, limit, only, removed, documented=documented) for p in parts)
        return _best(hits, limit)

    def by_meaning(
        self,
        query: Vectors,
        limit: int,
        only: Filter,
        *,
        documented: bool,
        only_close: bool = False,
    ) -> Hits:
        allowed = self._allowed(only) if only or self._removed_vectors else None
        parts = self._vectors[documented]
        return _best((p.search(query, limit, allowed, only_close=only_close) for p in parts), limit)

    def by_code(self, codes: Collection[str], only: Filter) -> Hits:
        found = self._lookup.with_codes(codes, only) if codes else []
        return {n: 1.0 for n in found if n not in self._removed}

    def by_keys(self, keys: Collection[str], only: Filter) -> Hits:
        return {n: 1.0 for n in self._lookup.with_keys(keys, only) if n not in self._removed}

    def by_file(self, path: str, only: Filter) -> Hits:
        """Return the entries raised in a file of this name, in this folder if there are any."""
        parts = path.split("/")
        found = self._lookup.in_file(parts[-1], "/".join(parts[-2:]))
        found = found or self._lookup.in_file(parts[-1], parts[-1])
        if only:
            allowed = self._allowed(only)
            found = [n for n in found if n < len(allowed) and allowed[n]]
        return dict.fromkeys(found, 1.0)

    def cosines(self, query: Vectors, entries: Collection[int]) -> Hits:
        """Return the cosine to the query for each of these entries that is embedded."""
        parts = (part for parts in self._vectors.values() for part in parts)
        return {n: cosine for part in parts for n, cosine in part.cosines(query, entries).items()}

    def messages_with(self, word: str) -> int:
        """Return how many entries have this word in a message."""
        return sum(part.messages_with(word) for part in self._keywords)

    def idf(self, word: str) -> float:
        """Return the word's inverse document frequency among the messages."""
        value = self._idfs.get(word)
        if value is None:
            count = self.messages_with(word)
            value = idf(word, count, self.size)
            if count > 1:  # So the cache is bounded, and holds no secret from a paste.
                self._idfs[word] = value
        return value

    def keywords(self, words: Iterable[str]) -> dict[str, tuple[str, int]]:
        """Return each searchable word's stem, and how many entries' texts have that stem."""
        return {
            word: (
                stem,
                sum(p.texts_with(stem, documented=d) for p in self._keywords for d in PARTS),
            )
            for word in words
            for stem in stems(word)[:1]
        }

    def _allowed(self, only: Filter) -> Mask:
        mask = self._masks.get(only)
        if mask is None:
            mask = np.full(self._last_entry + 1, not only)
            mask[[n for n in self._lookup.passing(only) if n < len(mask)] if only else []] = True
            mask[self._removed_vectors] = False
            self._masks = dict([*self._masks.items(), (only, mask)][-16:])
        return mask


def _open_vectors(
    store: Store, segments: Segments, segment: Segment | None, documented: bool
) -> list[VectorIndex]:
    parts, name = [], PARTS[documented]
    if segment and f"{name}.faiss" in segment.hashes:
        parts.append(VectorIndex.open(segments.folder(segment), name))
    since = segment.generation if segment else 0
    entries, vectors = load_vectors(
        store, documented=documented, since=since, with_fixes=documented
    )
    if len(entries):
        parts.append(VectorIndex.build(entries, vectors, flat=True))
    return parts


def _best(parts: Iterable[Hits], limit: int) -> Hits:
    hits = [hit for part in parts for hit in part.items()]
    return dict(sorted(hits, key=itemgetter(1), reverse=True)[:limit])
