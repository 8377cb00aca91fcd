"""The segments: search structures on disk, which never change once written.

There are two, `words` and `vectors`, as embedding runs hours behind adding. The store names the
current folder of each, with its files' hashes, so a segment is either whole and the store's own, or
it is built again. What changed since a segment was built is the delta (snapshot.py).
"""

import hashlib
import logging
import shutil
import uuid
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

import xxhash
from filelock import FileLock, Timeout

from index.errors import Busy, disk_error
from index.permissions import make_private
from index.record import Record
from index.search.keywords import PARTS, KeywordIndex
from index.search.templates import TemplatePostings
from index.search.vectors import VectorIndex
from index.store import Store, settings
from index.store.lookup import Lookup
from index.store.vectors import count_embedded_since, load_vectors

# Raise this when a structure's files change: old segments are then rebuilt.
LAYOUT_VERSION = 3
# Every process builds the delta when it opens the index, so it is kept short.
MAX_DELTA = 500
_SHORT_TIMEOUT = 0.5  # Seconds.
Kind = Literal["words", "vectors"]
Progress = Callable[[int, int], None]  # Called with (done, total).
SETTINGS: dict[Kind, str] = {"words": settings.WORDS_SEGMENT, "vectors": settings.VECTORS_SEGMENT}
log = logging.getLogger("whyerr")


@dataclass(frozen=True)
class Segment:
    name: str
    generation: int
    last_entry: int
    size: int
    hashes: dict[str, str]
    layout: int = LAYOUT_VERSION


class Segments:
    def __init__(self, store: Store) -> None:
        self._store, self._lookup = store, Lookup(store.db)
        self._root = store.db.folder / "search"
        self._verified: dict[Kind, list[tuple[str, int, int]]] = {}

    def folder(self, segment: Segment) -> Path:
        return self._root / segment.name

    def current(self, kind: Kind) -> Segment | None:
        """Return the segment that the store names, if its files are intact."""
        setting = self._store.setting(SETTINGS[kind])
        if not setting or setting.get("layout") != LAYOUT_VERSION:
            return None
        try:
            segment = Segment(**setting)
            files = [self.folder(segment) / name for name in segment.hashes]
            state = [(str(f), (stat := f.stat()).st_size, stat.st_mtime_ns) for f in files]
            if state != self._verified.get(kind) and _hashes(files) != segment.hashes:
                return None
        except (OSError, TypeError, ValueError):
            return None
        self._verified[kind] = state
        return segment

    def removed_since(self, segment: Segment | None) -> list[int]:
        return self._lookup.removed_since(segment.generation) if segment else []

    def rebuild_if_due(
        self, kind: Kind, *, thorough: bool, wait: bool = True, on_progress: Progress | None = None
    ) -> None:
        """Rebuild it if its delta is too long. Unless it may `wait` for others, raise `Busy`."""
        if not self._is_due(kind, thorough):
            return
        db = self._store.db
        try:
            with FileLock(self._root.with_name("build.lock"), timeout=-1 if wait else 0):
                if not wait:
                    with db.lock_timeout(_SHORT_TIMEOUT), db.local_transaction():
                        pass  # A long write is under way if this fails.
                if self._is_due(kind, thorough):
                    self._rebuild(kind, on_progress)
        except Timeout:
            raise Busy(f"Another process is indexing {db.home}.") from None
        except (OSError, ValueError) as error:  # tantivy reports a full disk as a ValueError.
            raise disk_error(self._root.parent, error) from error

    def _is_due(self, kind: Kind, thorough: bool) -> bool:
        segment = self.current(kind)
        if segment is None and (
            self._store.setting(SETTINGS[kind]) or any(self._root.glob(f"{kind}-*"))
        ):
            return True  # The files of an outdated one may hold what has been masked since.
        limit = MAX_DELTA
        if kind == "words":
            added = self._lookup.count_entries(after=segment.last_entry if segment else 0)
        else:
            added = count_embedded_since(self._store, segment.generation if segment else 0)
            if not thorough:  # This segment is rebuilt whole, so not for every few vectors.
                limit = max(8 * MAX_DELTA, segment.size // 25 if segment else 0)
        return added + len(self.removed_since(segment)) > limit

    def _rebuild(self, kind: Kind, on_progress: Progress | None) -> None:
        store, old, key = self._store, self.current(kind), SETTINGS[kind]
        if old is None and store.setting(key):
            log.warning("The index's %s files are missing, damaged or old. Rebuilding them.", kind)
        folder = self._root / f"{kind}-{uuid.uuid4().hex[:12]}"
        folder.mkdir(parents=True)
        make_private(store.db.home)
        try:
            with store.reading():
                generation, inputs = store.generation, settings.segment_inputs(store.db)
                last_entry = self._lookup.last_entry()
                if kind == "words":
                    size = self._build_words(folder, old, on_progress)
                else:
                    size = self._build_vectors(folder)
            files = [file for file in folder.iterdir() if file.suffix != ".lock"]
            segment = Segment(folder.name, generation, last_entry, size, _hashes(files))
            with store.db.local_transaction():
                if settings.segment_inputs(store.db)[key] == inputs[key]:
                    store.set_setting(key, asdict(segment))
        finally:
            # Other processes keep what they have mapped. This also clears what a crash left.
            named = (store.setting(key) or {}).get("name")
            for other in self._root.glob(f"{kind}-*"):
                if other.name != named:
                    shutil.rmtree(other, ignore_errors=True)
            make_private(store.db.home)

    def _build_words(self, folder: Path, old: Segment | None, on_progress: Progress | None) -> int:
        """Build it on a copy of the old one, so the cost is mostly the delta's. Return its size."""
        after, removed = old.last_entry if old else 0, self.removed_since(old)
        postings = TemplatePostings.build(self._lookup.entries_after(after))
        if old:
            postings = postings.merged(TemplatePostings.open(self.folder(old)), removed)
            for name in old.hashes:
                if not name.endswith(".npy"):
                    shutil.copyfile(self.folder(old) / name, folder / name)
        postings.save(folder)
        records = self._lookup.entries_with_records(after)
        total = self._lookup.count_entries(after)

        def reported() -> Iterator[tuple[int, Record]]:
            for done, item in enumerate(records):
                if on_progress:
                    on_progress(done, total)
                yield item

        return KeywordIndex.build(reported(), folder, removed).size

    def _build_vectors(self, folder: Path) -> int:
        size = 0
        for documented, name in PARTS.items():
            entries, vectors = load_vectors(self._store, documented=documented, since=0)
            if len(entries):
                VectorIndex.build(entries, vectors, flat=False).save(folder, name)
            size += len(entries)
        return size


def _hashes(files: list[Path]) -> dict[str, str]:
    hashes = {}
    for file in files:
        with file.open("rb") as stream:
            hashes[file.name] = hashlib.file_digest(stream, xxhash.xxh3_64).hexdigest()
    return hashes
