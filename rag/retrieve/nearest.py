"""The entries nearest to a text, by its keywords and its meaning."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from index.entry import Entry, Hits
from index.text.stems import stems
from index.text.words import STOP_WORDS, idf, with_identifiers, words
from rag.retrieve.candidate import Topic
from rag.retrieve.spelling import CHAT_WORDS, respelt, without_chat
from rag.retrieve.texts import entry_texts
from rag.retrieve.view import IndexView

_POSTINGS_PER_SEARCH = 20_000  # Keeps a search's cost the same at any size.
MAX_TERMS = 24  # Words past these are a story around the error.
_STATUS_WEIGHT = 4.0  # The idf given to a status or a port: that of an uncommon word.
# How many candidates each search gives, among documented records and among bare ones.
_BY_MEANING = {True: 28, False: 4}
_BY_KEYWORDS = {True: 8, False: 2}
_GIST_WORDS = 14
_WORD_OR_STATUS = re.compile(r"[^\W\d_]\w*(?:'t)?|\b\d{3}\b")


@dataclass(slots=True)
class _Term:
    position: int
    word: str
    stem: str
    count: int  # How many entries have it.
    weight: float
    needle: str  # What to look for in a record's spaced-out text.


def nearest(
    view: IndexView, text: str, also: set[int], *, is_question: bool
) -> list[tuple[Entry, Topic]]:
    """The nearest entries, and the entries `also`, each with how near it is."""
    if is_question:
        text = respelt(view.search, text)
    terms = _terms(view, text)
    numbers = also | _by_keywords(view, terms)
    similarities = _by_meaning(view, text, numbers, is_question=is_question)
    texts = entry_texts(view, numbers | similarities.keys())
    shared = [[term for term in terms if term.needle in whole] for _, whole, _ in texts]
    # Among thirty records about Rust's structs, "rust" and "struct" tell nothing.
    counts = Counter([term.stem for found in shared for term in found])
    distinctive = {t.stem: math.log((len(texts) + 4) / (counts[t.stem] + 0.5)) for t in terms}
    total, total_distinctive = (
        sum([t.weight for t in terms]) or 1.0,
        sum(distinctive.values()) or 1.0,
    )
    asked = set(stems(with_identifiers(text)))

    topics = []
    for (entry, whole, own), found in zip(texts, shared, strict=True):
        weight = sum([term.weight for term in found])
        topic = Topic(
            in_record=weight / total,
            distinctive=sum([distinctive[term.stem] for term in found]) / total_distinctive,
            phrases=_count_phrases(found, whole) / (len(terms) + 1),
            of_message=len(asked.intersection(own)) / (len(own) + 1),
            weight=weight,
            shared=[term.word for term in found],
            similarity=similarities.get(entry.number),
        )
        topics.append((entry, topic))
    return topics


def _by_keywords(view: IndexView, terms: list[_Term]) -> set[int]:
    """By the rarest terms. Common ones have long posting lists, and add little to those."""
    weights: dict[str, float] = {}
    postings = 0
    for term in sorted(terms, key=lambda term: term.count):
        postings += term.count
        if len(weights) > 1 and postings > _POSTINGS_PER_SEARCH and not view.only:
            break
        if term.count:
            weights[term.stem] = term.weight
    # A filter may leave nothing but bare records, which must then fill the list.
    limits = dict.fromkeys(_BY_KEYWORDS, _BY_KEYWORDS[True]) if view.only else _BY_KEYWORDS
    return {
        number
        for documented, limit in limits.items()
        for number in view.search.by_keywords(weights, limit, view.only, documented=documented)
    }


def _by_meaning(view: IndexView, text: str, also: set[int], *, is_question: bool) -> Hits:
    """The similarity of the nearest entries, and of those of `also` that are embedded."""
    encoder = view.encoder() if view.search.has_vectors else None
    if encoder is None:
        return {}
    query = encoder.encode([without_chat(text) if is_question else _gist(text)], "query")[0]
    unrelated, related = encoder.scale
    cosines: Hits = {}
    for documented, limit in _BY_MEANING.items():
        # A bare record hardly ever beats a documented one that is this near to a question,
        best = max(cosines.values(), default=0)
        if is_question and best > related:
            break
        # and only a close one beats one that is half as near. A rewording is always close.
        only_close = not is_question or best > (unrelated + related) / 2
        cosines |= view.search.by_meaning(
            query, limit, view.only, documented=documented, only_close=only_close
        )
    cosines |= view.search.cosines(query, also - cosines.keys())
    return {n: (cosine - unrelated) / (related - unrelated) for n, cosine in cosines.items()}


def _gist(message: str) -> str:
    """The encoder's time goes by the token, and a message says what it is first, in words."""
    return " ".join(_WORD_OR_STATUS.findall(message)[:_GIST_WORDS]).replace("_", " ") or message


def _terms(view: IndexView, text: str) -> list[_Term]:
    wanted = [w for w in dict.fromkeys(words(with_identifiers(text))) if w not in CHAT_WORDS]
    terms: dict[str, _Term] = {}
    for word, (stem, count) in view.search.keywords(wanted[:80]).items():
        start = stem if word.startswith(stem) else stem[:-1]  # The stem of "query" is "queri".
        needle = f" {start}" if len(start) > 3 else f" {word} "
        weight = idf(word, count, view.search.size)
        if word.isdigit() and len(word) > 2:  # A status or a port, rather than a count.
            weight = _STATUS_WEIGHT
        terms.setdefault(stem, _Term(len(terms), word, stem, count, weight, needle))
    return list(terms.values())[:MAX_TERMS]


def _count_phrases(found: list[_Term], text: str) -> int:
    """How many terms are followed in the record, stop words aside, by the question's next term."""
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
