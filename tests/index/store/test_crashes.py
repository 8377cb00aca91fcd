"""Real processes, killed or starved at awkward moments."""

import json
import random
import resource
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial

import pytest

from index.entry import Filter
from index.searched_text import full_text
from tests.support import WHYERR, environment, many, until, whyerr, write_lines
from whyerr.library import Library


def start(index, *arguments):
    line = [WHYERR, *map(str, arguments), "--index", str(index)]
    return subprocess.Popen(
        line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=environment()
    )


def fill(index, rows):
    (library := Library.open(index)).add(write_lines(index.with_name("fill"), rows), embed=False)
    library.close()


def wordy(count):
    """Each is a batch of its own, so a few seconds' embedding has many saves to be stopped at."""
    return [row | {"documentation": f"{row['errorMessage']} " * 700} for row in many(count, seed=2)]


def wait_for_a_save(index, process):
    """The timeout is long, as embedding gives way to whatever else wants the cores."""
    library = Library.open(index)
    before = library.reader.lookup.counts()
    until(lambda: library.reader.lookup.counts() != before or process.poll() is not None, 200)
    library.close()


@cache
def vector_of(encoder, text):
    return encoder.encode([text], "document")[0]


def assert_sound(index, encoder=None):
    """The store is whole, and each entry's words and vector lead to that entry."""
    library = Library.open(index)
    assert library.index.store.db.value("PRAGMA integrity_check") == "ok"
    snapshot = library.reader.snapshot
    entries = list(library.reader.lookup.entries_with_records(0))
    assert snapshot.size == len(entries) == library.reader.lookup.counts()[0]
    sql = "SELECT number FROM entries WHERE embedded"
    embedded = {number for (number,) in library.index.store.db.execute(sql)}
    for number, record in entries[:: len(entries) // 10 + 1]:
        assert next(iter(snapshot.by_template(record.error_message.split(), 1, Filter()))) == number
        if encoder and number in embedded:
            cosines = snapshot.cosines(vector_of(encoder, full_text(record)), [number])
            assert cosines[number] > 0.985
    return library


@pytest.mark.parametrize("command", ["add", "sync", "embed", "remove"])
def test_kill_9_loses_nothing_and_running_again_completes(index, tmp_path, site, encoder, command):
    rows = many(40, seed=1) + wordy(10) if command == "embed" else many(6000, seed=1)
    file = write_lines(tmp_path / "rows.jsonl", rows)
    fill(index, many(20, "acme/kept"))
    site.publish(
        {f"acme/r{n}": [row | {"repo": f"acme/r{n}"} for row in rows[n::20]] for n in range(20)}
    )
    if command in ("embed", "remove"):
        fill(index, rows)
    arguments = {
        "add": [file, "--no-embed"],
        "sync": [site.url, "--no-embed"],
        "embed": [],
        "remove": ["--repo", "acme/bulk"],
    }[command]
    rng = random.Random(command)
    for turn in range(4):
        with start(index, command, *arguments) as process:
            if command == "embed" and turn:
                wait_for_a_save(index, process)
                time.sleep(rng.uniform(0, 0.2))
            else:
                time.sleep(rng.uniform(0.25, 0.9))
            process.kill()
        library = assert_sound(index, encoder if command == "embed" else None)
        assert len(library.reader.lookup.ids_in("acme/kept")) == 20
        assert all(
            n == 300 for repo, n in library.reader.lookup.repo_sizes().items() if "/r" in repo
        )
    if command != "remove" or library.reader.lookup.ids_in("acme/bulk"):
        whyerr(index, command, *arguments)
    records, embedded = assert_sound(index, encoder).reader.lookup.counts()
    assert records == 20 + len(rows) * (command != "remove")
    assert embedded == records * (command == "embed")


def test_ctrl_c_keeps_what_was_embedded(index, encoder):
    fill(index, wordy(40) + many(100))
    with start(index, "embed") as process:
        wait_for_a_save(index, process)
        process.send_signal(signal.SIGINT)
        assert "`whyerr embed` does the rest" in process.communicate()[1]
    assert 0 < assert_sound(index, encoder).reader.lookup.counts()[1] < 140


def test_a_full_disk_is_explained_and_loses_nothing(index, tmp_path):
    fill(index, many(20, "acme/kept"))
    file = write_lines(tmp_path / "rows.jsonl", many(5000, seed=1))
    no_room = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (600_000, 600_000))
    done = whyerr(index, "add", file, "--no-embed", status=1, preexec_fn=no_room)
    assert "disk is full" in done.stderr and "added" not in done.stdout
    assert assert_sound(index).reader.lookup.counts()[0] == 20
    whyerr(index, "add", file, "--no-embed")
    assert assert_sound(index).reader.lookup.counts()[0] == 5020


def test_a_disk_without_a_free_byte_still_answers(index):
    rows = many(600)
    fill(index, rows)
    no_room = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (100, 100))
    assert rows[0]["id"] in whyerr(index, "ask", rows[0]["errorMessage"], preexec_fn=no_room).stdout
    assert "disk is full" in whyerr(index, "remove", "x", status=1, preexec_fn=no_room).stderr


def test_writers_take_turns(index, tmp_path):
    files = [write_lines(tmp_path / f"{n}.jsonl", many(1500, seed=n)) for n in range(3)]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda file: whyerr(index, "add", file, "--no-embed"), files))
    assert json.loads(whyerr(index, "status", "--json").stdout)["records"] == 4500
    assert_sound(index)
