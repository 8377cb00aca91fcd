"""A build's log on the command line, in the GitHub Action and in the GitLab job."""

import gzip
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from index.provenance import ADDED
from tests.builds import CURL, PORT_IN_USE, TOOLS, chatter, gitlab, printed
from tests.support import ROOT, environment, loopback, record, whyerr
from whyerr.library import Library

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
ACTIONLINT = shutil.which("actionlint", path=f"{ROOT}/.tools/actionlint/bin:{os.environ['PATH']}")
UNKNOWN = "ledger: the month's totals differ"


@pytest.fixture(scope="module")
def known(tmp_path_factory, encoder):
    library = Library.open(tmp_path_factory.mktemp("builds"), encoder=encoder)
    library.writer.add([record(PORT_IN_USE.removeprefix("Error: "), solutions=["Free it."])], ADDED)
    library.embed()
    return library.index.folder


def test_a_passing_log_of_any_length_chooses_the_failure_to_explain_and_to_fix(known, tmp_path):
    names = "".join(f"unpacked {n:x}{'z' * 40}.{n % 999} ghij\n" for n in range(30_000))
    (passing := tmp_path / "passed.log.gz").write_bytes(gzip.compress(f"{CURL}\n{names}".encode()))
    log = f"{chatter(40)}{UNKNOWN}\n{CURL}\n".encode()
    asked = whyerr(known, "ask", "--no-handbook", "--json", "--passing", passing, stdin=log)
    assert [one["text"] for one in json.loads(asked.stdout)["failures"]] == [UNKNOWN]
    fixed = whyerr(known, "fix", "--text", "Rebook it.", "--passing", passing, stdin=log)
    assert UNKNOWN in fixed.stdout and "curl" not in fixed.stdout
    passing.write_text("\n")
    assert "is empty" in whyerr(known, "ask", "--passing", passing, stdin=log, status=1).stderr


def test_run_explains_a_builds_first_failure_and_those_with_a_record(known):
    script = f"cat {TOOLS}/go-test.txt; printf -- '--- FAIL: TestUp\n    up_test.go:3: {PORT_IN_USE}\n'; exit 1"
    said = whyerr(known, "run", "--no-handbook", "--", "sh", "-c", script, status=1).stderr
    headings = [line for line in said.split("\n") if line.startswith("Failure ")]
    assert headings == ["Failure 1, at line 2: FOUND", "Failure 3, at line 10: ANSWERED"]


def run_action(folder, known, **inputs):
    """Run the Action's scripts as the runner would, and return its status, log and summary."""
    values = {f"inputs.{name}": inputs.get(name, "") for name in ACTION["inputs"]}
    values |= {"inputs.index": str(known), "steps.python.outputs.python-path": sys.executable}
    outputs, summary, log = folder / "outputs", folder / "summary", ""
    summary.touch()
    for step in ACTION["runs"]["steps"]:
        if "run" not in step or ("if" in step and not values["steps.command.outputs.log"]):
            continue
        env = {name: values[text.strip("${} ")] for name, text in step["env"].items()}
        env |= {"GITHUB_OUTPUT": str(outputs), "GITHUB_STEP_SUMMARY": str(summary)}
        env |= {"GITHUB_ACTION_PATH": str(ROOT), "RUNNER_TEMP": str(folder)}
        done = subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
            env=environment(WHYERR_NO_HANDBOOK="1", **env),
            cwd=folder,
            capture_output=True,
            text=True,
        )
        log += done.stdout
        if done.returncode and not step.get("continue-on-error"):
            return done.returncode, log, summary.read_text()
        said = (line.split("=", 1) for line in outputs.read_text().splitlines())
        values |= {f"steps.command.outputs.{name}": value for name, value in said}
    return 0, log, summary.read_text()


def test_the_action_fails_as_its_command_does_and_says_why(known, tmp_path):
    secret = "hunter2-open-sesame"
    script = f"cat {TOOLS}/jest.txt | sed 's/toBe(30)/toBe(30, \"password={secret}\")/'; exit 3"
    status, log, summary = run_action(tmp_path, known, run=script)
    assert status == 3 and "Ran all test suites" in log
    assert "- Expected: `30`\n- Got: `13`" in summary and secret not in summary
    assert log.index("::stop-commands::") < log.index("Expected: `30`")


def test_the_action_names_a_silent_command_and_does_without_a_missing_log(known, tmp_path):
    status, log, summary = run_action(tmp_path, known, run="test -f app", passing="none.log")
    assert status == 1 and "::warning::" in log and "Command: `test -f app`" in summary


def test_the_action_adds_nothing_to_a_command_that_passes(known, tmp_path):
    assert run_action(tmp_path, known, run="echo fine") == (0, "fine\n", "")
    assert run_action(tmp_path, known)[0] == 2


def test_the_action_explains_a_log_against_a_passing_one(known, tmp_path):
    (tmp_path / "a b.log").write_text(f"{PORT_IN_USE}\n{chatter(40)}{CURL}\n")
    (tmp_path / "passed.log").write_text(f"{chatter(40)}{CURL}\n")
    status, _, summary = run_action(tmp_path, known, log="a b.log", passing="passed.log")
    assert status == 0 and "Free it." in summary and "curl" not in summary


@pytest.mark.skipif(not ACTIONLINT and not os.environ.get("CI"), reason="needs actionlint")
def test_actionlint_accepts_the_action_and_its_steps(tmp_path):
    # It reads a composite action's inputs, but its steps only as those of a workflow.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    using = {"uses": "./", "with": {"run": "make test"}}
    jobs = {"steps": ACTION["runs"]["steps"], "using": [using]}
    workflow = {
        "on": {"workflow_call": {"inputs": inputs}},
        "jobs": {name: {"runs-on": "ubuntu-latest", "steps": x} for name, x in jobs.items()},
    }
    shutil.copy(ROOT / "action.yml", tmp_path)
    (tmp_path / ".git").mkdir()
    (file := tmp_path / ".github/workflows/check.yml").parent.mkdir(parents=True)

    def lint():
        file.write_text(yaml.safe_dump(workflow))
        return subprocess.run([ACTIONLINT], cwd=tmp_path, capture_output=True, text=True)

    assert ((done := lint()).returncode, done.stdout) == (0, "")
    using["with"] = {"command": "make test"}
    assert 'input "command" is not defined' in lint().stdout


def test_the_gitlab_job_explains_each_job_that_failed(known, tmp_path):
    job = yaml.safe_load((ROOT / "docs/example/gitlab-ci.yml").read_text())["whyerr"]
    failed = [
        {"id": n, "allow_failure": n == 8, "web_url": f"https://git.test/{n}"} for n in (7, 8)
    ]
    replies = {
        "/projects/1/pipelines/2/jobs": json.dumps(failed),
        "/projects/1/jobs/7/trace": gitlab(f"{CURL}\n", printed("rspec"), ""),
    }
    with loopback(lambda asked: (200, {}, replies[asked.path.partition("?")[0]].encode())) as api:
        env = {"CI_API_V4_URL": api.url, "CI_PROJECT_ID": "1", "CI_PIPELINE_ID": "2"}
        env |= {"EXPLAIN_TOKEN": "t", "WHYERR_INDEX": str(known), "WHYERR_NO_HANDBOOK": "1"}
        env["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        subprocess.run(
            ["sh", "-c", *job["script"]], env=environment(**env), cwd=tmp_path, check=True
        )
    summary = (tmp_path / job["artifacts"]["paths"][0]).read_text()
    assert "Job 7" in summary and "`spec/cart_spec.rb:14`" in summary and "Job 8" not in summary
    assert {asked.headers["Authorization"] for asked in api.requests} == {"Bearer t"}
