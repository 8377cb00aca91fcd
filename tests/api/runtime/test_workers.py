"""A server's workers: how they start, stop, are replaced, and act as one."""

import os
import signal
import socket
import statistics
import subprocess
from contextlib import ExitStack
from pathlib import Path

import httpx
import psutil

from api.rates import VOTES_PER_MINUTE
from api.runtime.service import Service
from api.runtime.shared import Shared
from api.settings import Settings
from index.provenance import ADDED
from rag.model import Question
from tests.support import WHYERR, environment, many, record, serving, until, whyerr
from whyerr.library import Library

PASTE = "KilnError: kiln 3 overheated badly"


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def count_connections(worker, port):
    return sum(one.laddr.port == port for one in worker.net_connections() if one.raddr)


def metrics_folder(worker):
    (folder,) = {Path(m.path).parent for m in worker.memory_maps() if "/counter_" in m.path}
    return folder


def test_workers_are_one_server_that_outlasts_a_copy_over_its_files(index, library):
    rows = many(510)
    library.writer.add([record(row["errorMessage"], id=row["id"]) for row in rows], ADDED)
    library.index.update_segments()
    library.close()
    question = rows[5]["errorMessage"]
    with serving(index, "--read-only", "--workers", 2, anew=True) as server, ExitStack() as stack:
        parent, port = psutil.Process(server.process.pid), server.base_url.port
        assert not any("numpy" in mapped.path for mapped in parent.memory_maps())
        victim, other = parent.children()

        def held():
            return [count_connections(worker, port) for worker in (victim, other)]

        def smaller_share_of_a_burst():
            for _ in range(16):
                stack.enter_context(socket.create_connection(("127.0.0.1", port)))
            until(lambda: sum(held()) == 16)
            share = min(held())
            stack.close()
            until(lambda: not any(held()))
            return share

        assert statistics.median(smaller_share_of_a_burst() for _ in range(9)) >= 6

        clients = []
        for paused in (victim, other):  # So that each worker gets one.
            paused.suspend()
            until(lambda paused=paused: paused.status() == psutil.STATUS_STOPPED)
            clients.append(stack.enter_context(httpx.Client(base_url=server.url, verify=False)))
            assert clients[-1].get("/api/ask", params={"q": question}).is_success
            clients[-1].get("/metrics")  # A worker counts a request only after its reply.
            paused.resume()
        for client in clients:
            assert '{route="/api/ask",status="200"} 2.0' in client.get("/metrics").text
        votes = [clients[n % 2].post("/api/votes", json={}) for n in range(VOTES_PER_MINUTE + 2)]
        assert [vote.status_code == 429 for vote in votes[-3:]] == [False, True, True]

        # `cp` empties each file, and then fills it.
        files = {path: path.read_bytes() for path in index.rglob("*") if path.is_file()}
        other.suspend()
        for path, content in files.items():
            path.write_bytes(content[:100])
        victim.send_signal(signal.SIGBUS)  # As its next search would, unless it has refreshed.
        until(lambda: "records.sqlite" in server.log.partition("SIGBUS")[2])
        for path, content in files.items():
            path.write_bytes(content)
        until(lambda: "A new worker" in server.log)
        assert server.ask(question)["matches"][0]["id"] == rows[5]["id"]
        other.resume()
        assert '{route="/api/ask",status="200"} 3.0' in server.get("/metrics").text

        family, folder = parent.children(recursive=True), metrics_folder(other)
        assert folder.stat().st_mode & 0o077 == 0
        parent.kill()
        until(lambda: all(map(has_ended, family)), 10)
        assert not folder.exists()


def test_one_worker_adds_the_paths_and_embeds_and_so_does_its_replacement(index, tmp_path, encoder):
    (file := tmp_path / "kiln.jsonl").write_text(record("the kiln broke").model_dump_json())
    with serving(index, file, "--workers", 2, anew=True) as server:
        server.wait_until_embedded()
        min(psutil.Process(server.process.pid).children(), key=psutil.Process.create_time).kill()
        until(lambda: "A new worker" in server.log)
        with Library.open(index) as library:
            library.writer.add([record("the hopper broke")], ADDED)
        until(lambda: server.log.count("Embedding is done") == 2)
        assert server.log.count("Records: ") == server.log.count("Serving") == 1
        assert server.log.count("in the background") == 2


def test_a_failure_at_the_first_start_is_one_ordinary_error(index):
    options = ("--read-only", "--port", 0, "--workers", 3)
    (line,) = whyerr(index, "serve", *options, status=1).stderr.splitlines()
    assert line.startswith("Error: ") and "no index" in line


def test_ctrl_c_finishes_the_requests_in_flight_and_leaves_nothing(index, library):
    library.writer.add([record("kiln {n} overheated badly", id="kiln")], ADDED)
    command = [WHYERR, "serve", "--index", index, "--read-only", "--port", "0"]
    options = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen(command, env=environment(), **options) as process:
        try:
            url = httpx.URL(next(line for line in process.stderr if "Serving" in line).split()[-1])
            httpx.get(url.join("/api/ask?q=kiln"), verify=False).raise_for_status()
            (worker,) = psutil.Process(process.pid).children()
            folder, body = metrics_folder(worker), f'{{"question": "{PASTE}"}}'
            with socket.create_connection((url.host, url.port), timeout=30) as connection:
                head = f"POST /api/ask HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
                connection.sendall(head.encode())
                assert b"100 Continue" in connection.recv(100)
                os.killpg(process.pid, signal.SIGINT)
                until(lambda: all(one.status != "LISTEN" for one in worker.net_connections()))
                connection.sendall(body.encode())
                assert b'"id":"kiln"' in connection.makefile("rb").read()
            assert (process.wait(20), process.stderr.read()) == (0, "")
            assert has_ended(worker) and not folder.exists()
        finally:
            process.kill()


def test_a_rate_is_counted_for_each_key_and_minute(monkeypatch):
    shared, now = Shared(), 1000
    monkeypatch.setattr("api.runtime.shared.time", type("Clock", (), {"monotonic": lambda: now}))
    assert [shared.count_in_minute(key) for key in "aaba"] == [1, 2, 1, 3]
    now += 59
    assert shared.count_in_minute("a") == 4
    now += 2
    assert shared.count_in_minute("a") == 1


def test_the_latest_thousand_guesses_are_recalled():
    shared = Shared()
    shared.keep("my kiln is hot", "kiln: overheated")
    assert (shared.recall("my kiln is hot"), shared.recall("hi")) == ("kiln: overheated", None)
    shared.keep("my kiln is hot", "")
    for number in range(999):
        shared.keep(str(number), "x" * number * 5)
    assert (shared.recall("my kiln is hot"), shared.recall("1")) == ("", "xxxxx")
    shared.keep("one more", "y")
    assert (shared.recall("my kiln is hot"), shared.recall("one more")) == (None, "y")


def test_what_one_worker_wrote_the_next_answers_from(index, library):
    shared = Shared()
    writer, reader = (Service(Library.open(index), Settings(workers=2), shared) for _ in range(2))
    assert not reader.submit(Question(question=PASTE)).result().matches
    writer.library.writer.add([record("kiln {n} overheated badly")], ADDED)
    writer.shared.note_write()
    assert reader.submit(Question(question=PASTE)).result().matches
