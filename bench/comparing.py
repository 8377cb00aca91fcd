"""whyerr beside a baseline: timing the two in turns, and printing the ratio."""

import time
from collections.abc import Callable

import faiss
import numpy as np

from bench import baselines
from bench.measuring import client, milliseconds, server, server_memory
from index.store.vectors import load_vectors
from whyerr.library import Library

HEADING = "| Measure | whyerr | Baseline | Ratio |\n|---|--:|--:|--:|"
Ask = Callable[[str], object]


def row(measure: str, ours: float, theirs: float, unit: str) -> None:
    figures = f"{ours:.4g} {unit} | {theirs:.4g} {unit} | {ours / theirs:.3f}"
    print(f"| {measure} | {figures} |", flush=True)


def figure(measure: str, ours: float, unit: str) -> None:
    print(f"| {measure} | {ours:.4g} {unit} | | |", flush=True)


def compare(name: str, ours: np.ndarray, theirs: np.ndarray) -> None:
    for label, rank in (("median", 50), ("p95", 95)):
        row(f"{name}, {label}", np.percentile(ours, rank), np.percentile(theirs, rank), "ms")


def in_turns(ours: Ask, theirs: Ask, texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """As a machine's speed drifts."""
    our_times, their_times = [], []
    for start in range(0, len(texts), 40):
        their_times += [milliseconds(theirs, texts[start : start + 40])]
        time.sleep(0.3)  # torch's threads spin for a while.
        our_times += [milliseconds(ours, texts[start : start + 40])]
    return np.concatenate(our_times), np.concatenate(their_times)


def flat_index(library: Library) -> faiss.Index:
    """One vector a record, as the usual recipe has it."""
    parts = [load_vectors(library.index.store, documented=d, since=0)[1] for d in (True, False)]
    vectors = np.concatenate([part for part in parts if len(part)])
    flat = faiss.IndexFlatIP(vectors.shape[1])
    flat.add(np.resize(vectors, (library.reader.lookup.counts()[0], flat.d)).astype(np.float32))
    return flat


def latencies(library: Library, texts: list[str]) -> tuple[np.ndarray, np.ndarray, float]:
    """Our times over HTTP, A's in process, and the server's resident MB afterwards."""
    recipe = baselines.usual_recipe(baselines.load_model(), flat_index(library))
    with server(library.index.folder) as (port, pid):
        return *in_turns(client(port), recipe, texts), server_memory(pid)
