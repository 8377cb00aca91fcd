"""An open index, as programs and the front ends use it."""

import logging
import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import platformdirs
from pydantic import ValidationError

from index.catalog import (
    AddOptions,
    Catalog,
    Changes,
    OnProblem,
    Problem,
    Progress,
    ScanReport,
    usual_cache,
)
from index.errors import WhyerrError
from index.record import Record
from rag.engine import Engine
from rag.model import Answer, Question
from whyerr.problems import describe
from whyerr.team import TeamLibrary

if TYPE_CHECKING:
    from index.learning import LearnReport

# Given what is being done, gives a function to call with (done, total).
ProgressBar = Callable[[str], AbstractContextManager[Progress]]
_PROBLEMS_TOLD = 10


def own_index(store: str | None = None) -> Path:
    return usual_cache(store) if store else platformdirs.user_data_path("whyerr")


def _no_bar(_title: str) -> AbstractContextManager[Progress]:
    return nullcontext(lambda _done, _total: None)


class Library(TeamLibrary):
    """Made by `whyerr.open`. Any number of threads may ask at once."""

    def __init__(
        self, catalog: Catalog, engine: Engine | None = None, progress: ProgressBar = _no_bar
    ) -> None:
        super().__init__(catalog)
        self.engine = engine or Engine(catalog)
        self._progress = progress

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes the connections of every thread, once the questions in hand are answered."""
        self._gaps.close()
        self.catalog.close()

    def ask(self, question: str, repo: str | None = None, limit: int = 5, **more: Any) -> Answer:
        """Plain words, or a paste. `more` are the other fields of `Question`."""
        if unknown := more.keys() - Question.model_fields.keys():
            raise TypeError(f"ask() takes no {', '.join(sorted(unknown))}")
        try:
            asked = Question(question=question, repo=repo, limit=limit, **more)
        except ValidationError as error:
            raise WhyerrError(describe(error.errors())) from None
        self.catalog.refresh()
        return self.answer(asked)

    def answer(
        self, question: Question, allowed_repos: Sequence[str] = (), **options: Any
    ) -> Answer:
        """From the index as it was last refreshed, which a server does in the background."""
        return self.catalog.read(lambda: self.engine.ask(question, allowed_repos, **options))

    def record(self, id: str) -> Record | None:
        self.catalog.follow()
        return self.catalog.record(id)

    def add(
        self,
        *paths: str | os.PathLike[str],
        repo: str | None = None,
        columns: Mapping[str, str] | None = None,
        link_base: str | None = None,
        manual: bool = False,
        handbook: bool = False,
        embed: bool = True,
        on_problem: OnProblem | None = None,
    ) -> Changes:
        """Add files and folders, as `whyerr add` does, and count the records by outcome.

        What is good is added even if something else isn't. That is then raised, unless
        `on_problem` is given to hear of it.
        """
        options = AddOptions(repo, dict(columns or {}), link_base, manual)
        files = [Path(path).expanduser() for path in paths]
        with self._filling(embed, on_problem) as report, self._progress("Adding") as show:
            changes = self.catalog.add_handbook() if handbook else Counter()
            if files:
                changes += self.catalog.add_files(files, options, report, show)
            return changes

    def prepare(self, *, handbook: bool = True) -> None:
        """What the commands that answer do first: seed an empty index, and renew its handbook."""
        self.catalog.seed_if_empty(with_handbook=handbook)
        if handbook:
            try:
                self.catalog.renew_handbook()
            except WhyerrError as error:  # The older one still answers.
                logging.getLogger("whyerr").warning("%s", error)

    def scan(
        self,
        target: str | os.PathLike[str],
        *,
        repo: str | None = None,
        python: str | None = None,
        embed: bool = True,
        on_problem: OnProblem | None = None,
    ) -> ScanReport:
        """Make records from the source of an installed package or a folder."""
        with self._filling(embed, on_problem) as report, self._progress("Scanning") as show:
            return self.catalog.scan(os.fspath(target), repo, python, report, show)

    def learn(
        self,
        folder: str | os.PathLike[str] = ".",
        *,
        python: str | None = None,
        handbook: bool = True,
        embed: bool = True,
        on_problem: OnProblem | None = None,
    ) -> "LearnReport":
        """Learn a whole project, as `whyerr learn` does."""
        with self._filling(embed, on_problem) as report, self._progress("Reading") as show:
            return self.catalog.learn(Path(folder), python, handbook, report, show)

    def remove(self, *ids: str, with_fixes: bool = False) -> list[str]:
        """Returns the ids that were there. The team's fixes go only `with_fixes`."""
        self.catalog.catch_up()
        removed = self.catalog.remove(ids, with_fixes=with_fixes)
        self.catalog.update_bases()
        return removed

    def embed(self, *, wait: bool = True) -> int:
        """Embed what isn't searchable by meaning yet, and count it. Safe to interrupt.

        Without `wait`, it leaves alone what other nodes and processes are at.
        """
        self.catalog.catch_up()
        total, done = self.catalog.count_waiting(), 0
        with self._progress("Embedding") as show:
            for count in self.catalog.embed(wait=wait):
                done += count
                show(done, total)
        self.catalog.update_bases(wait=wait)
        return done

    def index_words(self) -> None:
        """Make what was just stored quick to search by its words."""
        with self._progress("Indexing words") as show:
            self.catalog.update_bases(on_progress=show)

    @contextmanager
    def _filling(self, embed: bool, on_problem: OnProblem | None) -> Iterator[OnProblem]:
        self.catalog.catch_up()
        problems: list[Problem] = []
        with self.catalog.minding_damage():
            yield on_problem or problems.append
        self.index_words()
        if embed:
            self.embed()
        if failures := [str(problem) for problem in problems if not problem.harmless]:
            raise WhyerrError("\n".join(failures[:_PROBLEMS_TOLD]))
