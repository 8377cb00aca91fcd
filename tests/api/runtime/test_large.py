"""The process for large questions."""

import asyncio
import os

import psutil
import pytest
from pydantic import ValidationError

from api.chat.asking import questions_in
from api.chat.messages import ChatMessage
from api.runtime.service import Overloaded, Service
from api.settings import Settings
from index.provenance import ADDED
from rag.model import Question
from tests.support import record, until
from whyerr.errors import WhyerrError
from whyerr.library import Library

PASTE = "KilnError: kiln 3 overheated badly"
LARGE = Question(question="INFO all is well with the hopper\n" * 5000 + PASTE)
SLOW = Question(question="x\ny error\n" * 100_000)


def test_large_questions_have_a_process_of_their_own(index, library):
    library.writer.add([record("kiln {n} overheated badly", solutions=["Let it cool."])], ADDED)
    service, me = Service(Library.open(index), Settings(max_waiting=12)), psutil.Process()
    before = set(me.children())
    try:
        expected = service.library.answer(LARGE)
        service.submit(Question(question=PASTE)).result()
        assert set(me.children()) == before
        assert service.submit(LARGE).result() == expected
        (child,) = set(me.children()) - before
        assert child.nice() > me.nice()

        spent, running = child.cpu_times().user, service.submit(SLOW)
        until(lambda: child.cpu_times().user > spent + 0.1)
        child.suspend()  # So that only a cancellation can end its work.
        assert service.submit(Question(question=PASTE)).result().matches
        waiting, smaller = service.submit(SLOW), service.submit(LARGE)
        with pytest.raises(Overloaded):
            service.submit(LARGE)
        assert running.cancel()
        assert smaller.result(60) == expected and not child.is_running()
        assert waiting.cancel()

        too_long = [ChatMessage(role="user", content="x" * 2**21)]
        with pytest.raises(ValidationError, match="at most"):
            asyncio.run(service.compute(2**21, questions_in, too_long))
    finally:
        for left in set(me.children()) - before:
            left.resume()
        service.stop()
    assert set(me.children()) == before


def test_work_that_kills_the_process_twice_is_an_error(index, library):
    service = Service(Library.open(index), Settings())
    with pytest.raises(WhyerrError, match="ended twice"):
        asyncio.run(service.compute(2**21, os._exit, 1))
    service.stop()


def test_a_given_encoder_serves_large_questions_too(library):
    library.writer.add([record("kiln {n} overheated badly", solutions=["Let it cool."])], ADDED)
    sum(library.writer.embed())
    service, before = Service(library, Settings()), psutil.Process().children()
    assert service.submit(LARGE).result() == service.library.answer(LARGE)
    assert psutil.Process().children() == before
    service.stop()
