"""What `add` and `learn` would do, found without changing any index."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from index.record import Record
from whyerr.ingest.files import Files
from whyerr.ingest.formats.documents.records import AddOptions
from whyerr.ingest.handbook import repos as handbook_repos
from whyerr.ingest.project.inventory import some_of
from whyerr.ingest.project.report import LearnReport
from whyerr.ingest.project.source import WholeProject
from whyerr.ingest.validation import OnProblem
from whyerr.library import Library

__all__ = ["LearnReport", "handbook_repos", "preview_add", "preview_learn", "some_of"]


def preview_add(paths: Sequence[Path], on_problem: OnProblem, **options: Any) -> Iterator[Record]:
    """Yield the records that `Library.add` would store, given the same options."""
    return Files(paths, AddOptions(**options)).preview(on_problem)


def preview_learn(project: Path, python: str | None, library: Library | None) -> LearnReport:
    """Return what `Library.learn` would read and drop. `library` is None for a new index."""
    return WholeProject(project, python, library.reader if library else None).report
