"""Check that each reproduction fails, is answered by its own record, and is repaired."""

import argparse
import json
import os
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import whyerr
from bench.handbook.running import UNPRIVILEGED, Run, Runner
from bench.handbook.tools import describe
from index.cores import usable_cores
from index.searched_text import full_text
from index.store import hash64
from index.store.vectors import vectors_of
from whyerr import Library
from whyerr.ingest import handbook
from whyerr.ingest.handbook import HandbookRecord


def fault(library: Library, one: HandbookRecord, failure: Run, repair: Run) -> str:
    """What is wrong with a record, or nothing."""
    if not failure.status or not failure.output.strip():
        return f"the reproduction didn't fail\n{failure.output[-1500:]}"
    answer = library.ask(failure.output)
    if answer.verdict != "answered" or answer.matches[0].id != one.record.id:
        got = [f"{m.repo}: {m.title} ({m.score})" for m in answer.matches[:2]]
        return f"whyerr said {answer.verdict}, {got}\n{failure.output[-1500:]}"
    return f"the repair failed\n{repair.output[-1500:]}" if repair.status != 0 else ""


def tools_of(one: HandbookRecord) -> dict[str, str | None]:
    assert one.reproduction
    return {need: describe(need) for need in one.reproduction.needs if need != UNPRIVILEGED}


def record(library: Library, every: list[HandbookRecord], passed: dict[str, bool]) -> None:
    """Note what was reproduced, and with what, and save the records' vectors."""
    before = json.loads(handbook.REPRODUCED_FILE.read_text(encoding="utf-8"))
    reproduced = {}
    for one in every:
        digest = handbook.digest_of(one.reproduction) if one.reproduction else ""
        if passed.get(one.record.id):
            names = dict.fromkeys(filter(None, tools_of(one).values()))
            reproduced[digest] = ", ".join(names)
        elif one.record.id not in passed and digest in before:  # Not run this time.
            reproduced[digest] = before[digest]
    handbook.REPRODUCED_FILE.write_text(json.dumps(reproduced, indent=0, sort_keys=True) + "\n")
    hashes, vectors = [], []
    for text_hash in sorted(hash64(full_text(one.record)) for one in every):
        rows = vectors_of(library.index.store, library.reader.model, text_hash)
        assert rows is not None
        hashes += [text_hash] * len(rows)
        vectors += list(rows)
    np.savez(handbook.VECTORS_FILE, hashes=hashes, vectors=np.array(vectors, dtype=np.float16))


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/check-handbook", description=__doc__)
    parser.add_argument("subjects", nargs="*", metavar="SUBJECT", help="only these")
    parser.add_argument(
        "-k", default="", metavar="TEXT", help="only records with this in the title"
    )
    parser.add_argument(
        "--record", action="store_true", help="update reproduced.json and vectors.npz"
    )
    parser.add_argument("--outputs", type=Path, help="save what each printed here, for bench.fit")
    arguments = parser.parse_args()
    if unknown := set(arguments.subjects) - set(handbook.subjects()):
        parser.error(f"the handbook has no subject {', '.join(sorted(unknown))}")
    every = list(handbook.read_handbook())
    chosen = [
        one
        for one in every
        if one.reproduction
        and one.record.repo.partition("/")[2] in (arguments.subjects or handbook.subjects())
        and arguments.k.lower() in (one.record.title or "").lower()
    ]
    missing = Counter(need for e in chosen for need, tool in tools_of(e).items() if not tool)
    runnable = [one for one in chosen if all(tools_of(one).values())]
    passed: dict[str, bool] = {}
    outputs = []
    with (
        tempfile.TemporaryDirectory() as folder,
        whyerr.open(folder) as library,
        Runner() as runner,
        ThreadPoolExecutor(min(4, usable_cores())) as pool,
    ):
        library.prepare()
        library.embed()

        def run(one: HandbookRecord) -> list[Run]:
            steps = one.reproduction
            assert steps
            for _ in range(2):  # Another process may take a free port first, or win a race.
                failure, repair = runner.run([steps.script, steps.repair], steps.needs)
                if failure.status and repair.status == 0:
                    break
            return [failure, repair]

        for one, (failure, repair) in zip(runnable, pool.map(run, runnable), strict=True):
            outputs.append({"id": one.record.id, "output": failure.output})
            wrong = fault(library, one, failure, repair)
            passed[one.record.id] = not wrong
            if wrong:
                print(f"FAILED {one.record.repo}: {one.record.title}: {wrong}", flush=True)
        if arguments.record:
            record(library, every, passed)
    if arguments.outputs:
        arguments.outputs.write_text("".join(json.dumps(row) + "\n" for row in outputs))
    for need, count in sorted(missing.items()):
        print(f"Skipped {count} for want of {need}. scripts/handbook-tools installs it.")
    good, skipped = sum(passed.values()), len(chosen) - len(runnable)
    print(f"handbook: {good} passed, {len(passed) - good} failed, {skipped} skipped")
    sys.exit(good < len(passed) or bool(skipped and os.environ.get("CI")))


if __name__ == "__main__":
    main()
