"""Find candidates by what a text is about: its keywords and its meaning."""

import math
import string
from collections import Counter
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise

from index.encoder import Vectors
from index.entry import Entry, Hits, project_name
from index.words import COMMON_WORDS, STOP_WORDS, rarity, with_identifiers, words
from rag.candidate import Scope, Topic
from rag.spelling import CHAT_WORDS, respelt, without_chat

_SEARCHED_TERMS = 7
MAX_TERMS = 24
# How many candidates each search gives, among documented records and among bare ones.
_BY_MEANING = {True: 20, False: 5}
_BY_KEYWORDS = {True: 6, False: 3}
_SPACES = bytes.maketrans(
    f"{string.punctuation}\n\t".encode(), b" " * (len(string.punctuation) + 2)
)
_ENCODING = ThreadPoolExecutor(4, "encode")  # Its threads start on first use.


@dataclass(frozen=True, slots=True)
class _Term:
    position: int
    word: str
    stem: str
    count: int  # How many entries have it.
    weight: float
    needle: str  # What to look for in a record's spaced-out text.


class TopicSearch:
    """Starts the encoder at once, on a thread of its own, so that other work can overlap it."""

    def __init__(self, scope: Scope, text: str, *, typed: bool) -> None:
        self._scope, self._typed = scope, typed
        self._text = respelt(scope.search, text) if typed else text
        self._gist = without_chat(self._text) if typed else text
        self._meaning = _ENCODING.submit(self._by_meaning) if scope.search.has_vectors else None
        self._terms = _terms(scope, self._text)
        self._beginnings = {word[:5] for word in words(with_identifiers(self._text))}

    def _by_meaning(self) -> tuple[Vectors, tuple[float, float], Hits] | None:
        encoder = self._scope.encoder()
        if encoder is None:
            return None
        query = encoder.encode([self._gist], "query")[0]
        unrelated, related = encoder.scale
        cosines: Hits = {}
        for documented, limit in _BY_MEANING.items():
            # A bare record hardly ever beats a documented one that is this near to a question.
            if self._typed and max(cosines.values(), default=0) > related:
                break
            cosines |= self._scope.search.by_meaning(
                query, limit, self._scope.only, documented=documented
            )
        return query, (unrelated, related), cosines

    def finish(self, also: set[int]) -> list[tuple[Entry, Topic]]:
        """The nearest entries, and the entries `also`, each with how near it is."""
        search, numbers = self._scope.search, set(also)
        # Common words have long posting lists, and add little to a few rare ones.
        rarest = sorted(self._terms, key=lambda term: -term.weight)
        weights = {t.stem: t.weight for t in [t for t in rarest if t.count][:_SEARCHED_TERMS]}
        for documented, limit in _BY_KEYWORDS.items():
            numbers.update(
                search.by_keywords(weights, limit, self._scope.only, documented=documented)
            )
        described = self._describe(numbers)
        if self._meaning and (found := self._meaning.result()):
            query, (unrelated, related), cosines = found
            described += self._describe(cosines.keys() - numbers)
            cosines |= search.cosines(query, numbers - cosines.keys())
            for entry, topic, _ in described:
                if entry.number in cosines:
                    topic.similarity = (cosines[entry.number] - unrelated) / (related - unrelated)

        # Among forty records about Rust's structs, "rust" and "struct" tell nothing.
        counts = Counter([term.stem for _, _, shared in described for term in shared])
        telling = {
            t.stem: math.log((len(described) + 4) / (counts[t.stem] + 0.5)) for t in self._terms
        }
        total = sum(telling.values()) or 1.0
        for _, topic, shared in described:
            topic.telling = sum([telling[term.stem] for term in shared]) / total
        return [(entry, topic) for entry, topic, _ in described]

    def _describe(self, numbers: Collection[int]) -> list[tuple[Entry, Topic, list[_Term]]]:
        entries = self._scope.lookup.entries(numbers)
        prose = self._scope.lookup.prose([entry.number for entry in entries if entry.documented])
        total = sum([term.weight for term in self._terms]) or 1.0
        described = []
        for entry in entries:
            labels = f"{project_name(entry.repo)} {entry.error_class} {entry.error_code}"
            message = _spaced(with_identifiers(entry.message[:300]))
            whole = f" {_spaced(labels)} {message} {_spaced(prose.get(entry.number, '')[:4000])} "
            shared = [term for term in self._terms if term.needle in whole]
            own = set(message.split()) - STOP_WORDS - COMMON_WORDS
            weight = sum([term.weight for term in shared])
            topic = Topic(
                in_record=weight / total,
                phrases=_count_phrases(shared, whole) / (len(self._terms) + 1),
                of_message=sum([word[:5] in self._beginnings for word in own]) / (len(own) + 1),
                weight=weight,
                shared=[term.word for term in shared],
            )
            described.append((entry, topic, shared))
        return described


def _spaced(text: str) -> str:
    """In lower case, with spaces for punctuation. Bytes translate far faster than text."""
    return text.lower().encode().translate(_SPACES).decode()


def _terms(scope: Scope, text: str) -> list[_Term]:
    wanted = [w for w in dict.fromkeys(words(with_identifiers(text))) if w not in CHAT_WORDS]
    terms: dict[str, _Term] = {}
    for word, (stem, count) in scope.search.keywords(wanted[:80]).items():
        start = stem if word.startswith(stem) else stem[:-1]  # The stem of "query" is "queri".
        needle = f" {start}" if len(start) > 3 else f" {word} "
        weight = rarity(word, count, scope.search.size)
        if word.isdigit() and len(word) > 2:  # A status or a port, rather than a count.
            weight = 4.0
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
