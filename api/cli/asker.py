"""An index as `ask` and `run` use it: opened for a few questions, and answering come what may."""

import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from api.cli.options import HANDBOOK_HINT
from api.cli.terminal import progress, warn
from index.catalog import Catalog
from index.errors import WhyerrError
from rag.answer.markdown import to_markdown
from rag.engine import Engine
from rag.model import Answer, Question
from rag.paste.condensing import Extract
from whyerr.library import Library

_SILENT_SECONDS = 2
_LISTED = re.compile(r"^(Line \d+)(?:, \d+ times)?:")


class Asker:
    def __init__(self, folder: Path, model: str | None, no_handbook: bool) -> None:
        self.fault: WhyerrError | None = None  # Why the answers go by words alone.
        self._no_handbook, self._left_open = no_handbook, False
        with _saying_if_blocked(folder):
            self._catalog = catalog = Catalog(folder, model)
            self._library = Library(catalog, progress=progress)
            self._library.prepare(handbook=not no_handbook)
        try:
            if catalog.holds_only_seeds() and catalog.count_waiting():
                catalog.encoder(catalog.model)  # Its download is a wait with a notice of its own.
                with _saying_if_blocked(folder):
                    self._library.embed()
        except WhyerrError as error:
            self._go_by_words(error)
        with _saying_if_blocked(folder):
            catalog.refresh()

    def ask(self, question: Question, log: Extract) -> Answer:
        """`log` is where the question's text came from."""
        try:
            answer = self._library.answer(question, line_numbers=log.line_numbers)
        except WhyerrError as error:
            if self.fault:
                raise
            self._go_by_words(error)
            return self.ask(question, log)
        if log.counts and answer.failures:
            _recount(answer, log.counts)
        self._left_open |= answer.verdict != "answered"
        return answer

    def advise(self) -> None:
        if self._left_open and not self._no_handbook and not self._catalog.has_handbook:
            warn(HANDBOOK_HINT)

    def _go_by_words(self, fault: WhyerrError) -> None:
        """Without the model, the words still find much."""
        self.fault = fault
        self._library = Library(self._catalog, Engine(self._catalog, wait_for_model=False))
        warn("This answer goes by words alone.")


def _recount(answer: Answer, counts: list[int]) -> None:
    """The engine saw each failure once, and not the repeats that were left out."""
    for failure, count in zip(answer.failures, counts, strict=True):
        failure.count = count
    listed = (b for b in answer.blocks if b.restates_matches and _LISTED.match(b.text))
    for block, count in zip(listed, counts, strict=False):
        block.text = _LISTED.sub(rf"\1, {count} times:" if count > 1 else r"\1:", block.text)
    answer.answer = to_markdown(answer.blocks)


@contextmanager
def _saying_if_blocked(folder: Path) -> Iterator[None]:
    done = threading.Event()

    def watch() -> None:
        worked = time.process_time()
        while not done.wait(_SILENT_SECONDS):
            before, worked = worked, time.process_time()
            if worked - before < _SILENT_SECONDS / 20:  # Idle, so it waits for a lock.
                warn(f"Waiting for another process that is writing to {folder}.")
                return

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        done.set()
