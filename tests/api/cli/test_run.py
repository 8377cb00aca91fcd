"""`whyerr run`, and `whyerr ask` with a long log."""

import fcntl
import gzip
import json
import os
import select
import shlex
import signal
import sqlite3
import subprocess
import sys
import termios
from contextlib import closing, contextmanager

import pytest
from click.testing import CliRunner

from api.cli import cli
from api.cli.terminal import print_blocks
from index.provenance import ADDED
from rag.model import Block
from tests.support import CHAIN, RPC, WHYERR, environment, record, until
from whyerr.library import Library

PYTHON = [sys.executable, "-c"]
SECRET = "hunter2-open-sesame"


@pytest.fixture(scope="module")
def seeded(tmp_path_factory, encoder):
    library = Library.open(tmp_path_factory.mktemp("run"), encoder=encoder)
    library.prepare(handbook=False)
    library.writer.add(
        [record("login refused for {user} with password={given}", solutions=["Reset it."])], ADDED
    )
    library.embed()
    return library.index.folder


def line(index, *command):
    return [WHYERR, "run", "--no-handbook", "--index", str(index), "--", *command]


def run(index, *command, stdin=b"", **env):
    return subprocess.run(
        line(index, *command), input=stdin, capture_output=True, env=environment(**env), timeout=120
    )


def test_success_passes_everything_on_and_loads_nothing(index):
    script = 'cat; printf "b\\377" >&2; printf "%s" "$1"'
    done = run(index, "sh", "-c", script, "sh", "--index", stdin=b"a\r\n\0")
    assert (done.returncode, done.stdout, done.stderr) == (0, b"a\r\n\0--index", b"b\xff")
    imports = run(index, "true", PYTHONPROFILEIMPORTTIME="1").stderr
    assert b"click" in imports and b"pydantic" not in imports and not index.exists()


def test_each_failure_is_explained_and_the_summary_is_masked(seeded, tmp_path):
    summary = tmp_path / "summary.md"
    summary.write_text("earlier\n")
    script = (
        f"print('$ one'); print({CHAIN!r}); print(('chatter ' * 9 + '\\n') * 60_000); print('$ two')\n"
        f"print('ERROR login refused for ann with password={SECRET}\\n' * 3); exit(3)"
    )
    done = run(seeded, *PYTHON, script, GITHUB_STEP_SUMMARY=str(summary))
    assert done.returncode == 3 and done.stdout.endswith(SECRET.encode() + b"\n\n")
    written = summary.read_text()
    for text in (done.stderr.decode(), written):
        assert "2 failures" in text and "Line 60005, 3 times" in text
        assert "keyframe" in text.partition("Failure 1,")[2] and "Reset it." in text
    assert f"`{SECRET}`" in done.stderr.decode()
    assert written.startswith("earlier\n") and "hunter2" not in written


def test_a_summary_stays_within_githubs_limit_and_a_signal_is_passed_on(seeded, tmp_path):
    summary = tmp_path / "summary.md"
    summary.write_bytes(b"x" * (2**20 - 250))
    done = run(seeded, "sh", "-c", "kill -SEGV $$", GITHUB_STEP_SUMMARY=str(summary))
    assert done.returncode == -signal.SIGSEGV and b"no room" in done.stderr
    assert summary.stat().st_size <= 2**20 and "Segmentation fault" in summary.read_text()


def test_a_damaged_index_leaves_the_status(index):
    index.mkdir()
    (index / "records.sqlite").write_bytes(b"rubbish" * 999)
    done = run(index, "sh", "-c", "echo oops; exit 7")
    assert done.returncode == 7 and b"damaged" in done.stderr and b"Traceback" not in done.stderr


def test_a_command_that_cannot_start(tmp_path):
    (file := tmp_path / "file").touch()
    missing, unfit = run(file, "no-such-program"), run(file, str(file))
    assert missing.returncode == 127 and b"command not found" in missing.stderr
    assert unfit.returncode == 126 and b"Permission denied" in unfit.stderr


def test_a_background_child_neither_holds_it_up_nor_dies(index, tmp_path):
    go, done = tmp_path / "go", tmp_path / "done"
    script = f"(until [ -e {go} ]; do sleep 0.05; echo more; done; echo last; touch {done}) &"
    try:
        assert run(index, "sh", "-c", script).returncode == 0
    finally:
        go.touch()
    until(done.exists)


def test_a_background_childs_output_reaches_a_script_that_goes_on(index, tmp_path):
    child = f"(until [ -e {tmp_path}/go ]; do sleep 0.05; done; echo late) &"
    script = f"{shlex.join(line(index, 'sh', '-c', child))}; touch {tmp_path}/go; read _"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(script, shell=True, **pipes) as process:
        assert select.select([process.stdout], [], [], 30)[0]
        assert process.stdout.readline() == b"late\n"


def test_a_reader_that_leaves_ends_the_command(index):
    with subprocess.Popen(line(index, "yes"), stdout=subprocess.PIPE) as process:
        process.stdout.read(10)
        process.stdout.close()
        assert process.wait(60) == -signal.SIGPIPE


def as_from_a_shell():
    if os.isatty(0):
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_arrives_once(index, send):
    script = (
        "import signal as s; both = {s.SIGINT, s.SIGUSR1}; s.pthread_sigmask(s.SIG_BLOCK, both)\n"
        "print(flush=True)\n"
        "while s.sigwait(both) == s.SIGINT: print('interrupted', flush=True)\n"
        "exit(9)"
    )
    with subprocess.Popen(
        line(index, *PYTHON, script),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
        preexec_fn=as_from_a_shell,
    ) as process:
        process.stdout.readline()
        send(process.pid, signal.SIGINT)
        assert process.stdout.readline() == b"interrupted\n"
        process.send_signal(signal.SIGUSR1)
        assert process.stdout.read() == b"" and process.wait() == 9


@contextmanager
def terminal(command, **streams):
    ours, theirs = os.openpty()
    termios.tcsetwinsize(ours, (31, 97))
    modes, shown = termios.tcgetattr(ours), bytearray()

    def expect(text):
        while text not in shown:
            assert select.select([ours], [], [], 60)[0], shown
            shown.extend(os.read(ours, 999))

    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs} | streams
    process = subprocess.Popen(
        command, **streams, start_new_session=True, preexec_fn=as_from_a_shell
    )
    try:
        yield process, ours, expect
        assert termios.tcgetattr(ours) == modes
    finally:
        process.kill()
        os.close(ours)
        os.close(theirs)


def test_in_a_terminal_the_command_has_one(index):
    script = (
        "import os, signal, time\n"
        "size = lambda *_: os.write(1, b'%dx%d\\n' % tuple(os.get_terminal_size()))\n"
        "signal.signal(signal.SIGWINCH, size); size()\n"
        "print(open('/dev/tty').readline().upper(), [*map(os.isatty, range(3))]); time.sleep(60)"
    )
    with terminal(line(index, *PYTHON, script)) as (process, screen, expect):
        expect(b"97x31\r")
        termios.tcsetwinsize(screen, (20, 60))
        expect(b"60x20\r\n")
        os.write(screen, b"typed\r")
        expect(b"TYPED\r\n [True, True, True]\r\n")
        os.write(screen, b"\x03")
        expect(b"KeyboardInterrupt")
        assert process.wait(60) == -signal.SIGINT and not index.exists()


def test_only_the_streams_that_are_terminals_look_like_one(index):
    script = "import os; print([*map(os.isatty, range(3))], input())"
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with terminal(line(index, *PYTHON, script), **pipes) as (process, _, expect):
        assert process.communicate(b"piped\n") == (None, b"")
        expect(b"[False, True, False] piped\r\n")


def ask(index, *arguments, stdin=None):
    return CliRunner().invoke(cli, ["ask", "--index", str(index), *arguments], input=stdin)


ROUTINE = "2026-03-01T09:00:00Z ERROR retry 1 has failed\r\n" * 15_000
LONG_LOG = f"{ROUTINE}{CHAIN}\r\n{ROUTINE}"


def test_a_long_log_is_read_gzipped_and_in_utf_16(seeded):
    packed = gzip.compress(LONG_LOG.encode("utf-16"), 1)
    answer = json.loads(ask(seeded, "--json", stdin=packed).stdout)
    assert [(f["line"], f["count"]) for f in answer["failures"]] == [(1, 30_000), (15_001, 1)]
    assert "Line 1, 30000 times" in answer["answer"] and answer["verdict"] == "answered"
    cut_off = ask(seeded, "--failure", "1", stdin=packed[:-500])
    assert "Failure 1, at line 1" in cut_off.stdout and "Line 15001" in cut_off.stdout
    assert "cut off" in cut_off.stderr and "--failure N, from 1 to" in cut_off.stderr


def test_the_fields_of_a_question(seeded):
    assert RPC in ask(seeded, "--about", RPC).stdout
    guessed = ask(seeded, "why won't it let me in?", "--likely-message", "login refused for ann")
    assert "guessed message" in guessed.stdout
    beyond = ask(seeded, CHAIN, "--failure", "2")
    assert beyond.exit_code == 2 and "number 1" in beyond.stderr
    assert "1 MB" in str(ask(seeded, LONG_LOG).exception)


def test_ask_says_that_it_waits_for_a_writer(index, encoder):
    Library.open(index).close()
    command = [WHYERR, "ask", "--no-handbook", "--index", index, CHAIN]
    with closing(sqlite3.connect(index / "records.sqlite")) as writer:
        writer.execute("BEGIN IMMEDIATE")
        with subprocess.Popen(command, stderr=subprocess.PIPE, env=environment()) as process:
            try:
                assert b"writing" in process.stderr.readline()
            finally:
                process.kill()


def test_code_under_its_step_has_no_mark_of_its_own(capsys):
    step = Block(kind="step", text="Run:", citation=1)
    print_blocks([step, *(Block(kind="code", text="make", citation=n) for n in (1, 2))])
    assert capsys.readouterr().out == "1. Run: [1]\n    make\n    make\n    [2]\n"
