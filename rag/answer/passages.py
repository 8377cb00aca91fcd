"""A record's advice in small parts, and the parts that bear on what a reader says."""

from collections.abc import Sequence
from dataclasses import dataclass

from index.record import Record, list_items
from index.text.stems import stems
from index.text.words import with_identifiers
from rag.answer.draft import says_something
from rag.conversation import Remark
from rag.retrieve import IndexView

_ENOUGH = 0.3  # Of a remark's words, weighted by rarity, that a passage must have.
_MAX_SHOWN = 2
_MAX_PARTS = 40  # Of one field.
# A question about one system is answered by what is said of its tools.
_ALSO = {
    "window": "powershell tasklist findstr taskkill wsl",
    "mac": "macos brew homebrew",
    "safe": "careful risk lose loses lost destroys discards deletes dangerous irreversible",
}
_ALSO |= dict.fromkeys(["danger", "risk", "downsid", "lose"], f"safe {_ALSO['safe']}")


@dataclass(frozen=True)
class Passage:
    field: str
    text: str  # Letter for letter in the field.
    step: int = 0  # Its number, if it is a step of the fix.

    @property
    def stems(self) -> set[str]:
        return set(stems(with_identifiers(self.text[:4000])))


def steps(record: Record) -> list[Passage]:
    texts = filter(says_something, (record.solutions or [])[:_MAX_PARTS])
    return [Passage("solutions", text, n) for n, text in enumerate(texts, 1)]


def causes(record: Record) -> list[Passage]:
    # The handbook's situations are how people ask, and no causes.
    situations = None if record.source == "handbook" else record.common_situations
    return _split("triggerScenarios", record.trigger_scenarios) + _split(
        "commonSituations", situations
    )


def _split(field: str, text: str | None) -> list[Passage]:
    """The items of a list, where each stands on one line. Else the text whole."""
    if not text or not says_something(text):
        return []
    items = list_items(text)
    is_list = items != [line.strip() for line in text.splitlines() if line.strip()]
    if not is_list or "```" in text or not all(item in text for item in items):
        items = [text]
    return [Passage(field, item) for item in items[:_MAX_PARTS]]


def bearing_on(view: IndexView, record: Record, remark: Remark) -> list[Passage]:
    """The passages that have the remark's telling words, the best first."""
    weights = {stem: view.search.rarity(word) for word in remark.words for stem in stems(word)}
    wanted = {stem: {stem, *stems(_ALSO.get(stem, ""))} for stem in weights}
    tips = filter(says_something, (record.prevention_tips or [])[:_MAX_PARTS])
    passages = [
        *steps(record),
        *causes(record),
        *(Passage("preventionTips", tip) for tip in tips),
        *_split("documentation", record.documentation),
    ]

    def share(passage: Passage) -> float:
        has = passage.stems
        return sum(weights[s] for s in weights if wanted[s] & has) / (sum(weights.values()) or 1)

    shares = {passage: share(passage) for passage in passages}
    best = sorted(shares, key=shares.__getitem__, reverse=True)[:_MAX_SHOWN]
    return [p for p in best if shares[p] >= max(_ENOUGH, 0.75 * shares[best[0]])]


def next_to_try(record: Record, remarks: Sequence[Remark]) -> Passage | None:
    """The first step, and then the first cause, that the remarks haven't ruled out."""
    own = steps(record)
    passages, tried = [*own, *causes(record)], set[int]()
    # The first answer led with the team's fix, if there is one, and else with step 1.
    shown: int | None = -1 if record.team_fixes or not own else None
    for remark in remarks:
        number = int(remark.which) if remark.which.isdigit() else 0
        if remark.kind == "step" and 0 < number <= len(own):
            shown = number - 1
        if remark.kind not in ("failed", "all failed", "done"):
            continue
        if remark.kind == "all failed":
            tried |= {*range(len(own)), shown or 0}
        elif remark.kind == "done":
            did = set(stems(" ".join(remark.words)))
            tried |= {n for n, step in enumerate(own) if 2 * len(did & step.stems) > len(did)}
            tried |= set() if shown is None else {shown}
        else:
            tried |= set(range(min(number, len(own)))) if number else {shown or 0}
        shown = next((n for n in range(len(passages)) if n not in tried), len(passages))
    return passages[shown] if shown is not None and 0 <= shown < len(passages) else None
