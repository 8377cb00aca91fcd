"""An open index: the one object that the layers above hold."""

import itertools
import logging
import shlex
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from index import embedding
from index.database import FILE_NAME, Database
from index.encoder import DEFAULT_MODEL, Encoder
from index.encoder.loading import canonical_name, is_exported, load_encoder, load_gpu_encoder
from index.errors import WhyerrError
from index.lookup import Lookup
from index.record import Origin, Record
from index.search.bases import Bases, Progress
from index.search.snapshot import Snapshot
from index.sources.files import SEEDS, FileReader
from index.store import Changes, Store

__all__ = ["Catalog", "Lookup", "Snapshot"]

# Each transaction rewrites much of the indexes on hashes, so many small ones would not scale.
_RECORDS_PER_TRANSACTION = 64_000
_CHARACTERS_PER_TRANSACTION = 200_000_000
_WORTH_A_GPU = 1000
log = logging.getLogger("whyerr")


class Catalog:
    def __init__(
        self,
        folder: Path,
        model: str | None = None,
        *,
        read_only: bool = False,
        encoder: Encoder | None = None,
    ) -> None:
        """`model` defaults to the index's own. An `encoder` is used in the place of loading it."""
        self.folder = folder
        self.store = Store(Database(folder, read_only=read_only))
        self.read_only = self.store.db.read_only  # Also when its disk takes no writes.
        self.lookup = Lookup(self.store.db)
        self._requested = canonical_name(model) if model else None
        if self._requested not in (None, self.model):
            raise WhyerrError(
                f"The index in {folder} uses the model {self.model}, not {model}. Leave out "
                "--model, or switch with: "
                + shlex.join(
                    ["whyerr", "embed", "--index", str(folder), "--model", str(model), "--reembed"]
                )
            )
        self._bases = Bases(self.store)
        self._snapshot: Snapshot | None = None
        self._encoders = {self.model: encoder} if encoder else {}
        self._refreshing, self._loading = threading.Lock(), threading.Lock()

    @property
    def model(self) -> str:
        return self.store.setting("model") or self._requested or DEFAULT_MODEL

    @property
    def snapshot(self) -> Snapshot:
        """The searches, as of the last `refresh`."""
        return self._snapshot or self.refresh()

    def refresh(self) -> Snapshot:
        """Take in every change, by any process. Takes microseconds when there is none."""
        with self._refreshing:
            self.store.db.notice_other_writers()
            old = self._snapshot
            bases = self._bases.current("words"), self._bases.current("vectors")
            if old and (old.generation, old.bases) == (self.store.generation, bases):
                return old
            if not self.read_only:
                try:
                    self.update_bases(thorough=False)
                except WhyerrError as error:  # A full disk must not stop the answers.
                    log.warning("%s", error)
            try:
                self._snapshot = Snapshot(self.store, self._bases, old)
            except (OSError, ValueError, RuntimeError):  # Another process just replaced a base.
                self._snapshot = Snapshot(self.store, self._bases, None)
            return self._snapshot

    def update_bases(self, *, thorough: bool = True, on_progress: Progress | None = None) -> None:
        """Writers call this when done, so that the next reader finds little left to do."""
        self._bases.rebuild_if_due("words", thorough=thorough, on_progress=on_progress)
        self._bases.rebuild_if_due("vectors", thorough=thorough)

    def add(self, records: Iterable[Record], origin: Origin = Origin.ADDED) -> Changes:
        """Add in batches, each of which is safe once written. Call `refresh` to search them."""
        changes: Changes = Counter()
        remaining = iter(records)
        while batch := list(_batch(remaining)):
            changes += self.store.add(batch, origin)
        return changes

    def note_dataset_version(self, version: str | None) -> None:
        if version and version > (self.store.setting("dataset_version") or ""):
            self.store.set_setting("dataset_version", version)

    def seed_if_empty(self) -> None:
        if self.read_only or not self.lookup.is_empty():
            return
        seeds = FileReader(sorted(SEEDS.glob("*.txt")))
        added = self.add((item for item in seeds if isinstance(item, Record)), Origin.SEED)
        self.note_dataset_version(seeds.dataset_version)
        log.info(
            "The index was empty, so it now holds the %d seed records. Fill it with `whyerr sync`, "
            "`whyerr scan PACKAGE` or `whyerr add FILE`.",
            added.total(),
        )

    def encoder(self, model: str) -> Encoder:
        with self._loading:
            if model not in self._encoders:
                self._encoders = {model: load_encoder(model)}
            return self._encoders[model]

    def loaded_encoder(self, model: str) -> Encoder | None:
        return self._encoders.get(model)

    def model_is_prepared(self) -> bool:
        """Whether `encoder` will return within a second or so."""
        return self.model in self._encoders or is_exported(self.model)

    def keep_requested_model(self) -> None:
        """For when embedding is left for later."""
        if self._requested:
            self.use_model(self._requested)

    def use_model(self, model: str) -> None:
        embedding.use_model(self.store, canonical_name(model))

    def count_waiting(self) -> int:
        """How many entries `embed` has to do."""
        return embedding.count_waiting(self.store)

    def embed(self) -> Iterator[int]:
        """Embed what is missing, yielding the size of each saved batch. Safe to stop anywhere."""
        waiting, model = self.count_waiting(), self.model
        if waiting:
            on_gpu = load_gpu_encoder(model) if waiting >= _WORTH_A_GPU else None
            encoder = on_gpu or self.encoder(model)
            if not self.store.setting("model"):  # Only now, so that a misspelt name isn't kept.
                embedding.use_model(self.store, model)
            yield from embedding.embed_waiting(self.store, encoder, model)

    def embed_if_only_seeds(self) -> None:
        """They are so few that the first question can wait for their vectors."""
        if self.lookup.holds_only_seeds() and not self.read_only:
            sum(self.embed())

    def back_up(self, folder: Path) -> None:
        """Write a consistent copy, ready to serve, while others read and write this index."""
        if (folder / FILE_NAME).exists():
            raise WhyerrError(f"{folder} already holds an index. Give a new or empty folder.")
        self.store.db.copy_to(folder / FILE_NAME)
        copy = Catalog(folder)
        copy.store.set_setting("base:words", None)
        copy.store.set_setting("base:vectors", None)
        copy.update_bases()
        copy.close()

    def close(self) -> None:
        """Close this thread's connection; the last one to close folds the log into the file."""
        self.store.db.close()


def _batch(records: Iterator[Record]) -> Iterator[Record]:
    size = 0
    for record in itertools.islice(records, _RECORDS_PER_TRANSACTION):
        yield record
        size += (
            len(record.error_message) + len(record.source_code or "") + sum(map(len, record.prose))
        )
        if size > _CHARACTERS_PER_TRANSACTION:
            return
