"""What a mistyped option or a stray variable must not do."""

import json
import subprocess

import pytest
from click.testing import CliRunner

from api.cli import cli
from index.provenance import ADDED
from tests.support import WHYERR, both_stores, environment, record, serving, whyerr
from whyerr.library import Library

READERS = [
    ["status"],
    ["export"],
    ["gaps"],
    ["embed"],
    ["show", "x"],
    ["remove", "x"],
    ["backup", "copy"],
    ["fix", "--delete", "x"],
    ["fix", "--edit", "x", "--text", "y"],
    ["fix", "--about", "x", "--text", "y"],
]


def call(index, *words, **env):
    return CliRunner().invoke(cli, [*map(str, words), "--index", str(index)], env=env)


@both_stores
def test_a_reader_makes_no_index(index, store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for words in READERS:
        assert "There is no index" in str(call(index, *words).exception), words
    assert "There is no index" in whyerr(index, "export", status=1).stderr
    assert not list(tmp_path.iterdir()) and not Library.if_there(index, store)


def test_the_environment_never_says_what_is_stored(index, tmp_path):
    (folder := tmp_path / "shop").mkdir()
    (folder / "errors.csv").write_text("Error,Fix\nthe kiln overheated,Cool it\n")
    (folder / "kiln.py").write_text("raise ValueError('the glaze has cracked')\n")
    env = {"WHYERR_REPO": "other/project", "WHYERR_DRY_RUN": "1", "WHYERR_MAP": "solutions=Error"}
    env |= {"WHYERR_HANDBOOK": "1", "WHYERR_ABOUT": "x", "WHYERR_TEXT": "x", "WHYERR_NO_EMBED": "1"}
    assert call(index, "add", folder / "errors.csv", **env).exit_code == 0
    assert call(index, "scan", folder, **env).exit_code == 0
    whyerr(index, "fix", "--text", "Wait.", stdin=b"ERROR the clay is still wet", env=env)
    records = [json.loads(line) for line in call(index, "export").stdout.splitlines()]
    assert sorted((r["repo"], r.get("solutions", [])) for r in records) == [
        ("shop", []),
        ("shop", ["Cool it"]),
        ("team", []),
    ]


def test_serve_starts_beside_a_kubernetes_service_of_its_name(index):
    def port(value):
        command = cli.get_command(None, "serve")
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("WHYERR_PORT", value)
            return command.make_context("serve", []).params["port"]

    assert (port("tcp://10.96.0.7:80"), port("9000")) == (8000, 9000)


@pytest.mark.parametrize("key", [{}, {"WHYERR_API_KEY": ""}, {"WHYERR_API_KEY": " \n"}])
@pytest.mark.parametrize(
    "words",
    [
        ["--host", "0.0.0.0"],
        ["--host", "::"],
        ["--host", ""],
        ["--host", "127.example.com"],
        ["--allowed-host", "why.example.com"],
        ["--host", "0.0.0.0", "--write-key", "w"],
    ],
)
def test_a_server_is_not_published_without_a_key(index, words, key):
    refused = call(index, "serve", "--port", "0", *words, **key)
    assert refused.exit_code == 2 and not index.exists()
    assert "WHYERR_API_KEY" in refused.stderr and "--no-auth" in refused.stderr


def test_a_key_from_a_file_may_end_in_a_newline(index, encoder):
    options = ["--no-handbook", "--allowed-host", "why.example.com"]
    with serving(index, *options, WHYERR_API_KEY="sesame\n") as server:
        assert server.get("/api/repos").status_code == 401
        assert server.get("/api/repos", headers={"Authorization": "Bearer sesame"}).is_success


@pytest.mark.parametrize(
    "line",
    [
        "run -- echo hi >/dev/full",
        "run -- seq 200000 >/dev/full",
        "run -- echo hi >&-",
        "run -- sh -c 'echo hi >&2' 2>/dev/full",
        "export >/dev/full",
        "status --json >/dev/full",
    ],
)
def test_lost_output_is_a_failure(index, line):
    Library.open(index).writer.add([record("the kiln overheated")], ADDED)
    env = environment(WHYERR_INDEX=str(index))
    done = subprocess.run(f"{WHYERR} {line}", shell=True, env=env, capture_output=True, text=True)
    assert done.returncode == 1 and "Exception" not in done.stderr
    assert done.stderr or "2>" in line
