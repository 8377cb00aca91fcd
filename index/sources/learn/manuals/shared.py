"""What the manuals have in common."""

from collections.abc import Callable
from typing import Any

from index.record import Record
from index.sources.documents import Kind, read_document
from index.sources.git import top_of
from index.sources.learn.part import Items, Part, Survey, Use
from index.sources.programs import Program, find_program
from index.sources.sections import section_fields
from index.sources.validation import Problem, to_record


def add_manual(
    survey: Survey, name: str, stamp: str, read: Callable[[], Items], version: str | None = None
) -> None:
    survey.parts.append(Part(f"manual:{name}", name, "Manuals", Use.MANUAL, stamp, read, version))


def machine_program(name: str, survey: Survey) -> Program | None:
    """Not from the project, the rest of its clone, or its environment."""
    untrusted = [survey.folder, top_of(survey.folder), *survey.environments]
    return find_program(name, outside=list(filter(None, untrusted)))


def page_record(
    text: str, kind: Kind, repo: str, name: str, **known: Any
) -> list[Record | Problem]:
    """A page on one error, which `name` identifies. `known` fields override what the page says."""
    document = read_document(text, kind, name)
    return [
        to_record(fields | known, f"{repo}: {name}")
        for fields in section_fields(document, repo, name, "manual")[:1]
    ]
