"""What the manuals have in common."""

from collections.abc import Callable
from typing import Any

from index import provenance
from index.record import Record
from whyerr.ingest.formats.documents import Kind, read_document
from whyerr.ingest.formats.documents.records import section_fields
from whyerr.ingest.git import top_of
from whyerr.ingest.programs import Program, find_program
from whyerr.ingest.project.inventory import Component, Inventory, Items, Priority
from whyerr.ingest.validation import Problem, to_record


def add_manual(
    inventory: Inventory,
    name: str,
    fingerprint: str,
    read: Callable[[], Items],
    version: str | None = None,
    kind: provenance.Kind = provenance.Kind.INSTALLED_MANUAL,
) -> None:
    key, priority = f"manual:{name}", Priority.MANUAL
    inventory.add(Component(key, name, "Manuals", priority, fingerprint, read, version, kind=kind))


def machine_program(name: str, inventory: Inventory) -> Program | None:
    """Find a program on the PATH, outside the project, its clone and its environments."""
    untrusted = [inventory.folder, top_of(inventory.folder), *inventory.environments]
    return find_program(name, outside=list(filter(None, untrusted)))


def manual_record(
    text: str, kind: Kind, repo: str, name: str, **known: Any
) -> list[Record | Problem]:
    """Return the record of a document on the error `name`. `known` overrides its fields."""
    document = read_document(text, kind, name)
    return [
        to_record(fields | known, f"{repo}: {name}")
        for fields in section_fields(document, repo, name)[:1]
    ]
