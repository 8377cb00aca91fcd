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
from api.service import Service
from api.settings import Settings
from index.catalog import Catalog
from index.errors import Damaged, WhyerrError
from index.record import Record
from index.search import bases, snapshot
from tests.support import WordEncoder, many, record
from whyerr import Library


def add(catalog, rows):
    catalog.add(map(Record.model_validate, rows))
    return rows


def first(catalog, row):
    return next((m.id for m in Library(catalog).ask(row["errorMessage"]).matches), None)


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
def test_a_store_that_is_cut_or_gone_is_no_new_index(catalog, index, spoil, says):
    add(catalog, many(501))
    catalog.update_bases()
    catalog.close()
    spoil(index / "records.sqlite")
    before = files(index)
    for read_only in (False, True):
        with pytest.raises(Damaged, match=says):
            Catalog(index, read_only=read_only).counts()
    assert files(index) == before


def test_damage_anywhere_in_the_store_is_called_that(catalog, index, tmp_path):
    rows = add(catalog, many(60, documentation="Why. " * 200, otherCodes=["E1"]))
    sum(catalog.embed())
    Library(catalog).fix("Reboot.", about=rows[0]["id"])
    catalog.close()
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
            opened = Catalog(folder, encoder=WordEncoder())
            for row in rows[::12]:
                first(opened, row)
                opened.record(row["id"])
            list(opened.export()), opened.inventory(), opened.counts()
        except Damaged:
            told += 1
            assert (folder / "records.sqlite").read_bytes() == data
    assert told > 10


def test_a_server_says_that_a_record_is_damaged_and_writes_no_more(catalog, index):
    catalog.add([record("the kiln is too hot to open", id="kiln"), record("fine", id="fine")])
    catalog.refresh()
    client = TestClient(create_app(Service(catalog, Settings())), base_url="http://127.0.0.1")
    with closing(sqlite3.connect(index / "records.sqlite")) as db, db:
        db.execute("UPDATE records SET json = substr(json, 9) WHERE id = 'kiln'")
    for reply in (
        client.get("/api/errors/kiln"),
        client.post("/api/ask", json={"question": "OSError: the kiln is too hot to open"}),
        client.post("/api/votes", json={"recordId": "fine", "helpful": True}),
    ):
        assert reply.status_code == 503 and "is damaged" in reply.json()["error"]


def test_an_index_takes_writes_again_when_its_disk_has_room(catalog, index):
    rows = add(catalog, many(3))
    catalog.close()
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, usual[1]))
    try:
        library = Library(Catalog(index, encoder=WordEncoder()))
        answered, was_read_only = first(library.catalog, rows[0]), library.catalog.read_only
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert was_read_only and answered == rows[0]["id"]
    library.fix("Reboot.", about=rows[0]["id"])
    assert "Reboot." in library.ask(rows[0]["errorMessage"]).answer


def test_ask_answers_from_what_is_there_while_another_process_writes(catalog, index, monkeypatch):
    monkeypatch.setattr(snapshot, "_DELTA_END", 100)
    old = add(catalog, many(501))
    catalog.update_bases()
    new = add(catalog, many(600, seed=1))
    with closing(sqlite3.connect(index / "records.sqlite", isolation_level=None)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        for row in (old[7], new[0], new[-1]):
            done = CliRunner().invoke(cli, ["ask", row["errorMessage"], "--index", str(index)])
            assert row["id"] in done.stdout and "400 new errors aren't searched yet" in done.stderr
    assert first(catalog, new[300]) == new[300]["id"]


def test_the_size_follows_removals(catalog):
    old = add(catalog, many(501))
    catalog.update_bases()
    Library(catalog).fix("Reboot.", about=old[0]["id"])
    for seed in (1, 2):
        catalog.remove(row["id"] for row in add(catalog, many(40, seed=seed)))
        assert catalog.refresh().size == 501
    catalog.remove(row["id"] for row in old[1:300])
    assert catalog.refresh().size == 202


@pytest.mark.parametrize("how", [KeyboardInterrupt, "killed"])
def test_an_interrupted_backup_can_be_run_again(catalog, tmp_path, monkeypatch, how):
    rows, copy = add(catalog, many(501)), tmp_path / "copy"

    def stop(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
        patch.setattr(bases.Bases, "_words", stop)
        if how == "killed":
            patch.setattr("shutil.rmtree", lambda *_, **__: None)
        catalog.back_up(copy)
    assert not Catalog.if_there(copy)
    catalog.back_up(copy)
    backup = Catalog(copy, read_only=True)
    assert backup.snapshot.bases[0] and first(backup, rows[3]) == rows[3]["id"]
    with pytest.raises(WhyerrError, match="already holds"):
        catalog.back_up(copy)


class Revised(WordEncoder):
    def __init__(self, revision):
        super().__init__()
        self.revision = revision


def test_vectors_of_two_revisions_never_mix(index, monkeypatch):
    asked = []
    monkeypatch.setattr(
        "index.model.load_encoder",
        lambda _, revision=None: asked.append(revision) or Revised(revision or "two"),
    )
    running = Catalog(index, encoder=Revised("one"))
    add(running, many(3))
    sum(running.embed())
    assert Catalog(index).encoder(running.model).revision == "one" and asked == ["one"]
    switching = Catalog(index)
    switching.switch_model(running.model)
    assert (switching.revision, switching.counts()) == ("two", (3, 0))
    assert running.loaded_encoder(running.model) is None
    assert sum(running.embed()) == 3 and running.encoder(running.model).revision == "two"


def test_the_store_uses_no_sql_that_is_newer_than_sqlite_3_34():
    newer = re.compile(
        r"ON CONFLICT[\s\"]+DO UPDATE|RETURNING|->>|DROP COLUMN|\bSTRICT\b|MATERIALIZED"
    )
    for file in Path(bases.__file__).parents[1].glob("store/*.py"):
        assert not newer.search(file.read_text()), file
