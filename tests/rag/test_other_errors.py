"""Another error's fix is never given: not another tool's, another code's or a wrapper's."""

import re

import pytest

import whyerr
from index.provenance import ADDED
from tests.support import ROOT, WordEncoder, record

WEEK = ROOT / "tests/fixtures/cases/week"
RUN = 'ERROR: failed to solve: process "/bin/sh -c ./setup" did not complete successfully: exit code: 1'
WRAPPERS = {
    "buildkit": f"#8 [4/4] RUN ./setup\n#8 0.412 INNER\n------\n > [4/4] RUN ./setup:\n0.412 INNER\n------\nDockerfile:5\n{RUN}",
    "docker": "Step 4/4 : RUN ./setup\n ---> Running in 0a1b2c\nINNER\nThe command '/bin/sh -c ./setup' returned a non-zero code: 1",
    "npm": "> web@1.0.0 check\n> node check.js\n\nINNER\nnpm error Lifecycle script `check` failed with error:\nnpm error code 1\nnpm error path /app/web\nnpm error command failed",
    "npm 6": "INNER\nnpm ERR! code ELIFECYCLE\nnpm ERR! errno 1\nnpm ERR! web@1.0.0 check: `node check.js`\nnpm ERR! Exit status 1\nnpm ERR! Failed at the web@1.0.0 check script.",
    "make": "INNER\nmake: *** [Makefile:2: all] Error 127",
    "maven": "INNER\n[INFO] BUILD FAILURE\n[ERROR] Failed to execute goal org.apache.maven.plugins:maven-surefire-plugin:3.2.5:test (default-test) on project shop: There are test failures.\n[ERROR] -> [Help 1]",
    "gradle": "INNER\nFAILURE: Build failed with an exception.\n\n* What went wrong:\nExecution failed for task ':test'.\n> There were failing tests. See the report at: file:///app/index.html\n\n* Try:\n> Run with --scan to get full insights.\n\nBUILD FAILED in 2s",
    "gradle's first run": "Here are the highlights of this release:\n - Error and warning improvements\n\nFAILURE: Build failed with an exception.\n\n* What went wrong:\nExecution failed for task ':go'.\n> INNER\n\nBUILD FAILED in 15s",
    "subprocess": "INNER\nTraceback (most recent call last):\n  File \"/app/run.py\", line 1, in <module>\n    run(check=True)\nsubprocess.CalledProcessError: Command '['./setup']' returned non-zero exit status 2.",
    "pip": "  INNER\n  [end of output]\n  ERROR: Failed building wheel for shop",
}


@pytest.fixture(scope="module")
def handbook(tmp_path_factory, encoder):
    with whyerr.open(tmp_path_factory.mktemp("other")) as library:
        library.prepare()
        yield library


@pytest.fixture
def rows(tmp_path):
    """Returns the id that answers a question from these messages, each its own id, or None."""
    with whyerr.Library.open(tmp_path, encoder=WordEncoder()) as library:

        def answer(messages, question):
            library.writer.add([record(m, id=m, solutions=[f"Mend {m}."]) for m in messages], ADDED)
            reply = library.ask(question)
            return reply.matches[0].id if reply.verdict == "answered" else None

        yield answer


@pytest.mark.parametrize(
    "paste",
    [
        "$ wc -l report.txt\nwc: report.txt: No such file or directory",
        "$ jq . data.json\njq: error: Could not open file data.json: No such file or directory",
        "$ gcc nope.c\ncc1: fatal error: nope.c: No such file or directory\ncompilation terminated.",
        'ERROR: unknown command "isntall" - maybe you meant "install"',
        "$ rustc --editon 2021\nerror: Unrecognized option: 'editon'",
        "tar: unrecognized option '--extrakt'",
        "$ redis-cli --hots x\nUnrecognized option or bad number of args for: '--hots'",
        "date: invalid date 'not a date'",
        "expr: division by zero",
        "$ perl -e 'print 1/0'\nIllegal division by zero at -e line 1.",
        "perl says division by zero",
        "Illegal division by zero at -e line 1.",
        "error Command failed with exit code 1.",
        "svn merge conflict",
        "SQL Server deadlock",
        "bash: line 1: kill: (999999) - No such process",
        "bash: line 1: 17691 Segmentation fault      perl -e 'kill 11,$$'",
        "ERROR: While executing gem ... (Errno::EACCES)\n    Permission denied - /usr/bin/rails",
        "login failed: invalid password",
        "poetry says that the lock file needs to be updated",
    ],
)
def test_a_lookalike_gets_no_other_tools_record(handbook, paste):
    answer = handbook.ask(paste)
    strangers = {"c", "cargo", "java", "javascript", "node", "npm", "os", "python", "redis"}
    strangers |= {"docker", "git", "postgresql"}
    listed = {one.repo.partition("/")[2] for one in answer.matches if one.score >= 0.3}
    assert not listed & strangers


@pytest.mark.parametrize(
    ("paste", "title"),
    [
        ("grep: orders.csv: No such file or directory", "A file command cannot find the path"),
        ("a.c:1:10: fatal error: zlib.h: No such file or directory", "A header file isn't found"),
        ("(error) ERR unknown command 'HELO', with args beginning with:", "The server doesn't know the command"),
        ("run.sh: line 3: 4242 Segmentation fault      (core dumped) ./server", "The program crashes with a segmentation fault"),
        ("$ terraform apply\nError: dial tcp 127.0.0.1:8200: connect: connection refused", "The connection was refused"),
        ("$ npm install\nfatal: refusing to merge unrelated histories", "The two histories are unrelated"),
        ("Last State:   Terminated\n  Reason:     OOMKilled\n  Exit Code:  137", "A container ran out of memory"),
        ("# shop\n./main.go:6:1: missing return", "A function can end without returning"),
        ("run.sh: 1: Bad substitution", "The shell cannot parse a substitution"),
        ("urllib.error.HTTPError: HTTP Error 404: File not found", "urllib gets an HTTP error status"),
        ('$ rails db:migrate\nERROR:  relation "users" does not exist', "The table doesn't exist"),
    ],
)  # fmt: skip
def test_a_label_or_distinctive_words_find_the_record_whoever_relays_it(handbook, paste, title):
    answer = handbook.ask(paste)
    assert (answer.verdict, answer.matches[0].title) == ("answered", title)


def test_another_code_is_another_error(rows):
    known = ["PAY-4021 acquirer timeout for merchant {id}"]
    assert rows(known, "PAY-4021 acquirer timeout for merchant 8812") == known[0]
    for other in ("PAY-4022 acquirer declined", "ERROR PAY-4022 acquirer timeout"):
        assert rows(known, f"{other} for merchant 8812") is None


@pytest.mark.parametrize(
    "message",
    ["backup job exited with status {}", "the queue 'shard{}' is stuck behind its leader"],
)
def test_among_rows_that_differ_in_a_value_the_exact_one_wins(rows, message):
    known = [message.format(n) for n in range(1, 31)]
    for form in ("{}", "10:00:01 ERROR {}"):
        assert [rows(known, form.format(one)) for one in known] == known
        assert rows(known, form.format(message.format(99))) is None


@pytest.mark.parametrize("form", ["{}", "10:00:01 ERROR {}"])
def test_a_line_with_one_other_value_or_word_gets_no_rows_fix(rows, form):
    known = [
        *(f"upstream billing returned status {status}" for status in (502, 429)),
        *(f"sync worker exited with code {code}" for code in (3, 4)),
        *(f"cannot reach broker on port {port}" for port in (5672, 9092)),
        *(f"feature flag '{flag}' is not defined" for flag in ("checkout_v2", "dark_mode")),
        *(f"replica state is {state}" for state in ("STALE", "CORRUPT")),
    ]
    assert [rows(known, form.format(one)) for one in known] == known
    others = [
        "upstream billing returned status 503",
        "upstream billing returned status 404 after 502 ms",
        "upstream shipping returned status 502",
        *(f"sync worker exited with code {code}" for code in (5, 34, -3)),
        "cannot reach broker on port 1883",
        "feature flag 'checkout_v3' is not defined",
        "replica state is SYNCING",
        "replica state is not CORRUPT",
    ]
    assert [one for one in others if rows(known, form.format(one))] == []


def test_a_catalogues_record_with_other_values_does_not_stand_in(tmp_path, encoder):
    with whyerr.open(tmp_path) as library:
        library.prepare()
        message = "ModuleNotFoundError: No module named '{}'"
        theirs = record(message.format("torch"), "catalogue/python", solutions=["Install torch."])
        library.writer.add([theirs], ADDED)
        assert library.ask(message.format("torch")).matches[0].id == theirs.id
        assert library.ask(message.format("yaml")).matches[0].source == "handbook"


def test_a_number_takes_no_name(rows):
    known = ["backup job {number} was dropped by the scheduler"]
    assert rows(known, "ERROR backup job 17 was dropped by the scheduler") == known[0]
    assert rows(known, "ERROR backup job backup-nightly was dropped by the scheduler") is None


def test_a_not_makes_another_error(rows):
    known = ["the ledger of this tenant is closed for posting"]
    assert rows(known, "ERROR the ledger of this tenant is not closed for posting") is None


def test_only_sound_values_are_shown(handbook, rows):
    assert "`others`" not in handbook.ask((WEEK / "npm-ci.log").read_text()).answer
    (match, *_) = handbook.ask("bash: line 1: tofx: command not found").matches
    assert match.values["command"] == "tofx"
    paste = "ImportError: cannot import name 'force_text' from 'django.utils.encoding' (/v/django/utils/encoding.py). Did you mean: 'force_str'?"
    for cut in (paste, paste.partition(" (")[0] + " in worker 3", paste.partition("/v/")[0]):
        values = handbook.ask(cut).matches[0].values
        assert (values["name"], values["module"]) == ("force_text", "django.utils.encoding"), cut


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_a_wrapper_is_never_the_answer(handbook, wrapper):
    known = handbook.ask(WRAPPERS[wrapper].replace("INNER", "KeyError: 'DATABASE_URL'"))
    assert (known.verdict, known.matches[0].title) == ("answered", "A key is not in the dictionary")
    unknown = handbook.ask(WRAPPERS[wrapper].replace("INNER", "3 translations are stale"))
    assert unknown.verdict == "no-match" and "`3 translations are stale`" in unknown.answer


def test_a_chain_whose_inner_error_is_known_is_no_mere_wrapper(handbook):
    answer = handbook.ask((WEEK / "requests-chain.log").read_text())
    assert (answer.verdict, answer.matches[0].role) == ("answered", "cause")
    assert "wrapper" not in answer.answer and "refused" in answer.answer


def test_i_dont_know_gives_the_tool_the_line_the_frame_and_the_words(handbook):
    answer = handbook.ask(
        "Traceback (most recent call last):\n"
        '  File "/home/ana/shop/jobs/nightly.py", line 41, in run\n    sync()\n'
        '  File "/home/ana/.venv/lib/python3.12/site-packages/acmesync/core.py", line 9, in sync\n'
        "    raise Drifted(why)\n"
        "acmesync.errors.ReplicaDrifted: replica 'eu-7' at db1.acme.io:5432 drifted by 8812 rows,"
        " status 409, see /var/log/sync.log token=k3Jx9Qw2ZpLm4Rt7"
    )
    assert answer.verdict == "no-match" and len(answer.answer.split()) < 60
    said = dict(re.findall(r"- ([\w ]+): (.*)", answer.answer))
    assert said.pop("Line 6").startswith("`acmesync.errors.ReplicaDrifted: replica 'eu-7'")
    assert said == {
        "Tool": "`acmesync`",
        "Your code": "`jobs/nightly.py:41`",
        "Search for": "`acmesync ReplicaDrifted replica at drifted by rows status 409 see token`",
    }


@pytest.mark.parametrize(
    ("paste", "said"),
    [
        ("$ perl x.pl\nThe quilt has no marmot at x.pl line 1.", "Line 2: `The quilt has no"),
        ('QuiltError: [\n  {\n    "marmot": "zebra"\n  }\n]', '`QuiltError: [ "marmot": "zebra"`'),
        ("npm error code EQUILT\nnpm error The quilt has no marmot", "Line 2: `The quilt has no"),
        (
            "CMake Error at CMakeLists.txt:3 (message):\n  Set QUILT first\n\n-- Configuring incomplete, errors occurred!",
            "Set QUILT first`",
        ),
        (
            "com.acme.QuiltException: no marmot\n\tat com.acme.Job.execute(Job.java:12)",
            "Tool: `jvm`\n",
        ),
        ("C:\\shop> terraform plan\nError: the quilt has no marmot", "`terraform` on Windows"),
    ],
)
def test_i_dont_know_quotes_what_tells_the_error_apart(handbook, paste, said):
    assert said in handbook.ask(paste).answer


def test_i_dont_know_is_short_however_long_the_line(handbook):
    frame = (
        '  File "/v/site-packages/acme/a.py", line 1, in f\n  File "my app/a b.py", line 2, in g'
    )
    answer = handbook.ask(f"{frame}\nacme.Oops: {'zebra quilt marmot ' * 200}", repo="acme/none")
    assert answer.verdict == "no-match" and len(answer.answer.split()) < 60


@pytest.mark.parametrize(
    ("question", "asks_for_the_tool"),
    [
        ("tests are failing", True),
        ("my program crashed", True),
        ("Why does the build keep breaking since yesterday?", True),
        ("gradle build fails", False),
    ],
)
def test_a_vague_question_is_asked_for_more(handbook, question, asks_for_the_tool):
    answer = handbook.ask(question)
    assert (answer.verdict, answer.citations) == ("no-match", [])
    assert "Paste the output" in answer.answer
    assert ("name the tool" in answer.answer) == asks_for_the_tool


def test_of_unknown_failures_the_last_is_described(handbook):
    steps = "\n".join(f"step {n} is done" for n in range(40))
    answer = handbook.ask(f"QuiltError: no marmot\n{steps}\nZebraError: no stripes")
    assert (answer.verdict, answer.failure) == ("no-match", 2)


def test_a_far_line_is_not_taken_for_a_wrappers_error(handbook):
    packages = "\n".join(f"added quilt-{n}" for n in range(40))
    log = f"added error-ex\n{packages}\n3 translations are stale\nmake: *** [all] Error 1"
    assert [one.text for one in handbook.ask(log).failures] == ["3 translations are stale"]
