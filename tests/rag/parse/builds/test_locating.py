"""Which step and which line failed a build."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rag.parse import parse
from rag.parse.condensing import Condenser, fitted
from tests.builds import (
    CURL,
    PORT_IN_USE,
    SERVICES,
    TOOLS,
    chatter,
    github,
    github_step,
    gitlab,
    line_of,
    printed,
    travis,
)

DBUS = "[1:2:0301/100000.1:ERROR:bus.cc(407)] Failed to connect to the bus: Could not parse server address"
UNKNOWN = "ledger: the month's totals differ by 12 cents"
BANNER = "Apple clang version 15.0.0\nTarget: arm64-apple-darwin23\nInstalledDir: /usr/bin\n"
each_service = pytest.mark.parametrize("service", SERVICES)


def explained(answer):
    return answer.failures[answer.failure - 1]


@each_service
@pytest.mark.parametrize("failure", [UNKNOWN, PORT_IN_USE])
def test_the_failed_steps_own_error_is_explained_whatever_has_a_record(ask, service, failure):
    log = service(f"{BANNER}{CURL}\n", f"{chatter(3)}{failure}\n", f"{DBUS}\n{CURL}\n")
    answer = ask(log)
    (only,) = answer.failures
    assert (only.line, only.command) == (line_of(log, failure), "./check")
    assert [one.id for one in answer.matches[:1]] == ["port"] * (failure == PORT_IN_USE)
    assert f"{failure}\n```" in answer.answer and "`./check`" in answer.answer


@pytest.mark.parametrize("service", SERVICES[:-1])
def test_the_reply_has_the_logs_steps(ask, service):
    answer = ask(log := service(chatter(2), f"{UNKNOWN}\n", chatter(2)))
    (failed,) = [one for one in answer.log_steps if one.failed]
    assert failed.lines[0] <= line_of(log, UNKNOWN) <= failed.lines[1] and answer.log_steps[1:]


@each_service
def test_a_log_of_many_lines_is_read_as_a_short_one(ask, service):
    noise = chatter(4000) + f"{CURL}\n"
    log = service(noise, printed("go-test") + chatter(3000), noise)
    answer = ask(log)
    assert [(one.test, one.line) for one in answer.failures] == [
        ("TestTotal", line_of(log, "cart_test.go:19")),
        ("TestReceipt", line_of(log, "cart_test.go:25")),
    ]


def test_a_streamed_log_keeps_its_failed_step(ask):
    log = github(f"{CURL}\n{chatter(50)}" * 400, f"{PORT_IN_USE}\n", f"{DBUS}\n" * 3000)
    condenser = Condenser()
    condenser.feed(log.encode())
    extract = condenser.extract(2**20)
    (failure,) = parse(extract.text).failures
    assert extract.line_numbers[failure.root.number - 1] == line_of(log, PORT_IN_USE)
    assert len(log) > 2**20 and failure.paste.finding.command == "./check"


def test_a_match_in_a_log_of_many_lines_has_its_span(ask):
    log = gitlab(chatter(9000), f"{PORT_IN_USE}\n", "")
    assert log[slice(*ask(log).matches[0].span)] in PORT_IN_USE


@pytest.mark.parametrize(
    "ending",
    [
        UNKNOWN,
        f"{UNKNOWN}\nmake: *** [Makefile:3: check] Error 1",
        f"{UNKNOWN}\nnpm error Lifecycle script `check` failed with error:\nnpm error code 1",
        f"error: {UNKNOWN}\n{chatter(8)}Build failed with 1 error",
        f"{UNKNOWN} and must not\nUsage: ledger [options]\n  -m month\n  -v be verbose",
    ],
)
def test_without_markers_the_end_is_explained(ask, ending):
    log = f"{BANNER}{CURL}\n{chatter(100)}{DBUS}\n{chatter(100)}{ending}\n"
    answer = ask(log)
    assert explained(answer).line == line_of(log, UNKNOWN) and answer.verdict != "answered"


def test_a_record_does_not_answer_for_a_line_that_may_not_be_the_failure(ask):
    answer = ask(f"{PORT_IN_USE}\n{chatter(40)}")
    assert explained(answer).line == 1 and answer.verdict == "unsure"
    assert "No line says plainly" in answer.answer
    assert ask(f"{chatter(40)}{PORT_IN_USE}\n").verdict == "answered"


def test_a_step_that_was_allowed_to_fail_is_listed_and_not_explained(ask):
    tolerated = github_step("./audit", f"{PORT_IN_USE}\n", failed=True)
    failed = github_step("./check", f"{UNKNOWN}\n", failed=True)
    after = github_step("./upload-report", f"{CURL}\n", failed=True)
    answer = ask(tolerated + github_step("./build", chatter(3)) + failed + after)
    assert [one.command for one in answer.failures] == ["./audit", "./check", "./upload-report"]
    assert answer.failure == 2


def test_a_step_that_prints_nothing_is_named(ask):
    failure = explained(ask(log := travis(f"{CURL}\n", "", f"{CURL}\n")))
    assert (failure.command, failure.line) == ("./check", line_of(log, "exited with 1"))


def test_a_step_that_the_service_stopped(ask):
    stopped = "ERROR: Job failed: execution took longer than 1h0m0s seconds"
    log = gitlab("", f"{CURL}\n{chatter(9)}", "").replace("ERROR: Job failed: exit code 1", stopped)
    assert explained(ask(log)).line == line_of(log, stopped)


@pytest.mark.parametrize(
    ("name", "step", "command"),
    [
        ("maven-test", "maven-surefire-plugin:2.22.3:test", None),
        ("gradle-test", ":test", None),
        ("make-gcc", "make cart.o", None),
        ("npm-test-jest", "test", "jest"),
    ],
)
def test_a_build_tools_own_step_is_named(ask, name, step, command):
    failure = explained(ask(printed(name)))
    assert (failure.step, failure.command) == (step, command)


def test_the_errors_of_a_task_that_passed_are_not_the_failure(ask):
    log = (
        f"{chatter(40)}> Task :seed FAILED\nerror: {UNKNOWN}\n> Task :serve\n{PORT_IN_USE}\n\n"
        "FAILURE: Build failed with an exception.\n\n* What went wrong:\n"
        "Execution failed for task ':seed'.\n\nBUILD FAILED in 3s\n"
    )
    assert (explained(ask(log)).line, explained(ask(log)).step) == (42, ":seed")


GO_NOISE = f"=== RUN   TestNoisy\n    a_test.go:3: {PORT_IN_USE}\n--- PASS: TestNoisy (0.00s)\n"


@pytest.mark.parametrize("in_a_job", [False, True])
@pytest.mark.parametrize(
    ("log", "failure"),
    [
        (f"+ ./seed\n{PORT_IN_USE}\n+ true\n+ ./load\nload.sh: line 3: 15 Killed ./load\n", "Killed"),
        (f"+ ./seed\n{PORT_IN_USE}\n+ ./pack\npacked\n+ test -f dist/app\n", "+ test -f"),
        (f"+ ruff check\n{printed('ruff')}+ true\n+ black --check .\nwould reformat a.py\n", "would reformat"),
        (f"+ ./load\nerror: {UNKNOWN}\n+ rm lock\nrm: cannot remove 'lock': No such file\n", UNKNOWN),
        (f"./seed\n{PORT_IN_USE}\nmake: [Makefile:3: seed] Error 1 (ignored)\n{UNKNOWN}\nmake: *** [all] Error 1\n", UNKNOWN),
        (f"error: {UNKNOWN}\nmake: *** [b] Error 1\nmake: *** Waiting for unfinished jobs....\n{chatter(300)}{PORT_IN_USE}\n", UNKNOWN),
        (f"  console.error\n    {PORT_IN_USE}\n\nPASS ./a.test.js\nJest: Coverage (50%) does not meet the threshold\n", "Coverage"),
        (f"{GO_NOISE}=== RUN   TestSlow\npanic: test timed out after 1s\n\trunning tests:\n\t\tTestSlow (1s)\n", "timed out"),
        (f"{GO_NOISE}=== RUN   TestUp\n    a_test.go:4: seed 4\n    a_test.go:5: got 503, want 200\n--- FAIL: TestUp (0.00s)\n", "got 503"),
    ],
    ids=["|| true", "silent", "linter", "trap", "ignored", "make -j", "console", "timeout", "logged"],
)  # fmt: skip
def test_what_the_log_shows_to_be_harmless_is_not_the_failure(ask, log, failure, in_a_job):
    answer = ask(log := github("", log, "") if in_a_job else log)
    assert explained(answer).line == line_of(log, failure) and answer.verdict != "answered"


def test_go_tests_events_are_read_as_their_output(ask):
    lines = printed("go-test").splitlines(keepends=True)
    events = ({"Time": "2026-03-01T10:00:00Z", "Action": "output", "Output": x} for x in lines)
    log = "\n".join(json.dumps(event, separators=(",", ":")) for event in events)
    assert [(x.test, x.line) for x in ask(log).failures] == [("TestTotal", 2), ("TestReceipt", 4)]


def test_a_step_that_fails_right_after_the_tests_is_not_the_culprit(ask):
    log = github_step("go test", printed("go-test"), True) + github_step(
        "./probe", CURL + "\n", True
    )
    answer = ask(log)
    assert explained(answer).test == "TestTotal" and "in `./probe`" in answer.answer


def test_a_job_that_passed_has_no_failure(ask):
    log = f"{github_step('./check', PORT_IN_USE + chr(10))}Post job cleanup.\nCleaning up orphan processes"
    assert not ask(log).failures and "this run passed" in ask(log).answer


def test_a_follow_up_gets_what_the_log_shows(ask):
    history = [{"role": "user", "content": gitlab("", f"{UNKNOWN}\n", "")}]
    assert "`./check`" in ask("which step failed?", history=history).answer


def test_a_runner_without_a_reader(ask):
    failed = "[-] adds tax\n  Expected: 30\n  Actual: 13\n  at cart.Tests.ps1:4\n"
    passed = "[+] reports an error in a bad cart\n" * 300
    failure = explained(ask(f"{passed}{failed}{passed}Tests Passed: 600, Failed: 1\n"))
    assert (failure.line, failure.expected, failure.got) == (301, "30", "13")


def test_the_listed_line_is_the_one_that_was_answered(ask):
    answer = ask(f"10:00:01 ERROR the worker has gone\n10:00:01 {PORT_IN_USE}")
    assert [(one.line, one.record_id) for one in answer.failures] == [(2, "port")]


@pytest.mark.parametrize(
    "harmless",
    ["InstalledDir: /usr/bin", "CMakeVersion: 3.28", "com.shop.CartErrorTest", "✓ throws TypeError: no cart"],
)  # fmt: skip
def test_a_banner_or_a_heading_is_no_failure(ask, harmless):
    assert [one.line for one in ask(f"{harmless}\n\n\n{PORT_IN_USE}").failures] == [4]


def test_a_secret_in_a_command_or_beside_the_error_is_masked(ask):
    secret = "ghp_" + "a1B2c3D4e5" * 4
    log = github_step(f"deploy --token {secret}", f"using password={secret}\n{UNKNOWN}\n", True)
    assert secret not in ask(log).model_dump_json() and UNKNOWN in ask(log).answer


class TestWithAPassingRun:
    @staticmethod
    def log(middle, hour):
        return f"{chatter(5)}{middle}{chatter(5, 'Wrote')}[{hour}:00:07] pid 4{hour}17 {CURL}\n"

    def test_what_both_have_is_set_aside(self, ask):
        failed, passed = self.log(f"{UNKNOWN}\n", 10), self.log("", 11)
        assert [one.line for one in ask(failed, passing=passed).failures] == [6]
        assert explained(ask(failed)).line != 6

    def test_another_status_is_another_line(self, ask):
        line = "curl: (22) The requested URL returned error: {}\n"
        answer = ask(self.log(line.format(503), 10), passing=self.log(line.format(404), 11))
        assert [one.line for one in answer.failures] == [6]

    def test_a_new_line_below_a_known_error_is_no_part_of_it(self, ask):
        failed, passed = (f"KeyError: 'a'\nhealth: HTTP {n}\n{chatter(5)}" for n in (503, 200))
        assert [one.text for one in ask(failed, passing=passed).failures] == ["health: HTTP 503"]

    def test_a_test_that_fails_in_both_is_set_aside(self, ask):
        tolerated = printed("go-test").replace("TestReceipt", "TestOld")
        assert [x.test for x in ask(printed("go-test"), passing=tolerated).failures] == [
            "TestReceipt"
        ]

    def test_the_same_log_twice(self, ask):
        answer = ask(self.log("", 10), passing=self.log("", 11))
        assert not answer.failures and "passing log has every line" in answer.answer


ROWS = sorted(
    {row for file in TOOLS.glob("*.txt") for row in file.read_text().split("\n")}
    | {row for service in SERVICES for row in service("", CURL + "\n", "").split("\n")}
)
SLICES = st.tuples(st.sampled_from(sorted(TOOLS.glob("*.txt"))), st.integers(0, 40), st.integers(1, 30))  # fmt: skip


@given(st.lists(st.sampled_from(ROWS) | SLICES, max_size=12), st.booleans())
def test_any_mix_of_lines_has_its_failures_inside_it(parts, compared):
    def rows(part):
        return (
            [part]
            if isinstance(part, str)
            else part[0].read_text().split("\n")[part[1] :][: part[2]]
        )

    text = fitted("\n".join(row for part in parts for row in rows(part))).text
    paste = parse(text, text[: len(text) // 2] * compared)
    count = len(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"))
    for failure in paste.failures:
        if finding := failure.paste.finding:
            assert 1 <= finding.first <= finding.last <= count and paste.culprit is not None
            assert failure.root.number <= count


@pytest.mark.parametrize(
    "unit", ["_ ", "\n1) a", '" ', "\n##[group]Run a", "\n> Task :a", "\n--- FAIL: a", "\na.c:1: error: b"]
)  # fmt: skip
def test_a_megabyte_of_one_marker_ends(unit):
    """A quadratic step would take hours here."""
    log = f"travis_time:start:1\n____ t ____\nE   1 failing{unit * (2**20 // len(unit))}"
    assert len(parse(fitted(log).text).failures) <= 10
