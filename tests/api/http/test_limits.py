"""Clients that stall, send too much, or leave."""

import json
import re
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import httpx
import pytest

from api.http.app import create_app
from api.http.server import Server
from api.rates import VOTES_PER_MINUTE
from api.runtime.service import Service
from api.settings import Settings
from index.provenance import ADDED
from tests.postgres import program
from tests.support import ROOT, WordEncoder, record, until
from whyerr.library import Library

KEY = {"Authorization": "Bearer k"}
POST = "POST {} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nAccept: application/json, text/event-stream\r\nAuthorization: Bearer k\r\n"
ASK = POST.format("/api/ask")
MCP = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}


class Running(httpx.Client):
    def __init__(self, server, service, port):
        super().__init__(base_url=f"http://127.0.0.1:{port}", headers=KEY, timeout=30)
        self.server, self.service, self.sockets = server, service, ExitStack()

    def raw(self, text):
        connection = socket.create_connection(("127.0.0.1", self.base_url.port), timeout=10)
        self.sockets.enter_context(connection)
        with suppress(ConnectionError):
            connection.sendall(text.encode())
        return connection


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    library = Library.open(tmp_path_factory.mktemp("limits"), encoder=WordEncoder())
    library.writer.add(
        [record("kiln {n} overheated badly", id="kiln", documentation="hot " * 200_000)], ADDED
    )
    settings = Settings(api_key="k", write_key="w", client_timeout=0.4)
    service, ready = Service(library, settings), threading.Event()
    server = Server(create_app(service), settings, on_ready=ready.set)
    listener = socket.create_server(("127.0.0.1", 0))
    thread = threading.Thread(target=server.run, args=[[listener]])
    thread.start()
    assert ready.wait(30)
    with Running(server, service, listener.getsockname()[1]) as client, client.sockets:
        yield client
    server.should_exit = True
    thread.join()


def reply_until_closed(connection):
    reply = b""
    with suppress(ConnectionError):
        while piece := connection.recv(2**16):
            reply += piece
    return reply.decode()


def test_a_connection_that_stalls_is_closed(running):
    stalls = {
        "": "",
        "GET /healthz HTTP/1.1\r\nHost: loc": "HTTP/1.1 408",
        f"{ASK}Content-Length: 900\r\n\r\n{{": "HTTP/1.1 408",
        f"{ASK}Transfer-Encoding: chunked\r\n\r\n1\r\n{{\r\n": "HTTP/1.1 408",
    }
    connections = [running.raw(text) for text in stalls]
    assert [reply_until_closed(one)[:12] for one in connections] == list(stalls.values())


def test_a_trickle_does_not_keep_a_connection(running):
    def trickle(start):
        connection = running.raw(start)
        with pytest.raises(ConnectionError):
            until(lambda: connection.sendall(b"a"), 10)

    body = "Content-Length: 9000\r\n\r\n"
    starts = [f"{ASK}X-Slow: ", ASK + body, ASK.replace("Bearer k", "Bearer wrong") + body]
    with ThreadPoolExecutor() as pool:
        list(pool.map(trickle, starts))


def test_a_connection_may_rest_between_requests(running):
    connection = running.raw(request := "GET /nope HTTP/1.1\r\nHost: localhost\r\n")
    connection.sendall(b"\r\n")
    reply_until_closed(running.raw(""))  # Which takes as long as a client may stall.
    connection.sendall(f"{request}Connection: close\r\n\r\n".encode())
    assert reply_until_closed(connection).count("HTTP/1.1 401") == 2


@pytest.mark.parametrize(
    ("text", "status"),
    [
        (f"{ASK}X-Long: {'a' * 70_000}\r\n\r\n", 431),
        (f"{ASK}X-Endless: {'a' * 70_000}", 431),
        (f"GET /api/ask?q={'a' * 70_000}", 431),
        (ASK + "A: b\r\n" * 200, 431),
        (f"{ASK}Transfer-Encoding: chunked\r\n\r\n0\r\n" + "A: b\r\n" * 200, 431),
        (f"{ASK}Transfer-Encoding: chunked\r\n\r\n" + "1\r\n \r\n" * 50_001, 413),
        ("GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n" * 100, 429),
    ],
    ids=range(7),
)
def test_too_much_below_the_request_is_refused(running, text, status, caplog):
    head, _, body = reply_until_closed(running.raw(text)).partition("\r\n\r\n")
    assert head.startswith(f"HTTP/1.1 {status}") and json.loads(body)["error"]
    assert running.get("/healthz").is_success and not caplog.records


def test_a_client_that_never_reads_is_dropped(running):
    state = running.server.server_state
    known = set(state.connections)
    running.raw(
        "GET /api/errors/kiln HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer k\r\n\r\n" * 16
    )
    (connection,) = until(lambda: set(state.connections) - known)
    until(lambda: connection not in state.connections and not state.tasks, 10)


def test_idle_connections_give_way_to_a_question(running, monkeypatch):
    monkeypatch.setattr("api.http.connection.MAX_CONNECTIONS", 5)
    rested = [running.raw("GET /nope HTTP/1.1\r\nHost: localhost\r\n\r\n") for _ in range(10)]
    reply_until_closed(rested[0])
    assert httpx.get(running.base_url.join("/healthz")).is_success
    assert len(running.server.server_state.connections) <= 5


def test_a_question_in_progress_does_not_give_way(running, monkeypatch):
    asked, go, answer = threading.Event(), threading.Event(), running.service.library.answer
    monkeypatch.setattr("api.http.connection.MAX_CONNECTIONS", 5)
    monkeypatch.setattr(
        running.service.library, "answer", lambda *a: asked.set() or (go.wait(30) and answer(*a))
    )
    request = "GET {} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer k\r\n\r\n"
    question = running.raw(request.format("/api/ask?q=kiln"))
    try:
        assert asked.wait(30)
        rested = [running.raw(request.format("/nope")) for _ in range(10)]
        reply_until_closed(rested[0])
    finally:
        go.set()
    assert question.recv(12) == b"HTTP/1.1 200"


@pytest.mark.parametrize("path", ["/api/ask", "/slack/events"])
def test_buffered_bodies_are_limited_together_and_small_ones_pass(running, monkeypatch, path):
    monkeypatch.setattr("api.http.bodies.MAX_BUFFERED_BYTES", 300_000)
    large = {"question": "sourdough", "padding": " " * 200_000}

    def stall_and_be_refused():
        stalled = running.raw(f"{POST.format(path)}Content-Length: 900000\r\n\r\n{' ' * 200_000}")
        running.get("/healthz")
        if (reply := running.post(path, json=large | {"limit": 0})).status_code == 503:
            return stalled, reply
        return stalled.close()  # It was read too late, or has timed out.

    stalled, refusal = until(stall_and_be_refused)
    assert refusal.headers["retry-after"]
    if path == "/slack/events":  # Bodies that need no key leave the others their limit.
        assert running.post("/api/ask", json=large).is_success
    assert running.post("/api/ask", json={"question": "sourdough"}).is_success
    stalled.close()
    until(lambda: running.post(path, json=large).status_code != 503)


def test_routes_without_a_key_take_no_large_body(running):
    for path, size in (("/healthz", 70_000), ("/slack/events", 2**21 + 1)):
        assert running.post(path, content=b"x" * size).status_code == 413


@pytest.mark.parametrize("path", ["/api/ask", "/api/votes", "/api/records", "/mcp"])
def test_no_route_parses_a_body_in_tiny_parts(running, path):
    body = '{"question": "x", "more": [' + "[]," * 110_000 + "[]]}"
    refusal = running.post(path, content=body, headers={"Authorization": "Bearer w"})
    assert refusal.status_code == 413 and "JSON values" in refusal.json()["error"]


def test_mcp_parses_no_json_hidden_in_a_number(running):
    call = {"name": "ask", "arguments": {"question": "x", "limit": json.dumps([[]] * 1000)}}
    accept = {"Accept": "application/json, text/event-stream"}
    assert "whole number" in running.post("/mcp", json=MCP | {"params": call}, headers=accept).text


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/api/ask", {"question": "left"}),
        ("/v1/responses", {"input": "left"}),
        ("/mcp", MCP | {"params": {"name": "ask", "arguments": {"question": "left"}}}),
    ],
)
def test_a_question_whose_client_has_left_is_dropped(running, monkeypatch, path, body):
    service, go, asked, futures = running.service, threading.Event(), [], []
    answer, submit = service.library.answer, service.submit

    def slowly(question, *more):
        asked.append(question.question)
        go.wait(30)
        return answer(question, *more)

    monkeypatch.setattr(service.library, "answer", slowly)
    monkeypatch.setattr(service, "submit", lambda q: futures.append(submit(q)) or futures[-1])
    with ThreadPoolExecutor() as pool:
        busy = [pool.submit(running.get, "/api/ask?q=sourdough") for _ in range(4)]
        try:
            until(lambda: len(futures) == 4)
            text = json.dumps(body)
            with running.raw(f"{POST.format(path)}Content-Length: {len(text)}\r\n\r\n{text}"):
                until(lambda: len(futures) == 5)
            until(futures[-1].cancelled, 5)
        finally:
            go.set()
        assert all(one.result().is_success for one in busy) and "left" not in asked


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize("cut", [0, 40, -30, -2])
def test_an_offer_to_upgrade_is_ignored(running, chunked, cut):
    body = json.dumps({"question": "kiln 7 overheated"})
    rest = f"Content-Length: {len(body)}\r\n\r\n{body}"
    if chunked:
        rest = f"Transfer-Encoding: chunked\r\n\r\n{len(body):x}\r\n{body}\r\n0\r\n\r\n"
    request = f"{ASK}Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAMA\r\n{rest}"
    connection = running.raw(request[:cut])
    running.get("/healthz")  # By now, the first piece has been read.
    connection.sendall(f"{request[cut:]}{request}{ASK}Connection: close\r\n{rest}".encode())
    assert reply_until_closed(connection).count("HTTP/1.1 200") == 3


def test_curl_may_offer_http_2(running):
    command = [program("curl"), "-s", "--http2", "--noproxy", "*", "-H", "Authorization: Bearer k"]
    command += ["--json", '{"question": "kiln 7 overheated badly"}', f"{running.base_url}/api/ask"]
    assert json.loads(subprocess.check_output(command))["matches"][0]["id"] == "kiln"
    refused = running.raw("CONNECT localhost:1 HTTP/1.1\r\nHost: localhost\r\n\r\n")
    assert reply_until_closed(refused).startswith("HTTP/1.1 405")


def test_the_manuals_nginx_gives_each_client_a_rate_limit_of_its_own(running, tmp_path):
    manual = (ROOT / "docs/operations.md").read_text()
    (location,) = re.findall(r"location / \{.*?\}", manual, re.DOTALL)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (tmp_path / "nginx.conf").write_text(
        f"daemon off; master_process off; pid pid; events {{}} http {{ access_log off; "
        f"{''.join(f'{kind}_temp_path {kind};' for kind in kinds)} server {{ "
        f"listen 127.0.0.1:{port}; {location.replace('8000', str(running.base_url.port))} }} }}"
    )

    def votes(address, count):
        """Each claims another address. A refusal for the rate comes before that of the body."""
        transport = httpx.HTTPTransport(local_address=address, retries=8)
        with httpx.Client(transport=transport, headers=KEY) as client:
            url = f"http://127.0.0.1:{port}/api/votes"
            claims = ({"X-Forwarded-For": f"192.0.2.{n % 200}"} for n in range(count))
            return {client.post(url, json={}, headers=claim).status_code for claim in claims}

    command = [program("nginx"), "-p", tmp_path, "-e", "stderr", "-c", "nginx.conf"]
    with subprocess.Popen(command) as nginx:
        try:
            assert 429 in votes("127.0.0.2", 2 * VOTES_PER_MINUTE + 2)  # A minute may turn.
            assert votes("127.0.0.3", 1) == {422}
        finally:
            nginx.terminate()
