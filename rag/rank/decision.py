"""Decide the order, the roles, the probabilities and the verdict."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass

from rag.model import MAX_MATCHES, Role, Verdict
from rag.parse import Message, Paste
from rag.rank import chains
from rag.rank.features import GUESS_VERDICT, PASTE_VERDICT, QUESTION_VERDICT
from rag.rank.features.guess_verdict import Guessed
from rag.rank.features.paste_verdict import Root
from rag.rank.features.question_verdict import Listed
from rag.rank.linear import Values, probability, weigh
from rag.rank.scored import Scored
from rag.rank.twins import is_twin
from rag.rank.weights import Weights
from rag.retrieve.candidate import Candidate, Topic

ANSWER_FROM = 0.7  # A confident wrong answer costs more than none.
LIST_FROM = 0.015  # Below this, even a guess would only waste the reader's time.
_CONTRADICTED = 0.5
_WRAPPER_FROM = 0.3  # A wrapper is only context, so it needs less.
_DOUBTFUL_LINKS = 3
_MAY_DO = 0.3  # A less likely record hardly ever has the lead over its rivals to be answered.
# The similarity that puts a record on topic. Side details dilute a question, so a shared phrase
# lowers it.
_ON_TOPIC, _ON_TOPIC_WITH_A_PHRASE = 0.45, 0.25


@dataclass(slots=True, eq=False)
class Ranked:
    candidate: Candidate
    role: Role
    score: float  # The calibrated probability of being the right record.
    features: Values = ()  # What a verdict's model calibrated that from.
    is_twin: bool = False  # It is another record of the first one's error.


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
    """For a record that is shown."""
    return "answered" if score >= ANSWER_FROM else "unsure"


def decide_paste(scored: list[Scored], paste: Paste, index_size: int, weights: Weights) -> Ranking:
    if not scored:
        return Ranking([])
    best, *rest = chains.best_of_each_stretch(scored, LIST_FROM)
    probable = [one for one in rest if one.probability >= chains.MIN_LINK]
    links = chains.as_links([best, *probable], paste)
    chances = chains.chances_of_being_root(links)
    root = links[chances.index(max(chances))]
    inner = chains.unknown_cause(root.candidate, paste)
    features = PASTE_VERDICT.values(
        Root(root, max(chances), scored, paste, bool(inner), index_size)
    )
    score = probability(weigh(features, weights.paste_verdict))
    found = root.candidate.alignment
    # A page's siblings differ in just such a word, and its fix is for the one that it names.
    if (
        found
        and not root.candidate.entry.from_code
        and not root.candidate.has_own_code
        and found.contradicts
    ):
        score = min(score, _CONTRADICTED)
    wrappers = [
        link
        for link in links
        if link is not root
        and link.probability >= _WRAPPER_FROM
        and chains.wraps(link.candidate, root.candidate)
    ]
    # Other links, however doubtful, tell more than a third record of the root's own words.
    likely = [one for one in scored if one.probability >= chains.MIN_LINK]
    every_link = chains.as_links([best, *rest], paste) if rest != probable else []
    around = [one for one in every_link if one.candidate.is_exact_in_words and one not in links]
    others = [
        Ranked(
            one.candidate,
            "wrapper" if one in wrappers else "related",
            min(score, one.probability),
            is_twin=one not in wrappers and is_twin(one.candidate, root.candidate),
        )
        for one in _distinct([root, *wrappers, *likely, *around[:_DOUBTFUL_LINKS], *scored])[1:]
    ]
    first = Ranked(root.candidate, "wrapper" if inner else "cause", score, features)
    return Ranking([first, *others], inner)


def answer_by_form(
    scored: list[Scored], message: Message, paste: Paste, index_size: int, weights: Weights
) -> Ranking | None:
    """The ranking, if it answers for this message as it stands. Meaning would only add to that."""
    if not any(one.candidate.message is message for one in scored if one.probability >= _MAY_DO):
        return None
    ranking = decide_paste(scored, paste, index_size, weights)
    is_answered = ranking.verdict == "answered" and ranking.ranked[0].candidate.message is message
    return ranking if is_answered else None


def decide_question(scored: list[Scored], weights: Weights) -> Ranking:
    listed = _distinct(scored)
    if not listed:
        return Ranking([])
    total = _log_total(listed)
    ceiling, rows = 1.0, []
    for one in listed:
        topic, score = one.candidate.topic, 0.0
        assert topic
        features = QUESTION_VERDICT.values(Listed(one, topic, one.log_odds - total))
        if one.candidate.code or _is_on_topic(topic):
            ceiling = score = min(ceiling, probability(weigh(features, weights.question_verdict)))
        rows.append((one.candidate, score, features))
    rows.sort(key=lambda row: -row[1])
    return Ranking(
        [
            Ranked(candidate, "related" if n else "cause", score, features)
            for n, (candidate, score, features) in enumerate(rows)
        ]
    )


def decide_guess(with_guess: list[Scored], alone: list[Scored], weights: Weights) -> Ranking:
    """The guess orders the records. Only the question itself can make one certain."""
    listed, own = _distinct(with_guess), {one.candidate.entry.number: one for one in alone}
    if not listed or not own:
        return Ranking([])
    total, own_total = _log_total(listed), _log_total(_distinct(alone))
    ranked: list[Ranked] = []
    for one in listed:
        unaided = own.get(one.candidate.entry.number)
        if not unaided or not (topic := unaided.candidate.topic) or not one.candidate.topic:
            continue
        seen = Guessed(
            one.log_odds,
            one.log_odds - total,
            unaided.log_odds,
            unaided.log_odds - own_total,
            topic,
            one.candidate.alignment,
        )
        features = GUESS_VERDICT.values(seen)
        score = probability(weigh(features, weights.guess_verdict))
        score = min(score, ranked[-1].score if ranked else 1.0) * _is_on_topic(one.candidate.topic)
        # The candidate as the question alone saw it, so that nothing guessed is shown as said.
        ranked.append(Ranked(unaided.candidate, "related" if ranked else "cause", score, features))
    return Ranking(ranked, guessed=True)


def _log_total(listed: list[Scored]) -> float:
    best = listed[0].log_odds
    return best + math.log(sum(math.exp(one.log_odds - best) for one in listed))


def _is_on_topic(topic: Topic) -> bool:
    """Being the nearest of three records is no evidence, and neither is one word in common."""
    if topic.in_record > 0.5:
        return True
    if topic.similarity is None:
        return len(topic.shared) > 1
    return topic.similarity > (_ON_TOPIC_WITH_A_PHRASE if topic.phrases else _ON_TOPIC)


def _distinct(scored: Iterable[Scored]) -> list[Scored]:
    """Copies of a message in one project make one match."""
    kept: dict[Hashable, Scored] = {}
    for one in scored:
        entry = one.candidate.entry
        kept.setdefault((entry.family, entry.error_code), one)
        if len(kept) == MAX_MATCHES:
            break
    return list(kept.values())
