"""A document's sections as records: their project, ids and links."""

from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

from index.record import Record, derive_id
from index.text.characters import storable
from whyerr.ingest.formats.documents import Document
from whyerr.ingest.git import clone_of
from whyerr.ingest.validation import Problem, to_record


@dataclass(frozen=True)
class AddOptions:
    repo: str | None = None  # For files that don't name their project.
    columns: dict[str, str] = field(default_factory=dict)  # A table's column for each field.
    link_base: str | None = None
    manual: bool = False  # The documents are a project's manual, and not the team's own.


@dataclass(frozen=True)
class Checkout:
    top: Path
    repo: str
    files_url: str


@lru_cache(maxsize=256)
def checkout_of(folder: Path) -> Checkout | None:
    """The clone that a folder belongs to, if it has a remote and doesn't ignore the folder."""
    clone = clone_of(folder)
    remote = clone.remote() if clone else None
    if not (clone and remote and remote.files_url) or clone.ignores_folder():
        return None
    # HEAD, as a runbook's reader wants today's version.
    return Checkout(clone.top, remote.repo, f"{remote.files_url}/HEAD")


def project_of(path: Path, options: AddOptions) -> str:
    checkout = None if options.repo else checkout_of(path.parent)
    return options.repo or (checkout.repo if checkout else path.parent.name) or "documents"


def document_records(
    document: Document, path: Path, within: str, options: AddOptions
) -> list[Record | Problem]:
    """`path` is absolute, and `within` its end below the folder that was given."""
    checkout = checkout_of(path.parent)
    in_clone = checkout and path.is_relative_to(checkout.top)
    shown = (path.relative_to(checkout.top) if checkout and in_clone else path).as_posix()
    url = document.front.get("url")
    if not url and options.link_base:
        url = f"{options.link_base.rstrip('/')}/{quote(within, errors='replace')}"
    elif not url and checkout and in_clone:
        url = f"{checkout.files_url}/{quote(shown, errors='replace')}"
    repo = document.front.get("repo") or project_of(path, options)
    return [
        to_record(
            fields | {"filePath": shown, "lineNumber": section.line, **_link(url, section.anchor)},
            f"{path}:{section.line}",
        )
        for section, fields in zip(
            document.sections, section_fields(document, repo, shown), strict=True
        )
    ]


def section_fields(document: Document, repo: str, name: str) -> list[dict[str, Any]]:
    """A section's id follows from its title, so it outlasts edits above it."""
    seen: Counter[str] = Counter()
    every = []
    for section in document.sections:
        title = section.fields.get("title") or section.fields["errorMessage"]
        seen[title] += 1
        id_ = derive_id(repo, storable(name), title, str(seen[title]))
        every.append({"id": id_, "repo": repo, **section.fields})
    return every


def _link(url: str | None, anchor: str) -> dict[str, str]:
    if not url:
        return {}
    return {"url": f"{url.partition('#')[0]}#{quote(anchor, errors='replace')}" if anchor else url}
