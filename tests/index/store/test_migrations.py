"""An index that a release stored opens, whole, in every later one."""

import gzip
import hashlib
import json
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from index.errors import WhyerrError
from index.provenance import ADDED
from index.store import entries, migrations, settings
from index.store.migrations.formats import MIGRATIONS
from index.text import RULES_VERSION
from tests.index.store.formats import FIXTURES, FORMAT_3, FORMAT_4, adding
from tests.support import KEYFRAME, RPC, WordEncoder, many, record
from whyerr.library import Library

FILL_UP = "INSERT INTO notes VALUES (zeroblob(1000000))"


@pytest.fixture
def old(index):
    """Never regenerate a fixture: it stands for the indexes that users already have."""
    shutil.unpack_archive(FIXTURES / "format-1.zip", index)
    return index


def contents(folder):
    with closing(sqlite3.connect(folder / "records.sqlite")) as db:
        tables = [db.execute(f"SELECT * FROM {t}").fetchall() for t in ("vectors", "shadowed")]
        rows = db.execute("SELECT id, origin, json FROM records ORDER BY id").fetchall()
        return db.execute("PRAGMA user_version").fetchone()[0], [rows, *tables]


def schema(folder):
    with closing(sqlite3.connect(folder / "records.sqlite")) as db:
        return {
            re.sub(r"--.*", "", sql or "") for (sql,) in db.execute("SELECT sql FROM sqlite_master")
        }


def assert_has_all_of_format_1(library):
    assert library.reader.lookup.counts() == (4, 4)
    assert library.reader.record("ours").owner == "payments"
    assert [library.reader.record(id_).source for id_ in ("ours", RPC)] == ["added", "errlookup"]
    answer = library.ask("stale cache after I changed the keyframes")
    assert (answer.matches[0].id, answer.matches[0].match_type) == (KEYFRAME, "semantic")


def test_format_1_is_migrated_whole_and_names_its_rollback_copy(old, encoder, caplog):
    _, before = contents(old)
    with caplog.at_level("INFO", "whyerr"):
        library = Library.open(old, encoder=encoder)
    assert_has_all_of_format_1(library)
    assert contents(old) == (2, before) and contents(old / "format-1") == (1, before)
    assert f"--index {old / 'format-1'}" in caplog.text
    library.writer.add([record("written by a later version")], ADDED)
    assert library.reader.lookup.counts() == (5, 4)


def test_a_read_only_index_of_format_1_answers_untouched(old, encoder):
    def files():
        return {f: hashlib.sha1(f.read_bytes()).digest() for f in old.rglob("*") if f.is_file()}

    before = files()
    assert_has_all_of_format_1(Library.open(old, read_only=True, encoder=encoder))
    assert files() == before


@pytest.mark.parametrize("before_step", [0, 3, -1, "commit"])
def test_a_migration_that_is_killed_leaves_the_old_format(old, encoder, before_step):
    statement = "COMMIT" if before_step == "commit" else MIGRATIONS[1].sqlite[before_step]
    script = (
        "import os, pathlib, sys\n"
        "from index.store.database import Database\n"
        "kill = lambda sql: sql == sys.argv[2] and os.kill(os.getpid(), 9)\n"
        "Database._prepare = lambda _, connection: connection.set_trace_callback(kill)\n"
        "Database(pathlib.Path(sys.argv[1]))"
    )
    before = contents(old), schema(old)
    assert subprocess.run([sys.executable, "-c", script, old, statement]).returncode == -9
    assert (contents(old), schema(old)) == before
    assert_has_all_of_format_1(Library.open(old, encoder=encoder))
    assert contents(old / "format-1") == before[0]


def assert_has_all_of_format_2(library):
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


CHECKS = {1: assert_has_all_of_format_1, 2: assert_has_all_of_format_2}
STORED = sorted(path.name for path in FIXTURES.glob("format-*"))


def test_every_format_has_a_fixture_for_each_of_its_stores():
    formats = dict(enumerate(MIGRATIONS, 1))
    expected = [f"format-{number}.zip" for number in formats]
    expected += [f"format-{number}.sql.gz" for number, one in formats.items() if one.postgres]
    assert sorted(expected) == STORED and CHECKS.keys() == formats.keys()


@pytest.mark.parametrize(
    ("fixture", "how"),
    [(name, how) for name in STORED for how in ("writable", "read-only")]
    + [(name, "uploaded") for name in STORED if name.endswith(".zip")],
)
def test_every_fixture_opens_whole(index, encoder, fixture, how, request, tmp_path):
    number, url = int(fixture.removeprefix("format-").partition(".")[0]), None
    if how == "uploaded" or fixture.endswith(".sql.gz"):
        postgres = request.getfixturevalue("postgres")
        url = postgres.new_database()
    if fixture.endswith(".zip"):
        shutil.unpack_archive(FIXTURES / fixture, tmp_path / "upload" if url else index)
    else:
        postgres.restore(url, gzip.decompress((FIXTURES / fixture).read_bytes()))
    library = Library.open(index, encoder=encoder, store=url, read_only=how == "read-only")
    if how == "uploaded":
        library.writer.upload(tmp_path / "upload")
    CHECKS[number](library)
    assert library.index.format == (number if how == "read-only" else len(MIGRATIONS))
    if how != "read-only":
        assert not library.index.store.has_old_rules()
        assert library.fix("Clear the cache.", about=KEYFRAME).record_id == KEYFRAME


@pytest.mark.parametrize("fixture", [name for name in STORED if name.endswith(".zip")])
def test_a_migrated_index_has_the_schema_of_a_new_one(index, tmp_path, fixture):
    shutil.unpack_archive(FIXTURES / fixture, index)
    for folder in (index, tmp_path / "new"):
        Library.open(folder).close()
    assert schema(index) == schema(tmp_path / "new")


@pytest.fixture
def current(index):
    """An index of today's format, with one fix."""
    with Library.open(index) as library:
        library.add_records([{"id": "kiln", "repo": "a/b", "errorMessage": "the kiln is hot"}])
        library.fix("Wait.", about="kiln")
    return index


def fix_of(library):
    return library.record("kiln").team_fixes[0].text


def test_new_formats_are_applied_in_order_and_once(current, tmp_path):
    before = schema(current)
    with adding(FORMAT_3, FORMAT_4):
        for _ in range(2):
            library = Library.open(current)
            assert (library.index.format, fix_of(library)) == (4, "Wait. 3 4")
        library.fix("Fan it.", about="kiln")
        Library.open(tmp_path / "new").close()
        assert schema(tmp_path / "new") == schema(current) != before
    assert [path.name for path in current.glob("format-*")] == ["format-2"]
    assert fix_of(Library.open(current / "format-2")) == "Wait."


def test_format_1_takes_every_later_step(old, encoder):
    with adding(FORMAT_3):
        for read_only, expected in ((True, 1), (False, 3)):
            library = Library.open(old, encoder=encoder, read_only=read_only)
            assert_has_all_of_format_1(library)
            assert library.index.store.db.value("SELECT count(*) FROM notes") == 0
            assert library.index.format == expected


def test_a_step_that_fails_undoes_those_before_it(current, caplog):
    before = schema(current)
    with adding(FORMAT_3, FORMAT_4._replace(sqlite=("PRAGMA max_page_count = 1", FILL_UP))):
        library = Library.open(current)
        assert library.index.read_only and fix_of(library) == "Wait."
    assert "keeps its old format" in caplog.text and schema(current) == before


def test_an_older_whyerr_reads_on_but_neither_writes_nor_opens_a_newer_format(current):
    running = Library.open(current, encoder=WordEncoder())
    with closing(sqlite3.connect(current / "records.sqlite")) as released:
        migrations.allow_writes(released)
        with adding(FORMAT_3):
            Library.open(current).close()
        with pytest.raises(sqlite3.OperationalError, match="whyerr_format_3"):
            released.execute("REPLACE INTO meta SELECT * FROM meta")
    for refused in (lambda: running.vote("kiln", True), lambda: Library.open(current)):
        with pytest.raises(WhyerrError, match=r"has format 3.*Upgrade whyerr"):
            refused()
    assert "Wait. 3" in running.ask("error: the kiln is hot").answer and not running.index.damage


def test_a_rollback_copy_is_private_and_loses_the_secrets_of_its_fixes(current):
    with closing(sqlite3.connect(current / "records.sqlite")) as db, db:
        db.execute("UPDATE fixes SET text = 'Run mysql -pQu0kka9x7'")
        db.execute("UPDATE meta SET value = 3 WHERE key = 'rules'")
    with adding(FORMAT_3):
        Library.open(current).close()
    copy = current / "format-2/records.sqlite"
    assert b"Qu0kka9x7" not in copy.read_bytes() and b"Run mysql" in copy.read_bytes()
    copy.chmod(0o644)
    with adding(FORMAT_3):
        Library.open(current).close()
    assert not copy.stat().st_mode & 0o007


def test_a_login_that_the_last_release_had_begun_to_erase_is_erased(index):
    shutil.unpack_archive(FIXTURES / "format-2.zip", index)
    with closing(sqlite3.connect(index / "records.sqlite", isolation_level=None)) as db:
        migrations.allow_writes(db)
        db.execute("PRAGMA secure_delete = OFF")
        for state in (["ops:swordfish@"] * 9000, {"location": "http://mirror", "unscrubbed": 1}):
            db.execute("REPLACE INTO meta VALUES ('sync', ?)", [json.dumps(state)])
    assert b"swordfish" in (index / "records.sqlite").read_bytes()
    with Library.open(index) as library:
        assert library.reader.setting("sync") == {"location": "http://mirror"}
    assert not any(b"swordfish" in file.read_bytes() for file in index.glob("records.*"))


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
    assert again.ask("error: the kettle boiled dry").matches[0].id == "kettle"
