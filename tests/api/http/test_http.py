import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support import (
    BATCH,
    CHAIN,
    KEYFRAME,
    RPC,
    SEED_FILES,
    many,
    serving,
    until,
    whyerr,
    write_lines,
)

SLOW = "x\ny error\n" * 100_000


def test_post_and_get_give_the_same_answer(server):
    answer = server.ask(CHAIN, limit=2)
    assert answer == server.get("/api/ask", params={"q": CHAIN, "limit": 2}).json()
    assert answer["datasetVersion"] == "2026-08-28T06:17:29.519Z"
    assert answer["matches"][0].keys() >= {
        "id",
        "repo",
        "message",
        "url",
        "score",
        "matchType",
        "role",
        "values",
    }
    assert answer["citations"][0].keys() == {"n", "recordId", "field", "quote", "url"}
    tagged = server.get("/api/ask?q=the diffusion worker crashed&tags=diffusion,scheduler").json()
    assert [match["id"] for match in tagged["matches"]] == [BATCH]


@pytest.mark.parametrize(
    ("name", "passing", "failing"),
    [
        ("repo", "sgl-project/sglang", "other/project"),
        ("errorClass", "ValueError", "KeyError"),
        ("severity", "error", "info"),
    ],
)
def test_get_and_post_take_each_filter(server, name, passing, failing):
    for value, found in ((passing, [KEYFRAME]), (failing, [])):
        answer = server.get("/api/ask", params={"q": CHAIN, "limit": 1, name: value}).json()
        assert [match["id"] for match in answer["matches"]] == found
        assert answer == server.ask(CHAIN, limit=1, **{name: value})


def test_errlookups_routes(server):
    assert server.get(f"/api/errors/{BATCH}").json() == json.loads(SEED_FILES[0].read_text())
    first = server.get("/api/search", params={"message": CHAIN, "limit": "999"}).json()["matches"][
        0
    ]
    assert first.keys() == {"id", "repo", "code", "message", "score", "matchType", "url"}
    assert (first["id"], first["matchType"]) == (KEYFRAME, "fuzzy") and 0.4 <= first["score"] <= 1
    assert first["score"] == round(0.4 + 0.6 * server.ask(CHAIN)["matches"][0]["score"], 3)
    assert server.get("/api/search?q=how do I bake sourdough").json()["matches"] == []
    assert ("sgl-project/sglang", 3) in [
        (r["repo"], r["errorCount"]) for r in server.get("/api/repos").json()["repos"]
    ]
    assert server.options("/api/search").status_code == 204


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "says"),
    [
        ("GET", "/api/search", None, 400, "?q="),
        ("POST", "/api/search", None, 405, "method"),
        ("GET", "/api/errors/nope", None, 404, "id"),
        ("GET", "/nope", None, 404, "/docs"),
        ("GET", "/api/ask?q=x&severity=loud", None, 422, "severity"),
        ("POST", "/api/ask", "{", 422, "JSON"),
        ("POST", "/api/ask", '{"question": " "}', 422, "empty"),
        ("POST", "/api/ask", '{"question": 7}', 422, "question"),
        ("POST", "/api/ask", "[" * 40_000, 400, "body"),
        ("POST", "/api/ask", json.dumps({"question": "x" * 1_100_000}), 422, "1 MB"),
        (
            "POST",
            "/api/ask",
            json.dumps({"question": "x", "history": [{"role": "user", "content": "x"}] * 201}),
            422,
            "history",
        ),
        ("POST", "/api/ask", "x" * 9_000_000, 413, "8 MB"),
        ("POST", "/api/ask", [b"x" * 1_000_000] * 9, 413, "8 MB"),
    ],
    ids=range(13),
)
def test_bad_requests_are_told_what_is_wrong(server, method, path, body, status, says):
    response = server.request(
        method, path, content=body, headers={"Content-Type": "application/json"}
    )
    assert (
        response.status_code == status
        and says in response.json()["error"]
        and len(response.text) < 400
    )


def test_odd_filters_match_nothing(server):
    assert (
        server.ask("rpc \0 AND (error*", repo='a"b\0%', tags=["*", "\n"])["verdict"] == "no-match"
    )
    for odd in ({"repo": 'a"b\0%'}, {"repo": "%"}, {"tags": ["*"]}, {"errorClass": "%"}):
        assert server.ask(CHAIN, **odd)["matches"] == []


def test_schemathesis_finds_nothing(server, tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    line = [
        Path(sys.executable).with_name("schemathesis"),
        "run",
        f"{server.url}/openapi.json",
        "--checks",
        checks,
        "-n",
        "25",
        "--seed",
        "1",
        "--phases",
        "examples,fuzzing",
    ]
    done = subprocess.run(line, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0, done.stdout


def test_the_host_is_checked_and_cors_is_off(server):
    status = {
        host: server.get("/api/repos", headers={"Host": host}).status_code
        for host in ("localhost:1", "why.example.com", "evil.example.com", "[")
    }
    assert list(status.values()) == [200, 200, 421, 421]
    assert (
        "access-control-allow-origin"
        not in server.get("/api/repos", headers={"Origin": "https://a.example"}).headers
    )
    assert server.post("/mcp", json={}, headers={"Origin": "https://a.example"}).status_code == 403


def test_questions_reach_neither_logs_nor_metrics(server):
    server.get("/api/ask?q=hunter2 is my password")
    server.post("/api/ask", json={"question": "hunter2", "limit": "hunter2"})
    server.get("/api/errors/hunter2")
    metrics = server.get("/metrics").text
    assert "hunter2" not in metrics + server.log
    for line in (
        'whyerr_requests_total{route="/api/ask",status="422"}',
        "whyerr_verdicts_total{",
        'whyerr_stage_seconds_count{stage="rank"}',
        "whyerr_records 4.0",
        "whyerr_embedding_backlog 0.0",
    ):
        assert line in metrics


def test_metrics_count_each_verdict(server):
    def count(verdict):
        line = f'whyerr_verdicts_total{{verdict="{verdict}"}} '
        return float(server.get("/metrics").text.partition(line)[2].partition("\n")[0] or 0)

    answered, unmatched = count("answered"), count("no-match")
    for question in (CHAIN, CHAIN, "how do I bake sourdough"):
        server.ask(question)
    assert (count("answered"), count("no-match")) == (answered + 2, unmatched + 1)


def test_the_key_guards_every_route_that_gives_out_records(index, encoder):
    with serving(
        index, "--no-handbook", "--cors-origin", "https://a.example", WHYERR_API_KEY="open sesame"
    ) as server:
        paths = [
            "/api/ask?q=rpc",
            "/api/search?q=rpc",
            f"/api/errors/{RPC}",
            "/api/repos",
            "/api/page/examples",
            f"/api/page/records/{RPC}",
            "/v1/models",
        ]
        for path in paths:
            statuses = [
                server.get(path, headers={"Authorization": key}).status_code
                for key in ("x", "Bearer no", "Basic open sesame", "Bearer open sesame")
            ]
            assert statuses == [401, 401, 401, 200]
        for path in ("/mcp", "/v1/chat/completions", "/slack/events"):
            assert server.post(path, json={}).status_code == 401
        assert (
            server.get("/healthz", headers={"Origin": "https://a.example"}).headers[
                "access-control-allow-origin"
            ]
            == "https://a.example"
        )


def test_overload_is_refused_and_sigterm_finishes_what_is_in_flight(index, encoder):
    with (
        serving(index, "--max-waiting", 1, "--no-handbook") as server,
        ThreadPoolExecutor() as pool,
    ):
        slow = pool.submit(
            until, lambda: server.post("/api/ask", json={"question": SLOW}).status_code == 200
        )
        refused = until(lambda: (r := server.get("/api/ask?q=rpc")).status_code == 503 and r)
        assert refused.headers["retry-after"] and slow.result()

        body = json.dumps({"question": CHAIN}).encode()
        with socket.create_connection(("127.0.0.1", server.base_url.port)) as connection:
            head = f"POST /api/ask HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
            connection.sendall(head.encode())
            assert b"100 Continue" in connection.recv(100)
            server.process.terminate()
            with pytest.raises(subprocess.TimeoutExpired):
                server.process.wait(0.5)
            connection.sendall(body)
            assert KEYFRAME.encode() in connection.makefile("rb").read()
        assert server.process.wait(20) == 0


def test_a_running_server_takes_in_other_processes_changes(index, tmp_path, encoder):
    rows = many(600)

    def wanted():
        matches = server.ask(rows[5]["errorMessage"])["matches"]
        return matches and matches[0]["id"] == rows[5]["id"]

    with serving(index, "--no-handbook") as server, ThreadPoolExecutor() as pool:
        adding = pool.submit(whyerr, index, "add", write_lines(tmp_path / "r", rows), "--no-embed")
        until(wanted)
        adding.result()
        assert server.wait_until_embedded().get("/healthz").json()["embedded"] == 603
        whyerr(index, "remove", rows[5]["id"])
        until(lambda: not wanted())


def test_a_backup_is_served_read_only_and_stays_untouched(index, tmp_path, encoder):
    whyerr(index, "add", *SEED_FILES, write_lines(tmp_path / "r", many(510)))
    whyerr(index, "backup", copy := tmp_path / "copy")
    state = lambda: {path: path.stat().st_mtime_ns for path in [copy, *copy.rglob("*")]}  # noqa: E731
    before = state()
    with serving(copy, "--read-only") as replica:
        match = replica.ask("stale cache after I changed the keyframes")["matches"][0]
        assert (match["id"], match["matchType"]) == (KEYFRAME, "semantic")
    assert state() == before and "Rebuilding" not in replica.log


def test_a_port_in_use_is_explained(server, index):
    assert "--port" in whyerr(index, "serve", "--port", server.base_url.port, status=1).stderr
