"""Split a record's advice into passages, and pick those that answer a follow-up."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from index.record import Record, list_items
from index.text.stems import stems
from index.text.words import with_identifiers
from rag.answer import outline
from rag.answer.draft import says_something
from rag.answer.outline import Part, Step
from rag.answer.position import list_in, way_in
from rag.answer.sections import situations
from rag.conversation.follow_ups import FollowUp
from rag.conversation.wording import content_words
from rag.retrieve import IndexView

_ENOUGH = 0.3  # Of a follow-up's words, weighted by idf, that a passage must have.
_MAX_SHOWN = 2
_MAX_PARTS = 40  # Of one field.
# A question about one system is answered by what is said of its tools.
_SYNONYMS = {
    "window": "powershell tasklist findstr taskkill wsl",
    "mac": "macos brew homebrew",
    "safe": "careful risk lose loses lost destroys discards deletes dangerous irreversible",
}
_SYNONYMS |= dict.fromkeys(["danger", "risk", "downsid", "lose"], f"safe {_SYNONYMS['safe']}")


@dataclass(frozen=True, eq=False)
class Passage:
    record: Record
    field: str
    text: str
    steps: Sequence[Step] = ()  # If it is of the fix: a step, or each alternative's of one number.
    aside: Part | None = None

    @cached_property
    def stems(self) -> set[str]:
        return set(stems(with_identifiers(self.text[:4000])))


def steps(record: Record, way: str = "") -> list[Passage]:
    return [_of_steps(record, [one]) for one in outline.steps_on(record, way)[:_MAX_PARTS]]


def numbered(record: Record, way: str) -> list[Passage]:
    """Return a passage for each number. Another alternative's step is never the next to try."""
    by_number: dict[int, list[Step]] = {}
    for one in outline.steps_on(record, way):
        by_number.setdefault(one.number, []).append(one)
    return [_of_steps(record, group) for group in by_number.values()]


def _of_steps(record: Record, group: list[Step]) -> Passage:
    text = " ".join(f"{one.alternative} {one.text}" for one in group)
    return Passage(record, "solutions", text, group)


def asides(record: Record) -> list[Passage]:
    return [
        Passage(record, part.field, " ".join([part.heading, *part.texts]), aside=part)
        for part in outline.asides(record)[:_MAX_PARTS]
    ]


def causes(record: Record) -> list[Passage]:
    triggers = _split(record, "triggerScenarios", record.trigger_scenarios)
    return triggers + _split(record, "commonSituations", situations(record))


def _split(record: Record, field: str, text: str | None) -> list[Passage]:
    """Return a passage for each item of a list of one-liners, or else one for the whole text."""
    if not text or not says_something(text):
        return []
    items = list_items(text)
    is_list = items != [line.strip() for line in text.splitlines() if line.strip()]
    if not is_list or "```" in text or not all(item in text for item in items):
        items = [text]
    return [Passage(record, field, item) for item in items[:_MAX_PARTS]]


def all_of(record: Record, way: str = "") -> list[Passage]:
    tips = filter(says_something, (record.prevention_tips or [])[:_MAX_PARTS])
    prevention = [Passage(record, "preventionTips", tip) for tip in tips]
    meaning = _split(record, "documentation", record.documentation)
    return steps(record, way) + causes(record) + prevention + meaning + asides(record)


def relevant_passages(
    view: IndexView, records: Sequence[Record], follow_ups: Sequence[FollowUp]
) -> list[Passage]:
    """Return the passages that have enough of the last turn's words by idf, the best first."""
    asked = content_words(follow_ups[-1].text)
    weights = {stem: view.snapshot.idf(word) for word in asked for stem in stems(word)}
    wanted = {stem: {stem, *stems(_SYNONYMS.get(stem, ""))} for stem in weights}
    total = sum(weights.values()) or 1
    shares = {
        passage: sum(weights[s] for s in weights if wanted[s] & passage.stems) / total
        for record in records
        for passage in all_of(record, way_in(record, follow_ups).title)
    }
    best = sorted(shares, key=shares.__getitem__, reverse=True)[:_MAX_SHOWN]
    return [p for p in best if shares[p] >= max(_ENOUGH, 0.75 * shares[best[0]])]


def next_to_try(records: Sequence[Record], follow_ups: Sequence[FollowUp]) -> Passage | None:
    """Return the first step, or else cause, that the follow-ups haven't ruled out."""
    way = way_in(records[0], follow_ups)
    own, tried = numbered(records[0], way.title), set[int]()
    numbers = [one.steps[0].number for one in own]  # A short alternative leaves a gap in them.
    passages = own + causes(records[0])
    for record in records[1:]:
        passages += numbered(record, way_in(record, follow_ups).title) + causes(record)
    # The first answer led with the team's fix, if there is one, and else with step 1.
    shown: int | None = -1 if any(r.trusted_fixes for r in records) or not own else None
    for at, follow_up in enumerate(way.follow_ups, 1):
        number = int(follow_up.which) if follow_up.which.isdigit() else 0
        if follow_up.kind == "step" and number in numbers:
            shown = shown if list_in(records[0], way.follow_ups[:at]) else numbers.index(number)
        if follow_up.kind not in ("failed", "all failed", "done"):
            continue
        if follow_up.kind == "all failed":
            tried |= {*range(len(own)), shown or 0}
        elif follow_up.kind == "done":
            did = set(stems(" ".join(content_words(follow_up.text))))
            done = (p.steps and 2 * len(did & p.stems) > len(did) for p in passages)
            tried |= {n for n, is_done in enumerate(done) if is_done}
            tried |= set() if shown is None else {shown}
        else:
            tried |= (
                {n for n, its in enumerate(numbers) if its <= number} if number else {shown or 0}
            )
        shown = next((n for n in range(len(passages)) if n not in tried), len(passages))
    return passages[shown] if shown is not None and 0 <= shown < len(passages) else None
