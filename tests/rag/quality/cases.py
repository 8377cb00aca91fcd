"""What is asked, and which records are right. The ranking has no say in either."""

import ast
import json
import re
import subprocess
import sys
import zlib
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import NamedTuple

from tests.rag.quality import variants
from tests.rag.quality.corpus import DATA

_PLACEHOLDER = re.compile(r"\{[^{}]*\}|%(?:\(\w+\))?[\d.]*[a-z]")


class Case(NamedTuple):
    category: str
    text: str
    right: frozenset[str]  # Ids. Empty if no record answers it.
    guess: str | None = None  # The asker's guess at the message.


def all_cases(library, scratch):
    records = Records(map(json.loads, library.reader.export()))
    cases = list(_questions(records))
    for failure in _run("failures.txt", scratch):
        cases += _pastes(failure, records)
    for failure in _run("strangers.txt", scratch):
        cases += _strangers(failure, records)
    return list(dict.fromkeys(cases))


def _run(name, scratch):
    script, output = Path(__file__).with_name("failing.py"), scratch / "failures.json"
    line = [sys.executable, "-I", script, DATA / name, output]
    done = subprocess.run(line, cwd=scratch, capture_output=True, text=True, timeout=280)
    assert done.returncode == 0, done.stderr
    return json.loads(output.read_text())


def _pastes(failure, records):
    traceback, message = failure["traceback"], failure["message"]
    mark, _, note = failure["note"].partition(" ")
    if mark == "=":
        if note in message:
            yield Case("documented", traceback, frozenset([note]))
            yield Case("documented", message, frozenset([note]))
        return
    chain = [records.raised_at(*place) for place in failure["raised_at"]]
    if not any(chain):
        return
    root = next(filter(None, reversed(chain)))
    # Frames tell the project. Without them, any record with the same words is as good.
    located = records.copies(root, anywhere=False)
    unlocated = records.copies([one for link in chain for one in link], anywhere=True)
    if not _words(root[0]):
        located |= records.worded_by_class(root[0], message)
        yield Case("no words of its own", traceback, located)
        yield Case("no words of its own", variants.in_a_log(traceback, _turn(failure)), located)
        return
    if records.copies(root, anywhere=True) != located:
        yield Case("shared message", traceback, located)
    # Two variants of each keep the test quick.
    every = [
        Case("traceback", traceback, located),
        Case("last line", message, unlocated),
        Case("chained", variants.chained(traceback, _turn(failure)), located),
        Case("cut off", variants.cut_off(message), unlocated),
        Case("inside a wrapper", variants.inside_a_wrapper(message, _turn(failure)), unlocated),
        Case("without its class", variants.without_its_class(message, _turn(failure)), unlocated),
        Case("in a log", variants.in_a_log(traceback, _turn(failure)), located),
    ]
    for case in (every * 2)[_turn(failure) % len(every) :][:2]:
        if case.text:
            yield case
    if mark == "~" and chain[0]:
        line, last = (
            f"{message.partition(':')[0]}: {note}",
            records.copies(chain[0], anywhere=False),
        )
        yield Case("reworded line", line, unlocated)
        yield Case("reworded traceback", variants.of_another_version(traceback, line), last)


def _strangers(failure, records):
    if any(records.raised_at(*place) for place in failure["raised_at"]):
        return
    yield Case("traceback without a record", failure["traceback"], frozenset())
    if failure["note"] != "duplicate":
        yield Case("line without a record", failure["message"], frozenset())
        logged = variants.without_its_class(failure["message"], _turn(failure))
        yield Case("log without a record", logged, frozenset())


def _turn(failure):
    """A number that stays with a snippet, whatever is added around it."""
    return zlib.crc32(failure["snippet"].encode())


def _questions(records):
    category = ""
    for line in (DATA / "questions.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            category = line.strip("[]")
        elif line and not line.startswith("#"):
            answer, text, *guess = line.split(" | ")
            right = records.described_by(answer)
            if right or answer == "-":
                yield Case(category, text, right, *guess)


class Records:
    def __init__(self, records):
        self._by_id = {record["id"]: record for record in records}
        self._by_file, self._by_words = defaultdict(list), defaultdict(list)
        for record in self._by_id.values():
            self._by_file[record.get("filePath")].append(record)
            self._by_words[_words(record)].append(record)

    def raised_at(self, path, line):
        """The records of the statement at this line, or of an identical one elsewhere in the file."""
        in_file = self._by_file.get(path.rpartition("site-packages/")[2])
        if not in_file or line not in (statements := _statements(path)):
            return []
        start, code = statements[line]
        return [record for record in in_file if record["lineNumber"] == start] or [
            record for record in in_file if statements.get(record["lineNumber"], (0, ""))[1] == code
        ]

    def copies(self, records, *, anywhere):
        """Their ids, and those of the records with the same words, in their project or any."""
        return frozenset(
            copy["id"]
            for record in records
            for copy in (self._by_words[_words(record)] if _words(record) else [record])
            if anywhere or copy["repo"] == record["repo"]
        )

    def worded_by_class(self, record, message):
        """Where the exception's class supplies the words, its record of them is right too."""
        return frozenset(
            other["id"]
            for other in self._by_id.values()
            if (other["repo"], other.get("errorClass"))
            == (record["repo"], record.get("errorClass"))
            and _words(other)
            and re.fullmatch(
                ".*".join(map(re.escape, _PLACEHOLDER.split(other["errorMessage"]))),
                message.partition(": ")[2],
                re.DOTALL,
            )
        )

    def described_by(self, answer):
        package, _, words = answer.partition(": ")
        if not words:
            assert answer == "-" or answer in self._by_id, f"{answer} is not in documented.yaml"
            return frozenset([answer]) - {"-"}
        return frozenset(
            record["id"]
            for record in self._by_id.values()
            if record.get("filePath", "").startswith(f"{package}/")
            and words in record["errorMessage"]
        )


def _words(record):
    return tuple(re.findall(r"[a-z\d]+", _PLACEHOLDER.sub(" ", record["errorMessage"]).lower()))


@cache
def _statements(path):
    """For each line of a `raise` or an `assert`: the statement's first line, and its code."""
    return {
        line: (node.lineno, ast.dump(node))
        for node in ast.walk(ast.parse(Path(path).read_bytes()))
        if isinstance(node, (ast.Raise, ast.Assert))
        for line in range(node.lineno, node.end_lineno + 1)
    }
