"""Real servers on one PostgreSQL, while they and it are killed."""

import random
import re
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import httpx
import psutil
import pytest

from tests.index.store.postgres.nodes import open_files
from tests.support import many, serving, until, whyerr
from whyerr.library import Library

KEY = {"Authorization": "Bearer write"}


@pytest.fixture
def start(tmp_path, url, encoder):
    Library.open(tmp_path / "setup", store=url).add_records(
        [{"id": "kiln", "repo": "acme/shop", "errorMessage": "the kiln is too hot to open"}]
    )
    with ExitStack() as stack:

        def started(name, *arguments):
            settings = {"WHYERR_STORE": url, "WHYERR_WRITE_KEY": "write"}
            node = stack.enter_context(serving(tmp_path / name, *arguments, **settings))
            node.headers.update(KEY)
            return node

        yield started


def kill(node):
    node.process.kill()
    node.process.wait()


def test_three_nodes_lose_no_acknowledged_write_while_they_and_postgresql_are_killed(
    start, postgres, tmp_path
):
    rng, stop = random.Random(16), threading.Event()
    with ThreadPoolExecutor(3) as pool:
        nodes = list(pool.map(start, "abc"))
    rows, fixes, voters, statuses = [], [], [], set()

    def write(place):
        for n, row in enumerate(many(5000, seed=place)):
            if stop.wait(0.15):
                return
            path, body, kept, what = [
                ("records", row, rows, row),
                (
                    "fixes",
                    {"about": rows[-1]["id"] if rows else "kiln", "text": row["id"]},
                    fixes,
                    None,
                ),
                ("votes", {"recordId": "kiln", "helpful": True}, voters, row),
            ][n % 3]
            with suppress(httpx.TransportError):
                reply = nodes[place].post(f"/api/{path}", json=body)
                statuses.add(reply.status_code)
                if reply.is_success:
                    kept.append(what or reply.json())

    def some_more():
        count = len(fixes)
        until(lambda: len(fixes) >= count + 3, 60)
        time.sleep(rng.uniform(0, 0.3))

    with ThreadPoolExecutor(3) as pool:
        writers = [pool.submit(write, place) for place in range(3)]
        try:
            for victim in rng.sample([0, 1, 2, "postgres", "postgres"], 5):
                some_more()
                if victim == "postgres":
                    with postgres.down():
                        time.sleep(rng.uniform(0.2, 0.8))
                    continue
                kill(nodes[victim])
                if victim == 1:
                    shutil.rmtree(tmp_path / "b")
                nodes[victim] = start("abc"[victim])
            some_more()
        finally:
            stop.set()
    assert not any(writer.result() for writer in writers)
    assert 503 in statuses and statuses <= {200, 201, 204, 503}

    def state(node):
        node.wait_until_embedded()
        return node.get("/healthz").json()["records"], node.get("/api/votes/kiln").json()["helpful"]

    for node in nodes:  # A write brings a node up to date.
        until(
            lambda node=node: (
                node.post(
                    "/api/votes", json={"recordId": rows[0]["id"], "helpful": True}
                ).is_success
            )
        )
    until(lambda: len(set(map(state, nodes))) == 1)
    assert state(nodes[0])[1] >= len(voters)
    for node in nodes:
        assert all(node.get(f"/api/errors/{row['id']}").is_success for row in rows)
        assert all(fix["id"] in node.get(f"/api/errors/{fix['recordId']}").text for fix in fixes)
        until(lambda node=node: node.get("/readyz").is_success)
        assert "Traceback" not in node.log and " while " not in node.log
    for row in [rows[0], *rng.sample(rows, 4), rows[-1]]:
        for question in (f"Error: {row['errorMessage']}", f"why {row['errorMessage'][7:]}?"):
            answers = [node.ask(question) for node in nodes]
            assert answers[0]["matches"][0]["id"] == row["id"]
            assert answers[1:] == answers[:2]


def test_one_node_syncs_and_all_answer_through_an_outage(start, postgres, site, tmp_path):
    rows = many(2, "acme/web")
    site.publish({"acme/web": rows[:1]})
    syncing = ("--sync-every", "1h", "--sync-url", site.url)
    one = start("a", *syncing)
    until(lambda: one.get(f"/api/errors/{rows[0]['id']}").is_success)
    other = start("b", *syncing).wait_until_embedded()
    saved = one.post("/api/fixes", json={"about": "kiln", "text": "Let it cool."})
    until(lambda: "Let it cool." in other.ask("OSError: the kiln is too hot to open")["answer"])
    assert [request.path for request in site.requests].count("/data/manifest.json") == 1

    site.publish({"acme/web": rows})
    with postgres.down():
        kill(one)
        one = start("a")
        for node in (one, other):
            assert "Let it cool." in node.ask("OSError: the kiln is too hot to open")["answer"]
            refused = node.delete(f"/api/fixes/{saved.json()['id']}")
            assert refused.status_code == 503 and refused.headers["retry-after"]
            assert node.get("/readyz").status_code == 200
            until(lambda node=node: node.get("/healthz").json()["storeLagSeconds"] > 2)
            metrics = node.get("/metrics").text
            assert float(re.search(r"^whyerr_store_lag_seconds (.*)", metrics, re.M)[1]) > 2
            assert "s3cr3t" not in refused.text + metrics + node.log
    until(lambda: one.get(f"/api/errors/{rows[1]['id']}").is_success)  # The other took over.
    until(lambda: one.get("/healthz").json()["storeLagSeconds"] < 2)


def test_servers_say_that_they_are_ahead_and_recover_after_one_command(
    start, postgres, url, tmp_path
):
    def says(node):
        metric = re.search(r"^whyerr_ahead_of_store (.*)", node.get("/metrics").text, re.M)[1]
        return node.get("/healthz").json()["aheadOfStore"], float(metric)

    def vote(node):
        return node.post("/api/votes", json={"recordId": "kiln", "helpful": True})

    def deleted_but_open(node):
        workers = psutil.Process(node.process.pid).children()
        paths = [path for worker in workers for path in open_files(tmp_path, worker.pid)]
        return [path for path in paths if path.endswith("(deleted)")]

    with ThreadPoolExecutor(2) as pool:
        nodes = list(pool.map(start, "ab"))
    question = "OSError: the kiln is too hot to open"
    monday = postgres.dump(url)
    nodes[0].post("/api/fixes", json={"about": "kiln", "text": "Let it cool."}).raise_for_status()
    until(lambda: "Let it cool." in nodes[1].wait_until_embedded().ask(question)["answer"])
    vote(nodes[0].wait_until_embedded()).raise_for_status()
    assert says(nodes[0]) == (False, 0)

    postgres.restore(url, monday)
    for node in nodes:
        until(lambda node=node: says(node) == (True, 1) and "whyerr rescue" in node.log)
        assert "Let it cool." in node.ask(question)["answer"] and vote(node).status_code == 503
        until(lambda node=node: node.get("/readyz").is_success)
    assert "fixes 1, votes 1" in whyerr(tmp_path / "a", "rescue", "--store", url).stdout
    for count, node in enumerate(nodes, 2):
        until(lambda node=node: vote(node).is_success)
        assert says(node) == (False, 0) and "Let it cool." in node.ask(question)["answer"]
        assert node.get("/api/votes/kiln").json()["helpful"] == count
        assert "Traceback" not in node.log
        until(lambda node=node: not deleted_but_open(node))
