"""Real processes, killed or starved at awkward moments."""

import json
import random
import resource
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from index.catalog import Catalog
from index.entry import Filter
from index.text.searched import full_text
from tests.support import WHYERR, environment, many, until, whyerr, write_lines


def start(index, *arguments):
    line = [WHYERR, *map(str, arguments), "--index", str(index)]
    return subprocess.Popen(
        line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=environment()
    )


def assert_sound(index, encoder=None):
    """The store is whole, and each entry's words and vector lead to that entry."""
    catalog = Catalog(index)
    assert catalog.store.db.value("PRAGMA integrity_check") == "ok"
    snapshot = catalog.snapshot
    entries = list(catalog.lookup.entries_with_records(0))
    assert snapshot.size == len(entries) == catalog.lookup.counts()[0]
    for number, record in entries[:: len(entries) // 10 + 1]:
        assert next(iter(snapshot.by_template(record.error_message.split(), 1, Filter()))) == number
        if encoder:
            vector = encoder.encode([full_text(record)], "document")[0]
            assert snapshot.cosines(vector, [number]).get(number, 1) > 0.985
    return catalog


@pytest.mark.parametrize("command", ["add", "sync", "embed", "remove"])
def test_kill_9_loses_nothing_and_running_again_completes(index, tmp_path, site, encoder, command):
    kept, rows = many(20, "acme/kept"), many(700 if command == "embed" else 6000, seed=1)
    file = write_lines(tmp_path / "rows.jsonl", rows)
    whyerr(index, "add", write_lines(tmp_path / "kept.jsonl", kept), "--no-embed")
    site.publish(
        {f"acme/r{n}": [row | {"repo": f"acme/r{n}"} for row in rows[n::20]] for n in range(20)}
    )
    if command in ("embed", "remove"):
        whyerr(index, "add", file, "--no-embed")
    arguments = {
        "add": [file, "--no-embed"],
        "sync": [site.url, "--no-embed"],
        "embed": [],
        "remove": ["--repo", "acme/bulk"],
    }[command]
    rng = random.Random(command)
    for _ in range(4):
        with start(index, command, *arguments) as process:
            time.sleep(rng.uniform(0.25, 2.5 if command == "embed" else 0.9))
            process.kill()
        catalog = assert_sound(index, encoder if command == "embed" else None)
        assert len(catalog.lookup.ids_in("acme/kept")) == 20
        assert all(n == 300 for repo, n in catalog.lookup.repo_sizes().items() if "/r" in repo)
    if command != "remove" or catalog.lookup.ids_in("acme/bulk"):
        whyerr(index, command, *arguments)
    records, embedded = assert_sound(index, encoder).lookup.counts()
    assert records == 20 + len(rows) * (command != "remove")
    assert embedded == records * (command == "embed")


def test_ctrl_c_keeps_what_was_embedded(catalog, index, tmp_path, encoder):
    whyerr(index, "add", write_lines(tmp_path / "rows.jsonl", many(5000)), "--no-embed")
    with start(index, "embed") as process:
        until(lambda: catalog.lookup.counts()[1])
        process.send_signal(signal.SIGINT)
        assert "`whyerr embed` does the rest" in process.communicate()[1]
    assert 0 < assert_sound(index, encoder).lookup.counts()[1] < 5000


def test_a_full_disk_is_explained_and_loses_nothing(index, tmp_path):
    whyerr(index, "add", write_lines(tmp_path / "kept.jsonl", many(20, "acme/kept")), "--no-embed")
    file = write_lines(tmp_path / "rows.jsonl", many(5000, seed=1))
    no_room = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (600_000, 600_000))
    done = whyerr(index, "add", file, "--no-embed", status=1, preexec_fn=no_room)
    assert "disk is full" in done.stderr and "added" not in done.stdout
    assert assert_sound(index).lookup.counts()[0] == 20
    whyerr(index, "add", file, "--no-embed")
    assert assert_sound(index).lookup.counts()[0] == 5020


def test_a_disk_without_a_free_byte_still_answers(index, tmp_path):
    rows = many(600)
    whyerr(index, "add", write_lines(tmp_path / "rows.jsonl", rows), "--no-embed")
    no_room = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (100, 100))
    assert rows[0]["id"] in whyerr(index, "ask", rows[0]["errorMessage"], preexec_fn=no_room).stdout
    assert "disk is full" in whyerr(index, "remove", "x", status=1, preexec_fn=no_room).stderr


def test_writers_take_turns(index, tmp_path):
    files = [write_lines(tmp_path / f"{n}.jsonl", many(1500, seed=n)) for n in range(3)]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda file: whyerr(index, "add", file, "--no-embed"), files))
    assert json.loads(whyerr(index, "status", "--json").stdout)["records"] == 4500
    assert_sound(index)
