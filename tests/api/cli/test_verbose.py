"""The debug log: what it tells, and what it must never hold."""

import re
import subprocess

import pytest
from click.testing import CliRunner

from api.cli import COMMANDS, cli
from tests.api.chat.chatting import completion
from tests.support import WHYERR, environment, loopback, serving, until, whyerr

PASTE = "ERROR kiln zanzibar overheated with password=hunter2x9"
PRIVATE = re.compile("zanzibar|hunter2|sesame")


@pytest.fixture(scope="module")
def kilns(tmp_path_factory, encoder):
    """An index of one table. It comes with the log of adding that."""
    folder = tmp_path_factory.mktemp("verbose")
    (table := folder / "kilns.csv").write_text(
        "Error,Fix\nkiln {name} overheated with password={given},export DB_PASSWORD=hunter2x9\n"
    )
    return folder / "index", whyerr(folder / "index", "add", table, "--verbose").stderr


def test_every_command_takes_it_once():
    for command in [*COMMANDS, *COMMANDS]:
        assert CliRunner().invoke(cli, [command, "--help"]).output.count("--verbose") == 1


def test_add_names_its_files_and_times_its_steps(kilns):
    _, log = kilns
    assert re.search(r"Read table:\S+/kilns.csv: 1 records", log)
    assert re.search(r"Embedding took \d+ ms", log) and not PRIVATE.search(log)


def test_ask_logs_its_stages_and_candidates_and_answers_the_same(kilns):
    index, _ = kilns
    quiet = whyerr(index, "ask", PASTE, env={"WHYERR_VERBOSE": "0"})
    line = [WHYERR, "--verbose", "ask", "--index", index, PASTE]
    done = subprocess.run(line, env=environment(), capture_output=True, text=True)
    assert (done.stdout, quiet.stderr) == (quiet.stdout, "")
    for told in (r"whyerr \d", re.escape(str(index)), "Model ", r"Stage rank took \d+ ms"):
        assert len(re.findall(told, done.stderr)) == 1, told
    assert re.search(r"Match (\w+): 0\.\d{3}", done.stderr)[1] in done.stdout
    assert not PRIVATE.search(done.stderr)


def test_an_error_gets_its_traceback_without_messages(index):
    with loopback(lambda _: (404, {}, b"")) as server:  # For a port that is then closed.
        store = f"postgresql://me:sesame@127.0.0.1:{server.server_port}/x?connect_timeout=1"
    env = {"WHYERR_VERBOSE": "yes", "WHYERR_STORE": store}
    log = whyerr(index, "status", status=1, env=env).stderr
    assert re.search(r'raised at:\n  File ".*", line \d+', log) and "Caused by" in log
    assert not PRIVATE.search(log)


def test_run_logs_no_command_and_does_not_pass_it_on(kilns):
    script = f'echo "{PASTE}, verbose: [$WHYERR_VERBOSE]"; exit 3'
    done = whyerr(kilns[0], "run", "--verbose", "--", "sh", "-c", script, status=3)
    assert "verbose: []" in done.stdout
    log = "\n".join(re.findall("^debug .*", done.stderr, re.MULTILINE))
    assert "Match " in log and not PRIVATE.search(log)


def test_a_servers_workers_log_requests_without_their_texts_or_keys(kilns):
    keys = {"WHYERR_API_KEY": "sesame-1", "WHYERR_LLM_KEY": "sesame-2"}
    key = {"Authorization": "Bearer sesame-1"}
    with loopback(lambda _: completion("Cool zanzibar [1].")) as llm:
        options = ["--verbose", "--llm-url", f"{llm.url}/sesame-3", "--llm-model", "m"]
        with serving(kilns[0], *options, **keys) as server:
            server.get("/api/ask", params={"q": PASTE}, headers=key).raise_for_status()
            server.get("/api/errors/zanzibar", headers=key)
            server.get("/api/repos", headers={"Authorization": "Bearer sesame-wrong"})
            chat = {"messages": [{"role": "user", "content": PASTE}]}
            server.post("/v1/chat/completions", json=chat, headers=key).raise_for_status()
            until(lambda: "POST /v1/chat/completions: 200" in server.log)
    for told in ("GET /api/ask: 200", ": 404", ": 401", "POST to 127.0.0.1: 200", "Match "):
        assert told in server.log
    assert not PRIVATE.search(server.log)
