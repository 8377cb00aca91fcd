"""Find the project's own source folders and documents."""

import posixpath
import re
from dataclasses import replace
from functools import partial
from pathlib import Path

from index.entry import language_of
from index.provenance import DOCUMENT, FOLDER, path_key
from whyerr.ingest.code.codebase import Readers
from whyerr.ingest.code.disk import text_of
from whyerr.ingest.code.folders import folder_codebase
from whyerr.ingest.formats.documents import Document, kind_of, read_document
from whyerr.ingest.formats.documents.office import office_format, read_office
from whyerr.ingest.formats.documents.records import AddOptions, checkout_of, document_records
from whyerr.ingest.project.inventory import Component, Inventory, Items, Priority, fingerprint_of

_DOCUMENT = re.compile(r"\.(?:md|markdown|mdx|rst)$", re.I)
# Elsewhere, HTML is an application's, and a text, Word or PDF file may be anything.
_IN_DOCS_FOLDER = re.compile(
    r"(?:^|/)(?:docs?/|wiki/|(?:run|play)books?|troubleshoot|post-?mortem|incidents?/|faq)"
    r".*\.(?:html?|txt|docx|pdf)$",
    re.I,
)
_SECRET = re.compile(r"(?:key|secret|token|passw|credential)[^/]*\.txt$", re.I)
_NOT_OWN = re.compile(r"(?:^|/)(?:vendor/|_build/|\.|~\$)")


def is_document(path: str) -> bool:
    wanted = _DOCUMENT.search(path) or _IN_DOCS_FOLDER.search(path)
    return bool(wanted) and not (_NOT_OWN.search(path) or _SECRET.search(path))


def find(inventory: Inventory) -> None:
    codebase = folder_codebase(inventory.folder)
    assert codebase.root
    repo, add = codebase.repo, inventory.add
    inventory.languages |= set(map(language_of, codebase.files))
    inventory.notes += map(str, codebase.problems)
    by_folder: dict[str, Readers] = {}  # So that one edit doesn't cost a scan of it all.
    for path, reader in codebase.files.items():
        by_folder.setdefault(posixpath.dirname(path), {})[path] = reader
    for folder, files in by_folder.items():
        fingerprint = fingerprint_of(
            (codebase.blob_url or "").rpartition("/")[0],  # A link to an older commit stays good.
            *(codebase.root / path for path in files),
            *map(codebase.committed.get, files),
        )
        read = partial(replace, codebase, files=files, problems=())
        key, name, place = f"own:{repo}:{folder}", f"{folder or '.'}/", codebase.root / folder
        scans = tuple(f"{FOLDER}{above}" for above in (place, *place.parents))
        add(Component(key, name, "Source folders", Priority.OWN, fingerprint, read, None, scans))
    checkout_of.cache_clear()  # A remote may have changed since the last reader looked.
    for file in inventory.files:
        if is_document(name := file.relative_to(inventory.folder).as_posix()):
            key, document = path_key(DOCUMENT, file), partial(_read_document, file, name, repo)
            fingerprint = fingerprint_of(repo, file)
            add(Component(key, name, "Pages", Priority.DOCUMENT, fingerprint, document))


def _document_in(file: Path) -> Document | None:
    if file.is_file() and (office := office_format(file.name)):
        with file.open("rb") as stream:
            return read_office(stream, office, file.stem)
    text = text_of(file)
    kind = kind_of(file.name, text)
    return read_document(text, kind, file.stem) if kind else None


def _read_document(file: Path, name: str, repo: str) -> Items:
    document = _document_in(file)
    if not document or not document.sections:
        return []
    options = AddOptions(repo=None if checkout_of(file.parent) else repo)
    return document_records(document, file, name, options)
