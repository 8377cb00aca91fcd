"""The handbook as it ships. scripts/check-handbook runs its reproductions."""

import json
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import whyerr
from index.catalog import Catalog
from index.sources import handbook
from index.text.searched import full_text
from index.text.template import wording
from tests.support import record

PASTES = Path(__file__).with_name("fixtures") / "cases/pastes"


@pytest.fixture(scope="module")
def entries():
    return list(handbook.read_handbook())


@pytest.fixture(scope="module")
def library(tmp_path_factory, encoder):
    library = whyerr.open(tmp_path_factory.mktemp("handbook"))
    library.prepare()
    return library


def test_every_entry_is_whole(entries):
    written = sum(f.read_text().count("\n### Symptom\n") for f in handbook.FOLDER.glob("*.md"))
    assert len({entry.record.id for entry in entries}) == written >= 450
    for one, _ in entries:
        assert one.title and one.documentation and one.trigger_scenarios and one.common_situations
        assert one.solutions and one.url.startswith("https://"), one.title
        assert "needs=" not in one.to_json()


def test_no_wording_stands_in_two_entries(entries):
    counts = Counter(
        text
        for one, _ in entries
        for text in set(map(wording, [one.error_message, *one.other_messages]))
    )
    assert [text for text, count in counts.items() if count > 1] == []


def test_reproduced_is_said_of_just_the_reproductions_that_passed_as_they_stand(entries):
    """After an edit, run `scripts/check-handbook --record`."""
    digests = {handbook.digest_of(steps) for _, steps in entries if steps}
    assert digests == json.loads(handbook.REPRODUCED_FILE.read_text()).keys()
    assert len(digests) >= 300
    assert all(bool(one.reproduced_with) == bool(steps) for one, steps in entries)


def test_a_new_index_needs_no_embedding_and_the_shipped_vectors_are_the_models(
    library, entries, encoder
):
    assert library.catalog.count_waiting() == 3  # The seeds.
    snapshot = library.catalog.refresh()
    for one, _ in entries[::200]:
        vector, number = (
            encoder.encode([full_text(one)], "document")[0],
            library.catalog.lookup.entry_of(one.id),
        )
        assert np.isclose(snapshot.cosines(vector, [number])[number], 1, atol=0.02)


@pytest.mark.parametrize(
    "name",
    sorted(
        p.stem
        for p in PASTES.iterdir()
        if not p.stem.startswith(("own-", "ci-")) or p.stem == "own-chain"
    ),
)
def test_everyday_failures_have_a_fix(library, name):
    answer = library.ask((PASTES / f"{name}.txt").read_text())
    assert (answer.verdict, answer.matches[0].source) == ("answered", "handbook")
    assert "What to do" in answer.answer and "model-written" in answer.answer
    subjects = {"sa": "sqlalchemy|sqlite", "json": "python", "httpx": "requests|python", "jinja": "flask", "node": "node|javascript", "pandas": "pandas|python", "tar": "shell"}  # fmt: skip
    kind = name.partition("-")[0]
    expected = subjects.get(kind, kind if kind in handbook.subjects() else "python")
    assert re.fullmatch(f"handbook/(?:{expected})", answer.matches[0].repo)


@pytest.mark.parametrize("name", ["own-bare", "own-class", "own-ledger"])
def test_a_projects_own_errors_are_not_taken_for_everyday_ones(library, name):
    answer = library.ask((PASTES / f"{name}.txt").read_text())
    assert answer.verdict != "answered"


def test_an_answer_says_what_it_was_reproduced_with_only_where_it_was(library):
    port = library.ask((PASTES / "node-addr.txt").read_text())
    assert re.search(r"reproduced and fixed with Node \d+", port.answer)
    assert "`lsof -i :44403`" in port.answer
    pod = library.ask(
        "NAME   READY   STATUS             RESTARTS\nweb-0  0/1     ImagePullBackOff   0"
    )
    assert (pod.verdict, pod.matches[0].repo) == ("answered", "handbook/kubernetes")
    assert "reproduced" not in pod.answer


def test_only_an_index_that_has_the_handbook_gets_a_newer_one(tmp_path, monkeypatch):
    monkeypatch.setattr(handbook, "FOLDER", tmp_path)
    text = (PASTES.parents[3] / "handbook/dns.md").read_text()
    (tmp_path / "dns.md").write_text(text)
    with_it, without, filled = (whyerr.Library(Catalog(tmp_path / name)) for name in "abc")
    with_it.prepare()
    without.prepare(handbook=False)
    filled.catalog.add([record("ours")])
    before = with_it.catalog.repo_sizes()["handbook/dns"]
    (tmp_path / "dns.md").write_text(text[: text.rindex("\n## ")])
    for library in (with_it, without, filled):
        library.prepare()
    assert with_it.catalog.repo_sizes()["handbook/dns"] == before - 1
    assert not without.catalog.has_handbook and not filled.catalog.has_handbook
