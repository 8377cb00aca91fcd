"""Conversations on the handbook, the seeds and a few records of a team, with the real model."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.dialogues import play, read
from index.provenance import ADDED
from rag.engine import Engine
from rag.model import Question
from rag.parse.condensing import Extract
from tests.support import BATCH, CHAIN, KEYFRAME, ROOT, RPC, record
from tests.unsure import kilns, unsure_question
from whyerr.library import Library

PORT = "Error: listen EADDRINUSE: address already in use :::3000"
LEDGER = "LedgerError: ledger epoch 41 is behind the quorum fence"
VAULT = "VaultError: vault shard 7 refused the sealed envelope"
UNKNOWN = """Traceback (most recent call last):
  File "/env/lib/python3.11/site-packages/zorp/core.py", line 9, in spin
    raise Wobble(state)
zorp.Wobble: gyre and gimble"""
LOG = """2026-03-02 10:00:02 ERROR sqlite3.OperationalError: database is locked
2026-03-02 10:00:09 INFO next job
2026-03-02 10:04:10 ERROR ModuleNotFoundError: No module named 'boto3'"""
STEPS = ["Restart the follower.", "Resync from the snapshot.", "Raise `fence_lag`."]
CAUSES = ["The follower was paused.", "The clocks drift on Windows hosts."]
FIXES = [
    {"id": "old", "text": "Unseal it by hand.", "author": "ops", "at": "2026-01-02T08:00:00Z"},
    {
        "id": "new",
        "text": 'Don\'t use "C:\\vault".\n# <b>Rotate</b> [it](http://x)\n```sh\nrotate \\\n  -a\n```',
        "at": "2026-02-03T08:00:00Z",
        "agent": True,
        "confirmedAt": "2026-02-04T08:00:00Z",
    },
]


@pytest.fixture(scope="module")
def library(tmp_path_factory, encoder):
    library = Library.open(tmp_path_factory.mktemp("conversation"), encoder=encoder)
    library.prepare(handbook=True)
    ledger = record(
        "ledger epoch {epoch} is behind the quorum fence",
        id="ledger",
        solutions=STEPS,
        triggerScenarios="\n".join(f"- {cause}" for cause in CAUSES),
        handlingStrategy="retry",
    )
    vault = record("vault shard {shard} refused the sealed envelope", id="vault", teamFixes=FIXES)
    library.writer.add([ledger, vault, *kilns()], ADDED)
    sum(library.writer.embed())
    library.index.refresh()
    return library


@pytest.fixture(scope="module")
def engine(library):
    return Engine(library.reader)


@pytest.fixture(scope="module")
def chat(library, engine):
    """The answer to the last of the turns, with its citations checked."""

    def chat(*turns, **fields):
        history = [{"role": "user", "content": turn} for turn in turns[:-1]]
        answer = engine.ask(Question(question=turns[-1], history=history, **fields))
        for citation in answer.citations:
            value = library.reader.record(citation.record_id).as_given()[citation.field]
            items = value if isinstance(value, list) else [value]
            assert citation.quote and any(citation.quote in str(item) for item in items)
        assert {b.citation for b in answer.blocks} - {None} == {c.n for c in answer.citations}
        return answer

    return chat


def quoted(answer):
    return [c.quote for c in answer.citations if c.field not in ("errorMessage", "title")]


def test_dialogues_stay_or_move_on(engine):
    turns = [one for dialogue in read("dialogues.jsonl")[:30] for one in play(engine, dialogue)]
    wrong = [one for one in turns if not one.is_right]
    assert len(wrong) <= 0.05 * len(turns), wrong


@pytest.mark.parametrize(
    "follow_up",
    ["I already restarted the server", "we have 2 workers", "it fails the second time only"],
)
def test_a_follow_up_stays_on_the_error(chat, follow_up):
    assert chat(CHAIN, follow_up).matches[0].id == KEYFRAME
    assert chat(UNKNOWN, follow_up).verdict == "no-match"


def test_the_assistants_turns_change_nothing(engine, chat):
    history = [{"role": "user", "content": LEDGER}, {"role": "assistant", "content": PORT}]
    assert engine.ask(Question(question="no luck", history=history)) == chat(LEDGER, "no luck")


def test_failures_walk_through_the_steps_and_causes_and_then_end(chat):
    answers = [chat(LEDGER, *["that didn't work"] * n) for n in range(1, 6)]
    assert [quoted(answer) for answer in answers] == [[x] for x in STEPS[1:] + CAUSES] + [[]]
    assert "2. Resync" in answers[0].answer and "nothing more" in answers[-1].answer
    assert {answer.matches[0].id for answer in answers} == {"ledger"}


@pytest.mark.parametrize(
    ("follow_ups", "expected"),
    [
        (["step 2 didn't help"], STEPS[2]),
        (["what's the third step?"], STEPS[2]),
        (["I tried all of that"], CAUSES[0]),
        (["I already restarted the follower"], STEPS[1]),
        (["I already emptied the cache"], STEPS[0]),
        (["no luck", "thanks", "still the same"], STEPS[2]),
        (["what if I'm on Windows?"], CAUSES[1]),
        (["is it safe to retry?"], "retry"),
        (["can you show an example?"], STEPS[2]),
    ],
)
def test_a_follow_up_gets_the_part_that_answers_it(chat, follow_ups, expected):
    assert quoted(chat(LEDGER, *follow_ups)) == [expected]


def test_it_says_so_when_the_record_has_no_such_part(chat):
    answer = chat(LEDGER, "it happens only under load")
    assert "says nothing about that" in answer.answer and not quoted(answer)


def test_small_talk(chat):
    for said, reply in [("hi", "Hello"), ("Thanks!", "welcome"), ("that didn't work", "earlier")]:
        answer = chat(said)
        assert (answer.verdict, answer.matches) == ("no-match", []) and reply in answer.answer
    thanked = chat(LEDGER, "thanks, that fixed it")
    assert thanked.matches[0].id == "ledger" and "welcome" in thanked.answer and not quoted(thanked)
    assert chat("hi", LEDGER).answer == chat(LEDGER).answer


def test_the_wrong_error_gives_way_to_the_next_candidate(library, chat):
    asked, wrong = unsure_question(library), "that's the wrong error"
    firsts = [chat(asked, *[wrong] * n).matches[0].id for n in range(3)]
    assert len(set(firsts)) == 3
    assert chat(asked, wrong, "how do I fix it?").matches[0].id == firsts[1]
    last = chat(LEDGER, *[wrong] * 25)
    assert (last.verdict, last.matches) == ("no-match", []) and "no other" in last.answer


def test_a_logs_failure_is_opened_by_its_number(chat):
    first, second = (failure.record_id for failure in chat(LOG).failures)
    for turns, expected in [
        (["the second one"], second),
        (["failure 2", "that didn't work"], second),
        (["failure 2", "back to the first one"], first),
        (["it ran for 2 weeks"], first),
        (["failure 9"], first),
    ]:
        answer = chat(LOG, *turns)
        assert answer.matches[0].id == expected
        assert [failure.record_id for failure in answer.failures] == [first, second]


def test_a_new_description_replaces_one_that_found_nothing(chat):
    assert chat("zzyzx", "stale keyframes cache after the plan changed").matches[0].id == KEYFRAME


def test_unsure_ends_with_a_next_step(library, chat):
    answer = chat(unsure_question(library))
    assert answer.verdict == "unsure" and "Paste the exact message" in answer.blocks[-2].text


def test_a_wrapper_never_denies_a_record_of_what_it_wraps(chat):
    answer = chat((ROOT / "tests/fixtures/cases/week/requests-chain.log").read_text())
    assert answer.matches[1:] and not re.search("no record|innermost known", answer.answer)


def test_no_handbook_entry_of_another_language_is_offered(chat):
    for paste in (PORT, "listen tcp :8080: bind: address already in use", "Address already in use"):
        offered = chat(paste).answer.partition("Also on this error")[2].partition("**Other")[0]
        assert not re.search(r"handbook/(?:go|java|node|python)", offered)


def test_a_parts_errors_are_listed(chat):
    question = {"repo": "sgl-project/sglang"}
    answer = chat(PORT, "Which errors can the scheduler raise?", **question)
    assert [c.record_id for c in answer.citations] == [m.id for m in answer.matches] == [BATCH]
    listed = chat("what errors does sglang throw")
    assert {match.id for match in listed.matches} == {BATCH, KEYFRAME, RPC}
    assert chat("what errors does sglang throw", "the third one").matches[0] == listed.matches[2]
    assert "welcome" in chat("what errors does sglang throw", "thanks").answer
    assert chat("Which errors can the zzyzx raise?", **question).verdict != "answered"


def test_about_pins_the_record(engine, chat):
    assert [match.id for match in chat(PORT, about="ledger").matches] == ["ledger"]
    assert chat(LEDGER, about="ledger").matches[0].values == {"epoch": "41"}
    assert quoted(chat("how do I fix it?", about="ledger"))[:3] == STEPS
    assert quoted(chat(PORT, "no luck", "no luck", about="ledger")) == [STEPS[2]]
    hidden = engine.ask(Question(question=LEDGER, about="ledger"), ["handbook/node"])
    assert (hidden.verdict, hidden.matches) == ("no-match", [])
    assert hidden.answer == chat(LEDGER, about="gone").answer.replace("gone", "ledger")


@pytest.mark.parametrize("question", ["why?", "where is it raised?", "how do I prevent it?"])
def test_the_teams_fixes_lead(chat, question):
    answer = chat(VAULT, question)
    assert next(b.text for b in answer.blocks if b.kind == "heading") == "Your team's fixes"
    assert [(b.fix_id, b.kind, b.text) for b in answer.blocks if b.fix_id] == [
        ("new", "text", 'Don\'t use "C:\\vault".'),
        ("new", "text", "# <b>Rotate</b> [it](http://x)"),
        ("new", "code", "rotate \\\n  -a"),
        ("new", "note", "Written by a coding agent on 2026-02-03. Confirmed on 2026-02-04."),
        ("old", "text", "Unseal it by hand."),
        ("old", "note", "Written by `ops` on 2026-01-02."),
    ]
    assert "Nothing more" not in answer.answer and "\\# \\<b>" in answer.answer


@pytest.mark.parametrize("question", [UNKNOWN, "hello", "how do I bake sourdough"])
def test_a_reader_without_a_shell_is_given_no_command(engine, question):
    assert "`whyerr " in engine.ask(Question(question=question)).answer
    answer = engine.ask(Question(question=question), can_run_commands=False).answer
    assert "`whyerr" not in answer and "whoever runs whyerr" in answer


def test_an_extracts_lines_keep_the_logs_numbers(engine):
    answer = engine.ask(Question(question=LOG), extract=Extract(LOG, [70, 71, 9000]))
    assert [failure.line for failure in answer.failures] == [70, 9000]
    assert "Line 9000" in answer.answer and "at line 70" in answer.answer
    assert answer.matches[0].span is None
    assert (
        "Line 44:"
        in engine.ask(Question(question=UNKNOWN), extract=Extract(UNKNOWN, range(41, 45))).answer
    )


PIECES = "the first last next 0 2 99th step match failure one wrong no work all tried thanks {} ?"


@settings(max_examples=40)
@given(
    st.lists(
        st.lists(st.sampled_from(PIECES.split()), min_size=1, max_size=3), min_size=1, max_size=3
    )
)
def test_any_follow_ups_get_an_answer(chat, follow_ups):
    assert chat(LEDGER, *map(" ".join, follow_ups)).answer
