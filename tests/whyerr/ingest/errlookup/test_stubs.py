"""Where its analysis failed, ErrLookup writes a stub, which explains nothing."""

import pytest

from index.provenance import ADDED, Kind, Provenance
from rag.engine import Engine
from rag.model import Question
from tests.support import WordEncoder, record
from whyerr.library import Library

MESSAGE = "ledger {name} is sealed for the month"
STUB = {
    "documentation": f'Error "{MESSAGE}" thrown in acme/shop.',
    "triggerScenarios": "Thrown at shop/ledger.py:7 when the library encounters an invalid state.",
    "commonSituations": "See trigger scenarios.",
    "solutions": [],
}
TIPS = {"preventionTips": ["Book on time"]}


def ledger(**fields):
    return record(MESSAGE, id="x", filePath="shop/ledger.py", **fields)


@pytest.mark.parametrize("more", [{}, TIPS])
def test_a_stub_is_not_searched_but_comes_back_as_given(index, more):
    library = Library.open(index, encoder=(encoder := WordEncoder()))
    library.writer.add([ledger(**STUB, **more)], Provenance(Kind.SYNCED))
    sum(library.writer.embed())
    stored = library.reader.record("x")
    assert stored.as_given() == ledger(**STUB, **more).as_given()
    assert stored.documented == bool(more)
    assert encoder.documents == [f"shop error: . {MESSAGE}"]
    library.index.refresh()
    answer = Engine(library.reader).ask(
        Question(question="the library encounters an invalid state")
    )
    assert answer.verdict == "no-match"


def test_a_stub_is_explained_by_another_record_of_its_error(library):
    real = record(MESSAGE, filePath="shop/other.py", documentation="The month was closed.")
    library.writer.add([ledger(**STUB, lineNumber=7), real], Provenance(Kind.SYNCED))
    library.index.refresh()
    paste = (
        'Traceback (most recent call last):\n  File "/app/shop/ledger.py", line 7, in book\n'
        "ValueError: ledger main is sealed for the month"
    )
    answer = Engine(library.reader).ask(Question(question=paste))
    assert answer.matches[0].id == "x" and "The month was closed." in answer.answer
    assert "thrown in" not in answer.answer and "invalid state" not in answer.answer


def test_the_advice_beside_a_stub_is_quoted_without_it(library):
    library.writer.add([ledger(**STUB, **TIPS)], Provenance(Kind.SYNCED))
    library.index.refresh()
    for text in ("ledger main is sealed for the month", "why does it happen?", "how to avoid it?"):
        answer = Engine(library.reader).ask(Question(question=text, about="x"))
        assert "thrown in" not in answer.answer and "invalid state" not in answer.answer
    assert "Book on time" in answer.answer


@pytest.mark.parametrize(
    ("winner", "loser"),
    [
        (({"documentation": "Closed."}, Provenance(Kind.SEED)), (STUB, ADDED)),
        (
            ({"documentation": "Closed."}, Provenance(Kind.SYNCED)),
            (STUB | TIPS, Provenance(Kind.SYNCED)),
        ),
        (
            ({"guardCondition": "month.closed"}, Provenance(Kind.SCAN)),
            (STUB, Provenance(Kind.SYNCED)),
        ),
        ((STUB, Provenance(Kind.SYNCED)), ({}, Provenance(Kind.SCAN))),
        ((STUB | TIPS, Provenance(Kind.SYNCED)), ({"functionName": "book"}, Provenance(Kind.SCAN))),
    ],
)
def test_of_two_with_one_id_the_one_with_more_to_say_wins(library, winner, loser):
    for order in ([winner, loser], [loser, winner]):
        library.writer.remove(["x"])
        for fields, origin in order:
            library.writer.add([ledger(**fields)], origin)
        assert library.reader.record("x").as_given() == ledger(**winner[0]).as_given()


def test_an_older_index_takes_back_what_its_stubs_had_won(index, monkeypatch):
    with monkeypatch.context() as older:
        older.setattr("index.record.is_stub", lambda _: False)
        library = Library.open(index, encoder=WordEncoder())
        library.writer.add([ledger(guardCondition="month.closed")], Provenance(Kind.SCAN))
        library.writer.add(
            [ledger(**STUB), record("no room", id="y", **STUB)], Provenance(Kind.SYNCED)
        )
        assert library.reader.record("x").documented
        library.index.store.set_setting("rules", 2)
    library = Library.open(index, encoder=WordEncoder())
    assert library.reader.record("x").guard_condition == "month.closed"
    assert [entry.documented for entry in library.reader.lookup.entries_after(0)] == [False, False]
