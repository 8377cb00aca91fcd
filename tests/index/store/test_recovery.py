"""Damage is told and left alone; a fault that passes is recovered from; readers wait for nobody."""

import os
import random
import re
import resource
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import pytest
from click.testing import CliRunner
from fastapi.testclient import TestClient

from api.cli import cli
from api.http.app import create_app
from api.runtime.service import Service
from api.settings import Settings
from index.errors import Damaged, WhyerrError
from index.provenance import ADDED
from index.record import Record
from index.search import segments, snapshot
from tests.support import WordEncoder, many, record
from whyerr import Library


def add(library, rows):
    library.writer.add([Record.model_validate(row) for row in rows], ADDED)
    return rows


def first(library, row):
    return next((m.id for m in library.ask(row["errorMessage"]).matches), None)


def files(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def another_database(file):
    file.unlink()
    with closing(sqlite3.connect(file)) as db:
        db.execute("CREATE TABLE theirs (x)")


@pytest.mark.parametrize(
    ("spoil", "says"),
    [
        (lambda file: os.truncate(file, 0), "0 bytes"),
        (lambda file: os.truncate(file, 50), "damaged"),
        (lambda file: os.truncate(file, file.stat().st_size // 2), "malformed"),
        (lambda file: file.unlink(), "is missing"),
        (another_database, "holds no index"),
    ],
)
def test_a_store_that_is_cut_or_gone_is_no_new_index(library, index, spoil, says):
    add(library, many(501))
    library.index.update_segments()
    library.close()
    spoil(index / "records.sqlite")
    before = files(index)
    for read_only in (False, True):
        with pytest.raises(Damaged, match=says):
            Library.open(index, read_only=read_only).reader.lookup.counts()
    assert files(index) == before


def test_damage_anywhere_in_the_store_is_called_that(library, index, tmp_path):
    rows = add(library, many(60, documentation="Why. " * 200, otherCodes=["E1"]))
    sum(library.writer.embed())
    library.fix("Reboot.", about=rows[0]["id"])
    library.close()
    whole, rng, told = (index / "records.sqlite").read_bytes(), random.Random(0), 0
    used = [at for at in range(100, len(whole), 50) if whole[at]]
    for n in range(80):
        (folder := tmp_path / str(n)).mkdir()
        data, size = bytearray(whole), rng.choice([1, 30, 16384])
        for at in rng.sample(used, 1 if size > 100 else 8):
            at -= at % size if size > 100 else 0
            data[at : at + size] = rng.choice([bytes, rng.randbytes])(size)[: len(data) - at]
        (folder / "records.sqlite").write_bytes(data)
        try:
            opened = Library.open(folder, encoder=WordEncoder())
            for row in rows[::12]:
                first(opened, row)
                opened.record(row["id"])
            list(opened.reader.export()), opened.reader.inventory(), opened.reader.lookup.counts()
        except Damaged:
            told += 1
            assert (folder / "records.sqlite").read_bytes() == data
    assert told > 10


def test_a_server_says_that_a_record_is_damaged_and_writes_no_more(library, index):
    library.writer.add(
        [record("the kiln is too hot to open", id="kiln"), record("fine", id="fine")], ADDED
    )
    library.index.refresh()
    client = TestClient(create_app(Service(library, Settings())), base_url="http://127.0.0.1")
    with closing(sqlite3.connect(index / "records.sqlite")) as db, db:
        db.execute("UPDATE records SET json = substr(json, 9) WHERE id = 'kiln'")
    for reply in (
        client.get("/api/errors/kiln"),
        client.post("/api/ask", json={"question": "OSError: the kiln is too hot to open"}),
        client.post("/api/votes", json={"recordId": "fine", "helpful": True}),
    ):
        assert reply.status_code == 503 and "is damaged" in reply.json()["error"]


def test_an_index_takes_writes_again_when_its_disk_has_room(library, index):
    rows = add(library, many(3))
    library.close()
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, usual[1]))
    try:
        library = Library.open(index, encoder=WordEncoder())
        answered, was_read_only = first(library, rows[0]), library.index.read_only
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert was_read_only and answered == rows[0]["id"]
    library.fix("Reboot.", about=rows[0]["id"])
    assert "Reboot." in library.ask(rows[0]["errorMessage"]).answer


def test_ask_answers_from_what_is_there_while_another_process_writes(library, index, monkeypatch):
    monkeypatch.setattr(snapshot, "_DELTA_END", 100)
    old = add(library, many(501))
    library.index.update_segments()
    new = add(library, many(600, seed=1))
    with closing(sqlite3.connect(index / "records.sqlite", isolation_level=None)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        for row in (old[7], new[0], new[-1]):
            done = CliRunner().invoke(cli, ["ask", row["errorMessage"], "--index", str(index)])
            assert row["id"] in done.stdout and "400 new errors aren't searched yet" in done.stderr
    assert first(library, new[300]) == new[300]["id"]


def test_the_size_follows_removals(library):
    old = add(library, many(501))
    library.index.update_segments()
    library.fix("Reboot.", about=old[0]["id"])
    for seed in (1, 2):
        library.writer.remove(row["id"] for row in add(library, many(40, seed=seed)))
        assert library.index.refresh().size == 501
    library.writer.remove(row["id"] for row in old[1:300])
    assert library.index.refresh().size == 202


@pytest.mark.parametrize("how", [KeyboardInterrupt, "killed"])
def test_an_interrupted_backup_can_be_run_again(library, tmp_path, monkeypatch, how):
    rows, copy = add(library, many(501)), tmp_path / "copy"

    def stop(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
        patch.setattr(segments.Segments, "_build_words", stop)
        if how == "killed":
            patch.setattr("shutil.rmtree", lambda *_, **__: None)
        library.writer.back_up(copy)
    assert not Library.if_there(copy)
    library.writer.back_up(copy)
    backup = Library.open(copy, read_only=True)
    assert backup.reader.snapshot.segments[0] and first(backup, rows[3]) == rows[3]["id"]
    with pytest.raises(WhyerrError, match="already holds"):
        library.writer.back_up(copy)


def test_a_damaged_index_is_not_backed_up(library, index, tmp_path):
    library.writer.team.count_gaps({"flange came loose": 1})
    page = library.index.store.db.value("SELECT rootpage FROM sqlite_master WHERE name = 'gaps'")
    library.close()
    with (index / "records.sqlite").open("r+b") as file:
        file.seek((page - 1) * 16384)
        file.write(bytes(100))
    with pytest.raises(Damaged):
        Library.open(index).writer.back_up(tmp_path / "copy")
    assert not Library.if_there(tmp_path / "copy")


class Revised(WordEncoder):
    def __init__(self, revision):
        super().__init__()
        self.revision = revision


def test_vectors_of_two_revisions_never_mix(index, monkeypatch):
    asked = []
    monkeypatch.setattr(
        "index.embedding.encoders.load_encoder",
        lambda _, revision=None: asked.append(revision) or Revised(revision or "two"),
    )
    running = Library.open(index, encoder=Revised("one"))
    add(running, many(3))
    running.embed()
    assert Library.open(index).reader.encoder(running.reader.model).revision == "one" and asked == [
        "one"
    ]
    switching = Library.open(index)
    switching.writer.switch_model(running.reader.model)
    assert (switching.reader.revision, switching.reader.lookup.counts()) == ("two", (3, 0))
    assert running.reader.loaded_encoder(running.reader.model) is None
    assert running.embed() == 3 and running.reader.encoder(running.reader.model).revision == "two"


def test_the_store_uses_no_sql_that_is_newer_than_sqlite_3_34():
    newer = re.compile(
        r"ON CONFLICT[\s\"]+DO UPDATE|RETURNING|->>|DROP COLUMN|\bSTRICT\b|MATERIALIZED"
    )
    for file in Path(segments.__file__).parents[1].glob("store/**/*.py"):
        assert file.parent.name == "postgres" or not newer.search(file.read_text()), file
