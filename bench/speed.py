"""Speed and memory, each as a ratio to a baseline measured in the same run.

    python -m bench.speed DATA WORK [--plot docs/latency.png]

DATA holds corpus/ and queries.jsonl. WORK needs 12 GB, and keeps the embedded corpus between runs.
"""

import argparse
import shutil
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import faiss
import numpy as np
import psutil

from bench import baselines, generate
from bench.cases import embedded_index
from bench.measuring import WHYERR, client, milliseconds, run, server, throughput
from bench.queries import Query, read_queries, read_records
from index.catalog import Catalog
from index.entry import Filter
from index.record import Record
from index.store.vectors import load_vectors
from index.text.searched import full_text
from rag.engine import Engine
from rag.model import Question

SMALL, LARGE = 50_000, 500_000


def row(measure: str, ours: float, theirs: float, unit: str, target: str) -> None:
    print(
        f"| {measure} | {ours:.4g} {unit} | {theirs:.4g} {unit} | {ours / theirs:.3f} | {target} |",
        flush=True,
    )


def flat_index(catalog: Catalog) -> faiss.Index:
    """One vector a record, as the usual recipe has it."""
    parts = [load_vectors(catalog.store, documented=d, since=0)[1] for d in (True, False)]
    vectors = np.concatenate([part for part in parts if len(part)])
    flat = faiss.IndexFlatIP(vectors.shape[1])
    flat.add(np.resize(vectors, (catalog.lookup.counts()[0], flat.d)).astype(np.float32))
    return flat


def latencies(catalog: Catalog, texts: list[str]) -> tuple[np.ndarray, np.ndarray, float]:
    """Our times over HTTP, A's in process, and the server's resident MB afterwards."""
    recipe = baselines.usual_recipe(baselines.load_model(), flat_index(catalog))
    ours, theirs = [], []
    with server(catalog.folder) as (port, pid):
        ask = client(port)
        for start in range(0, len(texts), 40):  # In turns, as a machine's speed drifts.
            theirs += [milliseconds(recipe, texts[start : start + 40])]
            time.sleep(0.3)  # torch's threads spin for a while.
            ours += [milliseconds(ask, texts[start : start + 40])]
        memory = psutil.Process(pid).memory_info().rss / 2**20
    return np.concatenate(ours), np.concatenate(theirs), memory


def compare(name: str, ours: np.ndarray, theirs: np.ndarray, target: str) -> None:
    for label, rank in (("median", 50), ("p95", 95)):
        row(
            f"{name}, {label}", np.percentile(ours, rank), np.percentile(theirs, rank), "ms", target
        )


def one_line_pastes(real: Catalog, records: list[Record], texts: list[str]) -> None:
    engine = Engine(real)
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
        "≤ 2",
    )


def many_clients(real: Catalog, texts: list[str]) -> None:
    with server(real.folder) as (port, _):
        throughput(port, texts, 1)
        turns = [[throughput(port, texts, clients) for clients in (16, 1)] for _ in range(8)]
    many, one = np.mean(turns, axis=0)
    row("16 clients, against one", many, one, "answers/s", "≥ 1")


def recall(real: Catalog, texts: list[str]) -> None:
    """Among the bare records, which are the ones numerous enough to be compressed."""
    entries, vectors = load_vectors(real.store, documented=False, since=0)
    queries = real.encoder(real.model).encode(texts, "query")
    cosines = queries @ vectors.astype(np.float32).T
    sizes = real.lookup.repo_sizes()
    largest = max(sizes, key=sizes.__getitem__)
    for name, only in (("no filter", Filter()), ("one project", Filter(repos=(largest,)))):
        cosines[:, ~np.isin(entries, real.lookup.passing(only))] = -1
        found = [real.snapshot.by_meaning(query, 10, only, documented=False) for query in queries]
        tenth = np.partition(cosines, -10, axis=1)[:, -10]
        hits = sum(
            c >= t - 1e-5 for best, t in zip(found, tenth, strict=True) for c in best.values()
        )
        row(f"Recall@10, {name}", hits / len(texts) / 10, 1, "", "≥ 0.98")


def embedding_rate(records: list[Record], work: Path) -> None:
    sample = [record for record in records if record.documented][::5]
    shutil.rmtree(work / "rate", ignore_errors=True)
    catalog = Catalog(work / "rate")
    catalog.add(sample)
    catalog.encoder(catalog.model)
    model, texts = baselines.load_model(512), [full_text(record) for record in sample]
    ours = len(sample) / seconds(lambda: sum(catalog.embed()))
    theirs = len(sample) / seconds(lambda: model.encode(texts, show_progress_bar=False))
    row("Embedding", ours, theirs, "records/s", "≥ 3")


def seconds(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def generated(
    records: list[Record], real: Catalog, work: Path, size: int
) -> tuple[Catalog, float, float]:
    """An index of this size, with the seconds and the peak MB that adding to it took."""
    file, folder = work / "generated.jsonl", work / f"generated-{size}"
    shutil.rmtree(folder, ignore_errors=True)
    generate.write(file, generate.generate(records, size))
    elapsed, peak = run(WHYERR, "add", file, "--no-embed", "--index", folder)
    file.unlink()
    catalog = Catalog(folder)
    generate.give_vectors(catalog, real)
    return catalog, elapsed, peak


def start_up(large: Catalog, work: Path, question: str) -> None:
    faiss.write_index(flat_index(large), str(work / "flat.faiss"))
    ours = [run(WHYERR, "ask", question, "--index", large.folder)[0] for _ in range(3)]
    theirs = [
        run(sys.executable, "-m", "bench.baselines", work / "flat.faiss", question)[0]
        for _ in range(3)
    ]
    row(
        "`whyerr ask` from process start",
        statistics.median(ours),
        statistics.median(theirs),
        "s",
        "≤ 0.167",
    )


def add_a_few(large: Catalog, records: list[Record], work: Path) -> float:
    """From the start of `add` until a running server finds the new records."""
    few = list(generate.generate(records[::500], 100, seed=1, keep=False))
    few[-1]["errorMessage"] = "the flux capacitor is wired backwards"
    generate.write(work / "few.jsonl", iter(few))
    with server(large.folder) as (port, _):
        ask = client(port)
        elapsed, _ = run(WHYERR, "add", work / "few.jsonl", "--no-embed", "--index", large.folder)
        started = time.perf_counter()
        while few[-1]["id"] not in [m["id"] for m in ask(few[-1]["errorMessage"])["matches"]]:
            assert time.perf_counter() - started < 60, "the server never found the new records"
        return elapsed + time.perf_counter() - started


def plot(path: Path, times: dict[int, tuple[np.ndarray, np.ndarray, float]]) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4), layout="constrained")
    axes, sizes = figure.subplots(), sorted(times)
    for n, (name, colour) in enumerate(
        [("whyerr, whole answer over HTTP", "C0"), ("A, bare search", "C3")]
    ):
        for rank, label, style in ((50, "median", "o-"), (95, "p95", "o--")):
            values = [np.percentile(times[size][n], rank) for size in sizes]
            axes.plot(sizes, values, style, color=colour, label=f"{name}, {label}")
    axes.set(xscale="log", yscale="log", xlabel="records", ylabel="milliseconds")
    axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
    axes.set_yticks(ticks := [2, 5, 10, 20, 50, 100, 200], list(map(str, ticks)))
    axes.minorticks_off()
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure speed and memory.")
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--plot", type=Path, help="where to save latency against size")
    parser.add_argument("--real-only", action="store_true", help="skip the generated corpora")
    arguments = parser.parse_args()
    work, records = arguments.work, read_records(arguments.data / "corpus")
    queries = read_queries(arguments.data / "queries.jsonl", records)
    labelled = {id_ for query in queries for id_ in query.gold | query.also}
    real = embedded_index(work / "full", records)
    texts = [query.text for query in queries]
    asks = [query.track == "ask" for query in queries]

    print("| Measure | whyerr | Baseline | Ratio | Target |\n|---|--:|--:|--:|--:|")
    one_line_pastes(real, records, track(queries, "paste"))
    times = {len(records): latencies(real, texts)}
    ours, theirs, _ = times[len(records)]
    compare("Real corpus", ours, theirs, "≤ 0.25")
    compare("Ask track", ours[asks], theirs[asks], "≤ 0.333")
    many_clients(real, texts)
    recall(real, texts)
    embedding_rate(records, work)
    if arguments.real_only:
        return

    records.sort(key=lambda record: (record.id not in labelled, record.id))
    small, small_seconds, _ = generated(records, real, work, SMALL)
    large, large_seconds, peak = generated(records, real, work, LARGE)
    times |= {SMALL: latencies(small, texts), LARGE: latencies(large, texts)}
    compare("500,000 records", *times[LARGE][:2], "≤ 0.167")
    compare("500,000 against our 50,000", times[LARGE][0], times[SMALL][0], "≤ 2.5")
    row("Server's memory, against the limit", times[LARGE][2], 1024, "MB", "≤ 1")
    start_up(large, work, track(queries, "ask")[0])
    row("Adding 500,000, against 50,000", large_seconds, small_seconds, "s", "≤ 11")
    row("Its peak memory, against the limit", peak, 2048, "MB", "≤ 1")
    row(
        "Adding 100 more, against the 500,000",
        add_a_few(large, records, work),
        large_seconds,
        "s",
        "≤ 0.02",
    )
    if arguments.plot:
        plot(arguments.plot, times)


def track(queries: list[Query], name: str) -> list[str]:
    return [query.text for query in queries if query.track == name]


if __name__ == "__main__":
    main()
