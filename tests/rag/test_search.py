"""Retrieval and ranking: each behaviour on the few records that show it."""

import pytest

from index.provenance import ADDED, HANDBOOK
from rag.engine import Engine
from rag.model import Question
from rag.parse.condensing import Extract
from tests.support import WordEncoder, many, record
from whyerr import Library

SHOP = {"filePath": "shop/stock.py", "lineNumber": 8, "errorClass": "ValueError"}
RECORDS = [
    *(record(row["errorMessage"], "acme/bulk") for row in many(40)),
    record("certificate renewal was rejected", id="renewal", solutions=["Renew it."]),
    record("warehouse reservation expired before checkout", id="reservation", **SHOP),
    record("conveyor halted at gate %d by the operator", id="gate", filePath="belt/run.go"),
    record("the quota is used up", id="quota", errorCode="WH4410", solutions=["Wait."]),
    record("label printer is jammed", id="printer", otherMessages=["thermal ribbon has snapped in two"], solutions=["Open it."]),
    record("crane boom hydraulic pressure dropped below the safe margin", id="crane", solutions=["Refill it."]),
    *(record("scanner battery is flat", id=f"battery-{n}", filePath=f"scan/{n}.go", lineNumber=4) for n in "ab"),
]  # fmt: skip


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    with Library.open(tmp_path_factory.mktemp("search"), encoder=WordEncoder()) as library:
        library.writer.add(RECORDS, ADDED)
        yield library


def first(answer):
    return answer.matches[0].id if answer.matches else None


@pytest.mark.parametrize(
    "typed",
    [
        "certifcate renewl",
        "certifictae renweal",
        "certifficate rennewal",
        "certifikate renewel",
        "Certifcate RENEWL",
    ],
    ids=["dropped", "swapped", "added", "changed", "capitals"],
)
def test_typos_are_corrected(shop, typed):
    answer = shop.ask(typed)
    assert first(answer) == "renewal"
    assert answer.matches[0].why == "has the words certificate, renewal"


def test_a_word_two_edits_away_is_left_alone(shop):
    assert shop.ask("certfcate rnewl").verdict == "no-match"


def test_words_in_the_records_order_count_for_more(shop):
    in_order, shuffled = "my crane hydraulic pressure is low", "my pressure crane hydraulic is low"
    assert shop.ask(in_order).matches[0].score > shop.ask(shuffled).matches[0].score + 0.05


def test_the_encoder_is_spared_what_a_template_answers_and_filler_words(library, monkeypatch):
    library.writer.add(RECORDS[40:], ADDED)
    library.embed()
    encoded, encode = [], WordEncoder.encode
    monkeypatch.setattr(
        WordEncoder, "encode", lambda *given: encoded.extend(given[1]) or encode(*given)
    )
    exact = "ValueError: warehouse reservation expired before checkout"
    for paste in (exact, f"{exact} today", "ERROR job 7 stopped code=WH4410"):
        assert library.ask(paste).verdict == "answered"
    assert first(library.ask("hey, why is my crane losing pressure please?")) == "crane"
    assert encoded == ["is crane losing pressure"]


def test_a_code_finds_its_record_among_other_words(shop):
    answer = shop.ask("ERROR job 7 stopped code=WH4410")
    assert (answer.verdict, first(answer)) == ("answered", "quota")


def test_any_of_a_records_messages_matches(shop):
    answer = shop.ask("error: thermal ribbon has snapped in two")
    assert (answer.verdict, answer.matches[0].match_type) == ("answered", "pattern")


def test_a_message_in_another_word_order_is_found(shop):
    answer = shop.ask("ValueError: checkout: expired reservation, warehouse")
    assert first(answer) == "reservation"


def test_a_word_that_is_cut_off_still_matches(shop):
    match = shop.ask("error: crane boom hydraulic pressure dropped bel").matches[0]
    assert match.matched_text.endswith("dropped bel")


def test_a_value_that_its_format_cannot_print_counts_against_a_match(shop):
    def score(value):
        return shop.ask(f"error: conveyor halted at gate {value} by the operator").matches[0].score

    assert score("7") > score("west")


def test_a_file_of_the_same_name_in_another_package_is_no_evidence(shop):
    def why(package):
        frame = f'  File "/env/site-packages/{package}/stock.py", line 8, in take\n'
        return shop.ask(f"{frame}ValueError: {RECORDS[41].error_message}").matches[0].why

    assert "stock.py" in why("shop") and "stock.py" not in why("bakery")


@pytest.mark.parametrize("copy", "ab")
def test_the_file_in_a_log_prefix_chooses_the_copy(shop, copy):
    answer = shop.ask(f"E0102 15:04:05.000000 12 {copy}.go:4] scanner battery is flat")
    assert (first(answer), answer.matches[0].other_places) == (f"battery-{copy}", 1)


def test_another_verb_than_the_documents_is_never_answered(library):
    message = "the nightly ledger export for the northern region was {} by the remote archive host"
    library.writer.add([record(message.format("rejected"), solutions=["Retry."])], ADDED)
    assert library.ask(f"error: {message.format('rejected')}").verdict == "answered"
    assert library.ask(f"error: {message.format('delayed')}").verdict == "unsure"


def test_a_librarys_own_error_beats_the_languages_general_one_inside_it(library):
    general = "ConnectionResetError: the peer hung up during the handshake"
    specific = "CourierError: courier gateway rejected the booking session"
    library.writer.add(
        [
            record(general, "handbook/python", id="general", solutions=["Retry."]),
            record(specific, "handbook/courier", id="specific", solutions=["Sign in."]),
        ],
        HANDBOOK,
    )
    link = "The above exception was the direct cause of the following exception:"
    assert first(library.ask(f"{general}\n\n{link}\n\n{specific}")) == "specific"


def test_a_guessed_message_finds_what_the_question_alone_does_not(shop):
    question = "the lifting machine has no pressure"
    guessed = shop.ask(question, likely_message="crane boom hydraulic pressure dropped")
    assert first(shop.ask(question)) is None
    assert first(guessed) == "crane" and "guessed message" in guessed.answer


def test_filters_and_allowed_repos_hide_records(shop):
    message = "warehouse reservation expired before checkout"
    assert first(shop.ask(message, error_class="ValueError")) == "reservation"
    assert first(shop.ask(message, error_class="KeyError")) is None
    asked = Question(question=message, repo="acme/shop")
    assert first(shop.answer(asked, ["ACME/shop"])) == "reservation"
    assert first(shop.answer(asked, ["acme/bulk"])) is None


LOG = "10:00:01 ERROR payroll totals differ\n10:05:00 ERROR label printer is jammed"


def test_the_first_failure_that_has_an_answer_is_explained(shop):
    assert first(shop.ask(LOG)) == "printer"


def test_a_condensed_log_keeps_the_whole_logs_counts(shop):
    answers = Engine(shop.reader).ask_each(Extract(LOG, [5, 90], [300, 2]))
    assert [first(answer) for answer in answers] == [None, "printer"]
    assert [(one.line, one.count) for one in answers[0].failures] == [(5, 300), (90, 2)]


def test_a_record_without_a_word_in_common_is_found_by_its_vector(tmp_path, encoder):
    with Library.open(tmp_path, encoder=encoder) as library:
        library.writer.add([record("no space left on device", id="disk"), *RECORDS[40:]], ADDED)
        assert first(library.ask("my hard drive is full")) is None
        library.embed()
        assert first(library.ask("my hard drive is full")) == "disk"


def test_a_raising_line_adds_its_record_to_a_chain_that_is_already_answered(library):
    wrapper = record("{reason}", id="relay", filePath="shop/relay.py", lineNumber=3)
    library.writer.add([wrapper, *RECORDS[40:]], ADDED)
    frame = '  File "/app/shop/relay.py", line 3, in run\n    raise ValueError(reason)\n'
    answer = library.ask(f"{frame}ValueError: warehouse reservation expired before checkout")
    assert {"relay", "reservation"} <= {match.id for match in answer.matches}


def test_a_detail_joins_a_description_that_found_nothing(shop):
    history = [{"role": "user", "content": "zzyzx"}]
    assert first(shop.ask("it is the crane boom hydraulic one", history=history)) == "crane"
