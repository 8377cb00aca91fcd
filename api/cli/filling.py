"""`add`, `sync`, `scan` and `embed`."""

import sys
from pathlib import Path

import click

from api.cli.options import index_option, model_option, no_embed_option, option
from api.cli.terminal import progress, warn
from index.catalog import Catalog, Changes, Problem
from index.errors import WhyerrError
from rag.paste.cleaning import printable
from whyerr.library import Library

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


def open_library(folder: Path, model: str | None) -> Library:
    return Library(Catalog(folder, model), progress=progress)


def summary(changes: Changes) -> str:
    counts = [f"{n:,} {_OUTCOMES.get(outcome, outcome)}" for outcome, n in changes.items() if n]
    return f"Records: {', '.join(counts)}." if counts else "No records changed."


def _finish(library: Library, changes: Changes, problems: Problems, no_embed: bool) -> None:
    click.echo(summary(changes))
    if no_embed:
        library.catalog.keep_requested_model()
    else:
        _embed(library)
    if problems.failed:
        sys.exit(1)


def _embed(library: Library) -> None:
    total = library.catalog.count_waiting()
    if total > 2000:
        warn(f"Embedding {total:,} errors. Their words are searchable already, so Ctrl-C is safe.")
    try:
        library.embed()
    except KeyboardInterrupt:
        done = total - library.catalog.count_waiting()
        raise WhyerrError(
            f"Stopped with {done:,} of {total:,} embedded, and saved. `whyerr embed` does the rest."
        ) from None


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
    library, problems = open_library(folder, model), Problems()
    changes = library.add(*paths, embed=False, on_problem=problems.report)
    _finish(library, changes, problems, no_embed)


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
    library, problems = open_library(folder, model), Problems()
    with progress("Syncing") as show:
        report = library.catalog.sync(url, patterns, full, show)
    for problem in report.problems:
        problems.report(problem)
    click.echo(f"Repositories: {report.repos:,}, of which {report.fetched:,} had to be fetched.")
    library.index_words()
    _finish(library, report.changes, problems, no_embed)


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
    library, problems = open_library(folder, model), Problems()
    report = library.scan(target, repo=repo, python=python, embed=False, on_problem=problems.report)
    click.echo(f"Files of {printable(report.repo)} scanned: {report.files:,}.")
    _finish(library, report.changes, problems, no_embed)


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
    library = open_library(folder, None if reembed else model)
    if reembed and model:
        library.catalog.switch_model(model)
    _embed(library)
    records, embedded = library.catalog.counts()
    click.echo(f"{embedded:,} of {records:,} records are embedded.")
