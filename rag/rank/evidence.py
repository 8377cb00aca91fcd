"""What a paste's features are computed from: the candidate, the paste and the other candidates."""

from collections.abc import Collection
from functools import lru_cache

from index.entry import Entry, project_name
from index.text.template import parse_template, short_class
from index.text.words import words
from rag.parse import Paste
from rag.parse.languages import LANGUAGES
from rag.retrieve import Candidate
from rag.retrieve.alignment import Alignment

GENERIC_CLASSES = frozenset(name for x in LANGUAGES for name in x.generic_classes)
# Amounts of matched text are summed idfs, in nats. A rare word has about 6.
_QUOTED_IDF = 40.0  # What a raising line that the traceback quotes is worth.
_CERTAIN_FROM = 8.0  # A whole clause of this much is no accident.
_KEY_WORDS = 3  # A longer quoted text is a sentence.
_STRENGTH_PRIOR = 5.0  # Added to each strength, so that two weak matches count as level.
_FLAWED_FROM = 0.15  # A best match that lacks this share of its words doesn't beat an exact one.
_CONTENDS_WITHIN = 3  # A candidate is a serious rival if the best is at most this much stronger.


class Pool:
    """What is known of all a paste's candidates together."""

    def __init__(self, candidates: list[Candidate], paste: Paste) -> None:
        self.paste = paste
        self.last_line = max((message.last_line for message in paste.messages), default=0)
        self.certain = [c for c in candidates if _is_certain(c.alignment)]
        self.certain_documents = [c for c in self.certain if c.entry.document_source]
        self.with_own_code = [c for c in candidates if c.has_own_code]
        similarities = (c.relevance.similarity or 0 for c in candidates if c.relevance)
        self.top_similarity = max(similarities, default=0.0)
        self.exact = [c for c in candidates if c.is_exact and not _is_class_alone(c)]
        self.supported: list[Candidate] = []  # Serious rivals whose project the paste points to.


class Evidence:
    """What is known of one candidate."""

    def __init__(self, candidate: Candidate, pool: Pool, outmatched_by: float) -> None:
        entry, message, aligned = candidate.entry, candidate.message, candidate.alignment
        assert message
        self.candidate, self.entry, self.message, self.pool = candidate, entry, message, pool
        quoted, self.exact = candidate.quoted, candidate.is_exact
        # None if its raising line is quoted, or if no word beyond the class matched.
        self.alignment = None if quoted or not aligned or aligned.only_in_class else aligned
        self.examples = self.alignment.examples() if self.alignment and entry.has_examples else []
        self.matched_idf = _matched_idf(candidate)
        self.relevance = None if self.exact else candidate.relevance

        template = parse_template(entry.message, entry.has_examples)
        self.own_class = ours = entry.error_class or template.label_class
        # It is repeated, class and all, inside another program's message.
        self.is_relayed = _follows_its_class(aligned, ours)
        self.printed_class = theirs = ours if self.is_relayed else short_class(message.error_class)
        same = ours == theirs or (ours not in GENERIC_CLASSES and theirs.endswith(ours or " "))
        self.same_class = bool(theirs) and (same or _mentions(entry, theirs))
        self.class_alone = _is_class_alone(candidate)  # Its whole message is the exception's class.
        self.needs_no_words = quoted or (self.class_alone and _is_all_class(candidate, theirs))

        self.project_named = is_named(entry, pool.paste)
        same_project = (c for c in pool.certain if c.entry.repo == entry.repo)
        self.same_project_match = any(_are_apart(c, candidate) for c in same_project)
        # It is from a project's code, and only its own words point to that project.
        support = self.project_named or candidate.frame or self.same_project_match
        self.unsupported = entry.from_code and not support

        rivals = pool.exact if self.exact else []
        self.exact_rivals = [c for c in rivals if c is not candidate and candidate.competes_with(c)]
        matched_no_words = self.class_alone or (candidate.has_own_code and not self.exact)
        self.outmatched_by = 1.0 if matched_no_words else outmatched_by


def gather(candidates: list[Candidate], paste: Paste) -> list[Evidence]:
    """Return each candidate's evidence, in the same order."""
    pool, outmatched = Pool(candidates, paste), _outmatched(candidates)
    every = [Evidence(c, pool, outmatched[c]) for c in candidates]
    serious = (e for e in every if e.entry.from_code and e.outmatched_by < _CONTENDS_WITHIN)
    pool.supported = [e.candidate for e in serious if not e.unsupported]
    return every


def _is_certain(alignment: Alignment | None) -> bool:
    return bool(alignment and alignment.fills_clause and alignment.matched > _CERTAIN_FROM)


def _mentions(entry: Entry, error_class: str) -> bool:
    name, start = error_class.lower(), entry.message[:200].lower()
    return name in start and name in words(start)


def _follows_its_class(alignment: Alignment | None, error_class: str) -> bool:
    if not alignment or not error_class or not alignment.opens_clause:
        return False
    text = alignment.text
    start = text.clause(alignment.first, alignment.first)[0]
    return start > text.body + 1 and text.words[start - 1] == error_class.lower()


def _outmatched(candidates: list[Candidate]) -> dict[Candidate, float]:
    """Return, for each candidate, how many times stronger the best match of its words is."""
    strengths = {c: _strength(c) + _STRENGTH_PRIOR for c in candidates}
    leaders: list[Candidate] = []
    ratios = {}
    for candidate in sorted(candidates, key=lambda c: -strengths[c]):
        leader = next(filter(candidate.competes_with, leaders), None)
        if leader is None:
            leaders.append(candidate)
        if leader is None or (candidate.is_exact and _missing_share(leader) > _FLAWED_FROM):
            leader = candidate
        ratios[candidate] = strengths[leader] / strengths[candidate]
    return ratios


def _is_class_alone(candidate: Candidate) -> bool:
    alignment = candidate.alignment
    return bool(alignment and alignment.whole and alignment.last == alignment.text.body - 1)


def _is_all_class(candidate: Candidate, printed: str) -> bool:
    """Whether the class says it all: no words follow it, or only a value that the record takes."""
    assert candidate.message
    text = candidate.message.text.partition("\n")[0]
    is_a_value = " " not in text or (text[0] == text[-1] == "'" and text.count(" ") < _KEY_WORDS)
    takes_one = bool(candidate.alignment and candidate.alignment.template.slots)
    return not text or (takes_one and (is_a_value or printed not in GENERIC_CLASSES))


def _matched_idf(candidate: Candidate) -> float:
    matched = candidate.alignment.matched if candidate.alignment else 0.0
    return max(matched, _QUOTED_IDF * candidate.quoted)


def _strength(candidate: Candidate) -> float:
    alignment = candidate.alignment
    if candidate.quoted or not alignment:
        return _matched_idf(candidate)
    return 0.0 if alignment.only_in_class else alignment.strength


def _missing_share(candidate: Candidate) -> float:
    """Return the share of its template that the text lacks."""
    alignment = candidate.alignment
    if candidate.quoted:
        return 0.0
    return 1 - alignment.coverage if alignment and not alignment.only_in_class else 1


def _are_apart(a: Candidate, b: Candidate) -> bool:
    return not a.overlap(b) and a.entry.family != b.entry.family


def is_named(entry: Entry, paste: Paste) -> bool:
    return not paste.names.isdisjoint(names_of(entry))


def names_of(entry: Entry) -> Collection[str]:
    return entry.names or _project_words(entry.repo, entry.package)


@lru_cache(maxsize=4096)
def _project_words(repo: str, package: str) -> frozenset[str]:
    name = project_name(repo).lower()
    parts = words(name)
    names = {name, package, "".join(parts), *parts[:1], *name.replace("_", "-").split("-")[:1]}
    return frozenset(names | {name.removesuffix("js"), repo.lower().partition("/")[0]}) - {""}
