"""Find the templates that a text may have come from, by the word pairs that they share."""

import re
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from pathlib import Path
from typing import Self
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from index.entry import Entry, Hits
from index.text.template import parse_template

# A search reads the rarest grams' postings, about this many, so its cost is the same at any size.
_POSTINGS_PER_SEARCH = 1500
_GRAMS_PER_TEMPLATE = 40
_LONG = 120
_FIRST_SENTENCE = re.compile(r".{30,200}?(?=\.\s|\n)")
_COLUMNS = ("grams", "entries", "sizes")

Mask = NDArray[np.bool_]  # By entry number: whether a search may return it.


def _template_grams(message: str, has_examples: bool) -> list[int]:
    """Return the hash of each pair of adjacent literal words, and of each word that is alone.

    In a short template, three words make one gram: each pair of "failed to fetch" is too common
    to be looked up.
    """
    grams: list[str] = []
    template = parse_template.__wrapped__(message, has_examples)
    for run in template.runs():
        whole = len(run) == 1 or (len(run) == 3 and len(template.words) <= 4)
        grams += [" ".join(run)] if whole else map(" ".join, pairwise(run))
    if len(template.label_class) > len("RuntimeError"):  # A rare class outlasts any rewording.
        grams.append(template.label_class.lower())
    return [crc32(gram.encode()) for gram in dict.fromkeys(grams)][:_GRAMS_PER_TEMPLATE]


def _first_sentence(message: str) -> list[str]:
    """Return a long message's first sentence, which is often all that is pasted."""
    found = _FIRST_SENTENCE.match(message) if len(message) > _LONG else None
    return [found[0]] if found else []


@dataclass(frozen=True)
class TemplatePostings:
    """One row for each gram of each template, sorted by gram."""

    grams: NDArray[np.uint32]
    entries: NDArray[np.uint32]
    sizes: NDArray[np.uint8]  # How many grams the row's template has.

    @classmethod
    def build(cls, indexed: Iterable[Entry]) -> Self:
        grams, entries, sizes = array("I"), array("I"), array("B")
        for entry in indexed:
            # A gram that an entry's wordings share counts once, as its shortest wording's.
            shortest: dict[int, int] = {}
            messages = (entry.message, *entry.other_messages, *_first_sentence(entry.message))
            # Also with its example values, which alone may tell it from thirty similar rows.
            for message, has_examples in product(messages, {entry.has_examples, False}):
                found = _template_grams(message, has_examples)
                shortest |= {gram: min(len(found), shortest.get(gram, 255)) for gram in found}
            grams.extend(shortest)
            entries.extend([entry.number] * len(shortest))
            sizes.extend(shortest.values())
        return cls._sorted(np.array(grams), np.array(entries), np.array(sizes))

    @classmethod
    def _sorted(
        cls, grams: NDArray[np.uint32], entries: NDArray[np.uint32], sizes: NDArray[np.uint8]
    ) -> Self:
        order = np.argsort(grams, kind="stable")
        return cls(grams[order], entries[order], sizes[order])

    def merged(self, older: "TemplatePostings", removed: Sequence[int]) -> Self:
        kept = ~np.isin(older.entries, removed)
        return self._sorted(
            *(np.concatenate([getattr(older, c)[kept], getattr(self, c)]) for c in _COLUMNS)
        )

    def save(self, folder: Path) -> None:
        for column in _COLUMNS:
            np.save(folder / f"{column}.npy", getattr(self, column))

    @classmethod
    def open(cls, folder: Path) -> Self:
        return cls(*(np.asarray(np.load(folder / f"{c}.npy", mmap_mode="r")) for c in _COLUMNS))


def search_templates(
    parts: Sequence[TemplatePostings], words: Sequence[str], limit: int, allowed: Mask | None
) -> Hits:
    """Return the entries whose templates share the most, and the rarest, grams with the words."""
    triples = zip(words, words[1:], words[2:], strict=False)
    texts = {*words, *map(" ".join, [*pairwise(words), *triples])}
    wanted = np.array(sorted(crc32(text.encode()) for text in texts), dtype=np.uint32)
    parts = [part for part in parts if len(part.grams)]
    if not parts or not texts:
        return {}
    starts = [part.grams.searchsorted(wanted) for part in parts]
    lengths = [
        p.grams.searchsorted(wanted, "right") - s for p, s in zip(parts, starts, strict=True)
    ]
    counts = sum(lengths[1:], lengths[0])
    order = counts.argsort(kind="stable")
    if allowed is None:  # A filter may leave nothing but postings of common grams.
        budget = _POSTINGS_PER_SEARCH + 20 * len(words)
        order = order[counts[order].cumsum() - counts[order] < budget]
    idf = np.log(2 + 20_000 / (counts[order] + 2))

    columns = []
    for part, start, length in zip(parts, starts, lengths, strict=True):
        length = length[order]
        rows = (start[order] - length.cumsum() + length).repeat(length) + np.arange(length.sum())
        columns.append((part.entries[rows], part.sizes[rows], idf.repeat(length)))
    entries, sizes, weights = (np.concatenate(column) for column in zip(*columns, strict=True))
    if allowed is not None:
        kept = allowed[entries]
        entries, sizes, weights = entries[kept], sizes[kept], weights[kept]

    if not len(entries):
        return {}
    by_entry = entries.argsort()
    entries = entries[by_entry]
    firsts = np.flatnonzero(np.concatenate([[True], entries[1:] != entries[:-1]]))
    found, weight = entries[firsts], np.add.reduceat(weights[by_entry], firsts)
    share = np.minimum(np.add.reduceat(1 / sizes[by_entry], firsts), 1)
    # A short template that is there in full must outrank a long one with a phrase in common.
    scores = np.sqrt(weight) * (share + 0.25)
    best = np.flatnonzero(scores >= np.sort(scores)[-limit:][0])
    best = best[(-scores[best]).argsort(kind="stable")[:limit]]
    return dict(zip(found[best].tolist(), scores[best].tolist(), strict=True))
