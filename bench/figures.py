"""A ranking's outcome for one case, and the quality figures of many."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from bench.cases import Case
from rag.answer.selection import select
from rag.rank.decision import Ranking


@dataclass(frozen=True)
class Outcome:
    case: Case
    ids: list[str]  # Of the records shown, since one of a message's copies may be the wrong one.
    score: float
    answered: bool

    @classmethod
    def of(cls, case: Case, ranking: Ranking) -> Self:
        listed = ranking.ranked if ranking.verdict != "no-match" else []
        ids = [one.record.id for one in select(case.view, listed, 5).results[:5]]
        return cls(case, ids, ranking.score, ranking.verdict == "answered")

    def right(self, within: int = 1) -> bool:
        return not self.case.query.gold.isdisjoint(self.ids[:within])


def percent(flags: Iterable[bool]) -> float | None:
    values = list(flags)
    return round(100 * sum(values) / len(values), 1) if values else None


def figures(outcomes: list[Outcome]) -> dict[str, float | None]:
    def track(name: str) -> list[Outcome]:
        return [o for o in outcomes if o.case.query.track == name and o.case.gold]

    return {
        "queries": len(outcomes),
        **{
            f"{t}@{k}": percent(o.right(k) for o in track(t))
            for t in ("paste", "drift", "ask")
            for k in (1, 5)
        },
        "wrappers@5": percent(id_ in o.ids for o in outcomes for id_ in o.case.query.also),
        "precision": percent(o.right() for o in outcomes if o.answered),
        "coverage": percent(o.answered and o.right() for o in outcomes if o.case.gold),
        "false": percent(o.answered for o in outcomes if not o.case.gold),
    }


def report(groups: dict[str, list[Outcome]]) -> None:
    print("| |", " | ".join(figures([])), "|")
    for name, outcomes in groups.items():
        cells = ("" if value is None else str(value) for value in figures(outcomes).values())
        print(f"| {name} |", " | ".join(cells), "|")


def report_calibration(outcomes: list[Outcome]) -> None:
    for low, high in ((0, 0.2), (0.2, 0.5), (0.5, 0.7), (0.7, 0.9), (0.9, 1.01)):
        if band := [o for o in outcomes if low <= o.score < high]:
            said, was = np.mean([o.score for o in band]), np.mean([o.right() for o in band])
            print(f"{len(band)} queries scored {said:.2f} on average, and {was:.2f} were right")
