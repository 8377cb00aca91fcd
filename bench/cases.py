"""Queries, put to indexes in many states, so that one fit holds for them all."""

import random
import shutil
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from bench.queries import (
    Query,
    is_held_out,
    read_everyday,
    read_manual_questions,
    read_queries,
    read_records,
    rows_in,
)
from bench.synthetic import older
from bench.synthetic.pastes import Corpus, from_codes, from_documents
from index.embedding import Encoder, Role, Vectors
from index.entry import Entry, Filter
from index.provenance import ADDED
from index.reader import Lookup
from index.record import Record
from index.store import hash64
from index.store.vectors import fill_vectors, vectors_of
from index.text.template import parse_template
from rag.retrieve import IndexView
from whyerr.ingest.handbook import read_handbook
from whyerr.library import Library


@dataclass(frozen=True)
class Case:
    condition: str
    weight: float
    view: IndexView
    query: Query  # Its labels hold only the records that this index has.
    gold: frozenset[int]  # As entry numbers.
    also: frozenset[int]


class CachingEncoder:
    """Keeps queries' vectors in a file, as encoding is most of a fit's time."""

    def __init__(self, encoder: Encoder, file: Path) -> None:
        self._encoder, self.scale, self._file = encoder, encoder.scale, file
        self._seen: dict[int, Vectors] = {}
        if file.exists():
            with np.load(file) as saved:
                self._seen = dict(zip(saved["hashes"].tolist(), saved["vectors"], strict=True))

    def cuts_off(self, document: str) -> bool:
        return self._encoder.cuts_off(document)

    def encode(self, texts: Sequence[str], role: Role) -> Vectors:
        for text in texts:
            if hash64(text) not in self._seen:
                self._seen[hash64(text)] = self._encoder.encode([text], role)[0]
        return np.array([self._seen[hash64(text)] for text in texts])

    def save(self) -> None:
        np.savez(self._file, hashes=list(self._seen), vectors=np.array(list(self._seen.values())))


class Hiding(Lookup):
    """A look-up that hides some entries and one project, which spares building another index."""

    def __init__(self, lookup: Lookup, numbers: Collection[int | None], repo: str) -> None:
        super().__init__(lookup.db)
        self._numbers, self._repo = numbers, repo

    def entries(self, numbers: Collection[int]) -> list[Entry]:
        found = super().entries(numbers)
        return [e for e in found if e.number not in self._numbers and e.repo != self._repo]


def embedded_index(folder: Path, records: list[Record]) -> Library:
    library = Library.open(folder)
    if not library.reader.lookup.counts()[0]:
        library.writer.add(records, ADDED)
    sum(library.writer.embed())
    library.index.update_segments()
    return library


def subset(full: Library, folder: Path, records: list[Record], embedded: float = 1.0) -> Library:
    """Return an index of some of `full`'s records, with the share `embedded` of their vectors."""

    def vectors(_entry: int, text_hash: int) -> Vectors | None:
        kept = abs(text_hash) % 100 < 100 * embedded
        return vectors_of(full.index.store, full.reader.model, text_hash) if kept else None

    done = folder / f"done-{hash64(*(record.id for record in records))}"
    if not done.exists():
        shutil.rmtree(folder, ignore_errors=True)
        library = Library.open(folder)
        library.writer.add(records, ADDED)
        fill_vectors(library.index.store, full.reader.model, vectors)
        library.index.update_segments()
        done.touch()
    return Library.open(folder)


def with_handbook(folder: Path, copy_of: Library | None = None) -> Library:
    if copy_of and not folder.exists():
        copy_of.writer.back_up(folder)
    library = Library.open(folder)
    library.add(handbook=True, embed=False)
    sum(library.writer.embed())
    library.index.update_segments()
    return library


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


class Data:
    """The corpus, its indexes, and every kind of case on them."""

    def __init__(self, data: Path, manuals: Path, work: Path) -> None:
        self._work, self.records = work, read_records(data / "corpus")
        self.full = embedded_index(work / "full", self.records)
        self.handbook = with_handbook(work / "handbook")
        self.both = with_handbook(work / "both", self.full)
        self._sections = read_records(manuals)
        self.manuals = embedded_index(work / "manuals", self._sections)
        self.encoder = CachingEncoder(
            self.full.reader.encoder(self.full.reader.model), work / "queries.npz"
        )
        self._handbook_records = [item.record for item in read_handbook()]
        wild = read_queries(data / "wild.jsonl", self.records)
        self._public = read_queries(data / "queries.jsonl", self.records)
        self._public += [query for query in wild if not is_held_out(query)]
        self._held_out = [query for query in wild if is_held_out(query)]

    def cases(
        self,
        name: str,
        weight: float,
        library: Library,
        asked: Iterable[Query],
        encoded: bool = True,
    ) -> Iterator[Case]:
        lookup = library.reader.lookup
        view = IndexView(
            library.reader.snapshot, lookup, Filter(), lambda: self.encoder if encoded else None
        )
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

    def held_out(self) -> Iterator[Case]:
        everyday = read_everyday("held-out", self._handbook_records)
        yield from self.cases("public", 1, self.full, self._held_out)
        yield from self.cases("everyday", 1, self.handbook, everyday)

    def real(self) -> Iterator[Case]:
        queries, full, work = self._public + typed_queries(self.records), self.full, self._work
        rng = random.Random(0)
        documented = subset(full, work / "documented", [r for r in self.records if r.documented])
        half = {id_ for query in queries[::2] for id_ in query.gold | query.also}
        sample = [r for r in self.records if r.id in half or rng.random() < 0.03]
        unanswerable = [replace(q, gold=frozenset(), hidden=q.gold) for q in queries if q.gold]
        yield from self.cases("whole corpus", 1.0, full, queries)
        yield from self.cases(
            "everyday", 0.7, self.handbook, read_everyday("fitted", self._handbook_records)
        )
        yield from self.cases("manuals", 0.7, self.manuals, read_manual_questions(self._sections))
        yield from self.cases("documented only", 0.4, documented, queries)
        yield from self.cases("no vectors", 0.3, full, queries, encoded=False)
        yield from self.cases("gold removed", 0.1, full, unanswerable)
        yield from self.cases(
            "3%, half embedded", 0.3, subset(full, work / "half", sample, 0.5), queries
        )
        # Made, but the verdict must meet them too: few public pastes are retold like this.
        yield from self.cases("retold", 0.3, full, Corpus(self.records, seed=1).retellings(300))
        by_id = {record.id: record for record in self.records}
        shuffled = rng.sample(queries, len(queries))
        for start in range(0, len(shuffled), 6):
            asked = shuffled[start : start + 6]
            few = [by_id[min(query.gold)] for query in asked if query.gold][:3]
            yield from self.cases(
                "3 records", 0.2, subset(full, work / f"tiny-{start}", few), asked
            )

    def synthetic(self, count: int, wheels: Path) -> Iterator[Case]:
        """Yield about `count` made cases, whose weights add up to about those of the real ones."""
        corpus, weight = Corpus(self.records), 2000 / count
        pastes = list(corpus.pastes(count * 65 // 100))
        yield from self.cases("templates", weight, self.full, pastes[: count // 2])
        # On a new index, nearly all of a project's own errors have no answer.
        yield from self.cases(
            "templates, handbook only", weight, self.handbook, pastes[count // 2 :]
        )
        pairs = list(
            older.rewordings(older.older_records(wheels, self._work / "older.jsonl"), self.records)
        )
        shares = [1 if new else 0.15 for _, new in pairs]  # Most older messages are simply gone.
        drawn = corpus.rng.choices(pairs, shares, k=count // 10)
        reworded = [corpus.paste(old, new) for old, new in drawn]
        yield from self.cases("older versions", weight, self.full, reworded)
        handwritten = [r for r in self.records if r.documented and not r.error_code]
        yield from self.cases(
            "documented", weight / 2, self.full, from_documents(handwritten, count // 10)
        )
        yield from self.cases(
            "handbook", weight, self.handbook, from_documents(self._handbook_records, count // 10)
        )
        yield from self.cases("codes", weight, self.full, from_codes(self.records, count // 40))
        quoting = [r for r in self._sections if r.error_message != r.title or r.other_messages]
        yield from self.cases(
            "sections", weight / 2, self.manuals, from_documents(quoting, count // 12)
        )

    def reproductions(self, outputs: Path) -> Iterator[Case]:
        """Yield a case for each real output of the handbook's reproductions."""
        repos = {record.id: record.repo for record in self._handbook_records}
        real = [
            Query("synthetic", r["output"], frozenset([r["id"]]), repos[r["id"]])
            for r in rows_in(outputs)
            if r["id"] in repos
        ]
        yield from self.cases("reproductions", 1.0, self.handbook, real)
        yield from self.cases("reproductions, with the corpus", 0.4, self.both, real[::2])
        # An everyday failure is no project's, whichever of them has its words.
        yield from self.cases("reproductions, no handbook", 0.3, self.full, real)
