"""Every command on both stores, and the ways from one to the other."""

import json
import shutil
import sqlite3
import sys
from contextlib import closing

import pytest
from click.testing import CliRunner

import whyerr as package
from api.cli import COMMANDS, cli
from index.errors import WhyerrError
from tests.support import ROOT, RPC, SEED_FILES, WordEncoder, both_stores, many, whyerr, write_lines
from whyerr.library import Library

PASTE = "ERROR flange 7 came loose in the hopper"


def run(index, command, *arguments, stdin=""):
    line = [command, "--index", str(index), *map(str, arguments)]
    done = CliRunner().invoke(cli, line, input=stdin, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_takes_a_store(command):
    assert "--store URL" in CliRunner().invoke(cli, [command, "--help"]).output


@both_stores
def test_the_commands_do_the_same_on_both(index, store, tmp_path, encoder):
    def command(*arguments, **more):
        if store:  # Each is then a new node.
            shutil.rmtree(index, ignore_errors=True)
        return run(index, *arguments, **more)

    rows, project = many(3), tmp_path / "project"
    project.mkdir()
    (project / "kiln.py").write_text(
        'def fire():\n    raise OSError("the kiln is too hot to open")\n'
    )
    assert "Nothing was changed" in command("learn", project, "--dry-run")
    assert "3 added" in command("add", write_lines(tmp_path / "rows.jsonl", rows), "--no-embed")
    assert "1 added" in command("learn", project, "--no-handbook", "--no-embed")
    assert "No records changed" in command("learn", project, "--no-handbook", "--no-embed")
    assert "scanned: 1" in command("scan", project, "--no-embed")
    command("fix", "--text", "Tighten it.", stdin=PASTE)
    assert "1 removed" in command("remove", rows[0]["id"])
    assert "4 of 4 records are embedded" in command("embed")
    assert rows[1]["errorMessage"] in command("show", rows[1]["id"])
    assert "Tighten it." in command("ask", PASTE)
    assert "No gaps" in command("gaps")
    assert json.loads(command("status", "--json"))["revision"] == encoder.revision
    failing = [sys.executable, "-c", f"exit({PASTE!r})"]
    assert "Tighten it." in whyerr(index, "run", "--", *failing, status=1).stderr
    command("backup", tmp_path / "backup")
    plain = Library.open(tmp_path / "backup", read_only=True)
    assert list(plain.reader.export()) == command(
        "export"
    ).splitlines() and plain.reader.lookup.counts() == (4, 4)


def test_an_index_moves_into_postgresql_and_out_again(tmp_path, postgres):
    url, own = postgres.new_database(), tmp_path / "own"
    with Library.open(own, encoder=WordEncoder()) as library:
        library.add(write_lines(tmp_path / "rows.jsonl", many(600)))
        saved = library.fix("Tighten it.", error=PASTE)
        library.vote(saved.record_id, True, fix_id=saved.id)
        library.writer.team.count_gaps({"the kiln is too hot": 2})
        exported = list(library.reader.export())
    early = Library.open(tmp_path / "early", store=url, encoder=WordEncoder())
    early.prepare(handbook=False)  # A node that was started first has seeded the store.
    early.vote(RPC, True)
    early.writer.team.count_gaps({"the kiln is too hot": 1, "the hopper is empty": 1})

    said = run(tmp_path / "cache", "upload", own, "--store", url)
    assert "601 records, of which 601 are embedded" in said
    run(tmp_path / "cache", "backup", tmp_path / "back", "--store", url)
    back = Library.open(tmp_path / "back", encoder=WordEncoder())
    for copy in (early, back):
        assert "Tighten it." in copy.ask(PASTE).answer
        assert not copy.index.is_ahead_of_store
        assert list(copy.reader.export()) == exported and copy.reader.lookup.counts() == (601, 601)
        assert copy.votes(saved.record_id).fixes[saved.id].helpful == 1
        assert [gap.count for gap in copy.gaps()] == [2, 1]
        copy.fix("Or weld it.", about=saved.record_id)
    with pytest.raises(WhyerrError, match="already has records"):
        run(tmp_path / "cache", "upload", own, "--store", url)
    assert "Or weld it." in early.ask(PASTE).answer
    early.add(*SEED_FILES)
    assert early.votes(RPC).helpful == 1


def test_only_a_rescue_fills_a_database_that_was_emptied(tmp_path, postgres):
    url, cache, new = postgres.new_database(), tmp_path / "cache", tmp_path / "new"
    with package.open(cache, store=url) as library:
        saved = library.fix("Tighten it.", error=PASTE)
    postgres.empty(url)
    readers = [["status"], ["export"], ["gaps"], ["show", "x"], ["backup", tmp_path / "backup"]]
    for line in [*readers, ["embed"], ["remove", "x"], ["rescue"], ["rescue", "--discard"]]:
        with pytest.raises(WhyerrError, match=r"There is no (index|cache)") as raised:
            run(new, *line, "--store", url)
        assert "elete" not in str(raised.value)
    assert json.loads(run(cache, "status", "--json", "--store", url))["aheadOfStore"]
    assert "Tighten it." in run(cache, "export", "--store", url)
    assert b"whyerr_" not in postgres.dump(url) and not new.exists()

    assert "fixes 1, votes 0" in run(cache, "rescue", "--store", url)
    assert "nothing to put back" in run(cache, "rescue", "--store", url)
    assert "Tighten it." in run(new, "show", saved.record_id, "--store", url)
    assert len(list(cache.glob("copy-*"))) == 1


def test_a_node_without_a_folder_of_its_choice_is_ahead_at_a_new_address_too(
    tmp_path, postgres, monkeypatch
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    old, restored, moved, unrelated = (postgres.new_database() for _ in range(4))
    with package.open(store=old) as library:
        postgres.restore(restored, postgres.dump(old))
        saved = library.fix("Tighten it.", error=PASTE)
        postgres.restore(moved, postgres.dump(old))
    for url in (unrelated, moved, restored):
        with package.open(store=url) as library:
            assert bool(library.record(saved.record_id)) == (url != unrelated)
            assert library.index.is_ahead_of_store == (url == restored)
    assert "fixes 1" in CliRunner().invoke(cli, ["rescue", "--store", restored]).stdout
    assert b"Tighten it." in postgres.dump(restored)


@pytest.mark.parametrize("login", ["", "ops:swordfish@"])
def test_an_index_of_format_1_is_uploaded_as_it_stands(tmp_path, postgres, login):
    shutil.unpack_archive(ROOT / "tests/fixtures/format-1.zip", tmp_path / "old")
    with closing(sqlite3.connect(tmp_path / "old/records.sqlite")) as db, db:
        sync = json.dumps({"location": f"http://{login}mirror.invalid"})
        db.execute("REPLACE INTO meta VALUES ('sync', ?)", [sync])
    before, url = (tmp_path / "old/records.sqlite").read_bytes(), postgres.new_database()
    said = run(tmp_path / "cache", "upload", tmp_path / "old", "--store", url)
    assert "4 records, of which 4" in said
    assert b"mirror.invalid" in postgres.dump(url) and b"swordfish" not in postgres.dump(url)
    assert (tmp_path / "old/records.sqlite").read_bytes() == before


def test_a_store_gets_a_cache_of_its_own_and_its_password_is_in_no_file(
    tmp_path, postgres, monkeypatch
):
    url = postgres.new_database()
    for variable in ("XDG_CACHE_HOME", "XDG_DATA_HOME"):
        monkeypatch.setenv(variable, str(tmp_path / variable))
    monkeypatch.chdir(tmp_path)
    with package.open(store=url) as library:
        library.fix("Tighten it.", error=PASTE)
        assert library.index.folder.is_relative_to(tmp_path / "XDG_CACHE_HOME")
    said = CliRunner().invoke(cli, ["status", "--store", url]).output
    assert f"127.0.0.1:{postgres.port}/" in said and "s3cr3t" not in said
    for line in (["status", "--index", url], ["backup", url, "--store", url]):
        assert "--store" in str(CliRunner().invoke(cli, line).exception)
    for path in tmp_path.rglob("*"):
        assert b"s3cr3t" not in bytes(path) + (path.read_bytes() if path.is_file() else b"")
