"""A record's advice in small parts, and the parts that bear on what a reader says."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from index.record import Record, list_items
from index.text.stems import stems
from index.text.words import with_identifiers
from rag.answer.draft import says_something
from rag.conversation import Remark
from rag.retrieve import IndexView

_ENOUGH = 0.3  # Of a remark's words, weighted by idf, that a passage must have.
_MAX_SHOWN = 2
_MAX_PARTS = 40  # Of one field.
# A question about one system is answered by what is said of its tools.
_ALSO = {
    "window": "powershell tasklist findstr taskkill wsl",
    "mac": "macos brew homebrew",
    "safe": "careful risk lose loses lost destroys discards deletes dangerous irreversible",
}
_ALSO |= dict.fromkeys(["danger", "risk", "downsid", "lose"], f"safe {_ALSO['safe']}")


@dataclass(frozen=True, eq=False)
class Passage:
    record: Record
    field: str
    text: str  # Letter for letter in the field.
    step: int = 0  # Its number, if it is a step of the fix.

    @cached_property
    def stems(self) -> set[str]:
        return set(stems(with_identifiers(self.text[:4000])))


def steps(record: Record) -> list[Passage]:
    texts = filter(says_something, (record.solutions or [])[:_MAX_PARTS])
    return [Passage(record, "solutions", text, n) for n, text in enumerate(texts, 1)]


def causes(record: Record) -> list[Passage]:
    # The handbook's situations are how people ask, and no causes.
    situations = None if record.source == "handbook" else record.common_situations
    triggers = _split(record, "triggerScenarios", record.trigger_scenarios)
    return triggers + _split(record, "commonSituations", situations)


def _split(record: Record, field: str, text: str | None) -> list[Passage]:
    """The items of a list, where each stands on one line. Else the text whole."""
    if not text or not says_something(text):
        return []
    items = list_items(text)
    is_list = items != [line.strip() for line in text.splitlines() if line.strip()]
    if not is_list or "```" in text or not all(item in text for item in items):
        items = [text]
    return [Passage(record, field, item) for item in items[:_MAX_PARTS]]


def _all(record: Record) -> list[Passage]:
    tips = filter(says_something, (record.prevention_tips or [])[:_MAX_PARTS])
    return [
        *steps(record),
        *causes(record),
        *(Passage(record, "preventionTips", tip) for tip in tips),
        *_split(record, "documentation", record.documentation),
    ]


def bearing_on(view: IndexView, records: Sequence[Record], remark: Remark) -> list[Passage]:
    """The passages that have the remark's telling words, the best first."""
    weights = {stem: view.search.idf(word) for word in remark.words for stem in stems(word)}
    wanted = {stem: {stem, *stems(_ALSO.get(stem, ""))} for stem in weights}
    passages = [passage for record in records for passage in _all(record)]

    def share(passage: Passage) -> float:
        has = passage.stems
        return sum(weights[s] for s in weights if wanted[s] & has) / (sum(weights.values()) or 1)

    shares = {passage: share(passage) for passage in passages}
    best = sorted(shares, key=shares.__getitem__, reverse=True)[:_MAX_SHOWN]
    return [p for p in best if shares[p] >= max(_ENOUGH, 0.75 * shares[best[0]])]


def next_to_try(records: Sequence[Record], remarks: Sequence[Remark]) -> Passage | None:
    """The first that the remarks haven't ruled out, of each record's steps and then its causes."""
    own, tried = steps(records[0]), set[int]()
    passages = [passage for record in records for passage in steps(record) + causes(record)]
    # The first answer led with the team's fix, if there is one, and else with step 1.
    shown: int | None = -1 if any(r.team_fixes for r in records) or not own else None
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
            tried |= {
                n
                for n, step in enumerate(passages)
                if step.step and 2 * len(did & step.stems) > len(did)
            }
            tried |= set() if shown is None else {shown}
        else:
            tried |= set(range(min(number, len(own)))) if number else {shown or 0}
        shown = next((n for n in range(len(passages)) if n not in tried), len(passages))
    return passages[shown] if shown is not None and 0 <= shown < len(passages) else None
