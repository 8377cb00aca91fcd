"""Decide the order, the roles, the probabilities and the verdict."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import Literal

from index.words import COMMON_WORDS
from rag import chains
from rag.candidate import Candidate, Features
from rag.features import overlap
from rag.fusion import probability, weigh
from rag.paste import Paste

# A confident wrong answer costs more than none.
ANSWER_FROM = 0.7
LIST_FROM = 0.015
MAX_MATCHES = 25

Verdict = Literal["answered", "unsure", "no-match"]
Role = Literal["cause", "wrapper", "related"]


@dataclass(slots=True)
class Ranked:
    candidate: Candidate
    role: Role
    evidence: Features = field(default_factory=dict)  # What its score was calibrated from.


@dataclass(slots=True)
class Decision:
    ranked: list[Ranked]
    unknown_cause: str = ""  # The text inside the first record, if that is only a wrapper.

    @property
    def score(self) -> float:
        return self.ranked[0].candidate.score if self.ranked else 0.0

    @property
    def verdict(self) -> Verdict:
        if self.score >= ANSWER_FROM:
            return "answered"
        return "unsure" if self.score >= LIST_FROM else "no-match"


def decide_paste(fused: list[Candidate], paste: Paste, weights: Features) -> Decision:
    links = chains.find_links(fused, paste)
    if not links:
        return Decision([])
    chances = chains.chances_of_being_root(links)
    chance = max(chances)
    root = links[chances.index(chance)]
    inner = chains.unknown_cause(root, paste)
    evidence = {
        "bias": 1.0,
        "chance": math.log(max(chance, 1e-6) / max(1 - chance, 0.01)),
        "later_message": root.message is not paste.messages[0],
        "described": not root.entry.language,
        "lead": 0.0 if root.features.get("fills_clause") else _lead(root, fused),
        "rival": max((_rivalry(root, other) for other in fused[:12]), default=0.0),
    }
    root.score = probability(weigh(evidence, weights))
    ranked = [Ranked(root, "wrapper" if inner else "cause", evidence)]

    likely = [link for link in links if link is not root and probability(link.fit) >= 0.3]
    wrappers = [link for link in likely if chains.wraps(link, root)]
    ranked += [Ranked(link, "wrapper") for link in wrappers]
    ranked += [Ranked(c, "related") for c in fused]
    ranked = _distinct(ranked)
    for other in ranked[1:]:
        other.candidate.score = min(root.score, probability(other.candidate.fit))
    return Decision(ranked, inner)


def _lead(root: Candidate, fused: list[Candidate]) -> float:
    """For an inexact match: how far it is ahead of the next record that fits the same words."""
    rivals = (
        other.fit
        for other in fused
        if other.entry.family != root.entry.family
        and bool(other.entry.language) == bool(root.entry.language)
        and overlap(other, root)
    )
    return max(0.0, min(root.fit - next(rivals, -6.0), 5.0))


def _rivalry(root: Candidate, other: Candidate) -> float:
    """How nearly as well another project's record fits the same words."""
    if other.entry.repo == root.entry.repo or not other.entry.language or not overlap(root, other):
        return 0.0
    return math.exp(min(0.0, other.fit - root.fit))


def decide_question(fused: list[Candidate], weights: Features) -> Decision:
    ranked = _distinct(Ranked(candidate, "related") for candidate in fused)
    if not ranked:
        return Decision([])
    best = ranked[0].candidate.fit
    total = math.log(sum(math.exp(r.candidate.fit - best) for r in ranked))
    ceiling = 1.0
    for item in ranked:
        candidate = item.candidate
        assert candidate.topic
        embedded = candidate.topic.similarity is not None
        item.evidence = {
            "bias": 1.0,
            "share": candidate.fit - best - total,
            "fit": candidate.fit,
            "documented": candidate.entry.documented,
            "phrases": candidate.topic.phrases,
            "vague": not candidate.code and COMMON_WORDS.issuperset(candidate.topic.shared),
            "unembedded": not embedded,
            "unembedded_weight": 0.0 if embedded else math.log1p(candidate.topic.weight),
        }
        if not _is_on_topic(candidate):
            continue
        ceiling = candidate.score = min(ceiling, probability(weigh(item.evidence, weights)))
    ranked.sort(key=lambda item: -item.candidate.score)
    ranked[0].role = "cause"
    return Decision(ranked)


def _is_on_topic(candidate: Candidate) -> bool:
    """Being the nearest of three records is no evidence, and neither is one word in common."""
    topic = candidate.topic
    assert topic
    if candidate.code or topic.in_record > 0.5:
        return True
    if topic.similarity is None:
        return len(topic.shared) > 1
    return topic.similarity > (0.25 if topic.phrases else 0.45)  # Side details dilute a question.


def _distinct(ranked: Iterable[Ranked]) -> list[Ranked]:
    """Copies of a message in one project make one match."""
    kept: dict[Hashable, Ranked] = {}
    for item in ranked:
        entry = item.candidate.entry
        kept.setdefault((entry.family, entry.error_code), item)
        if len(kept) == MAX_MATCHES:
            break
    return list(kept.values())
