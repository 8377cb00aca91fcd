"""Who may do what. The front ends' own tests show that each of them asks."""

from typing import get_args

import pytest
from fastapi.testclient import TestClient

from api.http.app import create_app
from api.runtime.service import Service
from api.settings import Settings
from index.provenance import ADDED
from tests.support import record
from whyerr.access import OWNER, Access, Right, agent_access, key_access, slack_access
from whyerr.errors import Denied, NotFound

PASTE = "ERROR flange 7 came loose in the hopper"


def rights(access):
    return " ".join(filter(access.allows, get_args(Right)))


def in_slack(user="U1", workspace="T1", **changes):
    rules = {"workspaces": ["T1"], "writers": ["U1"], "repos": [], "read_only": False}
    return slack_access(user, [workspace, None], **rules | changes)


@pytest.mark.parametrize(
    ("given", "api_key", "write_key", "from_another_site", "expected"),
    [
        (b"", None, None, False, "read vote"),
        (b"", "", "", False, "read vote"),
        (b"", None, "w", False, "read vote"),
        (b"", "r", "w", False, ""),
        (b"wrong", "r", "w", False, ""),
        (b"r", "r", "w", False, "read vote"),
        (b"w", "r", "w", False, "read vote read_gaps write"),
        (b"w", "r", "w", True, "read read_gaps"),
    ],
)
def test_keys(given, api_key, write_key, from_another_site, expected):
    keys = {"api_key": api_key, "write_key": write_key}
    assert rights(key_access(given, **keys, from_another_site=from_another_site)) == expected


def test_slack_users_and_agents():
    assert rights(in_slack()) == rights(in_slack("U2", writers=["*"])) == "read vote write"
    assert rights(in_slack("U2")) == "read vote"
    assert rights(in_slack(read_only=True)) == rights(agent_access(allow_fixes=False)) == "read"
    assert rights(in_slack(workspace="T2", writers=["*"])) == ""
    assert rights(agent_access(allow_fixes=True)) == "read write"


def test_the_library_refuses_a_caller_without_rights(library):
    library.writer.add([record("kiln overheated", id="kiln")], ADDED)
    nobody = Access()
    assert library.record("kiln", access=OWNER) and not library.record("kiln", access=nobody)
    for call in (
        lambda: library.fix("Wait.", about="kiln", access=nobody),
        lambda: library.vote("kiln", True, access=nobody),
        lambda: library.draft_error(PASTE, access=nobody),
        lambda: library.explain(["kiln"], "cause", "answered", access=nobody),
    ):
        with pytest.raises(Denied):
            call()


def test_a_hidden_record_takes_no_vote_or_fix_even_under_a_new_errors_id(library):
    shop = in_slack(repos=["Acme/Shop"])
    saved = library.fix("Tighten it.", error=PASTE, access=shop)
    library.delete_fix(saved.id)
    library.writer.add([record("kiln overheated", "acme/hidden", id=saved.record_id)], ADDED)
    assert library.fix("Tighten it.", error=PASTE, access=shop).record_id != saved.record_id
    assert not library.record(saved.record_id).team_fixes
    with pytest.raises(NotFound):
        library.vote(saved.record_id, True, access=shop)
    assert not library.explain([saved.record_id], "cause", "answered", access=shop)


def test_no_route_takes_a_body_from_a_reader_unless_it_is_listed_here(library):
    """So a new route that writes fails this, until it needs the write key."""
    app = create_app(Service(library, Settings(api_key="r", write_key="w")))
    client = TestClient(app, base_url="http://127.0.0.1", headers={"Authorization": "Bearer r"})
    admitted = {
        path
        for path, methods in app.openapi()["paths"].items()
        for method in methods.keys() - {"get"}
        if client.request(method, path).status_code != 403
    }
    assert admitted == {"/api/ask", "/api/votes", "/v1/chat/completions", "/v1/responses"}
