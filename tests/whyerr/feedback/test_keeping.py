"""What a team has written is lost neither to masking, nor to a race, nor to `remove`."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner
from fastapi.testclient import TestClient

from api.cli import cli
from api.http.app import create_app
from api.runtime.service import Service
from api.settings import Settings
from index.provenance import ADDED
from tests.support import WordEncoder, both_stores, record, write_lines
from whyerr import Library, Question, WhyerrError

pytestmark = both_stores
PASTE = "ERROR flange 7 came loose in the hopper"
TYPED, MASKED = "Log in with password=guest123", "Log in with password=[masked]"


@pytest.fixture
def library(library):
    library.writer.add(
        [record("the kiln is too hot", id="kiln"), record("the clay is wet", id="clay")], ADDED
    )
    return library


@pytest.fixture
def client(library):
    app = create_app(Service(library, Settings(write_key="w", keep_gaps=True)))
    return TestClient(app, "http://127.0.0.1:8000", headers={"Authorization": "Bearer w"})


def run(index, *words):
    return CliRunner().invoke(cli, [*words, "--index", str(index)])


def texts(library, id_="kiln"):
    return [fix.text for fix in library.record(id_).team_fixes]


def test_a_writer_is_shown_what_is_masked_and_can_keep_it(library, client, index):
    for text, masked in ((TYPED, MASKED), ("Use $PASSWORD", None)):
        assert client.post("/api/fixes/preview", json={"text": text}).json() == {
            "maskedText": masked
        }
    saved = client.post("/api/fixes", json={"about": "kiln", "text": TYPED}).json()
    assert saved["maskedText"] == MASKED and texts(library) == [MASKED]
    again = client.post("/api/fixes", json={"about": "kiln", "text": TYPED, "asTyped": True}).json()
    assert again == {"id": saved["id"], "recordId": "kiln"} and texts(library) == [TYPED]

    told = run(index, "fix", "--about", "clay", "--text", TYPED, "--json").stderr
    assert MASKED in told and "--as-typed" in told
    assert run(index, "fix", "--about", "clay", "--text", TYPED, "--as-typed").exit_code == 0
    assert texts(library, "clay") == [TYPED]


def test_a_fix_stays_as_typed_through_an_export_and_an_upgrade(library, tmp_path):
    library.fix(TYPED, about="kiln", as_typed=True)
    export = write_lines(tmp_path / "all.jsonl", map(json.loads, library.reader.export()))
    other = Library.open(tmp_path / "other", encoder=WordEncoder())
    other.add(export)
    other.index.store.set_setting("rules", 3)
    assert texts(Library.open(tmp_path / "other")) == [TYPED]


def test_the_second_of_two_editors_is_told(library, client, index):
    path = f"/api/fixes/{(saved := library.fix('Wait.', about='kiln')).id}"
    at = library.record("kiln").team_fixes[0].at
    assert client.put(path, json={"text": "Open the door.", "at": at}).status_code == 200
    vote = {"recordId": "kiln", "fixId": saved.id, "fixAt": at, "helpful": False}
    for late in (
        client.put(path, json={"text": "Turn off the gas.", "at": at}),
        client.delete(path, params={"at": at}),
        client.post("/api/votes", json=vote),
    ):
        assert late.status_code == 409 and "changed this fix" in late.json()["error"]
    assert texts(library) == ["Open the door."]
    assert library.votes("kiln").fixes[saved.id].unhelpful == 0
    assert "Open the door." in run(index, "fix", "--edit", saved.id, "--text", "Go home.").stderr


@pytest.mark.parametrize("target", [{"about": "kiln"}, {"error": PASTE}])
def test_a_fix_that_is_sent_twice_at_once_is_stored_once(library, target):
    together = threading.Barrier(4)

    def send(_):
        together.wait()
        return library.fix("Tighten it.", **target)

    with ThreadPoolExecutor(4) as pool:
        (saved,) = set(pool.map(send, range(4)))
    assert texts(library, saved.record_id) == ["Tighten it."]


def test_remove_erases_fixes_only_when_told_to(library, index):
    library.fix("Open the door.", about="kiln")
    assert "fixes: 1 kept" in run(index, "remove", "kiln").stdout
    for words in (["kiln"], ["clay", "kiln"], ["--repo", "acme/shop"]):
        assert "--with-fixes" in str(run(index, "remove", *words).exception)
    with pytest.raises(WhyerrError, match="Nothing was removed"):
        library.remove("kiln")
    assert texts(library) == ["Open the door."] and library.record("clay")
    library.fix("Dry it.", about="clay")
    assert "fixes: 2 erased" in run(index, "remove", "--repo", "acme/shop", "--with-fixes").stdout
    assert not library.record("kiln") and not library.record("clay")


def test_a_dismissed_gap_is_erased_and_stays_away(library, client, index):
    def note(paste, **more):
        question = Question(question=paste, **more)
        library.note_gaps(question, library.answer(question))
        return [(gap.message, gap.count) for gap in library.gaps()]

    private = "ERROR cannot bill the customer Zyzzyva Holdings"
    note(PASTE)
    assert note(PASTE, repeated=True) == [("flange {number} came loose in the hopper", 1)]
    message = {"message": note(private)[0][0]}
    assert "Zyzzyva" in message["message"]
    assert client.post("/api/gaps/dismiss", json=message).status_code == 204
    assert client.post("/api/gaps/dismiss", json=message).status_code == 404
    assert not any(b"Zyzzyva" in file.read_bytes() for file in index.rglob("*") if file.is_file())
    ((left, _),) = note(private)
    assert run(index, "gaps", "--dismiss", left).exit_code == 0 and not library.gaps()
