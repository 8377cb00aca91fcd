import asyncio
import json
import os
import pty
import re
import subprocess

import httpx
import mcp
import pytest
from click.testing import CliRunner
from fastapi.testclient import TestClient
from mcp.client.streamable_http import streamable_http_client
from mcp.shared._httpx_utils import create_mcp_http_client

from api.cli import cli
from api.http.app import create_app
from api.mcp.server import create_mcp_server
from api.runtime.service import Service
from api.settings import Settings
from index.provenance import ADDED
from tests.support import WHYERR, both_stores, environment, forked_whyerr, record
from whyerr.access import agent_access
from whyerr.library import Library

pytestmark = both_stores
PASTE = "ERROR flange 7 came loose in the hopper"
FIX = {"text": "Tighten it.", "error": PASTE}
WRITES = [
    ("POST", "/api/fixes"),
    ("POST", "/api/fixes/draft"),
    ("PUT", "/api/fixes/x"),
    ("POST", "/api/fixes/x/confirm"),
    ("DELETE", "/api/fixes/x"),
    ("POST", "/api/records"),
    ("GET", "/api/gaps"),
]


def key(text):
    return {"Authorization": f"Bearer {text}"}


def client_of(library, **settings):
    app = create_app(Service(library, Settings(**settings)))
    return TestClient(app, base_url="http://127.0.0.1:8000")


@pytest.fixture
def writer(library):
    client = client_of(
        library, api_key="read", write_key="write", keep_gaps=True, cors_origin=("*",)
    )
    client.headers.update(key("write"))
    return client


def test_only_the_write_key_writes(library, writer):
    keyless = client_of(library)
    del writer.headers["Authorization"]
    for method, path in WRITES:
        statuses = [
            client.request(method, path, json=FIX, headers=headers).status_code
            for client, headers in (
                (writer, {}),
                (writer, key("wrong")),
                (writer, key("read")),
                (keyless, {}),
                (keyless, key("")),
            )
        ]
        assert statuses == [401, 401, 403, 403, 403], path
    assert library.reader.lookup.counts()[0] == 0


def test_from_a_gap_to_a_fix_and_its_votes(writer):
    def ask():
        return writer.post("/api/ask", json={"question": PASTE}).json()

    assert ask()["verdict"] == "no-match"
    [gap] = writer.get("/api/gaps").json()["gaps"]
    assert (gap.keys(), gap["count"]) == ({"message", "count", "lastSeen"}, 1)
    draft = writer.post("/api/fixes/draft", json=FIX).json()
    assert draft["message"] == draft["reach"]["message"] == gap["message"]
    reply = writer.post("/api/fixes", json={**FIX, "error": gap["message"], "author": "ops"})
    saved = reply.json()
    assert saved["appliesTo"] == draft["appliesTo"]
    assert reply.status_code == 201 and ask()["matches"][0]["id"] == saved["recordId"]

    assert writer.put(f"/api/fixes/{saved['id']}", json={"text": "Weld it."}).json() == saved
    [fix] = writer.get(f"/api/errors/{saved['recordId']}").json()["record"]["teamFixes"]
    assert (fix["id"], fix["text"], fix["author"]) == (saved["id"], "Weld it.", "ops")

    for voter in "aab":
        vote = {"recordId": saved["recordId"], "fixId": fix["id"], "helpful": False, "voter": voter}
        assert writer.post("/api/votes", json=vote, headers=key("read")).status_code == 204
    votes = writer.get(f"/api/votes/{saved['recordId']}", headers=key("read")).json()
    assert votes["fixes"] == {fix["id"]: {"helpful": 0, "unhelpful": 2}}
    listed = writer.get("/api/gaps").json()
    assert (listed["gaps"], listed["failingFixes"][0]["recordId"]) == ([], saved["recordId"])

    assert [writer.delete(f"/api/fixes/{fix['id']}").status_code for _ in range(2)] == [204, 404]
    assert ask()["verdict"] == "no-match"


def test_bad_writes_say_why_and_add_nothing(writer, library):
    good = {"repo": "acme/shop", "errorMessage": "kiln {n} overheated badly", "id": "kiln"}
    for path, body, status, says in (
        ("fixes", {"text": "x"}, 422, "either"),
        ("fixes", {**FIX, "text": " \x1b"}, 422, "empty"),
        ("fixes", {**FIX, "text": "x" * 10_001}, 422, "10,000"),
        ("fixes", {**FIX, "author": "x" * 201}, 422, "author"),
        ("fixes", {**FIX, "error": "x" * (2**20 + 1)}, 422, "1 MB"),
        ("fixes", {"text": "x", "about": "nope"}, 404, "No record"),
        ("votes", {"recordId": "nope", "helpful": True}, 404, "No record"),
        ("records", [good, {"repo": "acme/shop"}], 422, "record 2: errorMessage"),
        ("records", [good] * 1001, 422, "1,000"),
    ):
        reply = writer.post(f"/api/{path}", json=body)
        assert (reply.status_code, says in reply.json()["error"]) == (status, True), reply.text
    assert library.reader.lookup.counts()[0] == 0
    assert writer.post("/api/records", json=good).json() == {"ids": ["kiln"], "masked": 0}
    answer = writer.post("/api/ask", json={"question": "ERROR kiln 3 overheated badly"}).json()
    assert answer["matches"][0]["id"] == "kiln"


def test_a_posted_record_is_masked_and_counts_as_added_whatever_it_claims(writer, library):
    posted = {"id": "kiln", "repo": "handbook/go", "errorMessage": "kiln overheated"}
    posted |= {"whyerrSource": "handbook", "solutions": ["export DB_PASSWORD=hunter2x9"]}
    assert writer.post("/api/records", json=posted).json() == {"ids": ["kiln"], "masked": 1}
    stored = library.record("kiln")
    assert (stored.source, stored.solutions) == ("added", ["export DB_PASSWORD=[masked]"])


def test_no_other_sites_page_writes_and_rates_are_limited(writer, library, monkeypatch):
    library.writer.add([record("kiln overheated", id="kiln")], ADDED)
    keyless, vote = client_of(library), {"recordId": "kiln", "helpful": True}
    for headers in (
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:9000"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
    ):
        assert keyless.post("/api/votes", json=vote, headers=headers).status_code == 403
        assert writer.post("/api/fixes", json=FIX, headers=headers).status_code == 403
    monkeypatch.setattr("api.rates.VOTES_PER_MINUTE", 2)
    own = {"Origin": "http://127.0.0.1:8000"}
    replies = [keyless.post("/api/votes", json=vote, headers=own) for _ in range(3)]
    assert [reply.status_code for reply in replies] == [204, 204, 429]
    assert keyless.get("/api/votes/kiln").json() == {"helpful": 2, "unhelpful": 0, "fixes": {}}


def test_a_read_only_server_refuses_clearly(library, index, store):
    library.writer.add([record("kiln overheated", id="kiln")], ADDED)
    replica = client_of(Library.open(index, read_only=True, store=store), write_key="write")
    for path, body in (("fixes", FIX), ("votes", {"recordId": "kiln", "helpful": True})):
        reply = replica.post(f"/api/{path}", json=body, headers=key("write"))
        assert reply.status_code == 403 and "read-only" in reply.json()["error"]


def test_the_commands(index, library):
    def run(*arguments, stdin="", status=0):
        done = CliRunner().invoke(cli, [*arguments, "--index", str(index)], input=stdin)
        assert done.exit_code == status, done.output
        return done.output

    library.writer.team.count_gaps({"flange {number} came loose in the hopper": 4})
    assert re.search(r"4  \d{4}-\d\d-\d\d  flange \{number\} came", run("gaps"))
    said = run("fix", "--text", "Use token=hunter2", stdin=PASTE)
    assert "flange {number} came loose" in said and "token=[masked]" in said
    fix_id, record_id = re.findall(r"\b[0-9a-f]{16}\b", said)
    assert json.loads(run("gaps", "--json")) == {"gaps": [], "failingFixes": []}
    run("fix", "--edit", fix_id, "--text", "Weld it.")
    assert "Weld it." in run("export")
    run("fix", "--delete", fix_id)
    library.index.refresh()
    assert library.reader.record(record_id) is None
    assert "--about" in run("fix", "--text", "For what?", status=2)
    assert "--llm-url" in run("serve", "--llm-guess", status=2)
    assert "differ" in run("serve", "--api-key", "k", "--write-key", "k", status=2)


async def tools_of(client):
    return {tool.name for tool in (await client.list_tools()).tools}


def test_mcp_takes_a_guess_and_offers_no_writing_unasked(library):
    library.writer.add(
        [record("kiln {n} overheated badly", id="kiln", solutions=["Let it cool."])], ADDED
    )

    async def session():
        async with mcp.Client(
            create_mcp_server(Service(library, Settings()), agent_access(allow_fixes=False))
        ) as client:
            assert "add_fix" not in await tools_of(client)
            guess = {"likelyMessage": "kiln 3 overheated badly"}
            found = await client.call_tool("search_error", {"message": "my kiln is hot", **guess})
            assert found.structured_content["matches"][0]["id"] == "kiln"
            pinned = await client.call_tool(
                "ask", {"question": "how do I fix it?", "about": "kiln"}
            )
            assert "Let it cool." in pinned.structured_content["answer"]

    asyncio.run(session())


def test_a_terminal_gets_a_key_with_which_writes_survive_a_kill(index, library):
    library.writer.add([record("flange {n} came loose in the hopper", id="flange")], ADDED)

    async def session(url, write_key):
        async with mcp.Client(f"{url}/mcp") as client:
            assert "add_fix" not in await tools_of(client)
            assert (await client.call_tool("add_fix", FIX)).is_error
        async with (
            create_mcp_http_client(key(write_key)) as http,
            mcp.Client(streamable_http_client(f"{url}/mcp", http_client=http)) as client,
        ):
            fix = {"text": "A", "error": "KeyError: 'flange'", "widen": True}
            saved = (await client.call_tool("add_fix", fix)).structured_content
            assert "wherever it is printed" in saved["appliesTo"]

    ours, theirs = pty.openpty()
    line = [WHYERR, "serve", "--index", str(index), "--port", "0", "--no-handbook"]
    with (
        subprocess.Popen(line, stderr=theirs, env=environment()) as server,
        os.fdopen(ours) as terminal,
    ):
        os.close(theirs)
        try:
            link = next(text for text in terminal if text.startswith("Serving")).split()[-1]
            url, write_key = link.split("/#key=")
            asyncio.run(session(url, write_key))
            fix = {"text": "B", "about": "flange"}
            httpx.post(f"{url}/api/fixes", json=fix, headers=key(write_key), timeout=60)
        finally:
            server.kill()
    wide = library.ask("KeyError: 'bolt'").matches[0].id
    fixes = [fix for id_ in ("flange", wide) for fix in library.reader.record(id_).team_fixes]
    assert [(fix.text, fix.agent) for fix in fixes] == [("B", False), ("A", True)]


def test_mcp_on_standard_input_writes_with_its_flag(index, library):
    library.writer.add([record("kiln overheated", id="kiln")], ADDED)
    command, *arguments = forked_whyerr()
    arguments += ["mcp", "--index", str(index), "--allow-fixes", "--no-handbook"]
    stdio = mcp.StdioServerParameters(command=command, args=arguments, env=environment())

    async def session():
        async with mcp.Client(stdio) as client:
            await client.call_tool("add_fix", {"text": "Let it cool.", "about": "kiln"})

    asyncio.run(session())
    assert library.reader.record("kiln").team_fixes[0].agent
