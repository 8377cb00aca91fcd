"""Find candidates by what a text is about: its keywords and its meaning."""

import math
import os
import string
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from index.entry import Entry, Hits, project_name
from index.template import parse_template
from index.words import COMMON_WORDS, STOP_WORDS, rarity, with_identifiers, words
from rag.candidate import Scope, Topic

MAX_TERMS = 24
# How many candidates each search gives, among documented records and among bare ones.
_BY_MEANING = {True: 24, False: 6}
_BY_KEYWORDS = {True: 8, False: 4}
# What people say around the thing that they ask about.
CHAT_WORDS = frozenset(
    """about again also am any anyone anything avoid because but cant cause caused causes didn
    didnt doesn doesnt don dont even explain fix fixing get gets getting give gives going got
    happen happening happens help hey hi im issue ive just keep keeps kind know like maybe me mean
    meaning means need please prevent problem really resolve rid said say saying says see seeing
    should similar solve some something somehow sort still tell tells thanks thing throws try
    trying want way whats won wont""".split()
)
_SPACES = str.maketrans(string.punctuation + "\n\t", " " * (len(string.punctuation) + 2))


@dataclass(frozen=True, slots=True)
class _Term:
    position: int
    word: str
    stem: str
    weight: float
    needle: str  # What to look for in a record's spaced-out text.


def by_topic(scope: Scope, text: str, also: set[int], *, typed: bool) -> list[tuple[Entry, Topic]]:
    """The nearest entries, and the entries `also`, each with how near it is."""
    search, only = scope.search, scope.only
    if typed:
        text = _respelt(scope, text)
    terms = _terms(scope, text)
    weights = {term.stem: term.weight for term in terms}
    numbers = set(also)
    for documented, limit in _BY_KEYWORDS.items():
        numbers.update(search.by_keywords(weights, limit, only, documented=documented))

    similarities: Hits = {}
    if search.has_vectors and (encoder := scope.encoder()):
        query = encoder.encode([text], "query")[0]
        cosines: Hits = {}
        for documented, limit in _BY_MEANING.items():
            cosines |= search.by_meaning(query, limit, only, documented=documented)
        cosines |= search.cosines(query, numbers - cosines.keys())
        unrelated, related = encoder.scale
        similarities = {n: (c - unrelated) / (related - unrelated) for n, c in cosines.items()}
        numbers.update(cosines)

    entries = scope.lookup.entries(numbers)
    prose = scope.lookup.prose([entry.number for entry in entries if entry.documented])
    heads = [_head(entry) for entry in entries]
    wholes = [
        f"{head}{prose.get(entry.number, '')[:4000].lower().translate(_SPACES)} "
        for entry, head in zip(entries, heads, strict=True)
    ]
    shared = [[term for term in terms if term.needle in whole] for whole in wholes]
    # Among forty records about Rust's structs, "rust" and "struct" tell nothing. The other words do.
    counts = Counter(term.stem for found in shared for term in found)
    telling = {t.stem: math.log((len(entries) + 4) / (counts[t.stem] + 0.5)) for t in terms}
    total, total_telling = sum(weights.values()) or 1.0, sum(telling.values()) or 1.0
    beginnings = {word[:5] for word in words(text)} | {term.word[:5] for term in terms}

    topics = []
    for entry, head, whole, found in zip(entries, heads, wholes, shared, strict=True):
        weight = sum([term.weight for term in found])
        topic = Topic(
            similarity=similarities.get(entry.number),
            in_record=weight / total,
            telling=sum([telling[term.stem] for term in found]) / total_telling,
            in_message=sum([term.weight for term in found if term.needle in head]) / total,
            phrases=_count_phrases(found, whole) / (len(terms) + 1),
            of_message=_share_of_message(scope, entry, beginnings),
            weight=weight,
            shared=[term.word for term in found],
        )
        topics.append((entry, topic))
    return topics


def _terms(scope: Scope, text: str) -> list[_Term]:
    wanted = [w for w in dict.fromkeys(words(with_identifiers(text))) if w not in CHAT_WORDS]
    terms: dict[str, _Term] = {}
    for word, (stem, count) in scope.search.keywords(wanted[:80]).items():
        start = os.path.commonprefix([word, stem])
        needle = f" {start}" if len(start) > 3 else f" {word} "
        weight = rarity(word, count, scope.search.size)
        if word.isdigit() and len(word) > 2:  # A status or a port, rather than a count.
            weight = 4.0
        terms.setdefault(stem, _Term(len(terms), word, stem, weight, needle))
    return list(terms.values())[:MAX_TERMS]


def _head(entry: Entry) -> str:
    labels = f"{project_name(entry.repo)} {entry.error_class} {entry.error_code}"
    return f" {with_identifiers(f'{labels} {entry.message[:400]}')} ".lower().translate(_SPACES)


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


def _share_of_message(scope: Scope, entry: Entry, beginnings: set[str]) -> float:
    own = {word: scope.search.rarity(word) for word in parse_template(entry.message).words[:30]}
    return sum([w for word, w in own.items() if word[:5] in beginnings]) / (sum(own.values()) + 5)


def _respelt(scope: Scope, text: str) -> str:
    """Mend words that no record has, if one slip of a finger leads to a word that some do."""
    plain = [w for w in words(text) if w.isalpha() and 5 <= len(w) <= 16 and w not in CHAT_WORDS]
    unknown = [word for word, (_, count) in scope.search.keywords(plain[:40]).items() if not count]
    for word in unknown[:2]:
        counts = {edit: scope.search.messages_with(edit) for edit in _slips(word)}
        best = max(counts, key=lambda edit: (counts[edit], edit in COMMON_WORDS, edit))
        if counts[best]:
            text = text.replace(word, best)
    return text


def _slips(word: str) -> set[str]:
    """With one letter dropped, swapped, added or changed. The first letter is rarely wrong."""
    splits = [(word[:n], word[n:]) for n in range(1, len(word) + 1)]
    edits = {a + b[1:] for a, b in splits} | {a + b[1:2] + b[:1] + b[2:] for a, b in splits}
    return edits | {
        a + c + b[n:] for a, b in splits for c in string.ascii_lowercase for n in (0, 1)
    }
