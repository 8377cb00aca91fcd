"""Finding the failure in real builds' logs: how often it is right, and what it costs.

    python -m bench.logs LOGS.jsonl.gz [--half held-out] [--no-markers] [--speed]

Each line has a `name` as project/number, a `log`, and the `first` and `last` line that say why it
failed. Every second project, by name, is held out.
"""

import argparse
import gzip
import io
import json
import re
import tempfile
import time
import tracemalloc
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any
from unittest.mock import patch

import whyerr
from bench.comparing import HEADING, row
from bench.queries import OWN, rows_in
from index.text.characters import printable
from rag.model import MAX_QUESTION_CHARACTERS, Question
from rag.parse.builds.log import Log
from rag.parse.builds.steps import service_of
from rag.parse.cleaning import clean_lines
from rag.parse.messages import MessageReader
from whyerr import Library
from whyerr.pastes import read_log

_SLACK = 3  # Lines by which two labellers differ.
Case = dict[str, Any]


def without_markers(case: Case) -> str:
    """Return the log up to the failed step's end, as if no service had run it."""
    lines = case["log"].split("\n")
    rows = Log(printable(case["log"].replace("\r", ""))).marked
    if not (service := service_of(rows)):
        return str(case["log"])
    end = rows.first(f"{service.failed}|{service.cleanup}", case["last"] + 1) or len(lines) + 1
    for pattern in (service.start, service.failed, service.passed, service.noise, r"\$ |##\["):
        for number, _ in rows.find(pattern):
            lines[number - 1] = ""
    return "\n".join(lines[: end - 1]).replace("travis_", "")


def score(library: Library, cases: list[Case], text_of: Callable[[Case], str]) -> None:
    counts, listed = Counter[str](), 0
    for case in cases:
        answer = library.ask(text_of(case))
        labelled = range(case["first"] - _SLACK, case["last"] + _SLACK + 1)
        found = bool(answer.failure and answer.failures[answer.failure - 1].line in labelled)
        counts["found"] += found
        counts["listed"] += any(one.line in labelled for one in answer.failures)
        counts["misled"] += answer.verdict == "answered" and not found
        listed += len(answer.failures)
    shares = ", ".join(f"{name} {count / len(cases):.1%}" for name, count in counts.items())
    print(f"{len(cases)} logs: {shares}, {listed / len(cases):.1f} failures a log")


def cpu(call: Callable[[str], object], log: str) -> float:
    started = time.process_time()
    call(log)
    return time.process_time() - started


def speed(library: Library, cases: list[Case]) -> None:
    def ask(log: str) -> None:
        extract = read_log(io.BytesIO(log.encode()), print)
        library.answer(Question(question=extract.text), extract=extract)

    def read_all(log: str) -> None:
        MessageReader(line for line in clean_lines(log) if line.text)

    def peak(log: str) -> float:
        stream = io.BytesIO(log.encode())
        tracemalloc.start()
        read_log(stream, print)
        try:
            return tracemalloc.get_traced_memory()[1] / 2**20
        finally:
            tracemalloc.stop()

    print(HEADING)
    slowest = max((case["log"] for case in cases), key=lambda log: cpu(ask, log))
    row("The slowest log", cpu(ask, slowest), cpu(read_all, slowest), "s")
    stamped = (
        f"2026-03-01T10:00:{n % 60:02}Z {'INFO' if n % 9 else 'ERROR'} {line[:40]}\n"
        for n, line in enumerate(re.findall(r"[A-Za-z ]{20,}", " ".join(x["log"] for x in cases)))
    )
    for name, text in {
        "jobs": "".join(case["log"] for case in cases),
        "jobs without markers": "".join(map(without_markers, cases)),
        "a service's log": "".join(stamped),
    }.items():
        ten = (text * (1 + 10 * MAX_QUESTION_CHARACTERS // len(text)))[
            -10 * MAX_QUESTION_CHARACTERS :
        ]
        one = ten[-MAX_QUESTION_CHARACTERS:]
        seconds = cpu(ask, one)
        row(f"1 MB of {name}", seconds, cpu(read_all, one), "s")
        row("Ten times that, against once", cpu(ask, ten), seconds, "s")
        row("Peak memory for 40 MB, against 10", peak(ten * 4), peak(ten), "MB")


def short_pastes(library: Library) -> None:
    """Compare whole answers with those that don't look for a build, in turns."""
    pastes = [one["query"] for one in rows_in(OWN / "everyday-fitted.jsonl")]
    ours, plain = [], []
    for paste in pastes:
        ours.append(min(cpu(library.ask, paste) for _ in range(3)))
        with patch("rag.parse.Build", lambda *_: None):
            plain.append(min(cpu(library.ask, paste) for _ in range(3)))
    row("A short paste, median", 1000 * median(ours), 1000 * median(plain), "ms")


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure how a build's failure is found.")
    parser.add_argument("logs", type=Path)
    parser.add_argument("--half", choices=["fitted", "held-out"], help="only these projects")
    parser.add_argument("--no-markers", action="store_true", help="strip the services' markers")
    parser.add_argument("--speed", action="store_true", help="against reading every line")
    options = parser.parse_args()
    with gzip.open(options.logs, "rt", encoding="utf-8") as file:
        cases = list(map(json.loads, file))
    if options.half:
        projects = sorted({case["name"].rpartition("/")[0] for case in cases})
        chosen = projects[options.half == "held-out" :: 2]
        cases = [case for case in cases if case["name"].rpartition("/")[0] in chosen]
    with tempfile.TemporaryDirectory() as folder, whyerr.open(folder) as library:
        library.prepare()
        library.ask("the model is loaded for this question")
        if options.speed:
            speed(library, cases)
            short_pastes(library)
        else:
            score(library, cases, without_markers if options.no_markers else lambda x: x["log"])


if __name__ == "__main__":
    main()
