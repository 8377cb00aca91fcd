"""The library as `ask` and `run` use it: opened for a few questions, and quick to answer."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from rag.model import Answer, Question
from rag.parse.condensing import Extract
from whyerr.errors import Busy, Unavailable, WhyerrError
from whyerr.library import Library, ProgressBar, log_answer, timed

_TIMEOUT, _TIMEOUT_IF_EMPTY = 0.5, 10  # Seconds to wait for another writer.


class Session:
    """An open index that hardly waits for writers, and does without the model if that fails."""

    def __init__(
        self,
        folder: Path,
        store: str | None,
        model: str | None,
        no_handbook: bool,
        progress: ProgressBar,
        warn: Callable[[str], None],
    ) -> None:
        self.model_error: WhyerrError | None = None  # Why the answers go by words alone.
        self.needs_handbook = False  # It lacks one, and a question went unanswered.
        self._handbook, self._warn = not no_handbook, warn
        self._library = library = Library.open(
            folder, model, store=store, timeout=_TIMEOUT, progress=progress
        )
        try:
            library.prepare(handbook=self._handbook)
        except Busy:  # Only an empty index is worth waiting for: the writer may be seeding it.
            warn("The index is empty. Waiting for another process that is writing to it.")
            with suppress(Busy), library.index.lock_timeout(_TIMEOUT_IF_EMPTY):
                library.prepare(handbook=self._handbook)
        try:
            if library.holds_only_seeds() and library.reader.count_unembedded():
                with suppress(Busy, Unavailable):  # Their words find them too.
                    library.embed(wait=False)
        except WhyerrError as error:
            self._drop_model(error)
        with timed("Loading the search files"):
            left_out = library.index.refresh().left_out
        if left_out:
            warn(f"Another process is still adding. {left_out:,} new errors aren't searched yet.")

    def ask(self, question: Question, extract: Extract) -> Answer:
        """Answer a question whose text is this `extract` of a log."""
        return self._answers(lambda: [self._library.answer(question, extract=extract)])[0]

    def ask_each(self, extract: Extract) -> list[Answer]:
        """Return an answer for each of a log's failures, or else just one."""
        with timed("Answering"):
            answers = self._answers(lambda: self._library.engine.ask_each(extract))
        for answer in answers:
            log_answer(answer)
        return answers

    def _answers(self, ask: Callable[[], list[Answer]]) -> list[Answer]:
        try:
            answers = ask()
        except WhyerrError as error:
            if self.model_error:
                raise
            self._drop_model(error)
            answers = ask()
        if self._handbook and any(answer.verdict != "answered" for answer in answers):
            self.needs_handbook = not self._library.reader.has_handbook
        return answers

    def _drop_model(self, error: WhyerrError) -> None:
        self.model_error = error
        self._library = Library(self._library.index, wait_for_model=False)
        self._warn("This answer goes by words alone.")
