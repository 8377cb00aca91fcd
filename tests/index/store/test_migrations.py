"""An index that a release stored opens, whole, in every later one."""

import hashlib
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

import whyerr
from index.provenance import ADDED
from index.store import entries, settings
from index.text import RULES_VERSION
from rag.engine import Engine
from rag.model import Question
from tests.support import KEYFRAME, ROOT, RPC, WordEncoder, many, record
from whyerr.library import Library

FIXTURES = ROOT / "tests/fixtures"


@pytest.fixture
def old(index):
    """Never regenerate this fixture: it stands for the indexes that users already have."""
    shutil.unpack_archive(FIXTURES / "format-1.zip", index)
    return index


def contents(folder):
    with closing(sqlite3.connect(folder / "records.sqlite")) as db:
        tables = [db.execute(f"SELECT * FROM {t}").fetchall() for t in ("vectors", "shadowed")]
        rows = db.execute("SELECT id, origin, json FROM records ORDER BY id").fetchall()
        return db.execute("PRAGMA user_version").fetchone()[0], [rows, *tables]


def assert_answers(library):
    assert library.reader.lookup.counts() == (4, 4)
    assert library.reader.record("ours").owner == "payments"
    assert [library.reader.record(id_).source for id_ in ("ours", RPC)] == ["added", "errlookup"]
    answer = Engine(library.reader).ask(
        Question(question="stale cache after I changed the keyframes")
    )
    assert (answer.matches[0].id, answer.matches[0].match_type) == (KEYFRAME, "semantic")


def test_format_1_is_migrated_whole_and_names_the_way_back(old, encoder, caplog):
    _, before = contents(old)
    with caplog.at_level("INFO", "whyerr"):
        library = Library.open(old, encoder=encoder)
    assert_answers(library)
    assert contents(old) == (2, before) and contents(old / "format-1") == (1, before)
    assert f"--index {old / 'format-1'}" in caplog.text
    library.writer.add([record("written by a later version")], ADDED)
    assert library.reader.lookup.counts() == (5, 4)


def test_a_read_only_index_of_format_1_answers_untouched(old, encoder):
    def files():
        return {f: hashlib.sha1(f.read_bytes()).digest() for f in old.rglob("*") if f.is_file()}

    before = files()
    assert_answers(Library.open(old, read_only=True, encoder=encoder))
    assert files() == before


@pytest.mark.parametrize("statements", [3, 6, 9, 20])
def test_a_migration_that_is_killed_leaves_one_format_or_the_other(old, encoder, statements):
    script = (
        "import itertools, os, pathlib, sys\n"
        "from whyerr import Library\n"
        "from index.store.database import Database\n"
        "execute, count = Database.execute, itertools.count()\n"
        f"Database.execute = lambda *a: os.kill(os.getpid(), 9) if next(count) == {statements} else execute(*a)\n"
        "Library.open(pathlib.Path(sys.argv[1]))"
    )
    _, before = contents(old)
    assert subprocess.run([sys.executable, "-c", script, old]).returncode == -9
    assert contents(old) in [(1, before), (2, before)]
    assert_answers(Library.open(old, encoder=encoder))
    assert contents(old / "format-1") == (1, before)


@pytest.mark.parametrize("how", ["writable", "read-only", "uploaded"])
def test_format_2_opens_whole(index, encoder, how, request, tmp_path):
    """Never regenerate this fixture either."""
    shutil.unpack_archive(FIXTURES / "format-2.zip", index)
    if how == "uploaded":
        url = request.getfixturevalue("postgres").new_database()
        library = Library.open(tmp_path / "cache", encoder=encoder, store=url)
        library.writer.upload(index)
    else:
        library = Library.open(index, encoder=encoder, read_only=how == "read-only")
    assert library.reader.lookup.counts() == (7, 7)
    for source, question in {
        "errlookup": "ValueError: cached keyframe preparation disagrees with the resolved plan",
        "handbook": "Error: listen EADDRINUSE: address already in use :::3000",
        "manual": "KilnError: the glaze recipe celadon is not calibrated",
        "document": "ExportError: nightly export holds the orders table lock",
        "scan": "RuntimeError: settlement window is closed for merchant 1234",
        "added": "ledger 2026-11 is closed for posting",
        "team": "ERROR flange 9 came loose in the hopper",
    }.items():
        assert library.ask(question).matches[0].source == source
    by_meaning = library.ask("stale cache after I changed the keyframes").matches[0]
    assert (by_meaning.id, by_meaning.match_type) == (KEYFRAME, "semantic")
    (fix,) = library.record("ledger").team_fixes
    assert (fix.text, fix.author) == ("Reopen it with: make reopen", "ops")
    assert library.votes("ledger").fixes[fix.id].helpful == 1
    assert fix.text in library.ask("ledger 2026-11 is closed for posting").answer


def test_an_older_server_goes_on_reading_but_cannot_write(old):
    with closing(sqlite3.connect(old / "records.sqlite")) as older:
        sql = "SELECT id, message FROM records JOIN entries ON number = entry ORDER BY id"
        before = older.execute(sql).fetchall()
        Library.open(old)
        assert older.execute(sql).fetchall() == before
        for table in ("records", "vectors", "meta"):
            with pytest.raises(sqlite3.OperationalError, match="whyerr_format_2"):
                older.execute(f"REPLACE INTO {table} SELECT * FROM {table}")


def test_a_better_rule_reaches_an_existing_index_and_keeps_unchanged_vectors(index, monkeypatch):
    encoder = WordEncoder()
    library = Library.open(index, encoder=encoder)
    library.writer.add([record(row["errorMessage"]) for row in many(3)], ADDED)
    library.writer.add([record("the kettle boiled dry", id="kettle")], ADDED)
    sum(library.writer.embed())
    text_of = entries.full_text
    monkeypatch.setattr(entries, "full_text", lambda r: text_of(r) + "!" * (r.id == "kettle"))
    monkeypatch.setattr(entries, "language_of", lambda path: "zig")
    assert Library.open(index).reader.lookup.counts() == (4, 4)  # Not until the version is raised.
    monkeypatch.setattr(settings, "RULES_VERSION", RULES_VERSION + 1)
    again = Library.open(index, encoder=encoder)
    assert again.reader.lookup.counts() == (4, 3)
    assert {entry.language for entry in again.reader.lookup.entries_after(0)} == {"zig"}
    with whyerr.Library(again) as library:
        assert library.ask("error: the kettle boiled dry").matches[0].id == "kettle"
