"""The project's own source and its own pages."""

import posixpath
import re
from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path

from index.entry import language_of
from index.provenance import DOCUMENT, path_key
from whyerr.ingest.code.folders import folder_project
from whyerr.ingest.formats.documents import kind_of, read_document
from whyerr.ingest.formats.documents.records import AddOptions, checkout_of, document_records
from whyerr.ingest.project.manifests import text_of
from whyerr.ingest.project.part import Items, Part, Survey, Use, stamp_of

_PAGE = re.compile(r"\.(?:md|markdown|mdx|rst)$", re.I)
# Elsewhere, HTML is an application's, and a text file may be anything.
_PAGE_AMONG_DOCUMENTS = re.compile(
    r"(?:^|/)(?:docs?/|wiki/|(?:run|play)books?|troubleshoot|post-?mortem|incidents?/|faq)"
    r".*\.(?:html?|txt)$",
    re.I,
)
_SECRET = re.compile(r"(?:key|secret|token|passw|credential)[^/]*\.txt$", re.I)
_OTHERS = re.compile(r"(?:^|/)(?:vendor/|_build/|\.)")


def is_page(path: str) -> bool:
    wanted = _PAGE.search(path) or _PAGE_AMONG_DOCUMENTS.search(path)
    return bool(wanted) and not (_OTHERS.search(path) or _SECRET.search(path))


def find(survey: Survey) -> None:
    project = folder_project(survey.folder)
    assert project.root
    by_folder = defaultdict(list)  # So that one edit doesn't cost a scan of it all.
    for path in project.files:
        by_folder[posixpath.dirname(path)].append(path)
    survey.languages |= set(map(language_of, project.files))
    survey.notes += map(str, project.problems)
    for folder, paths in by_folder.items():
        files = {path: project.files[path] for path in paths}
        stamp = stamp_of(
            (project.blob_url or "").rpartition("/")[0],  # A link to an older commit stays good.
            *(project.root / path for path in paths),
            *map(project.committed.get, paths),
        )
        read = partial(replace, project, files=files, problems=())
        key, name = f"own:{project.repo}:{folder}", f"{folder or '.'}/"
        place = project.root / folder
        scans = tuple(f"folder:{above}" for above in (place, *place.parents))
        survey.parts.append(Part(key, name, "Source folders", Use.OWN, stamp, read, None, scans))
    checkout_of.cache_clear()  # A remote may have changed since the last reader looked.
    for file in survey.files:
        if is_page(name := file.relative_to(survey.folder).as_posix()):
            stamp = stamp_of(project.repo, file)
            page = partial(_read_page, file, name, project.repo)
            survey.parts.append(
                Part(path_key(DOCUMENT, file), name, "Pages", Use.DOCUMENT, stamp, page)
            )


def _read_page(file: Path, name: str, repo: str) -> Items:
    text = text_of(file)
    kind = kind_of(file.name, text)
    document = read_document(text, kind, file.stem) if kind else None
    if not document or not document.sections:
        return []
    options = AddOptions(repo=None if checkout_of(file.parent) else repo)
    return document_records(document, file, name, options)
