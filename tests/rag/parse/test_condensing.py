import json
import random
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rag.parse import parse
from rag.parse.condensing import Condenser

LIMIT = 50_000
NEWS = "2026-03-01T09:09:09Z ERROR [api] request failed: disk quota exceeded\n"


def traceback(message, depth=2):
    frames = "".join(f'  File "/app/m{n}.py", line 4, in f\n    go()\n' for n in range(depth))
    return f"Traceback (most recent call last):\n{frames}{message}\n"


def name(rng):
    return "".join(rng.choices("ghijklmnopqrstuvwxyz", k=8))


def stamp(n):
    return f"2026-03-01T{n // 3600:02}:{n // 60 % 60:02}:{n % 60:02}Z"


def condensed(log, limit=LIMIT, step=50_001):
    condenser, data = Condenser(), log.encode()
    for start in range(0, len(data), step):
        condenser.feed(data[start : start + step])
    extract = condenser.extract(limit)
    assert len(extract.text) <= limit
    return extract


def failures(extract):
    """By their first line: where the log has each, how often, and its message."""
    found = zip(parse(extract.text).failures, extract.counts, strict=True)
    return {f.root.headline: (extract.line_numbers[f.root.number - 1], n, f.root) for f, n in found}


def test_a_log_within_the_limit_is_left_as_it_is():
    log = "é\r\n" * (LIMIT // 3)
    assert condensed(log).text == log and condensed(log).line_numbers is None


ROUTINE = {
    "numbers": lambda n, rng: f"{stamp(n)} ERROR retry {n} of {rng.getrandbits(64):x} failed\n",
    "names": lambda n, rng: f"{stamp(n)} ERROR [api] request failed: user {name(rng)} not found\n",
    "json": lambda n, rng: json.dumps({"level": "error", "msg": f"no user {name(rng)}"}) + "\n",
    "python": lambda n, rng: traceback(f"KeyError: '{name(rng)}'"),
    "java": lambda n, rng: "java.io.IOException: Broken pipe\n" + "\tat a.B.c(B.java:1)\n" * 5,
    "rust": lambda n, rng: "thread 'main' panicked at src/a.rs:2:5:\nthe queue is full\n",
}


@pytest.mark.parametrize("kind", ROUTINE)
def test_routine_errors_are_counted_and_hide_no_other_failure(kind):
    rng = random.Random(1)
    routine = [ROUTINE[kind](n, rng) for n in range(3000)]
    before = "".join(routine[:1500])
    found = failures(condensed(before + NEWS + "".join(routine[1500:])))
    line, count, root = found["request failed: disk quota exceeded"]
    assert (line, count, root.frames) == (before.count("\n") + 1, 1, [])
    first_line, count, _ = next(iter(found.values()))
    assert first_line <= routine[0].count("\n") and count == 3000


@pytest.mark.parametrize("distinct", [700, 100_000])
def test_a_failure_outlasts_errors_that_are_all_different(distinct):
    rng = random.Random(2)

    def line(n):
        own = random.Random(rng.randrange(distinct))
        words = " ".join(name(own) for _ in range(own.randint(3, 6)))
        return f"{stamp(n)} ERROR {'bad query ' * (distinct > 1000)}{words}\n"

    log = [line(n) for n in range(5000)]
    log.insert(3000, traceback("shop.models.DoesNotExist: no such basket"))
    assert failures(condensed("".join(log)))["shop.models.DoesNotExist: no such basket"][0] == 3006


def test_a_chain_is_kept_whole_and_so_is_the_end():
    chatter = "".join(f"{stamp(n)} INFO served request {n}\r\n" for n in range(3000))
    chain = (
        traceback("OSError: the disk is gone", 200)
        + "\nThe above exception was the direct cause of the following exception:\n\n"
        + traceback("RuntimeError: can't save", 200)
    )
    panics = [
        f"thread 'main' panicked at src/a.rs:2:5:\n{text}\n" for text in ("full", "poisoned lock")
    ]
    log = chatter.join(["", chain, *panics, "that was all"])
    extract = condensed(log)
    assert chain in extract.text and extract.text.endswith("\nthat was all")
    assert list(failures(extract)) == ["OSError: the disk is gone", "full", "poisoned lock"]


@pytest.mark.parametrize("filler", ["x" * 25, "ERROR retry 7 has failed; "])
def test_an_endless_line(filler):
    log = f"one\n{filler * 9000} ValueError: no ledger {filler * 9000}\n{traceback('OSError: two')}"
    lines = {text[:21]: line for text, (line, _, _) in failures(condensed(log)).items()}
    assert lines["ValueError: no ledger"] == 2 and lines["OSError: two"] == 8


def test_memory_does_not_grow_with_the_log():
    condenser, part = Condenser(), (b"ERROR again and " * 30 + b"\n") * 500
    tracemalloc.start()
    try:
        for _ in range(80):
            condenser.feed(part)
        assert tracemalloc.get_traced_memory()[1] < 8 * 2**20 < 80 * len(part) / 2
    finally:
        tracemalloc.stop()
    assert condenser.extract(LIMIT).counts == [40_000]


PIECES = ["\n", "\r\n", "\r", "é", "ERROR no\n", "oops:\n", traceback("KeyError: 1"), "y " * 900]


@settings(max_examples=15)
@given(
    st.lists(st.tuples(st.sampled_from(PIECES), st.integers(1, 60)), min_size=1, max_size=8),
    st.integers(50, 9000),
)
def test_each_kept_line_stands_at_its_number(runs, step):
    log = ("start" * 2000 + "\n") * 21 + "".join(piece * times for piece, times in runs)
    extract = condensed(log, 200_000, step)
    lines = log.split("\n")
    for number, kept in zip(extract.line_numbers, extract.text.split("\n"), strict=True):
        assert kept == "$ …" or kept[:400].strip("\ufffd") in lines[number - 1]
