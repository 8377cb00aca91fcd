"""A fix from a paste answers that error, and no other."""

import json
import random
import re

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from api.cli import cli
from index.record import TeamFix
from tests.support import ROOT, WordEncoder, record, write_lines
from whyerr import Library, Question, WhyerrError

CASES = {
    file.stem: file.read_text()
    for folder in ("pastes", "week")
    for file in sorted((ROOT / "tests/fixtures/cases" / folder).iterdir())
}
# The logs of CI jobs have the failures of other cases.
CONTAINS = {
    "ci-job": {"own-ledger", "rust-move", "node-addr", "sa-detached", "git-push"},
    "ci-pytest": {"pytest", "own-ledger", "ci-job", "json", "sa-rawsql"},
    "git-push": {"ci-job"},
    "pytest": {"ci-pytest"},
}
GO_TEST = "--- FAIL: TestAdd (0.00s)\n    add_test.go:9: sum is 3, should be 4\nFAIL"
MISSING = "ModuleNotFoundError: No module named '{}'"


def trace(line, path="/app/billing.py", function="charge"):
    return f'Traceback (most recent call last):\n  File "{path}", line 3, in {function}\n    go()\n{line}'


def fixes_in(answer):
    return [c.quote for c in answer.citations if c.field == "teamFixes"]


def shown(library, paste, **more):
    return fixes_in(library.ask(paste, **more))


def on_another_machine(paste):
    """The same failure, with the code a few lines further down."""
    moved = re.sub(r'(\.py", line |\.(?:py|js|rs|java):|\.ts\()(\d+)', r"\g<1>1\2", paste)
    return moved.replace("/home/user/", "/srv/build/")


def test_each_case_gets_its_own_fix_and_its_explanation_and_no_other_does(index, encoder):
    library = Library.open(index, encoder=encoder)
    library.prepare()
    library.index_words()
    names = random.Random(23).sample(sorted(CASES), len(CASES))
    before = {}
    for name in names:
        question = Question(question=CASES[name])
        before[name] = library.answer(question)
        library.note_gaps(question, before[name])
    for name in names:
        saved = library.fix(name, error=CASES[name])
        answer = library.ask(CASES[name])
        assert (answer.verdict, answer.matches[0].id) == ("answered", saved.record_id), name
        assert fixes_in(answer)[0] == name
    for name, paste in CASES.items():
        answer = library.ask(on_another_machine(paste))
        assert set() < set(fixes_in(answer)) <= {name, *CONTAINS.get(name, ())}, name
        if (old := before[name]).verdict == "answered" and len(old.failures) == 1:
            assert old.matches[0].id in {one.record_id for one in answer.citations}, name
    alone = [one.failures[0].text for one in before.values() if len(one.failures) == 1]
    assert not {gap.message for gap in library.gaps()} & set(map(library.draft_error, alone))


@pytest.mark.parametrize(
    ("first", "same", "other"),
    [
        (trace(MISSING.format("acmelib")), "No module named 'acmelib'", MISSING.format("numpy")),
        (MISSING.format("boto3"), trace(MISSING.format("boto3")), MISSING.format("h5py")),
        (MISSING.format("acmelib"), "why No module named acmelib?", "why No module named numpy?"),
        ("billing.NoSuchCoupon: 'SUMMER'", "NoSuchCoupon: 'SUMMER'", "NoSuchCoupon: 'WINTER'"),
        ("PayError: PAY-4021 at till 8", "PayError: PAY-4021 at till 9", "PayError: PAY-4022 at till 8"),
        ("ERROR backup exit 3 at 10:00:01", "ERROR backup exit 3 at 11:30:00", "ERROR backup exit 4 at 10:00:01"),
        ("ERROR job 7 is stuck", "JobError: sync: job 12 is stuck", "ERROR job nightly is stuck"),
        ("ERROR lost db-1.acme.com", "ERROR lost 10.0.0.2:5432", "ERROR lost db-1.acme.com for good"),
        ("cat: /a/x.yml: No such file", "cat: /b/x.yml: No such file", "cat: /a/y.yml: No such file"),
        ("assert 16.0 == 19.0", "E   assert 16.0 == 19.0", "assert 2 == 3"),
        (CASES["assert-vat"], CASES["assert-vat"].replace("16.0", "17.5"), CASES["assert-vat"].replace("test_vat", "test_net")),
        (trace("KeyError: 12"), trace("KeyError: 13"), trace("KeyError: 12", function="refund")),
        (trace("IndexError: list index out of range"), trace("IndexError: list index out of range", "C:\\shop\\billing.py"), trace("IndexError: list index out of range", "/app/cart.py")),
        (GO_TEST, GO_TEST.replace("3", "5"), GO_TEST.replace("TestAdd", "TestSub")),
        ("a.acme.com:80: pool is dry", "b.acme.com:81: pool is dry", "a.acme.com:80: pool is wet"),
    ],
    ids=range(15),
)  # fmt: skip
def test_a_fix_goes_by_what_identifies_its_error(library, first, same, other):
    library.note_gaps(Question(question=first), answer := library.ask(first))
    assert len(library.gaps()) == len(answer.failures)
    library.fix("Ours.", error=first)
    assert not library.gaps()
    assert [shown(library, one) for one in (first, same, other)] == [["Ours."], ["Ours."], []]


def test_any_line_gets_the_fix_that_was_saved_for_it(library):
    pieces = [*"'\"{}[]: \n…", "ERROR ", "kiln ", "7", "a-1, ", "/x/y.py", "{id}", "token=aB3dE9x "]
    count = iter(range(10**6))

    @given(st.lists(st.sampled_from([*pieces, "word " * 70]), max_size=12).map("".join))
    @settings(max_examples=40)
    def check(tail):
        paste = f"KilnError: cracked {tail}"
        draft = library.draft_fix(paste)  # As the page and Slack do.
        saved = library.fix(f"Fix {next(count)}.", error=draft.message, reach=draft.reach)
        assert library.ask(paste).matches[0].id == saved.record_id

    check()


def test_many_fixes_of_one_message_neither_mix_nor_hide_its_record(library):
    line = "IndexError: list index out of range"
    library.add_records([{"repo": "py", "errorMessage": line, "solutions": ["Check."], "id": "py"}])
    for n in range(20):
        library.fix(f"Fix {n}.", error=trace(line, function=f"step{n}"))
    assert shown(library, trace(line, function="step0")) == ["Fix 0."]
    assert "Check." in library.ask(trace(line, function="step0")).answer
    assert [match.id for match in library.ask(trace(line)).matches] == ["py"]
    assert not shown(library, trace(line, function="step0"), repo="py")


def test_the_failure_that_was_fixed_is_the_one_explained(library):
    library.add_records([{"repo": "a", "errorMessage": "the kiln is cold", "solutions": ["Wait."]}])
    log = "##[group]Run a\nKilnError: the kiln is cold\n##[group]Run b\nClayError: the clay is wet"
    library.fix("Dry it.", error=log)
    assert shown(library, log) == ["Dry it."]
    library.fix("Light it.", error=log, failure=1)
    assert (shown(library, log), shown(library, log, failure=2)) == (["Light it."], ["Dry it."])
    with pytest.raises(WhyerrError, match="no such one"):
        library.fix("No.", error=log, failure=3)


def test_a_writer_is_told_the_reach_and_may_widen_it(library, index):
    def fix(text, paste, *more):
        words = ["fix", "--text", text, *more, "--index", str(index)]
        return CliRunner().invoke(cli, words, input=paste).output

    said = fix("Narrow.", CASES["assert-vat"])
    assert "only in test_vat of test_a.py" in said and "--widen" in said
    assert "wherever it is printed" in fix("Wide.", CASES["assert-vat"], "--widen")
    assert shown(library, CASES["assert-cart"]) == ["Wide."]
    assert set(shown(library, CASES["assert-vat"])) == {"Narrow.", "Wide."}
    fix("Install it.", MISSING.format("acmelib"), "--widen")
    assert shown(library, MISSING.format("numpy")) == ["Install it."]


def test_a_shortened_draft_still_answers_its_paste_and_keeps_no_secret(library, index):
    paste = trace("TypeError: no glaze for kiln 4, said ann", "/home/zebra/token=hunter2x9.py")
    draft = library.draft_fix(paste)
    library.fix("Glaze it.", error="TypeError: no glaze for {what}, said", reach=draft.reach)
    assert shown(library, paste) == ["Glaze it."]
    assert not shown(library, paste.replace("charge", "refund"))
    library.fix("Set it.", error='SetupError: {\n"user": "ops",\n"password": "hunter2x9"\n}')
    kept = b"".join(file.read_bytes() for file in index.rglob("*") if file.is_file())
    assert b"hunter2" not in kept and b"zebra" not in kept


def test_an_older_fix_keeps_its_reach_and_an_export_carries_each(library, tmp_path):
    line = "ERROR flange 7 came loose in the hopper"
    first = library.fix("Gone.", error=line)
    library.delete_fix(first.id)
    older = record(library.draft_error(line), "team", id=first.record_id)
    library.writer.team.add_fix(older, TeamFix(id="f", text="Older.", at="2026-01-01"))
    library.fix("Newer.", error=line)
    library.fix("Narrow.", error=CASES["zod4-run"])
    copy = Library.open(tmp_path / "copy", encoder=WordEncoder())
    copy.add(write_lines(tmp_path / "all.jsonl", map(json.loads, library.reader.export())))
    for one in (library, copy):
        assert shown(one, line) == ["Newer.", "Older."]
        assert shown(one, f"{line}, again") == ["Older."]
        assert [shown(one, CASES[x]) for x in ("zod4-run", "node-undef")] == [["Narrow."], []]
