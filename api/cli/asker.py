"""An index as `ask` and `run` use it: opened for a few questions, and answering come what may."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from api.cli.options import HANDBOOK_HINT
from api.cli.terminal import progress, warn
from whyerr.errors import Busy, Unavailable, WhyerrError
from whyerr.library import Library
from whyerr.model import Answer, Question
from whyerr.pastes import Extract

_TIMEOUT, _TIMEOUT_IF_EMPTY = 0.5, 10  # Seconds to wait for another writer.


class Asker:
    def __init__(
        self, folder: Path, store: str | None, model: str | None, no_handbook: bool
    ) -> None:
        self.fault: WhyerrError | None = None  # Why the answers go by words alone.
        self._no_handbook, self._left_open = no_handbook, False
        self._library = library = Library.open(
            folder, model, store=store, timeout=_TIMEOUT, progress=progress
        )
        self._prepare()
        try:
            if library.holds_only_seeds() and library.reader.count_unembedded():
                with suppress(Busy, Unavailable):  # Their words find them too.
                    self._library.embed(wait=False)
        except WhyerrError as error:
            self._go_by_words(error)
        if left_out := library.index.refresh().left_out:
            warn(f"Another process is still adding. {left_out:,} new errors aren't searched yet.")

    def _prepare(self) -> None:
        """Only an empty index is worth waiting for: the other writer may be seeding it."""
        try:
            self._library.prepare(handbook=not self._no_handbook)
        except Busy:
            warn("The index is empty. Waiting for another process that is writing to it.")
            with suppress(Busy), self._library.index.lock_timeout(_TIMEOUT_IF_EMPTY):
                self._library.prepare(handbook=not self._no_handbook)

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
        if self._left_open and not self._no_handbook and not self._library.reader.has_handbook:
            warn(HANDBOOK_HINT)

    def _go_by_words(self, fault: WhyerrError) -> None:
        """Without the model, the words still find much."""
        self.fault = fault
        self._library = Library(self._library.index, wait_for_model=False)
        warn("This answer goes by words alone.")
