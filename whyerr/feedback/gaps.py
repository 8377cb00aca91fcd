"""Errors that were pasted and got no fix."""

import logging
import threading
from collections import Counter
from dataclasses import dataclass

from index.entry import Filter
from index.errors import Busy, Unavailable
from index.handle import Index
from index.reader import Reader
from index.text.template import parse_template
from index.writer import MAX_GAPS, Writer
from rag.engine import Engine
from rag.model import Answer, Question
from rag.parse import parse
from whyerr.feedback.generalising import generalise
from whyerr.feedback.subject import unfixed

_WAIT_SECONDS = 2
_MOSTLY = 0.7  # Of a record's words, the share that a gap must have to be worth asking again.
log = logging.getLogger("whyerr")


@dataclass(frozen=True)
class Gap:
    message: str
    count: int
    last_seen: str


class Gaps:
    """Counts in memory, and writes in the background, so that no answer waits for a writer."""

    def __init__(self, index: Index) -> None:
        self._index, self._reader = index, Reader(index)
        self._lock = threading.Lock()
        self._unwritten: Counter[str] = Counter()
        self._writer: threading.Thread | None = None
        self._closing = threading.Event()
        self._checked: tuple[int, set[str]] = (-1, set())  # Those still open, in a snapshot.

    def note(self, question: Question, answer: Answer) -> None:
        if self._index.read_only or question.failure or question.repeated:  # Counted already.
            return
        try:
            messages = {generalise(one.text) for one in unfixed(self._reader, answer)} - {""}
            if not messages or (question.history and parse(question.question).is_prose):
                return
            with self._lock:
                full = len(self._unwritten) >= MAX_GAPS
                self._unwritten.update(messages & self._unwritten.keys() if full else messages)
                if not self._writer:
                    writer = threading.Thread(target=self._write, daemon=True)
                    writer.start()
                    self._writer = writer
        except Exception as error:
            _warn(error)

    def wait(self) -> None:
        if writer := self._writer:
            writer.join(_WAIT_SECONDS)

    def close(self) -> None:
        """Counts that another writer still holds up are given up."""
        self._closing.set()
        if writer := self._writer:
            writer.join()
        self._closing.clear()

    def _write(self) -> None:
        while True:
            with self._lock:
                counts, self._unwritten = self._unwritten, Counter()
                if not counts:
                    self._writer = None
                    return
            try:
                with self._index.lock_timeout(_WAIT_SECONDS):
                    Writer(self._index).team.count_gaps(counts)
            except (Busy, Unavailable):
                if self._closing.is_set():
                    continue
                with self._lock:
                    self._unwritten = Counter(
                        dict((counts + self._unwritten).most_common(MAX_GAPS))
                    )
                self._closing.wait(1)
            except Exception as error:
                _warn(error)

    def still_open(self) -> list[Gap]:
        """Whatever brought a fix, be it the team, a runbook or a sync, closes the gap."""
        self.wait()
        serial = self._index.refresh().serial
        gaps = [Gap(*row) for row in Writer(self._index).team.gaps()]
        messages, (then, checked) = {gap.message for gap in gaps}, self._checked
        closed = set(filter(self._has_fix, messages - checked if then == serial else messages))
        self._checked = (serial, messages - closed)
        Writer(self._index).team.drop_gaps(list(closed))
        return [gap for gap in gaps if gap.message not in closed]

    def _has_fix(self, message: str) -> bool:
        reader, own = self._reader, parse_template(message).words
        hits = reader.snapshot.by_template(own, 5, Filter())
        wordings = (
            set(parse_template(wording, entry.has_examples).words)
            for entry in reader.lookup.entries(hits)
            if entry.documented
            for wording in (entry.message, *entry.other_messages)
        )
        if not any(len(theirs.intersection(own)) > _MOSTLY * len(theirs) for theirs in wordings):
            return False
        answer = Engine(reader, wait_for_model=False).ask(Question(question=message))
        return answer.verdict == "answered" and not unfixed(reader, answer)


def _warn(error: Exception) -> None:
    """Without the exception's message, which may quote a paste."""
    log.warning("A gap was not kept (%s). Is the index's disk full?", type(error).__name__)
