"""The supervisor, its workers, and the process for large questions."""

import asyncio
import os
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack

import httpx
import psutil
import pytest
from pydantic import ValidationError

from api.chat.asking import questions_in
from api.chat.messages import ChatMessage
from api.runtime.service import Overloaded, Service
from api.runtime.shared import Shared, new_memory
from api.settings import Settings
from index.provenance import ADDED
from rag.model import Question
from tests.support import environment, many, record, serving, until, whyerr
from whyerr.library import Library

PASTE = "KilnError: kiln 3 overheated badly"
LOG = "INFO all is well with the hopper\n" * 5000 + PASTE
SLOW = "x\ny error\n" * 100_000


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_workers_are_one_server_that_outlasts_a_copy_over_its_files(index, library):
    rows = many(510)
    library.writer.add([record(row["errorMessage"], id=row["id"]) for row in rows], ADDED)
    library.index.update_segments()
    library.close()
    question = rows[5]["errorMessage"]
    with serving(index, "--read-only", "--workers", 2) as server, ExitStack() as stack:
        parent, port = psutil.Process(server.process.pid), server.base_url.port
        assert not any("numpy" in mapped.path for mapped in parent.memory_maps())

        def held(worker):
            return sum(one.laddr.port == port for one in worker.net_connections() if one.raddr)

        for _ in range(16):
            stack.enter_context(socket.create_connection(("127.0.0.1", port)))
        until(lambda: sum(map(held, parent.children())) == 16)
        assert [held(worker) for worker in parent.children()] == pytest.approx([8, 8], abs=2)
        stack.close()

        clients = [httpx.Client(base_url=server.url, verify=False) for _ in range(4)]
        for client in map(stack.enter_context, clients):
            assert client.get("/api/ask", params={"q": question}).is_success
        for client in clients:
            assert '{route="/api/ask",status="200"} 4.0' in client.get("/metrics").text

        # `cp` empties each file, and then fills it.
        files = {path: path.read_bytes() for path in index.rglob("*") if path.is_file()}
        victim, other = parent.children()
        other.suspend()
        for path, content in files.items():
            path.write_bytes(content[:100])
        victim.send_signal(signal.SIGBUS)  # As its next search would, unless it has refreshed.
        until(lambda: "records.sqlite" in server.log.partition("Bus error")[2])
        for path, content in files.items():
            path.write_bytes(content)
        until(lambda: "A new worker" in server.log)
        assert server.ask(question)["matches"][0]["id"] == rows[5]["id"]
        other.resume()
        assert '{route="/api/ask",status="200"} 5.0' in server.get("/metrics").text

        family = parent.children(recursive=True)
        parent.kill()
        until(lambda: all(map(has_ended, family)), 10)


def test_a_failure_at_the_first_start_is_an_ordinary_error(index):
    assert "no index" in whyerr(index, "serve", "--read-only", "--port", 0, status=1).stderr


SUPERVISE = """
import socket
from api.runtime import supervisor
supervisor._FILLING_SECONDS = 0.1
listener = socket.create_server(("127.0.0.1", 0))
say_port = lambda *_: print(listener.getsockname()[1], flush=True)
supervisor.Supervisor(listener, "scripted", None, 1).run(say_port, say_port)
"""
SCRIPTED = """
import os, sys
from api.runtime.supervisor import Report
def main(parent):
    for state in iter(lambda: os.read(0, 100).decode(), "die"):
        parent.send(Report(state))
"""


def test_the_supervisor_replies_while_no_worker_can(tmp_path):
    (tmp_path / "scripted.py").write_text(SCRIPTED)
    env = environment(PYTHONPATH=os.pathsep.join([str(tmp_path), *sys.path]))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(
        [sys.executable, "-c", SUPERVISE], env=env, start_new_session=True, **pipes
    ) as process:
        try:
            process.stdin.write(b"filling")
            url = f"http://127.0.0.1:{int(process.stdout.readline())}"
            with httpx.Client(base_url=url, verify=False) as client:
                assert client.get("/healthz").json() == {"status": "starting"}
                for reply in (client.get("/readyz"), client.post("/api/ask", content=LOG)):
                    assert reply.status_code == 503 and reply.headers["retry-after"]
                process.stdin.write(b"ready")
                process.stdout.readline()
                (worker,) = (parent := psutil.Process(process.pid)).children()
                worker.kill()
                until(lambda: worker not in parent.children())
                process.stdin.write(b"failed")
                assert client.get("/healthz").status_code == 503
            os.killpg(process.pid, signal.SIGINT)
            assert process.wait(10) == 0
        finally:
            process.kill()


def test_workers_share_rates_guesses_and_word_of_a_write():
    memory = new_memory(2)
    one, other = Shared(memory, 0), Shared(memory, 1)
    os.close(memory)
    assert [side.count_in_minute("votes a") for side in (one, other, one)] == [1, 2, 3]
    assert other.count_in_minute("votes b") == 1
    one.keep("my kiln is hot", "kiln: overheated")
    assert (other.recall("my kiln is hot"), other.recall("hi")) == ("kiln: overheated", None)
    other.keep("my kiln is hot", "")
    assert one.recall("my kiln is hot") == ""


def test_what_one_worker_wrote_the_next_answers_from(index, library):
    memory = new_memory(2)
    writer, reader = (
        Service(Library.open(index), Settings(), Shared(memory, number)) for number in range(2)
    )
    os.close(memory)
    assert not reader.submit(Question(question=PASTE)).result().matches
    writer.writer.add([record("kiln {n} overheated badly")], ADDED)
    writer.shared.note_write()
    assert reader.submit(Question(question=PASTE)).result().matches


def test_large_questions_have_a_process_of_their_own(index, library):
    library.writer.add([record("kiln {n} overheated badly", solutions=["Let it cool."])], ADDED)
    service, me = Service(Library.open(index), Settings(max_waiting=8)), psutil.Process()
    before, large = set(me.children()), Question(question=LOG)
    try:
        expected = service.library.answer(large)
        service.submit(Question(question=PASTE)).result()
        assert set(me.children()) == before
        assert service.submit(large).result() == expected
        (child,) = set(me.children()) - before
        assert child.nice() > me.nice()

        def spent():
            return sum(child.cpu_times()[:2])

        started = spent()
        slow = [service.submit(Question(question=SLOW)) for _ in range(2)]
        with pytest.raises(Overloaded):
            service.submit(large)
        until(lambda: spent() > started + 0.1)
        assert service.submit(Question(question=PASTE)).result().matches
        assert all(future.cancel() for future in slow[::-1])
        assert service.submit(large).result() == expected
        assert not has_ended(child) and spent() < started + 2

        child.kill()
        too_long = [ChatMessage(role="user", content="x" * 2**21)]
        with pytest.raises(ValidationError, match="at most"):
            asyncio.run(service.compute(2**21, questions_in, too_long))
    finally:
        service.stop()
    assert set(me.children()) == before


def test_a_given_encoder_serves_large_questions_too(library):
    library.writer.add([record("kiln {n} overheated badly", solutions=["Let it cool."])], ADDED)
    sum(library.writer.embed())
    service, large = Service(library, Settings()), Question(question=LOG)
    assert service.submit(large).result() == service.library.answer(large)
    service.stop()
