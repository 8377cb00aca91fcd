"""Cases from other people's queries and records, which a fit can do without."""

import random
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bench.cases import Case, cases, typed_queries, without_record
from bench.indexes import copy_of, embedded_index, subset, with_handbook
from bench.own_data import OwnData
from bench.queries import (
    is_held_out,
    read_everyday,
    read_manual_questions,
    read_queries,
    read_records,
)


class OutsideData:
    def __init__(self, data: Path, manuals: Path | None, work: Path, own: OwnData) -> None:
        self._work, self._own, self._records = work, own, read_records(data / "corpus")
        self._full = embedded_index(work / "full", self._records)
        self._both = with_handbook(copy_of(self._full, work / "both"))
        self._manuals = manuals
        wild = read_queries(data / "wild.jsonl", self._records)
        self._public = read_queries(data / "queries.jsonl", self._records)
        self._public += [query for query in wild if not is_held_out(query)]
        self._held_out = [query for query in wild if is_held_out(query)]
        self._cases = partial(cases, encoder=own.encoder)

    def asked(self) -> Iterator[Case]:
        """Yield the queries, put to the index in many states, so that one fit holds for all."""
        queries, full, work = self._public + typed_queries(self._records), self._full, self._work
        rng, put = random.Random(0), self._cases
        documented = subset(full, work / "documented", [r for r in self._records if r.documented])
        half = {id_ for query in queries[::2] for id_ in query.gold | query.also}
        sample = [r for r in self._records if r.id in half or rng.random() < 0.03]
        yield from put("whole corpus", 1.0, full, queries)
        yield from put("documented only", 0.4, documented, queries)
        yield from cases("no vectors", 0.3, full, queries, None)
        yield from put("gold removed", 0.15, full, [without_record(q) for q in queries if q.gold])
        yield from put("3%, half embedded", 0.3, subset(full, work / "half", sample, 0.5), queries)
        yield from put(
            "everyday, corpus", 0.3, self._both, read_everyday("fitted", self._own.records)
        )
        if self._manuals:
            sections = read_records(self._manuals)
            manuals = embedded_index(work / "manuals", sections)
            yield from put("manuals", 0.7, manuals, read_manual_questions(sections))
        by_id = {record.id: record for record in self._records}
        shuffled = rng.sample(queries, len(queries))
        for start in range(0, len(shuffled), 6):
            asked = shuffled[start : start + 6]
            few = [by_id[min(query.gold)] for query in asked if query.gold][:3]
            yield from put("3 records", 0.2, subset(full, work / f"tiny-{start}", few), asked)

    def held_out(self) -> Iterator[Case]:
        everyday = read_everyday("held-out", self._own.records)
        yield from self._cases("public", 1, self._full, self._held_out)
        yield from self._cases("everyday, corpus", 1, self._both, everyday)
