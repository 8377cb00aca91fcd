"""An unsure reply lists candidates and gives no steps, and a record that is chosen holds."""

import pytest

from index.provenance import ADDED
from rag.model import Question
from rag.rank.decision import LIST_FROM
from tests.support import WordEncoder, record
from tests.unsure import KILNS, fixes_in, kilns, unsure_question
from whyerr.library import Library

PARCEL = "parcel 12 is overweight for this carrier"
DISK = "write failed, no space left on device"
LOG = f"ParcelError: {PARCEL}\nINFO next job\nOSError: {DISK}"


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    library = Library.open(tmp_path_factory.mktemp("unsure"), encoder=WordEncoder())
    parcel = record(
        "parcel {n} is overweight for this carrier",
        id="parcel",
        solutions=["Split it."],
        preventionTips=["Weigh it first."],
        filePath="shop/parcels.py",
    )
    library.writer.add([*kilns(), parcel, record(DISK, id="disk")], ADDED)
    return library


@pytest.fixture(scope="module")
def question(library):
    return unsure_question(library)


@pytest.fixture(scope="module")
def listed(library, question):
    return library.ask(question).candidates


@pytest.fixture
def chat(library, question):
    """The answer to the last of the turns, which follow the question and its `about`."""

    def chat(*turns, about=None, **fields):
        history = [{"role": "user", "content": turn} for turn in (question, *turns[:-1])]
        history[0]["about"] = about
        return library.ask(turns[-1], history=history, **fields)

    return chat


def assert_only_lists(answer, ids):
    assert (answer.verdict, answer.candidates, answer.suggestions) == ("unsure", ids, [])
    assert [match.id for match in answer.matches[: len(ids)]] == ids
    assert [(one.record_id, one.field, one.quote) for one in answer.citations] == [
        (id_, "documentation", f"The {id_} has seized, e.g. at `heat. cold`.") for id_ in ids
    ]
    assert not fixes_in(answer.model_dump_json())


def test_it_lists_three_candidates_and_keeps_all_matches(library, question, listed):
    answer = library.ask(question)
    assert_only_lists(answer, listed)
    assert {match.id for match in answer.matches} >= KILNS.keys()
    assert len(answer.answer.split()) < 110
    assert_only_lists(library.explain(listed, "fix", "unsure"), listed)


@pytest.mark.parametrize(
    "said",
    [
        "how do I fix it?",
        "that didn't work",
        "what's step 1?",
        "show an example",
        "yes",
        "on a Mac?",
    ],
)
def test_a_follow_up_is_asked_which_candidate(chat, listed, said):
    answer = chat(said)
    assert_only_lists(answer, listed)
    assert "Which of these" in answer.blocks[0].text


@pytest.mark.parametrize("said", ["2", "the second one", "how do I fix candidate 2?"])
def test_a_candidate_that_is_picked_is_explained_in_full(chat, listed, said):
    answer = chat(said)
    assert (answer.verdict, answer.chosen, answer.candidates) == ("answered", True, [])
    assert answer.answer.startswith("You are asking about")
    assert fixes_in(answer.answer) == [listed[1]]
    assert fixes_in(chat(said, "that didn't work").answer) == [listed[1]]
    assert fixes_in(chat(said, "the third one").answer) == [listed[2]]


def test_only_what_was_listed_can_be_picked(chat, listed):
    assert_only_lists(chat("4"), listed)
    assert "welcome" in chat("thanks").answer and chat("thanks", "2").matches[0].id == listed[1]
    (only,) = chat("why?", limit=1).candidates
    assert fixes_in(chat("yes", limit=1).answer) == [only]
    assert only not in chat("no", limit=1).candidates


def test_a_rejected_candidate_gives_way_to_a_list(chat, listed):
    left = [*listed[1:], *(KILNS.keys() - listed)]
    assert_only_lists(chat("that's the wrong error"), left)
    assert fixes_in(chat("that's the wrong error", "the third one").answer) == left[2:]
    assert_only_lists(chat("none of these"), left[2:])
    assert chat("none of these", "no").verdict == "no-match"
    for answer in (chat("2", "wrong error"), chat("wrong error", about=listed[1])):
        assert_only_lists(answer, [listed[0], *left[1:]])


def test_an_implausible_match_is_no_candidate(library, question):
    answer = library.ask(f"{question} Is it the space?", limit=25)
    implausible = {match.id for match in answer.matches if match.score < LIST_FROM}
    assert implausible
    history = [{"role": "user", "content": f"{question} Is it the space?"}]
    while answer.matches:
        assert implausible.isdisjoint(answer.candidates)
        answer = library.ask("wrong error", history=history)
        history.append({"role": "user", "content": "wrong error"})
    assert answer.verdict == "no-match"


@pytest.mark.parametrize(
    ("documentation", "field", "quote"),
    [
        (None, "errorMessage", PARCEL),
        ("```sh\nsplit it\n```", "errorMessage", PARCEL),
        ("It is over 2.5 kg\nor so. Split it.", "documentation", "It is over 2.5 kg\nor so."),
        ("It is heavy:\n1. Split it.", "documentation", "It is heavy:"),
        ("- It is heavy\n- Split it", "documentation", "It is heavy"),
    ],
)
def test_a_candidate_has_one_sentence(tmp_path, documentation, field, quote):
    library = Library.open(tmp_path, encoder=WordEncoder())
    library.writer.add([record(PARCEL, id="parcel", documentation=documentation)], ADDED)
    (citation,) = library.explain(["parcel"], "cause", "unsure").citations
    assert (citation.field, citation.quote) == (field, quote)


@pytest.mark.parametrize(
    "said",
    [
        "that didn't work\nwhat else?",
        "step 1: no change",
        "oiled the hinge: same thing",
        "OS: Debian",
        "ls -ld says: drwxr-xr-x root root",
        "the owner is: root",
    ],
)
def test_a_record_that_was_chosen_holds(chat, listed, said):
    answer = chat(said, about=listed[1], repo="acme/shop")
    assert (answer.matches[0].id, answer.chosen, answer.is_follow_up) == (listed[1], True, True)


@pytest.mark.parametrize(
    "said", [PARCEL, "no space left", "unable to reach the depot", "env: zorp: not found"]
)
def test_a_new_error_ends_the_choice(library, chat, listed, said):
    assert chat(said, about=listed[1]) == library.ask(said)
    assert not chat(said, "why?", about=listed[1]).chosen


def test_a_choice_outlasts_the_same_paste_but_not_a_lack_of_access(library):
    history = [{"role": "user", "content": f"ParcelError: {PARCEL}", "about": "damper"}]
    again = f"still:\nParcelError: {PARCEL}"
    assert library.ask(again, history=history).matches[0].id == "damper"
    hidden = library.answer(Question(question="why?", history=history), ["acme/shop"])
    assert (hidden.verdict, hidden.matches) == ("no-match", [])


def test_a_failure_that_was_opened_holds_until_the_next_log(library):
    history = [{"role": "user", "content": LOG, "failure": 2}]
    assert library.ask("why?", history=history).failure == 2
    assert library.ask(LOG, history=history).failure == 1


def test_only_follow_ups_that_have_a_reply_are_suggested(library):
    suggested = [library.ask("why?", about=id_).suggestions for id_ in ("parcel", "damper", "disk")]
    everything = ["That didn't work", "How do I prevent it?", "Where is it raised?"]
    assert suggested == [everything, everything[:1], []]
