"""Halves of characters, names that aren't UTF-8, and ids that hold what a paste would lose."""

import json
import sys

import pytest
from fastapi.testclient import TestClient

from api.http.app import create_app
from api.http.team_routes import team_routes
from api.runtime.service import Service
from api.settings import Settings
from index.provenance import ADDED
from tests.api.chat.chatting import running
from tests.support import record, whyerr

HALF = "cut \ud83d"
IDS = ["it’s “mine”", HALF]


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems take only Unicode names.")
def test_a_folder_whose_name_is_not_utf_8_is_scanned_and_scanned_again(library, tmp_path):
    (folder := tmp_path / "caf\udce9").mkdir()
    for message in ("the till is empty", "the till is full"):
        (folder / "till.py").write_text(f"raise ValueError({message!r})")
        library.scan(folder, embed=False)
        assert [json.loads(line)["errorMessage"] for line in library.reader.export()] == [message]


def test_a_voter_may_hold_half_a_character(library):
    library.writer.add([record("the till is empty", id="till")], ADDED)
    service = Service(library, Settings())
    with running(service, team_routes(service)) as client:
        body = json.dumps({"recordId": "till", "helpful": True, "voter": HALF})
        client.post("/api/votes", content=body, headers={"content-type": "application/json"})
        assert client.get("/api/votes/till").json()["helpful"] == 1


@pytest.fixture
def post(library):
    settings = Settings(write_key="k", allowed_host=("*",))
    headers = {"content-type": "application/json", "authorization": "Bearer k"}
    with TestClient(create_app(Service(library, settings)), headers=headers) as client:
        yield lambda path, body: client.post(path, content=json.dumps(body)).raise_for_status()


@pytest.mark.parametrize("odd", IDS)
def test_a_record_is_found_by_what_it_was_given_as(library, post, odd):
    fields = {"repo": odd, "slug": odd, "errorMessage": "the till is sealed for the night"}
    (id_,) = post("/api/records", {"id": odd, **fields}).json()["ids"]
    assert post("/api/fixes", {"about": odd, "text": "Wait."}).json()["recordId"] == id_
    post("/api/votes", {"recordId": odd, "helpful": True})
    history = [{"role": "user", "content": HALF}]
    for asked in ({"about": odd}, {"repo": odd, "likelyMessage": HALF, "history": history}):
        question = f"the till is sealed for the night {HALF}"
        answer = post("/api/ask", {"question": question, **asked}).json()
        assert answer["matches"][0]["id"] == id_
    for arguments in ({"id": odd}, {"repo": odd, "slug": odd}):
        call = {"method": "tools/call", "params": {"name": "get_error", "arguments": arguments}}
        reply = post("/mcp", {"jsonrpc": "2.0", "id": "\\ud83d 😀", **call}).json()
        assert reply["id"] == "\\ud83d 😀"
        assert f"record `{id_}`" in reply["result"]["content"][0]["text"]
    assert library.remove(odd) == [id_]


def test_the_command_line_takes_odd_ids(library, index):
    library.writer.add([record("the till is empty", id=IDS[0])], ADDED)
    assert "1 removed" in whyerr(index, "remove", IDS[0], "caf\udce9", status=1).stdout
