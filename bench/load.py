"""The server under load: short questions beside large pastes, and many clients at once.

    python -m bench.load INDEX QUERIES

INDEX is an embedded index, which is only read. QUERIES is a queries.jsonl.
"""

import argparse
import statistics
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bench.measuring import client, milliseconds, server, throughput
from bench.queries import rows_in
from rag.model import MAX_QUESTION_CHARACTERS

PASTERS, CLIENTS = 4, 16
_SHORT = 2000  # Characters.


class BesidePastes(NamedTuple):
    idle: float  # A short question's p95, in ms.
    loaded: float
    pastes: int  # How many were answered meanwhile, to the client that got fewest.


def large_paste(texts: Sequence[str], seed: int) -> str:
    """Return a megabyte of log, with a failure in every hundred lines."""
    lines = (
        f"2026-03-01 12:{n // 60 % 60:02}:{n % 60:02} INFO request {n * seed} took {n % 97} ms"
        if n % 100
        else texts[(n // 100 + seed) % len(texts)]
        for n in range(25_000)
    )
    return "\n".join(lines)[:MAX_QUESTION_CHARACTERS]


def beside_large_pastes(folder: Path, texts: Sequence[str], seconds: float = 30) -> BesidePastes:
    """Time short questions, alone and while four clients send 1 MB pastes without pause."""
    short = [text for text in texts if len(text) <= _SHORT]
    done = threading.Event()

    def paste(port: int, log: str) -> int:
        ask, answers = client(port, timeout=600), 0  # On a busy machine, these come last.
        while not done.is_set():
            ask(log)
            answers += not done.is_set()
        return answers

    with server(folder, "--read-only") as (port, _), ThreadPoolExecutor(PASTERS) as pool:
        ask, loaded = client(port), []
        milliseconds(ask, short)  # So that both find the index's files in memory.
        idle = milliseconds(ask, short)
        logs = [large_paste(short, n + 1) for n in range(PASTERS)]
        pasters = [pool.submit(paste, port, log) for log in logs]
        try:
            until = time.monotonic() + seconds
            while time.monotonic() < until:
                loaded += list(milliseconds(ask, short))
        finally:
            done.set()
        fewest = min(paster.result() for paster in pasters)
    return BesidePastes(float(np.percentile(idle, 95)), float(np.percentile(loaded, 95)), fewest)


def many_clients(
    folder: Path, texts: Sequence[str], workers: int = 2, turns: int = 5
) -> tuple[float, float]:
    """Return the answers a second to 16 clients and to one, measured in turns as speed drifts."""
    with server(folder, "--read-only", "--workers", workers) as (port, _):
        throughput(port, texts, CLIENTS)
        rates = [[throughput(port, texts, n) for n in (CLIENTS, 1)] for _ in range(turns)]
    many, one = map(statistics.mean, zip(*rates, strict=True))
    return many, one


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the server under load.")
    parser.add_argument("index", type=Path)
    parser.add_argument("queries", type=Path)
    parser.add_argument("--workers", type=int, default=2, help="for the 16 clients")
    arguments = parser.parse_args()
    texts = [row["query"] for row in rows_in(arguments.queries)]
    idle, loaded, pastes = beside_large_pastes(arguments.index, texts)
    print(
        f"A short question's p95: {loaded:.1f} ms beside 1 MB pastes, {idle:.1f} ms idle, "
        f"{loaded / idle:.2f} times. Each of the {PASTERS} clients got at least {pastes} answers.",
        flush=True,
    )
    many, one = many_clients(arguments.index, texts, arguments.workers)
    print(
        f"Answers a second with --workers {arguments.workers}: {many:.0f} to {CLIENTS} clients, "
        f"{one:.0f} to one, {many / one:.2f} times."
    )


if __name__ == "__main__":
    main()
