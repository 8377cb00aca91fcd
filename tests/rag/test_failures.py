"""Logs with several failures, and the traces of further languages."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from index.provenance import ADDED
from rag.parse import parse
from tests.support import ROOT, WordEncoder, record
from whyerr import Library

PASTES = ROOT / "tests/fixtures/cases/pastes"
TRACE = 'Traceback (most recent call last):\n  File "a.py", line 1, in f\n    f()\n{}\n'


def failures(text):
    return [(one.root.number, one.count) for one in parse(text).failures]


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("ci-job", [7, 10, 33, 68, 73]),
        ("ci-pytest", [13, 23, 46, 79, 129, 212]),
        ("pytest", [6, 16]),
    ],
)
def test_a_ci_log_is_split(name, lines):
    assert failures((PASTES / f"{name}.txt").read_text()) == [(line, 1) for line in lines]


def test_each_other_paste_is_one_failure():
    single = [p for p in PASTES.iterdir() if not p.stem.startswith(("ci-", "pytest"))]
    assert {p.stem: len(failures(p.read_text())) for p in single} == {p.stem: 1 for p in single}


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        ("".join(TRACE.format(f"ValueError: order {n} is void") for n in range(3)), [(4, 3)]),
        (TRACE.format("KeyError: 'a'") + TRACE.format("KeyError: 'b'"), [(4, 1), (8, 1)]),
        ("10:00:01 ERROR the disk is full\n10:00:07 ERROR the ledger is locked\n10:00:09 ERROR the disk is full", [(1, 2), (2, 1)]),
        (TRACE.format("ValueError: the cart is empty") + "10:00:02 ERROR job failed: the cart is empty", [(4, 1)]),
        ("10:00:01 ERROR the cart is empty\n10:00:07 ERROR job failed: the cart is empty", [(1, 1)]),
        ("$ make\nbash: cc: command not found\nmake: *** [all] Error 127\n$ git push\nfatal: no upstream", [(2, 1), (5, 1)]),
        ("10:00:05 ERROR OSError: no space left\n10:09:06 ERROR payroll totals differ", [(1, 1), (2, 1)]),
        ("why does my cache go stale?", []),
    ],
    ids=["repeats", "two keys", "log lines", "an echo", "a later echo", "prompts", "after an exception", "prose"],
)  # fmt: skip
def test_what_counts_as_one_failure(log, expected):
    assert failures(log) == expected


@given(st.lists(st.sampled_from(["$ a", "ERROR x", "ValueError: y", "E   z", "___ t ___", "", 'File "a.py", line 1', "Caused by: q", "make: *** [a]"]), max_size=40))  # fmt: skip
def test_failures_come_in_the_logs_order(lines):
    starts = [min(m.number for m in one.paste.messages) for one in parse("\n".join(lines)).failures]
    assert all(0 <= start <= len(lines) for start in starts)
    numbers = [one.root.number for one in parse("\n".join(lines)).failures if one.root.number]
    assert numbers == sorted(numbers)


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    library = Library.open(tmp_path_factory.mktemp("failures"), encoder=WordEncoder())
    message = "ledger {month} is closed for posting"
    library.writer.add(
        [
            record(message, id="ledger", solutions=["Reopen it."]),
            record(
                "borrow of moved value: `{name}`",
                id="moved",
                errorCode="E0382",
                solutions=["Clone it."],
            ),
        ],
        ADDED,
    )
    return library


def test_each_failure_is_answered_and_can_be_opened(library):
    log = (PASTES / "ci-job.txt").read_text()
    answer = library.ask(log)
    assert [one.record_id for one in answer.failures] == ["ledger", "moved", None, None, None]
    assert (answer.failure, answer.verdict) == (5, "no-match")  # The job went on until then.
    answer = library.ask(log, failure=1)
    assert [match.id for match in answer.matches] == ["ledger"]
    assert all(f"Line {one.line}" in answer.answer for one in answer.failures)
    start, end = answer.matches[0].span
    assert (
        log[start:end] == "ledger 2026-10 is closed for posting" and log.count("\n", 0, start) == 6
    )
    assert library.ask(log, failure=2).matches[0].id == "moved"


@pytest.mark.parametrize(
    ("trace", "error_class", "text", "place"),
    [
        (
            "Unhandled exception. System.InvalidOperationException: checkout failed\n ---> Shop.LedgerException: ledger 7 is closed\n"
            "   at Shop.Ledger.Book(Int32 n) in C:\\src\\Ledger.cs:line 42\n   --- End of inner exception stack trace ---",
            "Shop.LedgerException", "ledger 7 is closed", ("Ledger.cs", 42),
        ),
        (
            "/app/ledger.rb:42:in `book': ledger 7 is closed (Shop::LedgerError)\n\tfrom app.rb:3:in `<main>'",
            "Shop.LedgerError", "ledger 7 is closed", ("ledger.rb", 42),
        ),
        (
            "PHP Fatal error:  Uncaught Shop\\LedgerException: ledger 7 is closed in /app/Ledger.php:42\nStack trace:\n#0 /app/a.php(3): book()\n#1 {main}\n\n"
            "Next RuntimeException: checkout failed in /app/a.php:5\nStack trace:\n#0 {main}\n  thrown in /app/a.php on line 5",
            "Shop.LedgerException", "ledger 7 is closed", ("Ledger.php", 42),
        ),
        (
            "terminate called after throwing an instance of 'std::runtime_error'\n  what():  ledger 7 is closed\n#0  0x0000555555555149 in book (n=7) at src/ledger.cpp:42",
            "", "ledger 7 is closed", ("ledger.cpp", 42),
        ),
        (
            "LedgerError                Traceback (most recent call last)\nCell In[3], line 1\n----> 1 book(7)\n\nFile ~/shop/ledger.py:42, in book(n)\n---> 42     raise LedgerError(text)\n\nLedgerError: ledger 7 is closed",
            "LedgerError", "ledger 7 is closed", ("ledger.py", 42),
        ),
    ],
    ids=[".NET", "Ruby", "PHP", "C++", "Jupyter"],
)  # fmt: skip
def test_the_root_of_a_trace_is_read_with_its_frame(trace, error_class, text, place):
    (failure,) = parse(trace).failures
    root = failure.root
    assert (root.error_class, root.text) == (error_class, text)
    assert (root.frames[0].file_name, root.frames[0].line) == place


def test_a_log_of_very_many_failures_keeps_its_first_and_its_last():
    names = [a + b for a in "ghijklmn" for b in "stuvw"]
    log = "".join(TRACE.format(f"KeyError: '{name}'") for name in names)
    kept = [one.root.text.strip("'") for one in parse(log).failures]
    assert kept == names[:20] + names[-10:]


def test_a_questions_lead_in_is_no_part_of_its_message():
    assert parse("what causes the ledger is closed?").messages[0].text == "ledger is closed"
