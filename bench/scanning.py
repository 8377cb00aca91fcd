"""Time a scan against only parsing the same files, and a second `learn` against the first.

python -m bench.scanning DIR...
python -m bench.scanning --learn DIR...
"""

import argparse
import ast
import gc
import resource
import subprocess
import sys
import tempfile
import threading
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import psutil
from tree_sitter import Parser

from whyerr.ingest.code import workers
from whyerr.ingest.code.disk import MAX_FILE_BYTES, read_file
from whyerr.ingest.code.files import source_files
from whyerr.ingest.code.folders import folder_codebase
from whyerr.ingest.code.scanning import scan
from whyerr.ingest.code.tree_file import language_of
from whyerr.library import Library

MAX_SECOND_LEARN = 0.1  # Of the first.
MAX_LEARN_MB = 1000


class Cost(NamedTuple):
    counted: int
    seconds: float
    cpu_seconds: float
    peak_mb: float  # Resident, of this process and its workers together.


def parse_only(folder: Path) -> int:
    files = list(source_files(folder))
    with ProcessPoolExecutor(workers.COUNT, initializer=gc.disable) as pool:
        return len(list(pool.map(_parse, files, chunksize=16)))


def _parse(file: Path) -> None:
    if len(data := read_file(file)) > MAX_FILE_BYTES:
        return
    if file.suffix not in (".py", ".pyw"):
        Parser(language_of(file.suffix).grammar).parse(data)
        return
    with suppress(SyntaxError, ValueError, RecursionError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        ast.parse(data)


def full_scan(folder: Path) -> int:
    codebase = folder_codebase(folder, ignore=False, git=False)
    return sum(map(len, scan([codebase], lambda _: None)))


def learn(index: Path, folder: Path) -> int:
    """Run the command as a user does, start-up included, and return the count of records."""
    command = [Path(sys.executable).with_name("whyerr"), "learn", folder, "--index", index]
    subprocess.run([*map(str, command), "--no-embed"], check=True, capture_output=True)
    return Library.open(index, read_only=True).reader.lookup.counts()[0]


def cost(work: Callable[[Path], int], folder: Path) -> Cost:
    peak, done = 0, threading.Event()

    def watch() -> None:
        nonlocal peak
        process = psutil.Process()
        while not done.wait(0.1):
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))

    threading.Thread(target=watch, daemon=True).start()
    started, cpu_before = time.perf_counter(), _cpu_seconds()
    counted = work(folder)
    done.set()
    return Cost(counted, time.perf_counter() - started, _cpu_seconds() - cpu_before, peak / 2**20)


def _cpu_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def time_scans(folders: list[Path]) -> None:
    print("| Folder | Files | Records | Parse, s | Scan, s | Ratio | CPU ratio | Peak, MB |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for folder in folders:
        # The scan goes first, so that it is the one to pay for a cold disk cache.
        scanned, parsed = cost(full_scan, folder), cost(parse_only, folder)
        print(
            f"| {folder.name} | {parsed.counted:,} | {scanned.counted:,} | {parsed.seconds:.1f} "
            f"| {scanned.seconds:.1f} | {scanned.seconds / parsed.seconds:.1f} "
            f"| {scanned.cpu_seconds / parsed.cpu_seconds:.1f} | {scanned.peak_mb:.0f} |",
            flush=True,
        )


def time_learning(folders: list[Path]) -> bool:
    """Return whether each met the limits, by CPU time, which other work disturbs less."""
    print("| Project | Records | First, s | Second, s | Ratio | CPU, s | CPU ratio | Peak, MB |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    within = True
    for folder in folders:
        with tempfile.TemporaryDirectory() as index:
            first, second = (cost(partial(learn, Path(index)), folder) for _ in range(2))
        ratio = second.cpu_seconds / first.cpu_seconds
        within &= ratio <= MAX_SECOND_LEARN and first.peak_mb < MAX_LEARN_MB
        print(
            f"| {folder.resolve().name} | {first.counted:,} | {first.seconds:.0f} "
            f"| {second.seconds:.1f} | {second.seconds / first.seconds:.3f} "
            f"| {first.cpu_seconds:.0f} | {ratio:.3f} | {first.peak_mb:.0f} |",
            flush=True,
        )
    return within


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, metavar="DIR")
    parser.add_argument("--learn", action="store_true", help="learn each folder as a project")
    arguments = parser.parse_args()
    if not arguments.learn:
        time_scans(arguments.folders)
    elif not time_learning(arguments.folders):
        sys.exit(
            f"Over {MAX_LEARN_MB} MB, or a second run took over {MAX_SECOND_LEARN} of a first."
        )


if __name__ == "__main__":
    main()
