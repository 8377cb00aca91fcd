import json
import os
import pty
import shlex
import subprocess

import pytest

from tests.support import (
    CHAIN,
    HOSTILE,
    KEYFRAME,
    RPC,
    SEED_FILES,
    WHYERR,
    environment,
    many,
    whyerr,
    write_lines,
)
from tests.unsure import KILNS, fixes_in, unsure_question
from whyerr.library import Library


def exported_ids(index):
    return {json.loads(line)["id"] for line in whyerr(index, "export").stdout.splitlines()}


def test_an_empty_index_gets_the_seeds_with_a_notice(index, encoder):
    first = whyerr(index, "ask", "what causes RPC error on …")
    assert "seed records" in first.stderr
    assert (
        first.stdout.startswith("ANSWERED") and RPC in first.stdout and "\x1b" not in first.stdout
    )
    again = whyerr(
        index,
        "ask",
        "-",
        stdin=CHAIN.encode("utf-16"),
        env={"WHYERR_JSON": "1", "WHYERR_LIMIT": "1"},
    )
    assert not again.stderr and [m["id"] for m in json.loads(again.stdout)["matches"]] == [KEYFRAME]
    status = json.loads(whyerr(index, "status", "--json").stdout)
    assert f"the handbook's {status['records'] - 3} records" in first.stderr
    assert status["embedded"] == status["records"] > 450


def test_an_index_without_the_handbook_is_told_how_to_get_it(index, encoder):
    paste = "ModuleNotFoundError: No module named 'yaml'"
    assert "--handbook" not in whyerr(index, "ask", paste, "--no-handbook").stderr
    assert json.loads(whyerr(index, "status", "--json").stdout)["embedded"] == 3
    assert "`whyerr add --handbook`" in whyerr(index, "ask", paste).stderr
    whyerr(index, "add", "--handbook")
    assert whyerr(index, "ask", paste).stdout.startswith("ANSWERED")


def test_a_terminal_gets_colours_but_no_control_sequences_of_a_record(index, tmp_path):
    whyerr(index, "add", write_lines(tmp_path / "r", [HOSTILE]), "--no-embed")
    ours, theirs = pty.openpty()
    line = [WHYERR, "ask", "gremlin invasion detected in sector \x1b[2J7", "--index", index]
    with (
        subprocess.Popen(line, stdout=theirs, env=environment(NO_COLOR="")),
        os.fdopen(ours, "rb") as screen,
    ):
        shown = b""
        while b"Source: record" not in shown:
            shown += screen.read1()
    assert b"\x1b[1m" in shown
    piped = [whyerr(index, *command).stdout for command in (["show", "hostile"], ["export"])]
    for text in (shown.decode(errors="replace"), *piped):
        assert "<script>" in text and not any(
            bad in text for bad in ("\x1b[2J", "\x1b]", "\x07", "\x9b")
        )


def test_a_candidate_is_opened_by_the_command_under_it(index, tmp_path, encoder):
    with Library.open(index, encoder=encoder) as library:
        library.add(write_lines(tmp_path / "r.jsonl", KILNS.values()), embed=False)
        second = library.ask(question := unsure_question(library)).candidates[1]
    unsure = whyerr(index, "ask", question).stdout
    assert unsure.startswith("UNSURE") and not fixes_in(unsure)
    commands = [shlex.split(line) for line in unsure.splitlines() if line.startswith("    ")]
    assert len(commands) == 3
    assert commands[1] == ["whyerr", "ask", "--about", second, "--index", str(index)]
    assert fixes_in(whyerr(index, *commands[1][1:]).stdout) == [second]


def test_bad_records_fail_the_command_but_not_the_good_ones(index, tmp_path):
    file = write_lines(tmp_path / "r.jsonl", [*many(2), {"repo": "a/b"}])
    done = whyerr(index, "add", file, tmp_path / "missing", "--no-embed", status=1)
    assert f"{file}:3: errorMessage" in done.stderr and "missing: no such file" in done.stderr
    assert "2 added" in done.stdout and exported_ids(index) == {row["id"] for row in many(2)}


def test_export_then_add_gives_the_same_index(index, tmp_path):
    whyerr(index, "add", *SEED_FILES, write_lines(tmp_path / "r", [HOSTILE]), "--no-embed")
    exported = whyerr(index, "export").stdout
    whyerr(tmp_path / "copy", "add", "/dev/stdin", "--no-embed", stdin=exported.encode())
    assert whyerr(tmp_path / "copy", "export").stdout == exported
    assert HOSTILE in map(json.loads, exported.split("\n")[:-1])


def test_show_and_remove(index, tmp_path):
    (other,) = many(1)
    whyerr(index, "add", *SEED_FILES, write_lines(tmp_path / "r", [other]), "--no-embed")
    assert "def cache_is_fresh" in whyerr(index, "show", KEYFRAME).stdout
    assert "nope" in whyerr(index, "remove", KEYFRAME, "nope", status=1).stderr
    assert KEYFRAME in whyerr(index, "show", KEYFRAME, status=1).stderr
    assert "2 removed" in whyerr(index, "remove", "--repo", "sgl-project/sglang").stdout
    assert exported_ids(index) == {other["id"]}


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ("ask", "empty"),
        ("ask x --limit 0", "--limit"),
        ("remove", "--repo"),
        ("serve --sync-every soon", "6h"),
        ("serve --llm-url x", "--llm-model"),
    ],
)
def test_wrong_usage_is_status_2_and_is_explained(index, line, says):
    assert says in whyerr(index, *line.split(), status=2).stderr.partition("Error")[2]


def test_a_question_past_the_limit_is_refused(index):
    assert "1 MB" in whyerr(index, "ask", stdin=b"x" * 1_100_000, status=1).stderr
