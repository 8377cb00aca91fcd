"""An open index, as programs and the front ends use it."""

import logging
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import platformdirs

from index.errors import NoIndex, WhyerrError
from index.handle import Index, usual_cache
from index.record import Record
from index.writer import Changes
from rag.engine import Engine
from rag.model import Answer, Intent, Question, Verdict
from whyerr.access import OWNER, Access
from whyerr.feedback.team import TeamLibrary
from whyerr.ingest import handbook as shipped
from whyerr.ingest import old_documents
from whyerr.ingest.pipeline import ingest
from whyerr.ingest.source import OnProgress, Run, Source
from whyerr.ingest.validation import OnProblem, Problem
from whyerr.model import make_question

if TYPE_CHECKING:
    from whyerr.ingest.project.report import LearnReport

# Given what is being done, gives a function to call with (done, total).
ProgressBar = Callable[[str], AbstractContextManager[OnProgress]]
_MAX_PROBLEMS_RAISED = 10
log = logging.getLogger("whyerr")


class ScanReport(NamedTuple):
    changes: Changes
    repo: str
    files: int


class SyncReport(NamedTuple):
    changes: Changes
    problems: list[Problem]
    repos: int  # How many were chosen.
    fetched: int  # How many of those had to be requested.


def own_index(store: str | None = None) -> Path:
    return usual_cache(store) if store else platformdirs.user_data_path("whyerr")


def _no_bar(_title: str) -> AbstractContextManager[OnProgress]:
    return nullcontext(lambda _done, _total: None)


@contextmanager
def timed(step: str) -> Iterator[None]:
    started = time.perf_counter()
    yield
    _log_time(step, time.perf_counter() - started)


def _log_time(step: str, seconds: float) -> None:
    log.debug("%s took %.0f ms", step, 1000 * seconds)


def log_answer(answer: Answer) -> None:
    """Log an answer's verdict and matches. Its texts may quote the paste, and are left out."""
    log.debug("Verdict %s, failures: %d", answer.verdict, len(answer.failures))
    for one in answer.matches:
        log.debug("Match %s: %.3f, %s, %s", one.id, one.score, one.match_type, one.role)


class Library(TeamLibrary):
    """An open index, as `whyerr.open` returns it. Any number of threads may ask at once."""

    def __init__(
        self,
        index: Index,
        *,
        wait_for_model: bool = True,
        on_stage: Callable[[str, float], None] | None = None,
        progress: ProgressBar = _no_bar,
    ) -> None:
        """Several libraries may share an index. `wait_for_model` and `on_stage` are `Engine`'s."""
        super().__init__(index)

        def note_stage(stage: str, seconds: float) -> None:
            _log_time(f"Stage {stage}", seconds)
            if on_stage:
                on_stage(stage, seconds)

        self.engine = Engine(self.reader, wait_for_model=wait_for_model, on_stage=note_stage)
        self._progress = progress

    @classmethod
    def open(
        cls,
        folder: Path,
        model: str | None = None,
        *,
        progress: ProgressBar = _no_bar,
        **options: Any,
    ) -> Self:
        """Open the index in `folder`. The `options` are those of `Index`."""
        with timed("Opening the index"):
            index = Index(folder, model, **options)
        log.debug("Index %s: format %d, store %s", folder, index.format, index.store_name or "none")
        log.debug("Model %s", index.model)
        library = cls(index, progress=progress)
        library._read_old_documents()
        return library

    def _read_old_documents(self) -> None:
        if self.read_only or not old_documents.due(self.reader):
            return
        from whyerr.ingest.rereading import Rereading  # A question shouldn't wait for the readers.

        try:
            self.ingest(Rereading(), title="Reading documents again", embed=False)
        except WhyerrError as error:  # They answer as they are, and the next opening goes on.
            log.warning("Not all documents were read again. %s", error)

    @classmethod
    def if_there(cls, folder: Path, store: str | None = None) -> Self | None:
        """Open an index for reading, or return None if there is none."""
        try:
            return cls.open(folder, read_only=True, store=store)
        except NoIndex:
            return None

    @property
    def read_only(self) -> bool:
        return self.index.read_only

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close every thread's connections, once the running questions are answered."""
        self._gaps.close()
        self.index.close()

    def ask(self, question: str, repo: str | None = None, limit: int = 5, **more: Any) -> Answer:
        """Answer plain words or a paste. `more` are the other fields of `Question`."""
        if unknown := more.keys() - Question.model_fields.keys():
            raise TypeError(f"ask() takes no {', '.join(sorted(unknown))}")
        asked = make_question(question=question, repo=repo, limit=limit, **more)
        self.index.refresh()
        return self.answer(asked)

    def answer(
        self, question: Question, allowed_repos: Sequence[str] = (), **options: Any
    ) -> Answer:
        """Answer from the index as it was last refreshed, which a server does in the background."""
        answer = self.index.read(lambda: self.engine.ask(question, allowed_repos, **options))
        log_answer(answer)
        return answer

    def warning_records(self, record: Record) -> list[Record]:
        """Return the record, and the team's runbooks whose warnings hold for its fixes."""
        return self.engine.warning_records(record)

    def explain(
        self,
        ids: Sequence[str],
        intent: Intent,
        verdict: Verdict,
        *,
        chosen: bool = False,
        warning: Sequence[str] = (),
        access: Access = OWNER,
    ) -> Answer | None:
        """Rebuild an answer from its records' ids, as `Engine.explain` does."""
        repos = access.allowed_repos()
        return self.engine.explain(ids, intent, verdict, repos, chosen=chosen, warning=warning)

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
        from whyerr.ingest.files import Files  # A question shouldn't wait for the readers.
        from whyerr.ingest.formats.documents.records import AddOptions

        options = AddOptions(repo, dict(columns or {}), link_base, manual)
        files = [Path(path).expanduser() for path in paths]
        sources: list[Source] = [shipped.Handbook()] if handbook else []
        sources += [Files(files, options)] if files else []
        return self.ingest(*sources, embed=embed, on_problem=on_problem)

    def ingest(
        self,
        *sources: Source,
        title: str = "Adding",
        embed: bool = True,
        on_problem: OnProblem | None = None,
    ) -> Changes:
        """Store the records of any sources, make them searchable, and count them by outcome."""
        self.index.catch_up()
        changes, problems = Changes(), list[Problem]()
        with self.index.detect_corruption(), timed(title), self._progress(title) as show:
            for source in sources:
                changes += self._store(source, on_problem or problems.append, show)
        self.index_words()
        if embed:
            self.embed()
        if failures := [str(problem) for problem in problems if not problem.harmless]:
            raise WhyerrError("\n".join(failures[:_MAX_PROBLEMS_RAISED]))
        return changes

    def _store(
        self,
        source: Source,
        on_problem: OnProblem = lambda _problem: None,
        on_progress: OnProgress = lambda _done, _total: None,
    ) -> Changes:
        return ingest(source, Run(self.reader, self.writer, on_problem, on_progress))

    def prepare(self, *, handbook: bool = True) -> None:
        """Seed an empty index, and update its handbook, as the commands that answer do first."""
        if self.index.read_only:
            return
        if self.reader.lookup.is_empty():
            self._seed(handbook)
        elif handbook and shipped.is_outdated(self.reader):
            log.info("Updating the handbook.")
            try:
                self._store(shipped.Handbook())
            except WhyerrError as error:  # The older one still answers.
                log.warning("%s", error)

    def _seed(self, handbook: bool) -> None:
        from whyerr.ingest.errlookup.seeds import Seeds

        with self.writer.transaction():  # Both or neither, as only an empty index gets them.
            if not self.reader.lookup.is_empty():  # Another process was quicker.
                return
            seeds = self._store(Seeds()).total()
            count = self._store(shipped.Handbook()).total() if handbook else 0
        log.info(
            "The index was empty, so it now holds %sthe %d seed records. Add your own with "
            "`whyerr learn`, `whyerr add PATH` or `whyerr sync`.",
            f"the handbook's {count} records and " * bool(count),
            seeds,
        )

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
        from whyerr.ingest.code.source import Code  # A question shouldn't wait for the parsers.

        code = Code(os.fspath(target), repo, python)
        changes = self.ingest(code, title="Scanning", embed=embed, on_problem=on_problem)
        for file in code.codebase.files:
            log.debug("Scanned %s", file)
        return ScanReport(changes, code.codebase.repo, len(code.codebase.files))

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
        from whyerr.ingest.project.source import WholeProject

        self.index.catch_up()
        project = WholeProject(Path(folder), python, self.reader)
        is_due = handbook and (not self.reader.has_handbook or shipped.is_outdated(self.reader))
        sources: list[Source] = [shipped.Handbook(), project] if is_due else [project]
        changes = self.ingest(*sources, title="Reading", embed=embed, on_problem=on_problem)
        return replace(project.report, changes=changes)

    def sync(
        self,
        location: str | None = None,
        patterns: Sequence[str] = (),
        *,
        full: bool = False,
        on_progress: OnProgress | None = None,
    ) -> SyncReport:
        """Mirror ErrLookup's catalogue, as `whyerr sync` does, but embed nothing."""
        from whyerr.ingest.errlookup.sync import Sync  # A question shouldn't wait for httpx.

        self.index.catch_up()
        source, problems = Sync(self.index.folder, location, patterns, full), list[Problem]()
        with timed("Syncing"), self._progress("Syncing") as show:
            changes = self._store(source, problems.append, on_progress or show)
        return SyncReport(changes, problems, source.repos, source.fetched)

    def remove(self, *ids: str, with_fixes: bool = False) -> list[str]:
        """Remove records, and return the ids that existed. Fixes go only `with_fixes`."""
        self.index.catch_up()
        removed = self.writer.remove(ids, with_fixes=with_fixes)
        self.index.update_segments()
        return removed

    def holds_only_seeds(self) -> bool:
        """Return whether the index is writable, and has nothing but what whyerr ships with."""
        return self.reader.lookup.holds_only_seeds() and not self.index.read_only

    def embed(self, *, wait: bool = True) -> int:
        """Embed what isn't searchable by meaning yet, and count it. Safe to interrupt.

        Without `wait`, it skips what other nodes and processes are embedding.
        """
        self.index.catch_up()
        total, done = self.reader.count_unembedded(), 0
        with timed("Embedding"), self._progress("Embedding") as show:
            for count in self.writer.embed(wait=wait):
                done += count
                show(done, total)
        self.index.update_segments(wait=wait)
        return done

    def index_words(self) -> None:
        """Make what was just stored quick to search by its words."""
        with timed("Indexing words"), self._progress("Indexing words") as show:
            self.index.update_segments(on_progress=show)
