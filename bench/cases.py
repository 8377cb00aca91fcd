"""Labelled queries, put to indexes in many states, so that one fit holds for them all."""

import json
import random
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from index.catalog import Catalog
from index.encoder import Encoder, Role, Vectors
from index.entry import Filter
from index.record import Record
from index.sources.files import FileReader
from index.store import hash64
from index.store.vectors import fill_vectors, vectors_of
from index.text.template import parse_template
from index.text.words import COMMON_WORDS
from rag.retrieve import IndexView

OTHER_MODEL = "sentence-transformers/all-MiniLM-L6-v2"


@dataclass(frozen=True)
class Query:
    number: int
    track: str
    text: str
    gold: frozenset[str]
    also: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Case:
    condition: str
    weight: float
    view: IndexView
    query: Query  # Its labels hold only the records that this index has.
    gold: frozenset[int]  # As entry numbers.
    also: frozenset[int]


class RememberingEncoder:
    def __init__(self, encoder: Encoder) -> None:
        self._encoder, self.scale = encoder, encoder.scale
        self._seen: dict[str, Vectors] = {}

    def cuts_off(self, document: str) -> bool:
        return self._encoder.cuts_off(document)

    def encode(self, texts: Sequence[str], role: Role) -> Vectors:
        for text in set(texts) - self._seen.keys():
            self._seen[text] = self._encoder.encode([text], role)[0]
        return np.array([self._seen[text] for text in texts])


def read_queries(path: Path) -> list[Query]:
    rows = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    return [
        Query(n, row["track"], row["query"], frozenset(row["gold"]), frozenset(row["also"]))
        for n, row in enumerate(rows)
    ]


def read_records(path: Path) -> list[Record]:
    return [item for item in FileReader([path]) if isinstance(item, Record)]


def embedded_index(folder: Path, records: list[Record], model: str | None = None) -> Catalog:
    catalog = Catalog(folder, model)
    if not catalog.lookup.counts()[0]:
        catalog.add(records)
    sum(catalog.embed())
    catalog.update_bases()
    return catalog


def subset(full: Catalog, folder: Path, records: list[Record], embedded: float = 1.0) -> Catalog:
    """An index of some of `full`'s records, with this share of their vectors."""
    done = folder / f"done-{hash64(*(record.id for record in records))}"
    if not done.exists():
        shutil.rmtree(folder, ignore_errors=True)
        catalog = Catalog(folder)
        catalog.add(records)
        fill_vectors(
            catalog.store,
            full.model,
            lambda _, text_hash: (
                vectors_of(full.store, full.model, text_hash)
                if abs(text_hash) % 100 < 100 * embedded
                else None
            ),
        )
        catalog.update_bases()
        done.touch()
    return Catalog(folder)


def generated_queries(records: list[Record], first_number: int) -> list[Query]:
    """What bug reports lack: a bare code, a quoted message, a raising frame, and vague words."""
    rng = random.Random(1)
    frames = ["{}", "what is {}", "what causes {}", "how do I fix {}?", "getting {} in prod"]
    texts: list[tuple[str, set[str]]] = []
    for record in rng.sample([r for r in records if r.error_code and len(r.error_code) > 4], 20):
        code = record.error_code or ""
        same = {
            r.id for r in records if r.documented and code in f"{r.error_code} {r.error_message}"
        }
        texts.append((rng.choice(frames).format(code), same))
    literal = {r.id: parse_template(r.error_message).words for r in records}
    plain = [r for r in records if 3 <= len(literal[r.id]) <= 12]
    for record in rng.sample([r for r in plain if r.documented], 20) + rng.sample(plain, 20):
        template = parse_template(record.error_message)
        spoken = " … ".join(" ".join(run) for run in template.runs())
        same = {r.id for r in plain if literal[r.id] == template.words}
        texts.append((rng.choice(frames[2:]).format(spoken), same))
    passing_on = [r for r in records if not literal[r.id] and r.line_number]
    python = [r for r in passing_on if (r.file_path or "").endswith(".py") and r.error_class]
    for record in rng.sample(python, min(15, len(python))):
        trace = (
            f'Traceback (most recent call last):\n  File "/srv/{record.file_path}", line '
            f"{rng.randint(1, 900)}, in run\n"
            f'    raise {record.error_class}(f"{record.error_message}")'
            f"\n{record.error_class}: job {rng.randint(1, 99)} went sideways"
        )
        texts.append((trace, {record.id}))
    projects: dict[tuple[str, ...], set[str]] = {}
    for record in records:
        projects.setdefault(literal[record.id], set()).add(record.repo)
    # Any program might say these, so no record is the answer to them.
    vague = [w for w, repos in projects.items() if len(repos) > 1 and COMMON_WORDS.issuperset(w)]
    vague = sorted(w for w in vague if 2 <= len(w) <= 3)
    texts += [(" ".join(w), set()) for w in rng.sample(vague, min(20, len(vague)))]
    return [
        Query(first_number + n, "generated", text, frozenset(gold))
        for n, (text, gold) in enumerate(texts)
    ]


def all_cases(data: Path, work: Path) -> list[Case]:
    records = read_records(data / "corpus")
    queries = read_queries(data / "queries.jsonl")
    queries += generated_queries(records, len(queries))
    full = embedded_index(work / "full", records)
    encoders: dict[str, Encoder] = {}

    def cases(name: str, weight: float, catalog: Catalog, asked: list[Query]) -> Iterator[Case]:
        if catalog.model not in encoders:
            encoders[catalog.model] = RememberingEncoder(catalog.encoder(catalog.model))
        encoder = encoders[catalog.model]
        view = IndexView(catalog.snapshot, catalog.lookup, Filter(), lambda: encoder)
        for query in asked:
            entries = {i: e for i in query.gold | query.also if (e := catalog.lookup.entry_of(i))}
            gold, also = query.gold & entries.keys(), query.also & entries.keys()
            if also and not gold:
                continue  # One of the wrappers is now the right answer, and no label says which.
            numbers = [frozenset(entries[i] for i in ids) for ids in (gold, also)]
            share = 0.4 if query.track == "generated" else 1
            yield Case(name, weight * share, view, replace(query, gold=gold, also=also), *numbers)

    rng = random.Random(0)
    documented = [r for r in records if r.documented]
    by_id = {record.id: record for record in records}
    labelled = {id_ for query in queries for id_ in query.gold}
    without_gold = [r for r in records if r.id not in labelled]
    half = {id_ for query in queries[::2] for id_ in query.gold | query.also}
    sample = [r for r in records if r.id in half or rng.random() < 0.03]
    found = [
        *cases("whole corpus", 1.0, full, queries),
        *cases("documented only", 0.5, subset(full, work / "documented", documented), queries),
        *cases("no vectors", 0.3, subset(full, work / "unembedded", records, 0), queries),
        *cases("gold removed", 0.12, subset(full, work / "no-gold", without_gold), queries),
        *cases("3% sample", 0.2, subset(full, work / "sample", sample), queries),
        *cases("3%, half embedded", 0.2, subset(full, work / "half", sample, 0.5), queries),
        *cases(
            "documented, MiniLM",
            0.2,
            embedded_index(work / "other", documented, OTHER_MODEL),
            queries,
        ),
    ]
    shuffled = rng.sample(queries, len(queries))
    for start in range(0, len(shuffled), 6):
        asked = shuffled[start : start + 6]
        few = [by_id[min(query.gold)] for query in asked if query.gold][:3]
        found += cases("3 records", 0.2, subset(full, work / f"tiny-{start}", few), asked)
    return found
