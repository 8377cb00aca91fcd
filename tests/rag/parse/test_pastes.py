import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from index.provenance import ADDED
from index.text.template import wording
from rag.engine import Engine
from rag.model import Question
from rag.parse.cleaning import clean_lines
from tests.support import record
from whyerr.library import Library

RECORDS = [
    record(
        "ledger {name} is out of balance by {amount} cents",
        id="ledger",
        errorClass="ValueError",
        filePath="src/shop/ledger.py",
        lineNumber=2,
    ),
    record(
        "checkout could not be completed",
        id="checkout",
        errorClass="RuntimeError",
        filePath="src/shop/ledger.py",
        lineNumber=7,
    ),
    *(
        record(
            "cart {id} has no items to ship",
            id=f"cart-{n}",
            errorClass="ValueError",
            filePath=f"src/shop/{n}/cart.py",
            lineNumber=5,
        )
        for n in "abc"
    ),
    record(
        "The coupon {code} expired on {date}. Coupons are valid for thirty days after they are issued, and cannot be renewed.",
        id="coupon",
        errorClass="ValueError",
        filePath="src/shop/coupons.py",
    ),
    record(
        "ValueError: The coupon 'X' expired on N. Coupons are valid for thirty days",
        "wiki/errors",
        id="coupon-doc",
        documentation="It is too old.",
        solutions=["Issue a new one."],
    ),
    record("deploy aborted: %w", "acme/ship", id="deploy", filePath="cmd/deploy.go"),
    record("failed to roll out release %q: %w", "acme/ship", id="rollout", filePath="pkg/roll.go"),
    record("replica %s crashed", "acme/ship", id="replica", filePath="pkg/wait.go"),
    record("not found", "acme/ship", id="short", filePath="pkg/errors.go"),
    record("unknown error", "acme/ship", id="vague", filePath="pkg/errors.go"),
    record("could not build workspace `{}`", "acme/forge", id="build", filePath="src/build.rs"),
    record(
        "lock file {:?} was written by a newer toolchain",
        "acme/forge",
        id="lock",
        filePath="src/lock.rs",
    ),
    record(
        "Mapping of order {id} failed",
        "acme/orm",
        id="mapping",
        errorClass="MappingException",
        filePath="src/main/java/com/acme/Mapper.java",
    ),
    record(
        "Pool $name has no idle connection after ${wait.ms}ms",
        "acme/orm",
        id="pool",
        errorClass="PoolException",
        filePath="src/main/kotlin/com/acme/Pool.kt",
    ),
    record(
        "Route ${route.path} has no loader${hint ? `: ${hint}` : ''}",
        "acme/router",
        id="route",
        errorClass="TypeError",
        filePath="lib/router.ts",
    ),
    record(
        "The widget was used after it was disposed.",
        "acme/ui",
        id="widget",
        errorCode="ERR_WIDGET_GONE",
        documentation="Keep it alive.",
    ),
    *(
        record(message, id=f"parcel-{line}", filePath=f"src/shop/{file}", lineNumber=line)
        for message, file, line in [
            ("Unsupported parcel carrier: {carrier}", "post.py", 10),
            ("Unsupported parcel carrier: {self.carrier!r}", "post.py", 200),
            ("unsupported parcel carrier '%s'.", "labels.py", 30),
        ]
    ),
]
PROGRAM = """def balance():
    raise ValueError(f"ledger {'main'} is out of balance by {12} cents")
def checkout():
    try:
        balance()
    except ValueError as error:
        raise RuntimeError("checkout could not be completed") from error
def test_checkout():
    checkout()
if __name__ == "__main__":
    import sys, concurrent.futures as f
    if sys.argv[1] == "worker":
        f.ProcessPoolExecutor(1).submit(checkout).result()
    try:
        checkout()
    except Exception as error:
        if sys.argv[1] == "group":
            raise ExceptionGroup("jobs", [error]) from None
        if sys.argv[1] == "rich":
            import rich.console
            rich.console.Console(force_terminal=True, width=130).print_exception()
            sys.exit()
        raise
"""
LINE = "ValueError: ledger main is out of balance by 12 cents"
TRACE = f'Traceback (most recent call last):\n  File "/srv/shop/ledger.py", line 9, in balance\n    raise ValueError(\n{LINE}'


@pytest.fixture(scope="module")
def ask(tmp_path_factory, encoder):
    library = Library.open(tmp_path_factory.mktemp("pastes"), encoder=encoder)
    library.writer.add(RECORDS, ADDED)
    sum(library.writer.embed())
    return lambda text: Engine(library.reader).ask(Question(question=text))


def chain(answer):
    assert answer.verdict == "answered"
    return [match.id for match in answer.matches if match.role != "related"]


@pytest.mark.parametrize("how", ["plain", "worker", "group", "rich", "pytest"])
def test_real_python_output(ask, tmp_path, how):
    (program := tmp_path / "ledger.py").write_text(PROGRAM)
    line = (
        ["-m", "pytest", "--color=yes", "-p", "no:hypothesispytest", program]
        if how == "pytest"
        else [program, how]
    )
    output = subprocess.run(
        [sys.executable, *line],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        cwd=tmp_path,
    ).stdout
    answer = ask(output)
    assert chain(answer) == ["ledger", "checkout"]
    assert answer.matches[0].values == {"name": "main", "amount": "12"}


def test_a_logged_traceback_lies_inside_the_message_that_logs_it(ask):
    assert chain(ask(f"[10:00:00] checkout could not be completed: {TRACE}")) == [
        "ledger",
        "checkout",
    ]


def each_line(prefix):
    return "\n".join(prefix + line for line in TRACE.split("\n"))


NOISE = "".join(
    f"2026-01-01 10:00:{n % 60:02} INFO served /item/{n} to user{n % 7} without error\n"
    for n in range(7000)
)
DISGUISES = {
    "timestamps": each_line("2026-03-01T10:00:00.123456Z "),
    "rank": each_line("[rank3]: "),
    "logger": each_line("(Worker pid=7) ERROR 03-01 10:00:00 [core.py:51] "),
    "compose": each_line("web-1  | "),
    "syslog": each_line("Mar  1 10:00:00 box shop[12]: "),
    "quoted": each_line("> "),
    "colour": TRACE.replace("ValueError", "\x1b[1;31mValueError\x1b[0m"),
    "json": json.dumps({"level": "error", "msg": "request failed", "exc": TRACE}),
    "json in json": json.dumps(
        {"log": json.dumps({"exception": TRACE}) + "\n", "stream": "stderr"}
    ),
    "logfmt": f"ts=1 level=error msg={json.dumps(TRACE)} user=3",
    "repr": f"task failed: {TRACE!r}",
    "windows": TRACE.replace("/", "\\").replace("\n", "\r\n"),
    "wrapped": TRACE.replace("balance by", "balance\nby"),
    "typed above": f"hey, why do I get this in prod?\n\n```\n{TRACE}\n```",
    "ipython": f'ValueError      Traceback (most recent call last)\nFile ~/shop/ledger.py:2, in balance()\n      1 raise RuntimeError("checkout could not be completed")\n----> 2     raise ValueError(text)\n\n{LINE}',
    "long log": f"{NOISE}{TRACE}\n{NOISE}",
    "one endless line": f"{'x y ' * 100_000}{LINE} {'z ' * 200_000}",
}


@pytest.mark.parametrize("disguise", DISGUISES)
def test_a_traceback_is_found_in_any_disguise(ask, disguise):
    answer = ask(DISGUISES[disguise])
    assert chain(answer) == ["ledger"]
    assert answer.matches[0].values == {"name": "main", "amount": "12"}


@pytest.mark.parametrize(
    ("paste", "expected", "values"),
    [
        (
            'Error: deploy aborted: failed to roll out release "web": replica web-0 crashed',
            ["replica", "rollout", "deploy"],
            {"%s": "web-0"},
        ),
        (
            'Error: hook 2 caused "deploy aborted: replica web-0 crashed"',
            ["replica", "deploy"],
            {"%s": "web-0"},
        ),
        (
            "panic: replica db-1 crashed\n\ngoroutine 1 [running]:\nmain.wait(0x1)\n\t/go/src/ship/pkg/wait.go:40 +0x1d",
            ["replica"],
            {"%s": "db-1"},
        ),
        (
            'error: could not build workspace `app`\n\nCaused by:\n  lock file "a.lock" was written by a newer toolchain',
            ["lock", "build"],
            {"{}": '"a.lock"'},
        ),
        (
            'Error: could not build workspace `app`\n\nCaused by:\n    0: reading state\n    1: lock file "a" was written by a newer toolchain',
            ["lock", "build"],
            {"{}": '"a"'},
        ),
        (
            'Exception in thread "main" com.acme.MappingException: Mapping of order 7 failed\n\tat com.acme.Mapper.map(Mapper.java:10)\n'
            "Caused by: com.acme.PoolException: Pool main has no idle connection after 300ms\n\tat com.acme.Pool.take(Pool.kt:5)\n\t... 3 more",
            ["pool", "mapping"],
            {"$name": "main", "wait.ms": "300"},
        ),
        (
            "/app/x.js:1\n  throw error;\n  ^\n\nTypeError: Route /cart has no loader\n    at load (/app/node_modules/router/dist/router.js:9:3)",
            ["route"],
            {"route.path": "/cart"},
        ),
    ],
    ids=["go", "go, quoted", "go panic", "cargo", "anyhow", "jvm", "node"],
)
def test_other_languages(ask, paste, expected, values):
    answer = ask(paste)
    assert chain(answer) == expected and answer.matches[0].values == values


@pytest.mark.parametrize(
    "paste",
    [
        "ValueError: The coupon SAVE5 expired on 2026-01-01. Coupons are val",
        "thirty days after they are issued, and cannot be renewed.",
        "ValueError: Coupon SAVE5 has expired on 2026-01-01. Coupons are only valid for 30 days after being issued and cannot be renewed",
    ],
)
def test_cut_off_and_reworded_messages(ask, paste):
    assert ask(paste).matches[0].id.startswith("coupon")


def test_an_undocumented_record_borrows_documentation_and_says_so(ask):
    answer = ask("ValueError: " + RECORDS[5].error_message.format(code="A", date="Monday"))
    assert answer.matches[0].id == "coupon" and "another record" in answer.answer
    assert ("coupon-doc", "Issue a new one.") in [(c.record_id, c.quote) for c in answer.citations]
    assert "Nothing more is known" in ask(LINE).answer and "AI-assisted" not in answer.answer


def test_copies_make_one_match_and_a_frame_chooses_among_them(ask):
    answer = ask(
        '  File "/srv/shop/b/cart.py", line 80, in ship\nValueError: cart 9 has no items to ship'
    )
    assert [(m.id, m.other_places) for m in answer.matches if m.id.startswith("cart")] == [
        ("cart-b", 2)
    ]


@pytest.mark.parametrize(
    ("file", "line", "copy"), [("post.py", 25, 10), ("post.py", 180, 200), ("labels.py", 200, 30)]
)
def test_copies_that_differ_only_in_their_variables_make_one_match(ask, file, line, copy):
    frame = f'  File "/srv/shop/{file}", line {line}, in send'
    matches = ask(f"{frame}\nValueError: Unsupported parcel carrier: owl").matches
    assert [(m.id, m.other_places) for m in matches if m.id.startswith("parcel")] == [
        (f"parcel-{copy}", 1)
    ]


@pytest.mark.parametrize(
    "pair",
    [("need {a} < {b}", "need {a} > {b}"), ("<a> is void", "<br> is void"), ("{e}", "{why}")],
)
def test_messages_that_only_look_alike_are_no_copies(pair):
    assert wording(pair[0]) != wording(pair[1])


@pytest.mark.parametrize("heading", ["Traceback:", "Traceback (most recent call last):"])
@pytest.mark.parametrize("copy", "abc")
def test_a_trace_below_its_message_chooses_the_copy(ask, heading, copy):
    frame = f'File "/srv/shop/{copy}/cart.py", line 80, in ship\n    raise ValueError(problem)'
    best = ask(f"ValueError: cart 9 has no items to ship\n{heading}\n{frame}").matches[0]
    assert (best.id, best.values) == (f"cart-{copy}", {"id": "9"})


@pytest.mark.parametrize(
    "text", ["ERR_WIDGET_GONE", "what is ERR_WIDGET_GONE?", "Error [ERR_WIDGET_GONE]: reworded"]
)
def test_codes(ask, text):
    answer = ask(text)
    assert chain(answer) == ["widget"] and answer.matches[0].match_type == "exact-code"


@pytest.mark.parametrize(
    "paste",
    [
        "bash: frobnicate: command not found",
        "unknown error",
        'Traceback (most recent call last):\n  File "a.py", line 1, in f\n    log("checkout could not be completed")\nNameError: name \'log\' is not defined',
    ],
)
def test_common_words_and_quoted_source_are_no_answer(ask, paste):
    assert ask(paste).verdict != "answered"


PIECES = [
    'File "a.py", line 1',
    "Traceback (most recent call last):",
    "Caused by:",
    "\n",
    "\n    ",
    "at a.B.c(B.java:1)",
    "E   ",
    "ValueError",
    ": ",
    '{"a": "b c"}',
    'msg="',
    "\\n",
    "[",
    "\x1b[",
    "\0",
    "+---- 1 ----",
    "ERROR ",
    "replica",
    "crashed",
    "deploy aborted",
    "İ",
    "AND ( *",
]


@given(
    st.lists(st.sampled_from(PIECES) | st.text(max_size=8), max_size=25)
    .map("".join)
    .filter(str.strip)
)
def test_any_text_gets_an_answer(ask, text):
    answer = ask(text)
    assert bool(answer.matches) == (answer.verdict != "no-match")
    assert all(0 <= match.score <= 1 for match in answer.matches)


@pytest.mark.parametrize(
    "unit",
    ["a", " ", "\n", "[", "a.", "\\", 'msg="', "Error: ", "at ", "A_", "-", "a: \n", '{"a":'],
)
def test_a_megabyte_of_one_thing_ends(ask, unit):
    """A quadratic step would take hours here."""
    assert ask("x" + unit * (1_000_000 // len(unit)) + "x").verdict != "answered"


@pytest.mark.parametrize("blank", ["\n", "\r\n", "\r", " \t\n"])
def test_blank_lines_are_counted_and_not_read(blank):
    lines = list(clean_lines(f"first{blank * 300_000}KeyError: 'price'"))
    assert [(line.number, line.text) for line in lines] == [
        (1, "first"),
        (300_001, "KeyError: 'price'"),
    ]
