"""A case: a labelled query, put to an index."""

import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from bench.indexes import Hiding
from bench.queries import Query
from index.embedding import Encoder
from index.entry import Filter
from index.record import Record
from index.text.template import parse_template
from rag.retrieve import IndexView
from whyerr.library import Library


@dataclass(frozen=True)
class Case:
    condition: str
    weight: float
    view: IndexView
    query: Query  # Its labels hold only the records that this index has.
    gold: frozenset[int]  # As entry numbers.
    also: frozenset[int]


def cases(
    name: str, weight: float, library: Library, asked: Iterable[Query], encoder: Encoder | None
) -> Iterator[Case]:
    lookup = library.reader.lookup
    view = IndexView(library.reader.snapshot, lookup, Filter(), lambda: encoder)
    for query in asked:
        entries = {i: e for i in query.gold | query.also if (e := lookup.entry_of(i))}
        gold, also = query.gold & entries.keys(), query.also & entries.keys()
        if also and not gold:
            continue  # One of the wrappers is now the right answer, and no label says which.
        hiding = Hiding(lookup, set(map(lookup.entry_of, query.hidden)), query.hidden_repo)
        yield Case(
            name,
            weight * (0.4 if query.track == "typed" else 1),
            replace(view, lookup=hiding) if query.hidden else view,
            replace(query, gold=gold, also=also),
            *(frozenset(entries[i] for i in ids) for ids in (gold, also)),
        )


def without_record(query: Query) -> Query:
    """Return the query for an index that lacks its answer."""
    return replace(query, gold=frozenset(), hidden=query.gold)


def without_project(query: Query) -> Query:
    """Return the query for an index that lacks its whole tool or project."""
    return replace(without_record(query), hidden_repo=query.project)


def typed_queries(records: list[Record]) -> list[Query]:
    """Return what bug reports lack: a code by itself, and a message quoted inside a question."""
    rng = random.Random(1)
    frames = ["{}", "what is {}", "what causes {}", "how do I fix {}?", "getting {} in prod"]
    texts: list[tuple[str, set[str]]] = []
    documented = [r for r in records if r.documented]
    for record in rng.sample([r for r in documented if len(r.error_code or "") > 4], 20):
        code = record.error_code or ""
        same = {r.id for r in documented if code in f"{r.error_code} {r.error_message}"}
        texts.append((rng.choice(frames).format(code), same))
    literal = {r.id: parse_template(r.error_message).words for r in records}
    plain = [r for r in records if 3 <= len(literal[r.id]) <= 12]
    for record in rng.sample([r for r in plain if r.documented], 20) + rng.sample(plain, 20):
        template = parse_template(record.error_message)
        spoken = " … ".join(" ".join(run) for run in template.runs())
        same = {r.id for r in plain if literal[r.id] == template.words}
        texts.append((rng.choice(frames[2:]).format(spoken), same))
    return [Query("typed", text, frozenset(gold), text) for text, gold in texts]
