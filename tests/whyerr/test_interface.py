"""`import whyerr`, as a program of someone else's uses it."""

import ast
import os
import re
import shutil
import subprocess
import sys

import pytest

import whyerr
from tests.support import ROOT, environment, many, write_lines


def python(folder, script):
    return subprocess.run(
        [sys.executable, "-c", script],
        cwd=folder,
        capture_output=True,
        text=True,
        env=environment(),
    )


def test_the_manuals_example_runs_beside_an_api_package_of_ones_own(tmp_path, encoder):
    shutil.copytree(ROOT / "tests/fixtures/cases/team", tmp_path / "runbooks")
    (tmp_path / "api").mkdir()
    (tmp_path / "api/__init__.py").write_text("raise SystemExit('not whyerr’s')")
    (tmp_path / "index").mkdir()  # A plain folder hides nothing.
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.S)[1]
    done = python(tmp_path, example)
    assert done.stdout.startswith("Ledger closed early payments ['Reopen with"), done.stderr


@pytest.mark.parametrize("name", ["rag.py", "index/__init__.py"])
def test_a_module_that_hides_ours_is_named(tmp_path, name):
    (file := tmp_path / name).parent.mkdir(exist_ok=True)
    file.touch()
    done = python(tmp_path, "import whyerr; whyerr.open('x')")
    assert str(file.resolve()) in done.stderr and "HTTP" in done.stderr


def test_importing_loads_nothing_else(tmp_path):
    done = python(tmp_path, "import sys, whyerr; print(*sys.modules)")
    assert "whyerr" in done.stdout.split()
    assert not {"numpy", "pydantic", "index", "rag"} & set(done.stdout.split())


def test_opening_adds_nothing_and_adding_is_seen_at_once(index, tmp_path, encoder):
    rows = many(2)
    with whyerr.open(os.fspath(index)) as library:
        assert library.ask(rows[0]["errorMessage"]).verdict == "no-match"
        file = write_lines(tmp_path / "r.jsonl", [*rows, {"repo": "a/b"}])
        with pytest.raises(whyerr.WhyerrError, match=r"r\.jsonl:3: errorMessage"):
            library.add(file)
        assert library.reader.lookup.counts() == (2, 2)
        assert library.ask(rows[0]["errorMessage"], limit=1).matches[0].id == rows[0]["id"]
        assert library.remove(rows[0]["id"], "other") == [rows[0]["id"]]
        assert library.record(rows[0]["id"]) is None
        with pytest.raises(whyerr.WhyerrError, match="limit"):
            library.ask("x", limit=0)


@pytest.mark.parametrize(
    ("fields", "source"),
    [
        ({"analyzedSha": "a" * 40, "filePath": "a.py"}, "added"),
        ({"analyzedAt": "2026-01-01T00:00:00Z", "source": "errlookup"}, "added"),
        ({"analyzedAt": "2026-01-01T00:00:00Z", "slug": "kettle"}, "errlookup"),
    ],
)
def test_only_errlookups_records_are_credited_to_it(index, tmp_path, fields, source):
    row = {"repo": "a/b", "errorMessage": "the kettle boiled dry", "solutions": ["Fill it."]}
    with whyerr.open(index) as library:
        library.add(write_lines(tmp_path / "r", [row | fields]), embed=False)
        answer = library.ask("error: the kettle boiled dry")
    assert answer.matches[0].source == source
    assert ("ErrLookup" in answer.answer) == (source == "errlookup")


def test_nothing_reaches_past_the_library_or_the_index():
    """What import-linter can't see: an attribute, and SQL in a string."""
    sql = re.compile(r"\b(?:SELECT .* FROM|INSERT INTO|DELETE FROM|UPDATE \w+ SET|PRAGMA) ")
    for package in ("api", "whyerr", "rag", "index"):
        for file in set((ROOT / package).rglob("*.py")) - set((ROOT / "index/store").rglob("*")):
            for node in ast.walk(ast.parse(file.read_text())):
                if isinstance(node, ast.Attribute) and package != "index":
                    assert node.attr not in ("store", "db"), file
                if (
                    isinstance(node, ast.Attribute)
                    and package == "api"
                    and "runtime" not in file.parts
                ):
                    assert node.attr not in ("writer", "engine"), file
                if isinstance(node, ast.Constant) and isinstance(node.value, str):
                    assert not sql.search(node.value), file
