"""The exports in the user's cache: where each lies, and which revision it was made from."""

import os
from contextlib import suppress
from pathlib import Path

import platformdirs
import xxhash

from index.embedding import revisions

EXPORT_VERSION = 1
REVISION_FILE = "revision.txt"


def first_folder(model: str) -> Path:
    """Return the folder for the first revision that is exported. Later ones go beside it."""
    identity = [model, str(EXPORT_VERSION)]
    if Path(model).is_dir():  # A folder can be trained again under the same name.
        files = sorted(path for path in Path(model).rglob("*") if path.is_file())
        identity += [f"{path} {path.stat().st_size} {path.stat().st_mtime_ns}" for path in files]
    digest = xxhash.xxh3_64_hexdigest("\n".join(identity).encode())
    cache = Path(os.environ.get("WHYERR_CACHE") or platformdirs.user_cache_dir("whyerr"))
    return cache / "models" / f"{Path(model).name}-{digest}"


def beside(folder: Path, suffix: str) -> Path:
    return folder.with_name(f"{folder.name}.{suffix}")


def new_folder(model: str, revision: str) -> Path:
    first = first_folder(model)
    return beside(first, revision) if first.exists() else first


def find(model: str, wanted: str | None) -> Path | None:
    """Return the export of the `wanted` revision. Without one, prefer the pinned revision's."""
    first = first_folder(model)
    revision = revisions.preferred(model, wanted)
    if revision and beside(first, revision).is_dir():
        return beside(first, revision)
    return first if first.is_dir() and wanted in (None, revision_of(model, first)) else None


def revision_of(model: str, folder: Path) -> str | None:
    with suppress(OSError, ValueError):
        if revision := (folder / REVISION_FILE).read_text(encoding="ascii"):
            return revision
    # Earlier releases didn't note it. They took the hub's newest, which the default's pin still is.
    if Path(model).is_dir():
        revision = revisions.locate(model, None).revision
    elif source := revisions.downloaded(model, None):
        revision = source.revision
    elif not (revision := revisions.preferred(model, None) or ""):
        return None
    with suppress(OSError):  # The cache may be read-only.
        (folder / REVISION_FILE).write_text(revision, encoding="ascii")
    return revision
