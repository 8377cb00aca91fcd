"""What `add` and `learn` would do, found without changing any index."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from index.record import Record
from rag.answer import outline
from whyerr.ingest.files import Files
from whyerr.ingest.formats.documents.records import AddOptions
from whyerr.ingest.handbook import repos as handbook_repos
from whyerr.ingest.project.inventory import some_of
from whyerr.ingest.project.report import LearnReport
from whyerr.ingest.project.source import WholeProject
from whyerr.ingest.validation import OnProblem
from whyerr.library import Library
from whyerr.rendering import one_line

__all__ = ["LearnReport", "describe", "handbook_repos", "preview_add", "preview_learn", "some_of"]

_FENCE = re.compile(r"```+[\w+#-]*\n(.*?)\n *```+", re.S)


def preview_add(paths: Sequence[Path], on_problem: OnProblem, **options: Any) -> Iterator[Record]:
    """Yield the records that `Library.add` would store, given the same options."""
    return Files(paths, AddOptions(**options)).preview(on_problem)


def describe(record: Record) -> str:
    """Return how a record was understood: the start of each part, under its name in an answer."""
    place = ":".join(map(str, filter(None, [record.file_path, record.line_number])))
    facts = [
        *(("message", text) for text in [record.error_message, *record.other_messages]),
        ("codes", ", ".join(filter(None, [record.error_code, *record.other_codes]))),
        ("about", "Deprecated. " * record.runbook.is_deprecated + outline.status(record)),
        ("cause", " ".join(filter(None, [record.trigger_scenarios, record.documentation]))),
        ("from", record.url or place),
    ]
    lines = [one_line(f"{record.repo}  {record.title or ''}")]
    lines += [f"  {name + ':':<9}{one_line(text, 200)}" for name, text in facts if text]
    for _, part in outline.distinct_warnings([record], record):
        lines += _listed(part.heading, (("-", text) for text in part.texts))
    for heading, steps in outline.step_lists(record) or [("No steps", [])]:
        items = []
        for step in steps:
            items += [(f"{step.number}.", step.text), *(("   Note:", t) for t in step.remarks)]
        lines += _listed(heading, items)
    for part in outline.asides(record):
        lines += _listed(part.heading, (("-", text) for text in part.texts))
    return "\n".join(lines)


def _listed(heading: str, items: Iterable[tuple[str, str]]) -> list[str]:
    plain = ((mark, _FENCE.sub(r"`\1`", text[:2000])) for mark, text in items)
    return [f"  {heading}", *(f"    {mark} {one_line(text, 200)}" for mark, text in plain)]


def preview_learn(project: Path, python: str | None, library: Library | None) -> LearnReport:
    """Return what `Library.learn` would read and drop. `library` is None for a new index."""
    return WholeProject(project, python, library.reader if library else None).report
