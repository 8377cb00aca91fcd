"""Secrets in what is read, and in what an earlier whyerr has stored."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from click.testing import CliRunner

from api.cli import cli
from index.provenance import ADDED, Kind, Provenance
from index.record import TeamFix
from index.store import changes
from tests.support import ROOT, WordEncoder, both_stores, many, record, until, write_lines
from whyerr.library import Library

KEY, PASSWORD, CONSTANT = "q7Lm2Xc9Vt0RbN4eHs1KpYw6", "wint3rgarden", "f0rty7wombats"
RUNBOOK = f"""# The ledger is closed

## Symptom
```
LedgerError: ledger shard is sealed against postings
```
## Fix
1. Run `mysql -u ops -p{PASSWORD} ledger`.
2. Then `git reset --hard 3f2a9c1d4e5b6a7980a1b2c3d4e5f60718293a4b`.

| Host | Password |
|---|---|
| db1 | Tabl3{PASSWORD[::-1]} |
"""
PROJECT = {
    "docs/ledger.md": RUNBOOK,
    "pay.py": f'API_KEY = "{KEY}"\nif given != "{KEY}":\n    raise ValueError("the gateway refused us")\n',
    "far.py": f'PASSWORD = "{CONSTANT}"\n{"pass" + chr(10) * 30}raise ValueError("cannot sign in by " + PASSWORD)\n',
    "far.js": f'const password = "{CONSTANT}";{chr(10) * 30}throw new Error("cannot dial out by " + password);\n',
    "pem.py": 'PEM = """-----BEGIN PRIVATE KEY-----\n'
    + f"/AAAA{KEY}{KEY}\n" * 12
    + '-----END PRIVATE KEY-----"""\nraise ValueError("the signer is not ready")\n',
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def traces(folder):
    held = b"".join(file.read_bytes() for file in folder.rglob("*") if file.is_file()).lower()
    return [s for s in (KEY, PASSWORD, PASSWORD[::-1], CONSTANT) if s.lower().encode() in held]


def run(index, *words):
    done = CliRunner().invoke(cli, [*map(str, words), "--index", str(index)])
    assert done.exit_code == 0, done.output
    return done.output


def test_learn_masks_what_it_reads_and_says_how_many(index, tmp_path):
    said = run(index, "learn", write(tmp_path / "shop", PROJECT), "--no-embed", "--no-handbook")
    assert "Secrets masked: 4." in said and not traces(index)
    by_file = {
        Path(r["filePath"]).name: r for r in map(json.loads, run(index, "export").splitlines())
    }
    assert by_file["pay.py"]["sourceCode"].startswith(
        'API_KEY = "[masked]"\nif given != "[masked]":'
    )
    assert by_file["far.py"]["errorMessage"] == "cannot sign in by {PASSWORD}"
    assert by_file["far.js"]["errorMessage"] == "cannot dial out by {password}"
    pem = by_file["pem.py"]
    assert "raise" in pem["sourceCode"].split("\n")[pem["lineNumber"] - pem["sourceCodeStart"]]
    steps = by_file["ledger.md"]["solutions"]
    assert "`mysql -u ops -p[masked] ledger`" in steps[0] and "--hard 3f2a9c1d" in steps[1]


def test_every_reader_masks_and_reading_again_changes_nothing(index, tmp_path):
    row = {"repo": "a/b", "errorMessage": "kiln is cold", "login": {"password": PASSWORD}}
    table = f"Error,Fix\nno login with password={PASSWORD},export API_KEY={KEY}\n"
    folder = write(tmp_path / "ops", {"ledger.md": RUNBOOK, "errors.csv": table})
    write_lines(folder / "more.jsonl", [row])
    assert PASSWORD not in run(index, "add", folder, "--dry-run")
    assert "3 added. Secrets masked: 5." in run(index, "add", folder, "--no-embed")
    assert "Records: 3 unchanged." in run(index, "add", folder, "--no-embed")
    assert not traces(index)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", f"## Error: invalid token={KEY} for the uploader\nFix: renew it."),
        (
            "a.html",
            f"<h1>Error: upload is refused</h1><h2>Fix</h2><dl><dt>API token<dd>X{PASSWORD}</dl>",
        ),
        ("a.md", f"# Error: upload is refused\n## Fix\nRenew it.\n## Password\n`{PASSWORD}`\n"),
        ("a.csv", f"Error,Fix,Password\nupload is refused,Renew it.,{PASSWORD}\n"),
    ],
)
def test_no_other_spelling_of_a_secret_is_left(index, tmp_path, name, text):
    folder = write(tmp_path / "ops", {name: text})
    said = run(index, "add", folder, "--no-embed", "--link-base", "https://wiki.example.com")
    assert "1 added. Secrets masked: 1." in said and not traces(index)


def test_a_published_record_is_kept_as_it_is(library):
    library.writer.add(
        [record("no", id="x", exampleFix="connect(password='hunter2x')")], Provenance(Kind.SYNCED)
    )
    assert "hunter2x" in library.reader.record("x").example_fix


def test_add_honours_gitignore_unless_a_file_is_named(library, tmp_path):
    def page(name):
        return RUNBOOK.replace("ledger shard", name)

    names = ["kept.md", "a.local.md", "private/b.md", "sub/c.md", "sub/d.md", "named/e.md"]
    folder = write(tmp_path / "repo/docs", {name: page(name) for name in names})
    (tmp_path / "repo/.git").mkdir()

    def held():
        return {Path(json.loads(line)["filePath"]).name for line in library.reader.export()}

    library.add(folder)
    assert len(held()) == 6
    write(tmp_path / "repo", {".gitignore": "*.local.md\r\nprivate/\r\nnamed\r\n"})
    write(
        folder, {"sub/.gitignore": "*.md\n!d.md\n", "private/errors.csv": "Error,Fix\nx y z,Go\n"}
    )
    library.add(folder / "named")
    library.add(folder)
    assert held() == {"kept.md", "d.md", "e.md"}
    library.add(folder / "a.local.md")
    library.add(folder)
    assert held() == {"kept.md", "d.md", "e.md", "a.local.md"}


@pytest.fixture
def old(index, store, monkeypatch):
    """An index as a whyerr that masked nothing left it."""
    with monkeypatch.context() as patch:
        patch.setattr(changes, "masked", lambda record: (record, set()))
        with Library.open(index, encoder=WordEncoder(), store=store) as library:
            source = f'API_KEY = "{KEY}"\nraise Refused'
            library.add_records(many(600))
            library.writer.add(
                [record("kiln refused us", id="kiln", sourceCode=source)], Provenance(Kind.SCAN)
            )
            library.writer.add(
                [record("kiln refused us", id="kiln", solutions=[f"mysql -p{PASSWORD}"])], ADDED
            )
            library.writer.add(
                [record(f"dial with password={CONSTANT} failed badly", id="dial")], ADDED
            )
            fix = TeamFix(id="f", text=f"Run sshpass -p {PASSWORD} ssh kiln", at="2026-01-01")
            library.writer.team.add_fix(library.reader.record("kiln"), fix)
            library.vote("kiln", True, fix_id="f")
            library.writer.team.count_gaps({f"redis-cli -a {PASSWORD} said no": 2})
            library.embed()
            library.index.store.set_setting("rules", 3)
    assert len(traces(index)) == 3
    return index


def assert_shows_no_secret(library):
    kiln = library.record("kiln")
    assert kiln.solutions == ["mysql -p[masked]"]
    assert kiln.team_fixes[0].text == "Run sshpass -p [masked] ssh kiln"
    assert library.votes("kiln").fixes["f"].helpful == 1
    assert [(gap.message, gap.count) for gap in library.gaps()] == [
        ("redis-cli -a {secret} said no", 2)
    ]
    answers = [library.ask(text) for text in ("kiln refused us", "dial with password failed badly")]
    assert [answer.matches[0].id for answer in answers] == ["kiln", "dial"]
    shown = "".join([*library.reader.export(), *(answer.model_dump_json() for answer in answers)])
    assert PASSWORD not in shown and CONSTANT not in shown


@both_stores
def test_an_older_index_is_cleaned_as_it_opens(old, store, caplog):
    with Library.open(old, encoder=WordEncoder(), store=store) as library:
        assert "Secrets masked in the index: 5." in caplog.text
        until(lambda: (store and not library.index.refresh()) or not traces(old))
        assert_shows_no_secret(library)
        assert library.reader.lookup.counts() == (602, 600)


def test_one_that_is_only_read_shows_none_and_its_backup_has_none(old, tmp_path):
    with Library.open(old, encoder=WordEncoder(), read_only=True) as library:
        assert_shows_no_secret(library)
        library.writer.back_up(tmp_path / "copy")
    assert traces(old) and not traces(tmp_path / "copy")


def test_the_way_back_to_format_1_is_cleaned_too(index):
    shutil.unpack_archive(ROOT / "tests/fixtures/format-1.zip", index)
    with closing(sqlite3.connect(index / "records.sqlite")) as db, db:
        change = "json_set(json, '$.exampleFix', ?)"
        db.execute(f"UPDATE records SET json = {change} WHERE id = 'ours'", [f"API_KEY={KEY}"])
    assert Library.open(index).reader.record("ours").example_fix == "API_KEY=[masked]"
    assert (index / "format-1/records.sqlite").exists() and not traces(index)
