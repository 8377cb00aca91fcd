"""An open index: the only door for the layers above."""

import logging
import shlex
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from index import backup, embedding
from index.encoder import DEFAULT_MODEL, DEFAULT_REVISION, Encoder
from index.encoder.loading import canonical_name
from index.errors import NoIndex, WhyerrError
from index.model import Encoders
from index.opened import OpenIndex
from index.record import Origin, Record
from index.search.bases import Progress
from index.search.snapshot import Snapshot
from index.sources import adding, credentials, handbook
from index.sources.decoding import decode, open_text
from index.sources.files import SEEDS, FileReader
from index.sources.moves import follow_moves
from index.sources.sections import AddOptions
from index.sources.validation import OnProblem, Problem, good_records, to_record
from index.store import Changes, vectors
from index.store.deriving import purge_if_due
from index.store.inventory import Holding
from index.store.lookup import Lookup
from index.store.opening import usual_cache
from index.store.source_names import FOLDER, is_gone, path_of
from index.store.team import GAP_DAYS, MAX_GAPS, now
from index.text.characters import well_formed
from index.text.masking.records import masked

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
    "usual_cache",
]

_HANDBOOK = "handbook"  # Its name in the store.
_WORTH_WAITING_FOR = 50  # Entries to embed: a few seconds.
log = logging.getLogger("whyerr")


class ScanReport(NamedTuple):
    changes: Changes
    repo: str
    files: int


class Catalog(OpenIndex):
    def __init__(
        self,
        folder: Path,
        model: str | None = None,
        *,
        read_only: bool = False,
        create: bool = True,
        encoder: Encoder | None = None,
        store: str | None = None,
        patience: float | None = None,
    ) -> None:
        """`model` defaults to the index's own. An `encoder` is used in the place of loading it.

        With the URL of a `store`, the folder is only its cache. `patience` is how many seconds to
        wait for another writer. Unless it may `create` one, a missing index raises `NoIndex`.
        """
        super().__init__(folder, store, read_only, create, patience)
        self._opener = partial(Catalog, folder, model, read_only=read_only, store=store)
        self._requested = canonical_name(model) if model else None
        if self._requested not in (None, self.model):
            where = ["--store", "URL"] if store else ["--index", str(folder)]
            raise WhyerrError(
                f"The index in {self.store_name or folder} uses the model {self.model}, not "
                f"{model}. Leave out --model, or switch with: "
                + shlex.join(["whyerr", "embed", *where, "--model", str(model), "--reembed"])
            )
        credentials.move_out(self.store)
        try:
            self._upgrade()
        except WhyerrError as error:
            log.warning("%s", error)
        self._encoders = Encoders({self.model: encoder} if encoder else {})

    def _upgrade(self) -> None:
        if self.read_only:
            return
        if self.store.has_old_rules():
            self.derive_if_old()
            self.update_bases(wait=False)  # The old ones may hold what was just masked.
        purge_if_due(self.store)
        self.team.finish_erasing()

    def reopener(self) -> Callable[[], "Catalog"]:
        """Opens this index in another process. It holds the store's password: send it by pipe."""
        return self._opener

    @staticmethod
    def if_there(folder: Path, store: str | None = None) -> "Catalog | None":
        """Opened for reading, and never made."""
        try:
            return Catalog(folder, read_only=True, store=store)
        except NoIndex:
            return None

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
    def revision(self) -> str | None:
        """Of the model. It is recorded with the first vector."""
        return vectors.revision(self.store, self.model)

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
            if self.model == DEFAULT_MODEL and self.revision in (None, DEFAULT_REVISION):
                vectors.use_revision(self.store, DEFAULT_MODEL, DEFAULT_REVISION)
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
        if project.key.startswith(FOLDER):
            folders = (n for n in self.store.sources(Origin.SCANNED) if n.startswith(FOLDER))
            gone = {path_of(name): [(Origin.SCANNED, name)] for name in folders if is_gone(name)}
            changes += follow_moves(self.store, gone, [(Origin.SCANNED, project.key)])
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
    def learning_plan(index: "Catalog | None", folder: Path, python: str | None) -> "LearnReport":
        """What `learn` would read and drop. There needn't be an index yet."""
        from index import learning

        return learning.preview(index, folder, python=python)

    def sync(
        self, location: str | None, patterns: Sequence[str], full: bool, on_progress: Progress
    ) -> "SyncReport":
        from index.sources.sync import sync  # httpx, which a question shouldn't wait for.

        return sync(self.store, location, patterns, full=full, on_progress=on_progress)

    def remove(self, ids: Iterable[str], *, with_fixes: bool = False) -> list[str]:
        """Returns the ids that were there."""
        removed = self.store.remove(ids, with_fixes=with_fixes)
        self.team.finish_erasing()
        return removed

    def record(self, id_: str) -> Record | None:
        return self.read(lambda: self.lookup.record(well_formed(id_)))

    def record_by_slug(self, repo: str, slug: str) -> Record | None:
        return self.lookup.record_by_slug(well_formed(repo), well_formed(slug))

    def ids_in(self, repo: str) -> list[str]:
        return self.lookup.ids_in(well_formed(repo))

    def sample(self, count: int, repo: str = "") -> list[Record]:
        return self.lookup.sample(count, repo)

    def export(self) -> Iterator[str]:
        with self.minding_damage():
            yield from self.lookup.export()

    def counts(self) -> tuple[int, int]:
        """How many records there are, and how many of them are embedded."""
        return self.lookup.counts()

    def repo_sizes(self) -> dict[str, int]:
        return self.lookup.repo_sizes()

    def inventory(self) -> list[Holding]:
        """How many records each project has from each source."""
        return self.read(lambda: self.holdings.holdings())

    def browse(self, repo: str, source: str, offset: int, limit: int) -> list[Record]:
        """A page of the records that a row of the `inventory` counts, documented ones first."""
        return self.holdings.records(repo, source, offset, limit)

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
            if not self.lookup.is_empty():  # Another process was quicker.
                return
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
        return self._encoders.load(self.store, model)

    def loaded_encoder(self, model: str) -> Encoder | None:
        return self._encoders.loaded(self.store, model)

    def model_is_prepared(self) -> bool:
        """Whether `encoder` will return within a second or so."""
        return self._encoders.is_prepared(self.store, self.model)

    def keep_requested_model(self) -> None:
        """For when embedding is left for later."""
        if self._requested:
            self.use_model(self._requested)

    def switch_model(self, model: str) -> None:
        self._encoders.switch(self.store, canonical_name(model))

    def use_model(self, model: str) -> None:
        vectors.use_model(self.store, canonical_name(model))

    def count_waiting(self) -> int:
        """How many entries `embed` has to do."""
        return vectors.count_waiting(self.store)

    def embed(self, *, wait: bool = True) -> Generator[int, None, None]:
        """Embed what is missing, yielding the size of each saved batch. Safe to stop anywhere.

        What another node is embedding is left to it. With `wait`, it is seen to the end.
        """
        waiting, model = self.count_waiting(), self.model
        if waiting:
            encoder = self._encoders.for_embedding(self.store, model, waiting)
            yield from embedding.embed_waiting(self.store, encoder, model, wait=wait)

    def holds_only_seeds(self) -> bool:
        """Whether it can be written, and has nothing but what whyerr ships with."""
        return self.lookup.holds_only_seeds() and not self.read_only

    def embed_if_only_seeds(self) -> None:
        """They are so few that the first question can wait for their vectors."""
        if self.holds_only_seeds() and self.count_waiting() <= _WORTH_WAITING_FOR:
            sum(self.embed(wait=False))

    def back_up(self, folder: Path) -> None:
        """Write a consistent copy, ready to serve, while others read and write this index."""
        backup.back_up(self.store.db, folder)

    def upload(self, folder: Path) -> None:
        """Give a shared store all that the index in this folder holds."""
        if not (index := self.if_there(folder)):
            raise WhyerrError(f"There is no index in {folder} to upload. Check the path.")
        backup.upload(index.store, self.store)
        self.catch_up()
        self.derive_if_old()


def preview(paths: Sequence[Path], options: AddOptions, on_problem: OnProblem) -> Iterator[Record]:
    """The records that `add_files` would add."""
    record = None
    for record in good_records(FileReader(paths, options), on_problem):
        yield masked(record)[0]
    if record is None:
        on_problem(adding.nothing_found(paths))
