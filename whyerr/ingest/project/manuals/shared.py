"""What the manuals have in common."""

from collections.abc import Callable
from typing import Any

from index import provenance
from index.record import Record
from whyerr.ingest.formats.documents import Kind, read_document
from whyerr.ingest.formats.documents.records import section_fields
from whyerr.ingest.git import top_of
from whyerr.ingest.programs import Program, find_program
from whyerr.ingest.project.part import Items, Part, Survey, Use
from whyerr.ingest.validation import Problem, to_record


def add_manual(
    survey: Survey,
    name: str,
    stamp: str,
    read: Callable[[], Items],
    version: str | None = None,
    kind: provenance.Kind = provenance.Kind.INSTALLED_MANUAL,
) -> None:
    part = Part(f"manual:{name}", name, "Manuals", Use.MANUAL, stamp, read, version, kind=kind)
    survey.parts.append(part)


def machine_program(name: str, survey: Survey) -> Program | None:
    """Not from the project, the rest of its clone, or its environment."""
    untrusted = [survey.folder, top_of(survey.folder), *survey.environments]
    return find_program(name, outside=list(filter(None, untrusted)))


def manual_record(
    text: str, kind: Kind, repo: str, name: str, **known: Any
) -> list[Record | Problem]:
    """A page on one error, which `name` identifies. `known` fields override what the page says."""
    document = read_document(text, kind, name)
    return [
        to_record(fields | known, f"{repo}: {name}")
        for fields in section_fields(document, repo, name)[:1]
    ]
