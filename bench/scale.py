"""Time and memory on generated corpora, and PostgreSQL against the embedded store.

    python -m bench.scale DATA WORK [--size 500000] [--store URL]

DATA and WORK are those of bench.speed. WORK needs 25 KB for each record. URL is an empty database.
"""

import argparse
import shutil
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import faiss

from bench import generate
from bench.comparing import HEADING, compare, figure, flat_index, in_turns, latencies, row
from bench.indexes import embedded_index
from bench.measuring import WHYERR, client, run, server
from bench.queries import read_queries, read_records
from index.record import Record, TeamFix
from index.writer import now
from whyerr.library import Library

SMALL = 50_000


def added(file: Path, folder: Path, real: Library, store: str = "") -> tuple[Library, float, float]:
    """An index of the file's records, with the seconds and the peak MB that adding took."""
    shutil.rmtree(folder, ignore_errors=True)
    elapsed, peak = run(WHYERR, "add", file, "--no-embed", "--index", folder, "--store", store)
    library = Library.open(folder, store=store)
    generate.give_vectors(library, real)
    return library, elapsed, peak


def on_postgresql(
    file: Path, url: str, embedded: Library, add_seconds: float, real: Library, texts: list[str]
) -> None:
    first, new = (embedded.index.folder.with_name(name) for name in ("first-node", "new-node"))
    writer, seconds, _ = added(file, first, real, url)
    row("Adding to PostgreSQL, against embedded", seconds, add_seconds, "s")
    shutil.rmtree(new, ignore_errors=True)
    started = time.perf_counter()
    with server(new, "--store", url) as (shared, _):
        client(shared)(texts[0])
        seconds = time.perf_counter() - started
        row("Filling a new node, vectors too, against the embedded add", seconds, add_seconds, "s")
        with server(embedded.index.folder) as (own, _):
            compare("PostgreSQL against embedded", *in_turns(client(shared), client(own), texts))
        delays = [until_answered(writer, client(shared), n) for n in range(20)]
        figure("From a fix on one node to its answer on another, the longest", max(delays), "s")


def until_answered(writer: Library, ask: Callable[[str], Any], number: int) -> float:
    error, text = f"ERROR the flange {'ab' * (number + 2)} came loose", f"Tighten bolt {number}."
    writer.writer.team.add_fix(
        Record.model_validate({"repo": "team", "errorMessage": error}),
        TeamFix(id=str(number), text=text, at=now()),
    )
    started = time.perf_counter()
    while text not in ask(error)["answer"]:
        assert time.perf_counter() - started < 60, "the other node never had the fix"
    return time.perf_counter() - started


def start_up(large: Library, work: Path, question: str) -> None:
    faiss.write_index(flat_index(large), str(work / "flat.faiss"))
    ours = [run(WHYERR, "ask", question, "--index", large.index.folder)[0] for _ in range(3)]
    theirs = [
        run(sys.executable, "-m", "bench.baselines", work / "flat.faiss", question)[0]
        for _ in range(3)
    ]
    row("`whyerr ask` from process start", statistics.median(ours), statistics.median(theirs), "s")


def add_a_few(large: Library, records: list[Record], work: Path) -> float:
    """From the start of `add` until a running server finds the new records."""
    few = list(generate.generate(records[::500], 100, seed=1, keep=False))
    few[-1]["errorMessage"] = "the flux capacitor is wired backwards"
    generate.write(work / "few.jsonl", iter(few))
    with server(large.index.folder) as (port, _):
        ask = client(port)
        elapsed, _ = run(
            WHYERR, "add", work / "few.jsonl", "--no-embed", "--index", large.index.folder
        )
        started = time.perf_counter()
        while few[-1]["id"] not in [m["id"] for m in ask(few[-1]["errorMessage"])["matches"]]:
            assert time.perf_counter() - started < 60, "the server never found the new records"
        return elapsed + time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure time and memory at scale.")
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--size", type=int, default=500_000, help="how many records")
    parser.add_argument("--store", help="an empty PostgreSQL database, to compare the two stores")
    parser.add_argument("--again", action="store_true", help="only time the last run's index")
    arguments = parser.parse_args()
    work, size, records = arguments.work, arguments.size, read_records(arguments.data / "corpus")
    queries = read_queries(arguments.data / "queries.jsonl", records)
    texts, file = [query.text for query in queries], work / f"generated-{size}.jsonl"
    print(HEADING)
    if arguments.again:
        compare(f"{size:,} records", *latencies(Library.open(file.with_suffix("")), texts)[:2])
        return

    real = embedded_index(work / "full", records)
    labelled = {id_ for query in queries for id_ in query.gold | query.also}
    records.sort(key=lambda record: (record.id not in labelled, record.id))
    generate.write(file, generate.generate(records, SMALL))
    small, small_seconds, _ = added(file, work / f"small-{size}", real)
    generate.write(file, generate.generate(records, size))
    large, seconds, peak = added(file, file.with_suffix(""), real)
    row(f"Adding {size:,}, against {SMALL:,}", seconds, small_seconds, "s")
    figure("Its peak memory", peak, "MB")
    figure(
        "The index on disk",
        sum(f.stat().st_size for f in large.index.folder.rglob("*")) / 1e9,
        "GB",
    )
    if arguments.store:
        on_postgresql(file, arguments.store, large, seconds, real, texts)
    file.unlink()

    times = {SMALL: latencies(small, texts), size: latencies(large, texts)}
    compare(f"{size:,} records", *times[size][:2])
    compare(f"The same, against our {SMALL:,}", times[size][0], times[SMALL][0])
    figure("The server's memory", times[size][2], "MB")
    start_up(large, work, next(query.text for query in queries if query.track == "ask"))
    row("Adding 100 more, against all", add_a_few(large, records, work), seconds, "s")


if __name__ == "__main__":
    main()
