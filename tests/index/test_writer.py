import itertools
import sqlite3
from pathlib import Path

import numpy as np
import pytest

from index.entry import Filter
from index.errors import WhyerrError
from index.provenance import ADDED, Kind, Provenance
from index.record import Record
from index.searched_text import full_text
from rag.engine import Engine
from rag.model import Question
from tests.support import WordEncoder, both_stores, many, record
from whyerr.library import Library


def fill(library, rows):
    records = list(map(Record.model_validate, rows))
    library.writer.add(records, ADDED)
    sum(library.writer.embed())
    library.index.update_segments()
    return records


def found(library, text, **filters):
    library.index.refresh()
    return [
        match.id for match in Engine(library.reader).ask(Question(question=text, **filters)).matches
    ]


@both_stores
def test_adding_the_same_again_changes_and_embeds_nothing(library):
    rows = many(5)
    fill(library, rows)
    generation, encoder = (
        library.index.store.generation,
        library.reader.encoder(library.reader.model),
    )
    fill(library, rows)
    assert library.index.store.generation == generation
    fill(library, [row | {"lineNumber": 9, "severity": "info"} for row in rows])
    assert len(encoder.documents) == 5 and library.reader.lookup.counts() == (5, 5)
    assert library.reader.lookup.record(rows[0]["id"]).line_number == 9


BY_ORIGIN = [Kind.TEAM, Kind.SCAN, Kind.SEED, Kind.SYNCED, Kind.ADDED]


@pytest.mark.parametrize(("low", "high"), list(itertools.combinations(BY_ORIGIN, 2)))
@pytest.mark.parametrize("step", [1, -1])
@both_stores
def test_documented_beats_undocumented_and_then_the_origin_decides(library, low, high, step):
    for origin in (low, high)[::step]:
        documentation = "why" if origin == low else None
        library.writer.add(
            [
                record("m", id="a", slug=origin.name),
                record("m", id="b", slug=origin.name, documentation=documentation),
            ],
            Provenance(origin),
        )
    assert [library.reader.lookup.record(id_).slug for id_ in "ab"] == [high.name, low.name]


@both_stores
def test_a_users_record_returns_when_the_one_that_outranked_it_is_withdrawn(library):
    library.writer.add([record("mine", id="a")], ADDED)
    library.writer.replace(
        [record("theirs", id="a", documentation="why")], Provenance(Kind.SYNCED, "acme/shop")
    )
    assert library.reader.lookup.record("a").error_message == "theirs"
    library.writer.replace([], Provenance(Kind.SYNCED, "acme/shop"))
    assert library.reader.lookup.record("a").error_message == "mine"


@both_stores
def test_every_part_of_a_long_record_is_embedded(library):
    fields = {
        "documentation": "alpha " * 500,
        "triggerScenarios": "beta",
        "commonSituations": "gamma",
        "solutions": ["delta"],
    }
    fill(library, [record("m", **fields).as_given()])
    whole, ending = library.reader.encoder(library.reader.model).documents
    assert all(word in whole for word in ("alpha", "beta", "gamma")) and "delta" in ending[:100]


@both_stores
def test_changes_on_top_of_a_segment_are_searchable_at_once_and_after_folding(library):
    old = many(600)
    fill(library, old)
    segment = library.index.refresh().segments
    new, changed = many(1, seed=1)[0], old[1] | {"errorMessage": "the kettle has boiled dry again"}
    library.writer.add(map(Record.model_validate, [new, changed]), ADDED)
    library.index.store.remove([old[0]["id"]])
    for folded in (False, True):
        assert (library.index.refresh().segments != segment) == folded
        for row in (new, changed, old[2]):
            assert found(library, row["errorMessage"])[0] == row["id"]
        for row in old[:2]:
            assert row["id"] not in found(library, row["errorMessage"])
        fill(library, many(600, seed=2))


@both_stores
def test_filters_apply_before_ranking(library):
    crowd = [
        row | {"errorMessage": f"disk quota exceeded for {row['errorMessage']}"}
        for row in many(600)
    ]
    fields = {"errorClass": "quota.QuotaError", "severity": "warning", "tags": ["disk", "ops"]}
    few = [
        row | {"errorMessage": f"{row['errorMessage']} user disk quota exceeded"}
        for row in many(6, "acme/few", **fields)
    ]
    fill(library, crowd + few)
    for only in (
        {"repo": "ACME/few"},
        {"errorClass": "QuotaError"},
        {"severity": "Warning"},
        {"tags": ["ops", "disk"]},
    ):
        ids = found(library, "disk quota exceeded", **only)
        assert len(ids) == 5 and all(id_.startswith("acme/few") for id_ in ids)
    assert found(library, "disk quota exceeded", tags=["disk", "other"]) == []


def test_a_short_template_is_found_among_thousands_with_its_word_pairs(library):
    crowd = [
        record(f"{pair} shard n{n} during the nightly run", id=f"{pair}-{n}")
        for pair in ("failed to", "to fetch")
        for n in range(2000)
    ]
    library.writer.add(
        map(Record.model_validate, [*crowd, record("failed to fetch %s", id="short")]), ADDED
    )
    assert found(library, "Error: failed to fetch shard n7")[0] == "short"


@pytest.mark.parametrize("cluster_from", [40_000, 4000])
def test_the_compressed_search_agrees_with_an_exact_one(library, monkeypatch, cluster_from):
    monkeypatch.setattr("index.search.vectors._CLUSTER_FROM", cluster_from)
    # Random vectors have no clusters, so their neighbours may lie in almost any.
    monkeypatch.setattr("index.search.vectors._CLUSTERS_SEARCHED", 450)
    records = fill(library, many(3000, "a/one") + many(1500, "a/two", seed=1))
    encoder = WordEncoder()
    vectors = encoder.encode([full_text(r) for r in records], "document")
    for only, first in ((Filter(), 0), (Filter(repos=("a/two",)), 3000)):
        agreed = 0
        for query in vectors[::150]:
            exact = set(np.argsort(-(vectors[first:] @ query))[:10] + first + 1)
            agreed += len(
                exact & library.index.refresh().by_meaning(query, 10, only, documented=False).keys()
            )
        assert agreed >= 0.98 * 300


DAMAGE = {
    "deleted": Path.unlink,
    "truncated": lambda file: file.write_bytes(file.read_bytes()[:-3]),
    "corrupted": lambda file: file.write_bytes(
        file.read_bytes()[:-1] + bytes([file.read_bytes()[-1] ^ 1])
    ),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_any_damaged_derived_file_is_noticed_and_rebuilt(library, index, damage, caplog):
    rows = many(510)
    fill(library, rows)
    for pattern in ("grams.npy", "meta.json", "*.idx", "*.faiss", "*.vectors.npy"):
        file = next(index.glob(f"search/*/{pattern}"))
        DAMAGE[damage](file)
        caplog.clear()
        assert (
            found(Library.open(index, encoder=WordEncoder()), rows[7]["errorMessage"])[0]
            == rows[7]["id"]
        )
        assert "Rebuilding" in caplog.text and not file.parent.exists()


def test_a_newer_format_is_refused_and_left_untouched(library, index):
    library.index.store.db.execute("PRAGMA user_version = 99")
    library.close()
    before = (index / "records.sqlite").read_bytes()
    with pytest.raises(WhyerrError, match=r"format 99.*Upgrade"):
        Library.open(index)
    assert (index / "records.sqlite").read_bytes() == before


def test_a_damaged_store_is_explained(index):
    index.mkdir()
    (index / "records.sqlite").write_bytes(b"no database" * 100)
    with pytest.raises(WhyerrError, match="Restore a backup"):
        Library.open(index)


def test_a_second_writer_is_told_when_it_cannot_have_its_turn(library, index, monkeypatch):
    monkeypatch.setattr("index.store.database.WRITER_TIMEOUT_SECONDS", 0.05)
    first = sqlite3.connect(index / "records.sqlite")
    first.execute("BEGIN IMMEDIATE")
    with pytest.raises(WhyerrError, match="Another process"):
        Library.open(index).writer.add([record("m")], ADDED)
