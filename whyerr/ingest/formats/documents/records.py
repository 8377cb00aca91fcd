"""Turn a document's sections into records, with their project, ids and links."""

from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from index.record import Record, derive_id
from index.text.characters import storable
from whyerr.ingest.formats.documents import Document
from whyerr.ingest.git import clone_of
from whyerr.ingest.validation import Problem, to_record

_quote = partial(quote, errors="replace")


class Place(NamedTuple):
    """A document's project, the path that answers show, and its link."""

    repo: str
    shown: str
    url: str | None


@dataclass(frozen=True)
class AddOptions:
    repo: str | None = None  # For files that don't name their project.
    columns: dict[str, str] = field(default_factory=dict)  # A table's column for each field.
    link_base: str | None = None
    manual: bool = False  # The documents are a project's manual, and not the team's own.
    place: Place | None = None  # For a stored document that is read again, the one that it has.


@dataclass(frozen=True)
class Checkout:
    top: Path
    repo: str
    files_url: str


@lru_cache(maxsize=256)
def checkout_of(folder: Path) -> Checkout | None:
    """Return the folder's git clone, if that has a remote and doesn't ignore the folder."""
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
    """Return a record for each section. `within` is the end of `path` that `--link-base` takes."""
    repo, shown, url = options.place or _place_of(document, path, within, options)
    every = section_fields(document, repo, shown, document.front.get("url") or url)
    return [
        to_record(
            fields | {"filePath": shown, "lineNumber": section.line}, f"{path}:{section.line}"
        )
        for section, fields in zip(document.sections, every, strict=True)
    ]


def _place_of(document: Document, path: Path, within: str, options: AddOptions) -> Place:
    shown, url = path.as_posix(), None
    if (checkout := checkout_of(path.parent)) and path.is_relative_to(checkout.top):
        shown = path.relative_to(checkout.top).as_posix()
        url = f"{checkout.files_url}/{_quote(shown)}"
    if options.link_base:
        url = f"{options.link_base.rstrip('/')}/{_quote(within)}"
    return Place(document.front.get("repo") or project_of(path, options), shown, url)


def section_fields(
    document: Document, repo: str, name: str, url: str | None = None
) -> list[dict[str, Any]]:
    """Return each section's fields: its link below `url`, and an id made from its title."""
    seen: Counter[str] = Counter()
    every = []
    for section in document.sections:
        title = section.fields.get("title") or section.fields["errorMessage"]
        seen[title] += 1
        id_ = derive_id(repo, storable(name), title, str(seen[title]))
        every.append({"id": id_, "repo": repo, **section.fields})
        if url:
            anchor = _quote(section.anchor, safe="/=")
            every[-1]["url"] = f"{url.partition('#')[0]}#{anchor}" if anchor else url
    return every
