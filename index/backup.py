"""Copying a whole index while it is in use: to a folder, or into a shared store."""

import shutil
import tempfile
from pathlib import Path

from filelock import FileLock

from index.errors import WhyerrError, disk_error
from index.permissions import make_folder, make_private
from index.search.manager import SnapshotManager
from index.store import Store, settings
from index.store.database import CACHE_MANIFEST, FILE_NAME, Database
from index.store.lookup import Lookup
from index.store.opening import check_is_no_url
from index.store.sqlite_errors import wal_of
from index.store.upgrades import derive_again


def back_up(original: Database, folder: Path) -> None:
    """Copy an index to a folder. It appears last, so an interrupted backup can be run again."""
    check_is_no_url(folder)
    _check_is_free(folder)
    draft = folder / "backup.draft"
    try:
        make_folder(folder)
        with FileLock(folder / "build.lock"):
            _check_is_free(folder)
            shutil.rmtree(draft, ignore_errors=True)
            try:
                _copy(original, draft)
                (draft / FILE_NAME).replace(folder / FILE_NAME)
                for segment in draft.glob("search/*"):
                    (folder / "search").mkdir(exist_ok=True)
                    segment.replace(folder / "search" / segment.name)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
                make_private(folder)
    except OSError as error:
        raise disk_error(folder, error) from error


def upload(index: Store, shared: Store) -> None:
    """Replace the rows of a shared store that has only seeds with those of an index."""
    if index.db.has_old_format or index.has_old_rules():  # Its backup is upgraded, and masked.
        with tempfile.TemporaryDirectory(dir=shared.db.home) as copy:
            back_up(index.db, Path(copy))
            upload(Store(Database(Path(copy), read_only=True)), shared)
        return
    index.db.check_integrity()
    held = Lookup(shared.db)
    if not shared.db.replace_all(
        index.db, lambda: held.holds_only_seeds() and not held.entries_with_fixes()
    ):
        raise WhyerrError(
            f"The store at {shared.db.store_name} already has records or fixes, and was left as "
            "it is. Give an empty database. To merge, `whyerr add` this index's export."
        )


def _check_is_free(folder: Path) -> None:
    file = folder / FILE_NAME
    if any(path.exists() for path in (file, wal_of(file), folder / CACHE_MANIFEST)):
        raise WhyerrError(f"{folder} already holds an index. Give a new or empty folder.")


def _copy(original: Database, folder: Path) -> None:
    original.check_integrity()  # So that a damaged index doesn't pass for a good copy.
    original.copy_to(folder / FILE_NAME)
    copy = Store(Database(folder))
    try:
        derive_again(copy)
        copy.set_setting(settings.WORDS_SEGMENT, None)
        copy.set_setting(settings.VECTORS_SEGMENT, None)
        SnapshotManager(copy).update_segments(thorough=True)
    finally:
        copy.db.close()
