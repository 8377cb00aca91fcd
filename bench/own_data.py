"""Cases from what a clone holds or can make: the handbook, its reproductions, and scans."""

import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from random import Random

from bench.cases import Case, cases, typed_queries, without_project, without_record
from bench.handbook.tools import INSTALLED
from bench.indexes import CachingEncoder, copy_of, embedded, embedded_index, with_handbook
from bench.queries import Query, read_everyday, rows_in
from bench.synthetic.pastes import Corpus, from_codes, from_documents
from bench.synthetic.values import fill
from index.entry import project_name
from index.provenance import ADDED, Kind, Provenance
from index.record import Record
from whyerr.ingest.code.locating import locate
from whyerr.ingest.code.scanning import scan
from whyerr.ingest.handbook import read_handbook
from whyerr.library import Library

# Those that are installed are scanned. The ranking's tests scan other packages.
_PACKAGES = """alembic django flask huggingface_hub networkx onnx pandas psycopg requests
    sentence_transformers setuptools sklearn sqlalchemy torch transformers urllib3
    werkzeug""".split()
_FOLDERS = ["go/go/src/net", "go/go/src/cmd/go", "go/go/src/crypto", "node_modules/jsdom"]
_PER_PACKAGE = 1500


class OwnData:
    def __init__(self, work: Path) -> None:
        work.mkdir(parents=True, exist_ok=True)
        self.records = [one.record for one in read_handbook()]
        self._outputs = _outputs(work / "outputs.jsonl", self.records)
        self._scanned = _scanned(work / "scanned.jsonl")
        self._retold = [_retold(record) for record in self.records]
        self._scans = embedded_index(work / "scans", self._scanned)
        self.handbook = with_handbook(Library.open(work / "handbook"))
        self._both = with_handbook(copy_of(self._scans, work / "scans-and-handbook"))
        self._documents = copy_of(self._scans, work / "scans-and-documents")
        self._documents.writer.add([r for r in self._retold if not r.title], ADDED)
        self._documents.writer.add([r for r in self._retold if r.title], Provenance(Kind.MANUAL))
        reader = embedded(self._documents).reader
        self.encoder = CachingEncoder(reader.encoder(reader.model), work / "queries.npz")
        self._cases = partial(cases, encoder=self.encoder)

    def made(self, count: int) -> Iterator[Case]:
        """Yield about `count` pastes, which only fit the model of who printed a message."""
        corpus, weight, put = Corpus(self._scanned), 2000 / count, self._cases
        yield from put("templates", weight, self._documents, corpus.pastes(count // 2))
        # On a new index, nearly all of a project's own errors have no answer.
        yield from put("handbook only", weight, self.handbook, corpus.pastes(count // 8))
        yield from put("reworded", weight, self._documents, corpus.rewordings(count // 10))
        yield from put("reordered", weight, self._documents, corpus.retellings(count // 20))
        yield from put("handbook", weight, self.handbook, from_documents(self.records, count // 10))
        quoted = from_documents(self._retold, count // 6)
        yield from put("documents", weight / 2, self._documents, quoted)
        yield from put("codes", weight, self._documents, from_codes(self._retold, count // 40))
        yield from put("reproductions", 0.7, self.handbook, self._outputs)
        yield from put("reproductions, scans", 0.3, self._both, self._outputs[::2])
        # An everyday failure is no project's, whichever of them has its words.
        yield from put("reproductions, no handbook", 0.3, self._scans, self._outputs[1::2])
        yield from put("no tool", 0.7, self.handbook, map(without_project, self._outputs))
        yield from put("no record", 0.3, self.handbook, map(without_record, self._outputs))

    def asked(self) -> Iterator[Case]:
        """Yield the cases that also fit the models of questions and of verdicts."""
        put, everyday = self._cases, read_everyday("fitted", self.records)
        known = [query for query in everyday if query.gold]
        yield from put("everyday", 0.7, self.handbook, everyday)
        yield from put("everyday, scans", 0.2, self._both, everyday)
        yield from put("everyday, no tool", 0.2, self.handbook, map(without_project, known))
        yield from put("everyday, no record", 0.2, self.handbook, map(without_record, known))
        corpus = Corpus(self._scanned, seed=1)
        pastes = [*corpus.pastes(300), *corpus.rewordings(100), *corpus.retellings(200)]
        yield from put("made", 0.2, self._documents, pastes)
        yield from put("made", 0.2, self._documents, typed_queries(self._scanned + self._retold))
        plain = list(self._plain_words())
        yield from put("plain words", 0.1, self._documents, plain[::2])
        yield from put("plain words", 0.1, self._documents, map(without_record, plain[1::8]))
        yield from put("plain words", 0.1, self._documents, map(without_project, plain[5::8]))
        yield from cases("plain words, no vectors", 0.1, self._documents, plain[3::4], None)

    def held_out(self) -> Iterator[Case]:
        return self._cases("everyday", 1, self.handbook, read_everyday("held-out", self.records))

    def _plain_words(self) -> Iterator[Query]:
        """Yield how people describe each error, for an index in which its record doesn't say so."""
        rng = Random(0)
        for record, retold in zip(self.records, self._retold, strict=True):
            said = rng.choice((record.common_situations or "").splitlines())
            guess = f"{project_name(record.repo)}: {fill(record.error_message, rng)}"
            yield Query("ask", said, frozenset([retold.id]), retold.repo, guess=guess)


def _outputs(file: Path, records: list[Record]) -> list[Query]:
    """Return what the handbook's reproductions print, running them if that isn't saved."""
    if not file.exists():
        subprocess.run([sys.executable, "-m", "bench.handbook", "--outputs", file], check=False)
    repos = {record.id: record.repo for record in records}
    real = Query("synthetic", "", frozenset(), "")
    return [
        replace(real, text=row["output"], gold=frozenset([row["id"]]), project=repos[row["id"]])
        for row in rows_in(file)
        if row["id"] in repos
    ]


def _scanned(file: Path) -> list[Record]:
    if not file.exists():
        codebases = [locate(name, sys.executable) for name in _PACKAGES if find_spec(name)]
        folders = [INSTALLED / name for name in _FOLDERS if (INSTALLED / name).exists()]
        codebases += [locate(str(folder), None) for folder in folders]
        every = (islice(found, _PER_PACKAGE) for found in scan(codebases, lambda _: None))
        file.write_text("".join(record.to_json() + "\n" for found in every for record in found))
    return [Record.model_validate(row) for row in rows_in(file)]


def _retold(record: Record) -> Record:
    """Return a handbook record as others write one: with example values, as a row or a section."""
    rng = Random(record.id)
    kept = {"errorCode", "documentation", "triggerScenarios", "solutions", "tags"}
    fields = {key: value for key, value in record.as_given().items() if key in kept}
    if rng.random() < 0.35:
        others = [fill(message, rng) for message in record.other_messages[:1]]
        fields |= {"title": record.title, "otherMessages": others}
    repo, message = f"docs/{project_name(record.repo)}", fill(record.error_message, rng)
    return Record.model_validate(
        {**fields, "id": f"retold-{record.id}", "repo": repo, "errorMessage": message}
    )
