"""An open index: the only door for the layers above."""

import logging
import shlex
import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from index import embedding
from index.encoder import DEFAULT_MODEL, Encoder
from index.encoder.loading import canonical_name, is_exported, load_encoder, load_gpu_encoder
from index.errors import WhyerrError
from index.record import Origin, Record
from index.search.bases import Bases, Progress
from index.search.snapshot import Snapshot
from index.sources import adding, handbook
from index.sources.decoding import decode, open_text
from index.sources.files import SEEDS, FileReader
from index.sources.sections import AddOptions
from index.sources.validation import OnProblem, Problem, good_records, to_record
from index.store import Changes, Store, vectors
from index.store.database import FILE_NAME, Database
from index.store.inventory import Holding, Inventory
from index.store.lookup import Lookup
from index.store.team import GAP_DAYS, MAX_GAPS, Team, now

if TYPE_CHECKING:
    from index.learning import LearnReport
    from index.sources.sync import SyncReport

__all__ = [
    "GAP_DAYS",
    "MAX_GAPS",
    "AddOptions",
    "Catalog",
    "Changes",
    "Encoder",
    "Holding",
    "Lookup",
    "OnProblem",
    "Problem",
    "Progress",
    "Snapshot",
    "decode",
    "now",
    "open_text",
    "preview",
    "to_record",
]

_HANDBOOK = "handbook"  # Its name in the store.
_WORTH_A_GPU = 1000
_WORTH_WAITING_FOR = 50  # Entries to embed: a few seconds.
log = logging.getLogger("whyerr")


class ScanReport(NamedTuple):
    changes: Changes
    repo: str
    files: int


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
        self.team = Team(self.store)
        self._inventory = Inventory(self.store)
        self._requested = canonical_name(model) if model else None
        if self._requested not in (None, self.model):
            raise WhyerrError(
                f"The index in {folder} uses the model {self.model}, not {model}. Leave out "
                "--model, or switch with: "
                + shlex.join(
                    ["whyerr", "embed", "--index", str(folder), "--model", str(model), "--reembed"]
                )
            )
        self._derive_if_old()
        self._bases = Bases(self.store)
        self._snapshot: Snapshot | None = None
        self._encoders = {self.model: encoder} if encoder else {}
        self._refreshing, self._loading = threading.Lock(), threading.Lock()

    def _derive_if_old(self) -> None:
        """What can't be written is answered from as the old rules left it."""
        if self.read_only or not self.store.has_old_rules():
            return
        log.info("Reading the index's records by this version's rules. This happens once.")
        try:
            self.store.derive_again()
        except WhyerrError as error:
            log.warning("%s", error)

    @staticmethod
    def exists(folder: Path) -> bool:
        return (folder / FILE_NAME).exists()

    @property
    def dataset_version(self) -> str | None:
        version: str | None = self.store.setting("dataset_version")
        return version

    @property
    def last_good_sync(self) -> float:
        """When a sync last ended without a problem; 0 if none has."""
        return float(self.store.setting("last_good_sync") or 0)

    @property
    def format(self) -> int:
        return self.store.db.format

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
            self.team.finish_erasing()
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
        return adding.add_records(self.store, records, origin)

    def add_files(
        self,
        paths: Sequence[Path],
        options: AddOptions,
        on_problem: OnProblem,
        on_progress: Progress,
    ) -> Changes:
        return adding.add_files(self.store, paths, options, on_problem, on_progress)

    @property
    def has_handbook(self) -> bool:
        return self.store.has_source(Origin.SEED, _HANDBOOK)

    @staticmethod
    def handbook_repos() -> list[str]:
        return [f"handbook/{subject}" for subject in handbook.subjects()]

    def add_handbook(self) -> Changes:
        records = [entry.record for entry in handbook.read_handbook()]
        with self.store.changing():
            changes = self.store.replace_source(records, Origin.SEED, _HANDBOOK)
            self.store.set_setting("handbook", handbook.edition())
            if self.model == DEFAULT_MODEL:
                shipped = handbook.shipped_vectors()
                vectors.fill_vectors(self.store, self.model, lambda _, text: shipped.get(text))
        return changes

    def renew_handbook(self) -> None:
        """If the index has the handbook of another version of whyerr, give it this one's."""
        known = self.store.setting("handbook")
        if known and not self.read_only and known != handbook.edition() and self.has_handbook:
            log.info("Updating the handbook.")
            self.add_handbook()

    def scan(
        self,
        target: str,
        repo: str | None,
        python: str | None,
        on_problem: OnProblem,
        on_progress: Progress,
    ) -> ScanReport:
        """Replace what an earlier scan of this package or folder gave."""
        from index.sources import scan

        project = scan.locate(target, python)
        project = replace(project, repo=repo or project.repo)
        records = scan.Spool()
        for done, items in enumerate(scan.scan(project), 1):
            records += good_records(items, on_problem)
            on_progress(done, len(project.files))
        changes = self.store.replace_source(records, Origin.SCANNED, project.key)
        return ScanReport(changes, project.repo, len(project.files))

    def learn(
        self,
        folder: Path,
        python: str | None,
        with_handbook: bool,
        on_problem: OnProblem,
        on_progress: Progress,
    ) -> "LearnReport":
        from index import learning  # The parsers, which a question shouldn't wait for.

        return learning.learn(
            self,
            folder,
            python=python,
            handbook=with_handbook,
            on_problem=on_problem,
            on_progress=on_progress,
        )

    @staticmethod
    def learning_plan(index: Path, folder: Path, python: str | None) -> "LearnReport":
        """What `learn` would read and drop. There needn't be an index yet."""
        from index import learning

        catalog = Catalog(index, read_only=True) if Catalog.exists(index) else None
        return learning.preview(catalog, folder, python=python)

    def sync(
        self, location: str | None, patterns: Sequence[str], full: bool, on_progress: Progress
    ) -> "SyncReport":
        from index.sources.sync import sync  # httpx, which a question shouldn't wait for.

        return sync(self.store, location, patterns, full=full, on_progress=on_progress)

    def remove(self, ids: Iterable[str]) -> list[str]:
        """Returns the ids that were there."""
        removed = self.store.remove(ids)
        self.team.finish_erasing()
        return removed

    def record(self, id_: str) -> Record | None:
        return self.lookup.record(id_)

    def record_by_slug(self, repo: str, slug: str) -> Record | None:
        return self.lookup.record_by_slug(repo, slug)

    def ids_in(self, repo: str) -> list[str]:
        return self.lookup.ids_in(repo)

    def sample(self, count: int, repo: str = "") -> list[Record]:
        return self.lookup.sample(count, repo)

    def export(self) -> Iterator[str]:
        return self.lookup.export()

    def counts(self) -> tuple[int, int]:
        """How many records there are, and how many of them are embedded."""
        return self.lookup.counts()

    def repo_sizes(self) -> dict[str, int]:
        return self.lookup.repo_sizes()

    def inventory(self) -> list[Holding]:
        """How many records each project has from each source."""
        return self._inventory.holdings()

    def browse(self, repo: str, source: str, offset: int, limit: int) -> list[Record]:
        """A page of the records that a row of the `inventory` counts, documented ones first."""
        return self._inventory.records(repo, source, offset, limit)

    def synced_repos(self) -> dict[str, dict[str, Any]]:
        """What ErrLookup's listing says of each repository that was synced."""
        return {repo: state["row"] for repo, state in self.store.synced_repos().items()}

    def note_dataset_version(self, version: str | None) -> None:
        adding.note_dataset_version(self.store, version)

    def seed_if_empty(self, *, with_handbook: bool = False) -> None:
        if self.read_only or not self.lookup.is_empty():
            return
        seeds = FileReader(sorted(SEEDS.glob("*.txt")))
        with self.store.changing():  # Both or neither, as only an empty index gets them.
            added = self.add((item for item in seeds if isinstance(item, Record)), Origin.SEED)
            self.note_dataset_version(seeds.dataset_version)
            entries = self.add_handbook().total() if with_handbook else 0
        log.info(
            "The index was empty, so it now holds %sthe %d seed records. Add your own with "
            "`whyerr learn`, `whyerr add PATH` or `whyerr sync`.",
            f"the handbook's {entries} entries and " * bool(entries),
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

    def switch_model(self, model: str) -> None:
        self.encoder(canonical_name(model))  # A model that won't load must change nothing.
        self.use_model(model)

    def use_model(self, model: str) -> None:
        vectors.use_model(self.store, canonical_name(model))

    def count_waiting(self) -> int:
        """How many entries `embed` has to do."""
        return vectors.count_waiting(self.store)

    def embed(self) -> Iterator[int]:
        """Embed what is missing, yielding the size of each saved batch. Safe to stop anywhere."""
        waiting, model = self.count_waiting(), self.model
        if waiting:
            on_gpu = load_gpu_encoder(model) if waiting >= _WORTH_A_GPU else None
            encoder = on_gpu or self.encoder(model)
            if not self.store.setting("model"):  # Only now, so that a misspelt name isn't kept.
                vectors.use_model(self.store, model)
            yield from embedding.embed_waiting(self.store, encoder, model)

    def holds_only_seeds(self) -> bool:
        """Whether it can be written, and has nothing but what whyerr ships with."""
        return self.lookup.holds_only_seeds() and not self.read_only

    def embed_if_only_seeds(self) -> None:
        """They are so few that the first question can wait for their vectors."""
        if self.holds_only_seeds() and self.count_waiting() <= _WORTH_WAITING_FOR:
            sum(self.embed())

    def back_up(self, folder: Path) -> None:
        """Write a consistent copy, ready to serve, while others read and write this index."""
        if self.exists(folder):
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


def preview(paths: Sequence[Path], options: AddOptions, on_problem: OnProblem) -> Iterator[Record]:
    """The records that `add_files` would add."""
    record = None
    for record in good_records(FileReader(paths, options), on_problem):
        yield record
    if record is None:
        on_problem(adding.nothing_found(paths))
