"""An index as `ask` and `run` use it: opened for a few questions, and answering come what may."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from api.cli.options import HANDBOOK_HINT
from api.cli.terminal import progress, warn
from index.catalog import Catalog
from index.errors import WhyerrError
from rag.engine import Engine
from rag.model import Answer, Question
from rag.paste.condensing import Extract
from whyerr.library import Library

_SILENT_SECONDS = 2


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
        return self._answers(lambda: [self._library.answer(question, extract=log)])[0]

    def ask_each(self, log: Extract) -> list[Answer]:
        return self._answers(lambda: self._library.engine.ask_each(log))

    def _answers(self, ask: Callable[[], list[Answer]]) -> list[Answer]:
        try:
            answers = ask()
        except WhyerrError as error:
            if self.fault:
                raise
            self._go_by_words(error)
            answers = ask()
        self._left_open |= any(answer.verdict != "answered" for answer in answers)
        return answers

    def advise(self) -> None:
        if self._left_open and not self._no_handbook and not self._catalog.has_handbook:
            warn(HANDBOOK_HINT)

    def _go_by_words(self, fault: WhyerrError) -> None:
        """Without the model, the words still find much."""
        self.fault = fault
        self._library = Library(self._catalog, Engine(self._catalog, wait_for_model=False))
        warn("This answer goes by words alone.")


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
