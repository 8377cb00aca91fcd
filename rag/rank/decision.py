"""Decide the order, the roles, the probabilities and the verdict."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass

from index.text.words import COMMON_WORDS
from rag.model import MAX_MATCHES, Role, Verdict
from rag.parse import Message, Paste
from rag.rank import chains
from rag.rank.conflicts import is_contradicted
from rag.rank.duplicates import is_duplicate, may_stand_in
from rag.rank.features import GUESS_VERDICT, PASTE_VERDICT, QUESTION_VERDICT
from rag.rank.features.guess_verdict import Guessed
from rag.rank.features.paste_verdict import Root
from rag.rank.features.question_verdict import Listed
from rag.rank.scorer import Scored, Values, probability
from rag.rank.weights import Weights
from rag.retrieve.candidate import Candidate, Relevance

ANSWER_FROM = 0.7  # A confident wrong answer costs more than none.
LIST_FROM = 0.1  # A less likely candidate would only waste the user's time.
_SHOWN_FROM = 0.005  # A lower score would be shown as 0%.
_MAX_IF_CONTRADICTED = 0.5
_WRAPPER_FROM = 0.3  # A wrapper is only context, so it needs less.
_DOUBTFUL_LINKS, _DOUBTFUL_FROM = 3, 0.015
_MIN_EARLY = 0.3  # A less likely record hardly ever has the margin over its rivals to be answered.
# The least similarity of a relevant record. Details dilute a question: a shared phrase lowers it.
_RELEVANT, _RELEVANT_WITH_A_PHRASE = 0.45, 0.25


@dataclass(slots=True, eq=False)
class Ranked:
    candidate: Candidate
    role: Role
    score: float  # The calibrated probability of being the right record.
    features: Values = ()  # What the verdict's model computed `score` from.
    is_duplicate: bool = False  # It is another record of the first one's error.


@dataclass(frozen=True, slots=True)
class Ranking:
    ranked: list[Ranked]
    unknown_cause: str = ""  # The text inside the first record, if that is only a wrapper.
    guessed: bool = False  # A guessed message led to the first record.

    @property
    def score(self) -> float:
        return self.ranked[0].score if self.ranked else 0.0

    @property
    def verdict(self) -> Verdict:
        return verdict_for(self.score) if self.score >= LIST_FROM else "no-match"


def verdict_for(score: float) -> Verdict:
    """Return the verdict for a record that is shown, which is never "no-match"."""
    return "answered" if score >= ANSWER_FROM else "unsure"


def decide_paste(scored: list[Scored], paste: Paste, index_size: int, weights: Weights) -> Ranking:
    """Rank the root cause first, then its wrappers, then the other candidates."""
    summaries = [one for one in scored if paste.wrapped_error and chains.is_summary(one.candidate)]
    scored = [one for one in scored if one not in summaries] if summaries else scored
    if not scored:
        return Ranking([])
    best, *rest = chains.best_per_span(scored, _DOUBTFUL_FROM)
    probable = [one for one in rest if one.probability >= chains.MIN_LINK]
    links = chains.as_links([best, *probable], paste)
    chances = chains.root_probabilities(links)
    root = links[chances.index(max(chances))]
    inner = chains.unknown_cause(root.candidate, links, paste)
    chosen = Root(root, max(chances), scored, paste, bool(inner), index_size)
    features = PASTE_VERDICT.values(chosen)
    score = probability(weights.paste_verdict([features])[0])
    if is_contradicted(root.candidate):
        score = min(score, _MAX_IF_CONTRADICTED)
    outer = [link for link in links if link is not root and link.probability >= _WRAPPER_FROM]
    wrappers = [link for link in outer if chains.wraps(link.candidate, root.candidate)]
    wrappers += chains.best_per_span([s for s in summaries if s.probability >= _WRAPPER_FROM], 0)
    # Other links, however doubtful, tell more than a third record of the root's own words.
    likely = [one for one in scored if one.probability >= chains.MIN_LINK]
    every_link = chains.as_links([best, *rest], paste) if rest != probable else []
    around = [one for one in every_link if one.candidate.is_exact_in_words and one not in links]
    others = [
        Ranked(
            one.candidate,
            "wrapper" if one in wrappers else "related",
            min(score, one.probability),
            is_duplicate=one not in wrappers
            and is_duplicate(one.candidate, root.candidate)
            and may_stand_in(one.candidate, root.candidate, paste),
        )
        for one in _distinct([root, *wrappers, *likely, *around[:_DOUBTFUL_LINKS], *scored])[1:]
    ]
    # Loading a match costs a tenth of an answer's time.
    others = [one for one in others if one.score >= _SHOWN_FROM or one.is_duplicate]
    first = Ranked(root.candidate, "wrapper" if inner else "cause", score, features)
    return Ranking([first, *others], inner)


def decide_without_hybrid(
    scored: list[Scored], message: Message, paste: Paste, index_size: int, weights: Weights
) -> Ranking | None:
    """Return the ranking if it answers this message already, so that no hybrid search is needed."""
    if not any(one.candidate.message is message for one in scored if one.probability >= _MIN_EARLY):
        return None
    ranking = decide_paste(scored, paste, index_size, weights)
    is_answered = ranking.verdict == "answered" and ranking.ranked[0].candidate.message is message
    return ranking if is_answered else None


def decide_question(scored: list[Scored], index_size: int, weights: Weights) -> Ranking:
    """Give each candidate a calibrated score, never above that of a better-fitting one."""
    ceiling, ranked = 1.0, []
    listed = _with_shares(scored, index_size)
    rows = list(map(QUESTION_VERDICT.values, listed))
    for one, features, log_odds in zip(listed, rows, weights.question_verdict(rows), strict=True):
        score = 0.0
        if one.scored.candidate.code or _is_relevant(one.relevance):
            ceiling = score = min(ceiling, _most_for(one), probability(log_odds))
        ranked.append(Ranked(one.scored.candidate, "related", score, features))
    ranked.sort(key=lambda one: -one.score)
    if ranked:
        ranked[0].role = "cause"
    return Ranking(ranked)


def decide_guess(with_guess: list[Scored], alone: list[Scored], weights: Weights) -> Ranking:
    """Rank by question and guess together. Only the question itself can make a record certain."""
    own = {one.candidate.entry.number: one for one in alone}
    if not with_guess or not own:
        return Ranking([])
    own_total = _log_total(_distinct(alone))
    ranked: list[Ranked] = []
    for one in _with_shares(with_guess):
        if not (unaided := own.get(one.scored.candidate.entry.number)):
            continue
        features = GUESS_VERDICT.values(Guessed(one, Listed(unaided, own_total)))
        score = min(_most_for(one), probability(weights.guess_verdict([features])[0]))
        score = min(score, ranked[-1].score if ranked else 1.0) * _is_relevant(one.relevance)
        # The candidate as the question alone saw it, so that nothing guessed is shown as said.
        ranked.append(Ranked(unaided.candidate, "related" if ranked else "cause", score, features))
    return Ranking(ranked, guessed=True)


def _most_for(one: Listed) -> float:
    candidate, shared = one.scored.candidate, one.relevance.shared_words
    says_little = bool(shared) and not candidate.code and COMMON_WORDS.issuperset(shared)
    return _MAX_IF_CONTRADICTED if candidate.contradicted or says_little else 1.0


def _with_shares(scored: list[Scored], index_size: float = math.inf) -> list[Listed]:
    listed = _distinct(scored)
    total = _log_total(listed) if listed else 0.0
    return [Listed(one, total, index_size) for one in listed]


def _log_total(listed: list[Scored]) -> float:
    """Return the log of the softmax's denominator."""
    best = listed[0].log_odds
    return best + math.log(sum(math.exp(one.log_odds - best) for one in listed))


def _is_relevant(relevance: Relevance) -> bool:
    """Whether it is near in absolute terms: being the nearest of three records proves nothing."""
    if relevance.query_coverage > 0.5:
        return True
    if relevance.similarity is None:
        return len(relevance.shared_words) > 1
    least = _RELEVANT_WITH_A_PHRASE if relevance.phrase_coverage else _RELEVANT
    return relevance.similarity > least


def _distinct(scored: Iterable[Scored]) -> list[Scored]:
    """Keep one of each project's copies of a message."""
    kept: dict[Hashable, Scored] = {}
    for one in scored:
        entry = one.candidate.entry
        kept.setdefault((entry.family, entry.error_code), one)
        if len(kept) == MAX_MATCHES:
            break
    return list(kept.values())
