"""Errors that were pasted and got no fix."""

import logging
import threading
from collections import Counter

from index.entry import Filter
from index.errors import Busy, Unavailable
from index.handle import Index
from index.reader import Reader
from index.record import Reach
from index.text.template import parse_template
from index.writer import MAX_GAPS, Writer
from rag.engine import Engine
from rag.model import Answer, Question
from rag.parse import parse
from rag.rank.patterns import plain
from rag.rank.places import without_place
from rag.rank.reach import has_message, needed_text
from whyerr.feedback.generalising import generalise
from whyerr.feedback.model import Gap
from whyerr.feedback.pasted_error import unfixed

_WAIT_SECONDS = 2
_MIN_OVERLAP = 0.7  # A gap is asked again only if it has this share of some record's words.
log = logging.getLogger("whyerr")


class GapCounter:
    """Counts gaps in memory, and stores them in the background, so that no answer waits."""

    def __init__(self, index: Index) -> None:
        self._index, self._reader, self._writer = index, Reader(index), Writer(index)
        self._lock = threading.Lock()
        self._unwritten: Counter[str] = Counter()
        self._thread: threading.Thread | None = None
        self._closing = threading.Event()
        self._checked: tuple[int, set[str]] = (-1, set())  # A snapshot's serial, and its open gaps.

    def note(self, question: Question, answer: Answer) -> None:
        if self._index.read_only or question.failure or question.repeated:  # Counted already.
            return
        try:
            messages = {_gap(one.text) for one in unfixed(self._reader, answer)} - {""}
            if not messages or (question.history and parse(question.question).is_prose):
                return
            with self._lock:
                full = len(self._unwritten) >= MAX_GAPS
                self._unwritten.update(messages & self._unwritten.keys() if full else messages)
                if not self._thread:
                    thread = threading.Thread(target=self._write, daemon=True)
                    thread.start()
                    self._thread = thread
        except Exception as error:
            _warn(error)

    def wait(self) -> None:
        if thread := self._thread:
            thread.join(_WAIT_SECONDS)

    def close(self) -> None:
        """Store the pending counts, or drop them if another writer has the index."""
        self._closing.set()
        if thread := self._thread:
            thread.join()
        self._closing.clear()

    def _write(self) -> None:
        while True:
            with self._lock:
                counts, self._unwritten = self._unwritten, Counter()
                if not counts:
                    self._thread = None
                    return
            try:
                with self._index.lock_timeout(_WAIT_SECONDS):
                    self._writer.team.count_gaps(counts)
            except (Busy, Unavailable):
                if self._closing.is_set():
                    continue
                with self._lock:
                    counts += self._unwritten
                    self._unwritten = Counter(dict(counts.most_common(MAX_GAPS)))
                self._closing.wait(1)
            except Exception as error:
                _warn(error)

    def closed_by(self, reach: Reach) -> list[str]:
        """Return the gaps with this message. A gap has no place, so any fix for it closes it."""
        self.wait()
        own, needed = generalise(reach.message), needed_text(reach.message)
        return [
            message
            for message, _, _ in self._writer.team.gaps()
            if own == (line := without_place(message))
            or (needed in plain(line) and has_message(reach, line))
        ]

    def still_open(self) -> list[Gap]:
        """Return the gaps that still have no fix, and drop those that any record now fixes."""
        self.wait()
        serial = self._index.refresh().serial
        gaps = [Gap(*row) for row in self._writer.team.gaps()]
        messages, (then, checked) = {gap.message for gap in gaps}, self._checked
        closed = set(filter(self._has_fix, messages - checked if then == serial else messages))
        self._checked = (serial, messages - closed)
        self._writer.team.drop_gaps(list(closed))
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
        if not any(
            len(theirs.intersection(own)) > _MIN_OVERLAP * len(theirs) for theirs in wordings
        ):
            return False
        answer = Engine(reader, wait_for_model=False).ask(Question(question=message))
        return answer.verdict == "answered" and not unfixed(reader, answer)


def _gap(line: str) -> str:
    return generalise(without_place(line))


def _warn(error: Exception) -> None:
    """Log the failure without its message, which may quote a paste."""
    log.warning("A gap was not kept (%s). Is the index's disk full?", type(error).__name__)
