"""What a candidate's features are computed from: it, the paste, and the other candidates."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache

from index.entry import Entry, project_name
from index.text.template import Slot, parse_template, short_class
from index.text.words import words
from rag.parse import Message, Paste
from rag.parse.languages import LANGUAGES
from rag.retrieve import Candidate
from rag.retrieve.alignment import Alignment
from rag.retrieve.candidate import Topic

GENERIC_CLASSES = frozenset(name for x in LANGUAGES for name in x.generic_classes)
# Amounts of matched text are summed idfs, in nats. A rare word has about 6.
_QUOTED_WEIGHT = 40.0  # What a raising line that the traceback quotes is worth.
_CERTAIN_FROM = 8.0  # A whole clause of this much is no accident.
_WORDS_IN_A_KEY = 3  # A longer quoted text is a sentence.
_STRENGTH_PRIOR = 5.0  # Added to each strength, so that two weak matches count as level.
_FLAWED_FROM = 0.15  # A leader that lacks this share of its words doesn't outmatch an exact match.
_CONTENDS_WITHIN = (
    3  # A candidate contends for a stretch if its leader is at most so much stronger.
)


@dataclass(slots=True)
class Field:
    """All the candidates of a paste."""

    paste: Paste
    index_size: int
    last_line: int
    certain: list[Candidate]  # Those that fill a clause, with enough words.
    certain_pages: list[Candidate]  # Of them, those from a page.
    coded: list[Candidate]  # Those whose own code the paste has.
    nearest: float  # The highest similarity.
    exact: list[Candidate]  # Those that fill a clause, beyond the class.
    backed: list[Candidate]  # Contenders whose project something else points to.


@dataclass(slots=True)
class Evidence:
    candidate: Candidate
    entry: Entry
    message: Message
    field: Field
    words: Alignment | None  # Unless its line is quoted, or no word of the message matched.
    quoted: bool
    weight: float  # The amount of matched text.
    exact: bool  # It is quoted, or fills a clause.
    topic: Topic | None  # Only of an inexact match.
    own_class: str
    printed_class: str
    same_class: bool
    is_relayed: bool  # It is quoted, class and all, inside another program's message.
    named: bool
    neighbour: bool  # Another record of its project is certainly in the paste.
    unbacked: bool  # It is a project's code, and only its own words point to that project.
    class_alone: bool  # Its whole message is the exception's class.
    wordless: bool  # It needs no words: its line is quoted, or its class says all there is to say.
    exact_rivals: list[Candidate]  # Other exact matches of the same words, if it is exact too.
    outmatched_by: float  # How many times stronger the best match of the same words is.
    examples: list[tuple[Slot, bool]]  # See `Alignment.examples`.


def gather(candidates: list[Candidate], paste: Paste, index_size: int) -> list[Evidence]:
    """In the candidates' order."""
    certain = [
        c
        for c in candidates
        if c.alignment and c.alignment.fills_clause and c.alignment.matched > _CERTAIN_FROM
    ]
    field = Field(
        paste,
        index_size,
        last_line=max((message.last_line for message in paste.messages), default=0),
        certain=certain,
        certain_pages=[c for c in certain if c.entry.document_source],
        coded=[c for c in candidates if c.has_own_code],
        nearest=max((c.topic.similarity or 0 for c in candidates if c.topic), default=0.0),
        exact=[c for c in candidates if c.is_exact and not _is_class_alone(c)],
        backed=[],
    )
    outmatched = _outmatched(candidates)
    every = [_evidence(c, field, outmatched[c]) for c in candidates]
    field.backed = [
        e.candidate
        for e in every
        if e.entry.from_code and not e.unbacked and e.outmatched_by < _CONTENDS_WITHIN
    ]
    return every


def _evidence(candidate: Candidate, field: Field, outmatched_by: float) -> Evidence:
    entry, message, found = candidate.entry, candidate.message, candidate.alignment
    assert message
    template = found.template if found else parse_template(entry.message, entry.has_examples)
    ours = entry.error_class or template.label_class
    is_relayed = _follows_its_class(found, ours)
    theirs = ours if is_relayed else short_class(message.error_class)
    with_a_prefix = ours not in GENERIC_CLASSES and theirs.endswith(ours or " ")
    worded = None if candidate.quoted or not found or found.only_in_class else found
    exact, class_alone = candidate.is_exact, _is_class_alone(candidate)
    named = is_named(entry, field.paste)
    neighbour = any(are_apart(c, candidate) for c in field.certain if c.entry.repo == entry.repo)
    return Evidence(
        candidate,
        entry,
        message,
        field,
        words=worded,
        quoted=candidate.quoted,
        weight=_weight(candidate),
        exact=exact,
        topic=None if exact else candidate.topic,
        own_class=ours,
        printed_class=theirs,
        same_class=bool(theirs) and (ours == theirs or with_a_prefix or _mentions(entry, theirs)),
        is_relayed=is_relayed,
        named=named,
        neighbour=neighbour,
        unbacked=entry.from_code and not (named or candidate.frame or neighbour),
        wordless=candidate.quoted or (class_alone and _is_all_class(candidate, theirs)),
        class_alone=class_alone,
        exact_rivals=[c for c in field.exact if c is not candidate and candidate.competes_with(c)]
        if exact
        else [],
        outmatched_by=1.0
        if class_alone or (candidate.has_own_code and not exact)
        else outmatched_by,
        examples=worded.examples() if worded and entry.has_examples else [],
    )


def _mentions(entry: Entry, error_class: str) -> bool:
    name, start = error_class.lower(), entry.message[:200].lower()
    return name in start and name in words(start)


def _follows_its_class(found: Alignment | None, error_class: str) -> bool:
    if not found or not error_class or not found.opens_clause:
        return False
    start = found.text.clause(found.first, found.first)[0]
    return start > found.text.body + 1 and found.text.words[start - 1] == error_class.lower()


def _outmatched(candidates: list[Candidate]) -> dict[Candidate, float]:
    strengths = {c: _strength(c) + _STRENGTH_PRIOR for c in candidates}
    leaders: list[Candidate] = []
    ratios = {}
    for candidate in sorted(candidates, key=lambda c: -strengths[c]):
        leader = next(filter(candidate.competes_with, leaders), None)
        if leader is None:
            leaders.append(candidate)
        if leader is None or (candidate.is_exact and _lacks(leader) > _FLAWED_FROM):
            leader = candidate
        ratios[candidate] = strengths[leader] / strengths[candidate]
    return ratios


def _is_class_alone(candidate: Candidate) -> bool:
    found = candidate.alignment
    return bool(found and found.whole and found.last == found.text.body - 1)


def _is_all_class(candidate: Candidate, printed: str) -> bool:
    """A class that any code raises tells what happened only where no words follow it."""
    if not candidate.message:
        return False
    text = candidate.message.text.partition("\n")[0]
    is_a_value = " " not in text or (
        text[0] == text[-1] == "'" and text.count(" ") < _WORDS_IN_A_KEY
    )
    takes_one = bool(candidate.alignment and candidate.alignment.template.slots)
    return not text or (takes_one and (is_a_value or printed not in GENERIC_CLASSES))


def _weight(candidate: Candidate) -> float:
    matched = candidate.alignment.matched if candidate.alignment else 0.0
    return max(matched, _QUOTED_WEIGHT * candidate.quoted)


def _strength(candidate: Candidate) -> float:
    found = candidate.alignment
    if candidate.quoted or not found:
        return _weight(candidate)
    return 0.0 if found.only_in_class else found.strength


def _lacks(candidate: Candidate) -> float:
    """The share of its template that isn't there."""
    found = candidate.alignment
    if candidate.quoted:
        return 0.0
    return 1.0 if not found or found.only_in_class else 1 - found.matched / found.total


def are_apart(a: Candidate, b: Candidate) -> bool:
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
