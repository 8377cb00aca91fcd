"""The ranking reaches its floors, and would not without any one of its parts."""

import pytest

from rag.engine import Engine
from tests.rag.quality import corpus
from tests.rag.quality.cases import all_cases
from tests.rag.quality.floors import ALL, FLOORS, MARGIN
from tests.rag.quality.measuring import PARTS, asker, engine_without, of_category, shortfalls

# Where each part's loss shows. This only saves time: if it is wrong, the other categories are asked.
ASKED_FIRST = {
    "by_template": "inside a wrapper",
    "by_code": "code in a log",
    "by_file": "no words of its own",
    "by_meaning": "question by meaning",
    "rewording": "reworded line",
    "rivals": "reworded line",
}


@pytest.fixture(scope="module")
def library(tmp_path_factory, encoder, pytestconfig):
    scratch = tmp_path_factory.mktemp("quality")
    cache = getattr(pytestconfig, "cache", None)  # Absent under `-p no:cacheprovider`.
    vectors = cache.mkdir("quality-vectors") if cache else scratch
    with corpus.open_library(scratch / "index", encoder, vectors) as library:
        corpus.fill(library, scratch)
        library.index.refresh()
        yield library


@pytest.fixture(scope="module")
def cases(library, tmp_path_factory):
    return all_cases(library, tmp_path_factory.mktemp("program"))


@pytest.fixture(scope="module")
def ask(library):
    return asker(Engine(library.reader))


def test_there_is_enough_to_measure(library, cases):
    records, embedded = library.reader.lookup.counts()
    assert records > embedded >= 2500
    assert {case.category for case in cases} | {ALL} == FLOORS.keys()
    sizes = {category: len(of_category(category, cases)) for category in FLOORS}
    assert not {category: size for category, size in sizes.items() if size < FLOORS[category].cases}


@pytest.mark.parametrize("category", FLOORS)
def test_the_floors_hold(ask, cases, category):
    missed = shortfalls(category, ask(of_category(category, cases)))
    assert not missed, "`python -m tests.rag.quality.report` lists the misses"


@pytest.mark.parametrize("part", PARTS)
def test_a_floor_breaks_without(library, cases, ask, part):
    categories = sorted(
        FLOORS, key=lambda category: (category != ASKED_FIRST.get(part), FLOORS[category].cases)
    )
    for category in categories:
        asked = of_category(category, cases)
        # A floor that is broken anyway shows nothing.
        if not shortfalls(category, ask(asked)):
            with engine_without(part, library) as engine:
                missed = shortfalls(category, asker(engine)(asked))
            if max(missed.values(), default=0) >= MARGIN:
                return
    pytest.fail(f"No floor needs {part}. Add cases that do, or remove it from the ranking.")
