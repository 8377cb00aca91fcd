"""Print the figures that floors.py bounds: `python -m tests.rag.quality.report --help`."""

import tempfile
from pathlib import Path

import click

from index.embedding import DEFAULT_MODEL
from index.embedding.loading import load_encoder
from rag.engine import Engine
from tests.rag.quality import corpus
from tests.rag.quality.cases import all_cases
from tests.rag.quality.floors import ALL, FLOORS, MARGIN
from tests.rag.quality.measuring import (
    PARTS,
    asker,
    counts,
    engine_without,
    of_category,
    shortfalls,
)


@click.command()
@click.option("--index", type=Path, help="Keep the index here. Delete it when the scanner changes.")
@click.option("--misses", is_flag=True, help="List what is not first, or is wrongly answered.")
@click.option("--ablations", is_flag=True, help="Measure again without each part in turn.")
def report(index, misses, ablations):
    with (
        tempfile.TemporaryDirectory() as folder,
        corpus.open_library(
            index or Path(folder, "index"), load_encoder(DEFAULT_MODEL), Path(folder)
        ) as library,
    ):
        if corpus.NOT_EMBEDDED not in library.reader.lookup.repo_sizes():  # It is added last.
            corpus.fill(library, Path(folder))
        library.index.refresh()
        cases = all_cases(library, Path(folder))
        ask = asker(Engine(library.reader))
        if misses:
            print_misses(ask(cases), library)
        print(
            f"\n{library.reader.lookup.counts()[0]} records. Bounds in brackets; ! marks one missed."
        )
        print(f"{'':28}cases", *(f"{figure:>14}" for figure in counts([])))
        for category in FLOORS:
            print(row(category, category, ask(of_category(category, cases))))
        for part in PARTS if ablations else []:
            with engine_without(part, library) as engine:
                print_ablation(part, asker(engine), cases)


def row(title, category, outcomes):
    cells = []
    for figure, (count, total) in counts(outcomes).items():
        bound = getattr(FLOORS[category], figure)
        share = f"{count / total:.3f}" if total else "-"
        cells.append(f"{share:>7} {'' if bound is None else f'({bound:.2f})':6}")
    return f"{title:28}{len(outcomes):5} {' '.join(cells)}{' !' * bool(shortfalls(category, outcomes))}"


def print_ablation(part, ask, cases):
    print("\n" + row(f"without {part}", ALL, ask(cases)))
    missed = {}
    for category in FLOORS:
        missed |= shortfalls(category, ask(of_category(category, cases)))
    for text in sorted(missed, key=missed.get, reverse=True)[:3]:
        print(f"    by {missed[text]:3}  {text}")
    if max(missed.values(), default=0) < MARGIN:
        print(f"    NOT GUARDED: no bound is missed by {MARGIN}")


def print_misses(outcomes, library):
    for one in sorted(outcomes, key=lambda one: one.case.category):
        if not one.first and (one.case.right or one.answered):
            print(f"[{one.case.category}] {one.case.text[-200:]!r}")
            got = [f"{m.score:.2f} {m.repo}: {m.message[:90]!r}" for m in one.answer.matches]
            print(f"    {one.answer.verdict:9}", *got)
            for record in map(library.record, sorted(one.case.right)[:1]):
                print(f"    right is  {record.repo}: {record.error_message[:90]!r}")


if __name__ == "__main__":
    report()
