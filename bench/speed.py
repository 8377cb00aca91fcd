"""Speed on the real corpus, as ratios to baselines that are measured in the same run.

    python -m bench.speed DATA WORK

DATA holds corpus/ and queries.jsonl. WORK keeps the embedded corpus between runs.
"""

import argparse
import shutil
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from bench import baselines
from bench.comparing import HEADING, compare, latencies, row
from bench.indexes import embedded_index
from bench.load import beside_large_pastes, many_clients
from bench.measuring import milliseconds
from bench.queries import read_queries, read_records
from index.entry import Filter
from index.provenance import ADDED
from index.record import Record
from index.searched_text import full_text
from index.store.vectors import load_vectors
from rag.engine import Engine
from rag.model import Question
from whyerr.library import Library


def one_line_pastes(real: Library, records: list[Record], texts: list[str]) -> None:
    engine = Engine(real.reader)
    lines = [text for text in texts if "\n" not in text.strip()]
    documents = [
        " ".join([r.repo, r.error_class or "", r.error_message, *r.prose]) for r in records
    ]
    kinds = {}

    def ask(text: str) -> None:
        kinds[text] = [match.match_type for match in engine.ask(Question(question=text)).matches]

    ours = milliseconds(ask, lines)
    theirs = milliseconds(baselines.bm25s_search(documents), lines)
    matched = [kinds[line][:1] == ["pattern"] for line in lines]
    row(
        "One-line paste, in process, against B",
        np.median(ours[matched]),
        np.median(theirs[matched]),
        "ms",
    )


def recall(real: Library, texts: list[str]) -> None:
    """Among the bare records, which are the ones numerous enough to be compressed."""
    entries, vectors = load_vectors(real.index.store, documented=False, since=0)
    queries = real.reader.encoder(real.reader.model).encode(texts, "query")
    cosines = queries @ vectors.astype(np.float32).T
    sizes = real.reader.lookup.repo_sizes()
    largest = max(sizes, key=sizes.__getitem__)
    for name, only in (("no filter", Filter()), ("one project", Filter(repos=(largest,)))):
        cosines[:, ~np.isin(entries, real.reader.lookup.passing(only))] = -1
        found = [
            real.reader.snapshot.by_meaning(query, 10, only, documented=False) for query in queries
        ]
        tenth = np.partition(cosines, -10, axis=1)[:, -10]
        hits = sum(
            c >= t - 1e-5 for best, t in zip(found, tenth, strict=True) for c in best.values()
        )
        row(f"Recall@10, {name}", hits / len(texts) / 10, 1, "")


def embedding_rate(records: list[Record], work: Path) -> None:
    sample = [record for record in records if record.documented][::5]
    shutil.rmtree(work / "rate", ignore_errors=True)
    library = Library.open(work / "rate")
    library.writer.add(sample, ADDED)
    library.reader.encoder(library.reader.model)
    model, texts = baselines.load_model(512), [full_text(record) for record in sample]
    ours = len(sample) / seconds(lambda: sum(library.writer.embed()))
    theirs = len(sample) / seconds(lambda: model.encode(texts, show_progress_bar=False))
    row("Embedding", ours, theirs, "records/s")


def seconds(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure speed on the real corpus.")
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--latency-only", action="store_true", help="skip load, recall, embedding")
    arguments = parser.parse_args()
    work, records = arguments.work, read_records(arguments.data / "corpus")
    queries = read_queries(arguments.data / "queries.jsonl", records)
    real = embedded_index(work / "full", records)
    texts = [query.text for query in queries]
    asks = [query.track == "ask" for query in queries]

    print(HEADING)
    ours, theirs, _ = latencies(real, texts)
    compare("Real corpus", ours, theirs)
    compare("Questions in plain words", ours[asks], theirs[asks])
    row(
        "16 clients on 2 workers, against one", *many_clients(real.index.folder, texts), "answers/s"
    )
    if arguments.latency_only:
        return
    beside = beside_large_pastes(real.index.folder, texts)
    row(
        f"p95 beside 1 MB pastes ({beside.pastes} each), against idle",
        beside.loaded,
        beside.idle,
        "ms",
    )
    one_line_pastes(real, records, [query.text for query in queries if query.track == "paste"])
    recall(real, texts)
    embedding_rate(records, work)


if __name__ == "__main__":
    main()
