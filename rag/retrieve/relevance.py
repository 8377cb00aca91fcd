"""Search by keywords and by vector, and measure each hit's relevance to the query."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from index.entry import Entry, Hits
from index.text.stems import stems
from index.text.words import STOP_WORDS, idf, with_identifiers, words
from rag.retrieve.candidate import Relevance
from rag.retrieve.spelling import CHAT_WORDS, correct_typos, without_filler
from rag.retrieve.texts import entry_texts
from rag.retrieve.view import IndexView

_POSTINGS_PER_SEARCH = 20_000  # Keeps a search's cost the same at any size.
_MAX_TERMS = 24  # Words past these are a story around the error.
_STATUS_WEIGHT = 4.0  # The idf given to a status or a port: that of an uncommon word.
# How many hits each search gives, among documented entries (True) and undocumented ones.
_VECTOR_HITS = {True: 28, False: 4}
_KEYWORD_HITS = {True: 8, False: 2}
_LEADING_WORDS = 14
_WORD_OR_STATUS = re.compile(r"[^\W\d_]\w*(?:'t)?|\b\d{3}\b")


@dataclass(slots=True)
class _Term:
    position: int
    word: str
    stem: str
    count: int  # How many entries have it.
    weight: float
    needle: str  # What to look for in a record's spaced-out text.


def hybrid_search(
    view: IndexView, text: str, also: set[int], *, is_question: bool, by_vector: bool = True
) -> list[tuple[Entry, Relevance]]:
    """Return the hits of both searches, and the entries in `also`, each with its relevance."""
    if is_question:
        text = correct_typos(view.snapshot, text)
    terms = _terms(view, text)
    numbers = also | _keyword_search(view, terms)
    similarities = _vector_search(view, text, numbers, is_question=is_question) if by_vector else {}
    texts = entry_texts(view, numbers | similarities.keys())
    shared = [[term for term in terms if term.needle in whole] for _, whole, _ in texts]
    # Among thirty records about Rust's structs, "rust" and "struct" tell nothing.
    counts = Counter([term.stem for found in shared for term in found])
    local_idf = {t.stem: math.log((len(texts) + 4) / (counts[t.stem] + 0.5)) for t in terms}
    total, local_total = sum([t.weight for t in terms]) or 1.0, sum(local_idf.values()) or 1.0
    query_stems = set(stems(with_identifiers(text)))

    hits = []
    for (entry, whole, own), found in zip(texts, shared, strict=True):
        weight = sum([term.weight for term in found])
        relevance = Relevance(
            query_coverage=weight / total,
            local_coverage=sum([local_idf[term.stem] for term in found]) / local_total,
            phrase_coverage=_count_phrases(found, whole) / (len(terms) + 1),
            message_coverage=len(query_stems.intersection(own)) / (len(own) + 1),
            shared_idf=weight,
            shared_words=[term.word for term in found],
            similarity=similarities.get(entry.number),
        )
        hits.append((entry, relevance))
    return hits


def _keyword_search(view: IndexView, terms: list[_Term]) -> set[int]:
    """Search by the terms of highest idf. Common ones have long posting lists, and add little."""
    weights: dict[str, float] = {}
    postings = 0
    for term in sorted(terms, key=lambda term: term.count):
        postings += term.count
        if len(weights) > 1 and postings > _POSTINGS_PER_SEARCH and not view.filter:
            break
        if term.count:
            weights[term.stem] = term.weight
    # A filter may leave only undocumented records, which must then fill the list.
    limits = dict.fromkeys(_KEYWORD_HITS, _KEYWORD_HITS[True]) if view.filter else _KEYWORD_HITS
    return {
        number
        for documented, limit in limits.items()
        for number in view.snapshot.by_keywords(weights, limit, view.filter, documented=documented)
    }


def _vector_search(view: IndexView, text: str, also: set[int], *, is_question: bool) -> Hits:
    """Return the scaled similarity of the nearest entries, and of the embedded ones of `also`."""
    encoder = view.encoder() if view.snapshot.has_vectors else None
    if encoder is None:
        return {}
    shortened = without_filler(text) if is_question else _leading_words(text)
    query = encoder.encode([shortened], "query")[0]
    unrelated, related = encoder.scale
    cosines: Hits = {}
    for documented, limit in _VECTOR_HITS.items():
        # An undocumented entry hardly ever beats a documented one this near to a question,
        best = max(cosines.values(), default=0)
        if is_question and best > related:
            break
        # and only a close one beats one that is half as near. A rewording is always close.
        only_close = not is_question or best > (unrelated + related) / 2
        cosines |= view.snapshot.by_meaning(
            query, limit, view.filter, documented=documented, only_close=only_close
        )
    cosines |= view.snapshot.cosines(query, also - cosines.keys())
    return {n: (cosine - unrelated) / (related - unrelated) for n, cosine in cosines.items()}


def _leading_words(message: str) -> str:
    """Shorten a message for the encoder, whose time goes by the token."""
    return " ".join(_WORD_OR_STATUS.findall(message)[:_LEADING_WORDS]).replace("_", " ") or message


def _terms(view: IndexView, text: str) -> list[_Term]:
    wanted = [w for w in dict.fromkeys(words(with_identifiers(text))) if w not in CHAT_WORDS]
    terms: dict[str, _Term] = {}
    for word, (stem, count) in view.snapshot.keywords(wanted[:80]).items():
        start = stem if word.startswith(stem) else stem[:-1]  # The stem of "query" is "queri".
        needle = f" {start}" if len(start) > 3 else f" {word} "
        weight = idf(word, count, view.snapshot.size)
        if word.isdigit() and len(word) > 2:  # A status or a port, rather than a count.
            weight = _STATUS_WEIGHT
        terms.setdefault(stem, _Term(len(terms), word, stem, count, weight, needle))
    return list(terms.values())[:_MAX_TERMS]


def _count_phrases(found: list[_Term], text: str) -> int:
    """Count the terms that the query's next term follows in the entry, stop words aside."""
    count = 0
    for term, following in pairwise(found):
        at = text.find(term.needle) if following.position == term.position + 1 else -1
        while at >= 0:
            after = [word for word in text[at : at + 48].split()[1:] if word not in STOP_WORDS]
            if after and f" {after[0]} ".startswith(following.needle):
                count += 1
                break
            at = text.find(term.needle, at + 1)
    return count
