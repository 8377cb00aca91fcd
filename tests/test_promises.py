"""What a release promised: its modules and names, and its index."""

import hashlib
import importlib
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import whyerr
from index import moved
from index.catalog import Catalog
from index.store import entries, settings
from index.text import RULES_VERSION
from rag.engine import Engine
from rag.model import Question
from tests.support import KEYFRAME, RPC, WordEncoder, many, record

FIXTURES = Path(__file__).with_name("fixtures")
# All that the docs and tests of the first release import.
RELEASED = {
    "api.chat.masking": "mask",
    "api.http.app": "create_app",
    "api.service": "Service Overloaded log_failure",
    "api.settings": "Settings",
    "api.slack.app": "is_allowed_url",
    "api.slack.incoming": "plain_text",
    "index.catalog": "Catalog Lookup Snapshot",
    "index.database": "Database FORMAT_VERSION WRITER_PATIENCE_SECONDS",
    "index.encoder": "DEFAULT_MODEL",
    "index.encoder.loading": "load_encoder",
    "index.entry": "Filter full_text",
    "index.errors": "WhyerrError",
    "index.record": "Origin Record",
    "index.sources.files": "FileReader SEEDS",
    "index.sources.page": "HEADINGS read_pages",
    "index.sources.scan": "locate scan",
    "index.sources.scan.python_file": "errors_in",
    "index.sources.sync": "sync",
    "index.sources.validation": "Problem to_record",
    "index.store": "Store hash64",
    "index.template": "parse_template wording",
    "index.words": "words",
    "rag.alignment": "Text align",
    "rag.engine": "Engine",
    "rag.markdown": "code to_markdown",
    "rag.model": "Answer Block Question",
    "rag.paste": "parse",
    "rag.paste.languages": "LANGUAGES",
}


@pytest.mark.parametrize("package", ["api", "rag", "index"])
def test_every_released_name_still_imports(package):
    lines = [
        f"from {module} import {', '.join(names.split())}"
        for module, names in RELEASED.items()
        if module.startswith(package)
    ]
    subprocess.run([sys.executable, "-P", "-c", "\n".join(lines)], check=True)


def test_all_that_the_table_lists_leads_somewhere():
    for old, new in moved.MOVED.items():
        assert importlib.import_module(old) is importlib.import_module(new)
    for old, homes in moved.MOVED_NAMES.items():
        for name, home in homes.items():
            found = getattr(importlib.import_module(old), name)
            assert found is getattr(importlib.import_module(home), name)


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


def assert_answers(catalog):
    assert catalog.counts() == (4, 4)
    assert catalog.record("ours").owner == "payments"
    assert [catalog.record(id_).source for id_ in ("ours", RPC)] == ["added", "errlookup"]
    answer = Engine(catalog).ask(Question(question="stale cache after I changed the keyframes"))
    assert (answer.matches[0].id, answer.matches[0].match_type) == (KEYFRAME, "semantic")


def test_format_1_is_migrated_whole_and_names_the_way_back(old, encoder, caplog):
    _, before = contents(old)
    with caplog.at_level("INFO", "whyerr"):
        catalog = Catalog(old, encoder=encoder)
    assert_answers(catalog)
    assert contents(old) == (2, before) and contents(old / "format-1") == (1, before)
    assert f"--index {old / 'format-1'}" in caplog.text
    catalog.add([record("written by a later version")])
    assert catalog.counts() == (5, 4)


def test_a_read_only_index_of_format_1_answers_untouched(old, encoder):
    def files():
        return {f: hashlib.sha1(f.read_bytes()).digest() for f in old.rglob("*") if f.is_file()}

    before = files()
    assert_answers(Catalog(old, read_only=True, encoder=encoder))
    assert files() == before


@pytest.mark.parametrize("statements", [3, 6, 9, 20])
def test_a_migration_that_is_killed_leaves_one_format_or_the_other(old, encoder, statements):
    script = (
        "import itertools, os, pathlib, sys\n"
        "from index.catalog import Catalog\n"
        "from index.store.database import Database\n"
        "execute, count = Database.execute, itertools.count()\n"
        f"Database.execute = lambda *a: os.kill(os.getpid(), 9) if next(count) == {statements} else execute(*a)\n"
        "Catalog(pathlib.Path(sys.argv[1]))"
    )
    _, before = contents(old)
    assert subprocess.run([sys.executable, "-c", script, old]).returncode == -9
    assert contents(old) in [(1, before), (2, before)]
    assert_answers(Catalog(old, encoder=encoder))
    assert contents(old / "format-1") == (1, before)


@pytest.mark.parametrize("how", ["writable", "read-only", "uploaded"])
def test_format_2_opens_whole(index, encoder, how, request, tmp_path):
    """Never regenerate this fixture either."""
    shutil.unpack_archive(FIXTURES / "format-2.zip", index)
    if how == "uploaded":
        url = request.getfixturevalue("postgres").new_database()
        catalog = Catalog(tmp_path / "cache", encoder=encoder, store=url)
        catalog.upload(index)
    else:
        catalog = Catalog(index, encoder=encoder, read_only=how == "read-only")
    library = whyerr.Library(catalog)
    assert catalog.counts() == (7, 7)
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
        Catalog(old)
        assert older.execute(sql).fetchall() == before
        for table in ("records", "vectors", "meta"):
            with pytest.raises(sqlite3.OperationalError, match="whyerr_format_2"):
                older.execute(f"REPLACE INTO {table} SELECT * FROM {table}")


def test_a_better_rule_reaches_an_existing_index_and_keeps_unchanged_vectors(index, monkeypatch):
    encoder = WordEncoder()
    catalog = Catalog(index, encoder=encoder)
    catalog.add([record(row["errorMessage"]) for row in many(3)])
    catalog.add([record("the kettle boiled dry", id="kettle")])
    sum(catalog.embed())
    text_of = entries.full_text
    monkeypatch.setattr(entries, "full_text", lambda r: text_of(r) + "!" * (r.id == "kettle"))
    monkeypatch.setattr(entries, "language_of", lambda path: "zig")
    assert Catalog(index).counts() == (4, 4)  # Not until the version is raised.
    monkeypatch.setattr(settings, "RULES_VERSION", RULES_VERSION + 1)
    again = Catalog(index, encoder=encoder)
    assert again.counts() == (4, 3)
    assert {entry.language for entry in again.lookup.entries_after(0)} == {"zig"}
    with whyerr.Library(again) as library:
        assert library.ask("error: the kettle boiled dry").matches[0].id == "kettle"
