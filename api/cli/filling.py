"""`add`, `sync`, `scan` and `embed`."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import click

from api.cli.options import index_option, model_option, no_embed_option, option
from api.cli.terminal import progress, warn
from index.catalog import Catalog
from index.encoder.loading import canonical_name
from index.errors import WhyerrError
from index.record import Origin, Record
from index.sources.files import FileReader
from index.sources.validation import Problem
from index.store import Changes
from rag.paste.cleaning import printable

_PROBLEMS_SHOWN = 100
_OUTCOMES = {"outranked": "passed over for a better record of the same id"}


class Problems:
    """Reports problems as they come, and remembers whether the command has failed."""

    def __init__(self) -> None:
        self.failed = False
        self._count = 0

    def report(self, problem: Problem) -> None:
        self.failed |= not problem.harmless
        self._count += 1
        if self._count <= _PROBLEMS_SHOWN:
            warn(str(problem))
        elif self._count == _PROBLEMS_SHOWN + 1:
            warn("There are more problems, which are not shown. Mend these and run it again.")

    def records_of(self, items: Iterable[Record | Problem]) -> Iterator[Record]:
        for item in items:
            if isinstance(item, Problem):
                self.report(item)
            else:
                yield item


def add_paths(catalog: Catalog, paths: Iterable[Path], problems: Problems) -> Changes:
    reader = FileReader(paths)
    with progress("Adding") as show:

        def records() -> Iterator[Record]:
            for record in problems.records_of(reader):
                show(reader.bytes_read, reader.total_bytes)
                yield record

        changes = catalog.add(records())
    catalog.note_dataset_version(reader.dataset_version)
    return changes


def summary(changes: Changes) -> str:
    counts = [f"{n:,} {_OUTCOMES.get(outcome, outcome)}" for outcome, n in changes.items() if n]
    return f"Records: {', '.join(counts)}." if counts else "No records changed."


def _finish(catalog: Catalog, changes: Changes, problems: Problems, no_embed: bool) -> None:
    click.echo(summary(changes))
    _index_words(catalog, changes.total())
    if no_embed:
        catalog.keep_requested_model()
    else:
        _embed(catalog)
    if problems.failed:
        sys.exit(1)


def _index_words(catalog: Catalog, records: int) -> None:
    if records < 20_000:
        catalog.update_bases()
        return
    with progress("Indexing words") as show:
        catalog.update_bases(on_progress=show)


def _embed(catalog: Catalog) -> int:
    total, done = catalog.count_waiting(), 0
    if total > 2000:
        warn(f"Embedding {total:,} errors. Their words are searchable already, so Ctrl-C is safe.")
    try:
        with progress("Embedding") as show:
            for count in catalog.embed():
                done += count
                show(done, total)
    except KeyboardInterrupt:
        raise WhyerrError(
            f"Stopped with {done:,} of {total:,} embedded, and saved. `whyerr embed` does the rest."
        ) from None
    catalog.update_bases()
    return done


@click.command()
@click.argument(
    "paths", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="PATH..."
)
@no_embed_option
@index_option
@model_option
def add(paths: tuple[Path, ...], no_embed: bool, folder: Path, model: str | None) -> None:
    """Add records from files or folders.

    A file holds JSON, JSON Lines or a saved ErrLookup page, gzipped or not. A record needs `repo`
    and `errorMessage`. Bad records are reported, and the good ones are added.
    """
    catalog, problems = Catalog(folder, model), Problems()
    _finish(catalog, add_paths(catalog, paths, problems), problems, no_embed)


@click.command()
@click.argument("url", required=False)
@option(
    "--repo",
    "patterns",
    multiple=True,
    metavar="PATTERN",
    help="Only these repositories, such as 'sgl-project/*' or '*'. Repeatable, and remembered.",
)
@option("--full", is_flag=True, help="Check every repository, not only those listed as changed.")
@no_embed_option
@index_option
@model_option
def sync(
    url: str | None,
    patterns: tuple[str, ...],
    full: bool,
    no_embed: bool,
    folder: Path,
    model: str | None,
) -> None:
    """Mirror ErrLookup's catalogue.

    URL is a site or a folder, above /data/. It defaults to the last one used, and at first to
    ErrLookup's own site. Only what changed is fetched.
    """
    from index.sources.sync import sync as run  # httpx, which `ask` shouldn't wait for.

    catalog, problems = Catalog(folder, model), Problems()
    with progress("Syncing") as show:
        report = run(catalog.store, url, patterns, full=full, on_progress=show)
    for problem in report.problems:
        problems.report(problem)
    click.echo(f"Repositories: {report.repos:,}, of which {report.fetched:,} had to be fetched.")
    _finish(catalog, report.changes, problems, no_embed)


@click.command()
@click.argument("target", metavar="PACKAGE|DIR")
@option(
    "--repo",
    metavar="OWNER/NAME",
    help="The project's name.  [default: from its metadata or git remote]",
)
@option(
    "--python",
    metavar="PATH",
    help="The interpreter or environment that has PACKAGE.  [default: the active one]",
)
@no_embed_option
@index_option
@model_option
def scan(
    target: str,
    repo: str | None,
    python: str | None,
    no_embed: bool,
    folder: Path,
    model: str | None,
) -> None:
    """Make records from a Python package's own errors.

    Give an installed package, a folder or a wheel. Its code is parsed, never run. Scanning again
    replaces the earlier scan's records.
    """
    from index.sources.scan import locate
    from index.sources.scan import scan as run

    project = locate(target, python)
    project = replace(project, repo=repo or project.repo)
    catalog, problems = Catalog(folder, model), Problems()
    records: list[Record] = []
    with progress("Scanning") as show:
        for done, items in enumerate(run(project), 1):
            records += problems.records_of(items)
            show(done, len(project.files))
    click.echo(f"Files of {printable(project.repo)} scanned: {len(project.files):,}.")
    changes = catalog.store.replace_source(records, Origin.SCANNED, project.key)
    _finish(catalog, changes, problems, no_embed)


@click.command()
@option(
    "--reembed", is_flag=True, help="Switch the index to --model, and embed everything with it."
)
@index_option
@model_option
def embed(reembed: bool, folder: Path, model: str | None) -> None:
    """Embed the records that aren't searchable by meaning yet."""
    if reembed and not model:
        raise click.UsageError("--reembed needs --model, the model to switch to.")
    catalog = Catalog(folder, None if reembed else model)
    if reembed and model:
        catalog.encoder(canonical_name(model))  # A model that won't load must change nothing.
        catalog.use_model(model)
    _embed(catalog)
    records, embedded = catalog.lookup.counts()
    click.echo(f"{embedded:,} of {records:,} records are embedded.")
