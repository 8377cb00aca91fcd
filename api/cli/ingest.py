"""`add`, `sync`, `scan` and `embed`."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from api.cli.options import index_option, model_option, no_embed_option, setting
from api.cli.terminal import progress, warn
from api.logs import log
from whyerr import admin
from whyerr.dry_run import describe, handbook_repos, preview_add
from whyerr.errors import WhyerrError
from whyerr.library import Library
from whyerr.model import Changes, Problem, Record
from whyerr.text import printable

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
            return
        if self._count == _PROBLEMS_SHOWN + 1:
            warn("There are more problems, which are not shown. Mend these and run it again.")
        log.debug("Skipped %s", problem.where)


def open_library(folder: Path, store: str | None, model: str | None) -> Library:
    return Library.open(folder, model, store=store, progress=progress)


def summary(changes: Changes) -> str:
    outcomes = {outcome: n for outcome, n in changes.items() if n and outcome != "masked"}
    counts = [f"{n:,} {_OUTCOMES.get(outcome, outcome)}" for outcome, n in outcomes.items()]
    masked = f" Secrets masked: {changes['masked']:,}." * bool(changes["masked"])
    return (f"Records: {', '.join(counts)}." if counts else "No records changed.") + masked


def finish(library: Library, changes: Changes, problems: Problems, no_embed: bool) -> None:
    click.echo(summary(changes))
    if no_embed:
        admin.postpone_embedding(library)
    else:
        _embed(library)
    if problems.failed:
        sys.exit(1)


def _embed(library: Library) -> None:
    total = library.reader.count_unembedded()
    if total > 2000:
        warn(f"Embedding {total:,} errors. Their words are searchable already, so Ctrl-C is safe.")
    try:
        library.embed()
    except KeyboardInterrupt:
        done = total - library.reader.count_unembedded()
        raise WhyerrError(
            f"Stopped with {done:,} of {total:,} embedded, and saved. `whyerr embed` does the rest."
        ) from None


def _columns(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    parts = [pair.partition("=") for pair in pairs]
    if not all(field.strip() and column.strip() for field, _, column in parts):
        raise click.BadParameter("give a field and a column, such as errorMessage=Summary.")
    return {field.strip(): column.strip() for field, _, column in parts}


def _web_address(_: click.Context, __: click.Parameter, url: str | None) -> str | None:
    if url and not url.startswith(("http://", "https://")):
        raise click.BadParameter("give an address that starts with http:// or https://.")
    return url


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path), metavar="PATH...")
@click.option(
    "--repo",
    metavar="OWNER/NAME",
    help="The project of files that name none.  [default: the git remote, else the folder's name]",
)
@click.option(
    "--map",
    "columns",
    multiple=True,
    callback=_columns,
    metavar="FIELD=COLUMN",
    help="Which column of a table holds a field. Repeatable.",
)
@click.option(
    "--link-base",
    callback=_web_address,
    metavar="URL",
    help="Where documents or tickets are. A path below PATH, or a key, is put after it.",
)
@click.option(
    "--manual", is_flag=True, help="The documents are a project's manual, not the team's own."
)
@click.option("--handbook", is_flag=True, help="Add whyerr's handbook of everyday errors.")
@click.option("--dry-run", is_flag=True, help="Show what would be read, and change nothing.")
@no_embed_option
@index_option
@model_option
def add(
    paths: tuple[Path, ...],
    handbook: bool,
    dry_run: bool,
    no_embed: bool,
    folder: Path,
    store: str | None,
    model: str | None,
    **options: Any,
) -> None:
    """Add runbooks, manuals, tables and records, from files or folders.

    \b
    Documents: Markdown, MDX, reST, HTML, Word and PDF. Each problem becomes a record.
    Tables:    CSV, TSV, XLSX and YAML, such as an export from Jira or GitHub.
    Records:   JSON, JSON Lines or a saved ErrLookup page, gzipped or not.

    What can't be read is reported, and the rest is added.
    """
    if not paths and not handbook:
        raise click.UsageError("Give a file or folder to add, or --handbook.")
    problems = Problems()
    if dry_run:
        if handbook:
            click.echo(f"The handbook: {', '.join(handbook_repos())}")
        _show(preview_add(paths, problems.report, **options) if paths else [])
        sys.exit(problems.failed)
    library = open_library(folder, store, model)
    changes = library.add(
        *paths, handbook=handbook, embed=False, on_problem=problems.report, **options
    )
    finish(library, changes, problems, no_embed)


def _show(records: Iterable[Record]) -> None:
    count = 0
    for record in records:
        count += 1
        click.echo(printable(describe(record)))
    click.echo(f"Records in these files: {count:,}. Nothing was changed.")


@click.command()
@click.argument("url", required=False)
@click.option(
    "--repo",
    "patterns",
    multiple=True,
    metavar="PATTERN",
    help="Only these repositories, such as 'sgl-project/*' or '*'. Repeatable, and remembered.",
)
@click.option(
    "--full", is_flag=True, help="Check every repository, not only those listed as changed."
)
@no_embed_option
@index_option
@model_option
def sync(
    url: str | None, patterns: tuple[str, ...], full: bool, no_embed: bool, **index: Any
) -> None:
    """Mirror ErrLookup's catalogue.

    URL is a site or a folder, above /data/. It defaults to the last one used, and at first to
    ErrLookup's own site. Only what changed is fetched.
    """
    library, problems = open_library(**index), Problems()
    report = library.sync(url, patterns, full=full)
    for problem in report.problems:
        problems.report(problem)
    click.echo(f"Repositories: {report.repos:,}, of which {report.fetched:,} had to be fetched.")
    library.index_words()
    finish(library, report.changes, problems, no_embed)


@click.command()
@click.argument("targets", nargs=-1, required=True, metavar="PACKAGE|DIR...")
@click.option(
    "--repo",
    metavar="OWNER/NAME",
    help="The project's name.  [default: from its metadata or git remote]",
)
@setting(
    "--python",
    metavar="PATH",
    help="The interpreter or environment that has a Python PACKAGE.  [default: the active one]",
)
@no_embed_option
@index_option
@model_option
def scan(
    targets: tuple[str, ...], repo: str | None, python: str | None, no_embed: bool, **index: Any
) -> None:
    """Make records from the errors in source code, which is parsed and never run.

    \b
    Languages: Python, Go, Rust, JavaScript, TypeScript, Java, C and C++.
    Targets:   a folder, a file, an installed Python or npm package, a wheel or a jar of sources.

    Scanning again replaces the earlier scan's records. For a whole project with its dependencies,
    use `whyerr learn`.
    """
    library, problems, changes = open_library(**index), Problems(), Changes()
    for target in dict.fromkeys(targets):
        try:
            report = library.scan(
                target, repo=repo, python=python, embed=False, on_problem=problems.report
            )
        except WhyerrError as error:  # The other targets are still scanned.
            if len(targets) == 1:
                raise
            problems.report(Problem("Error", str(error)))
            continue
        click.echo(f"Files of {printable(report.repo)} scanned: {report.files:,}.")
        changes += report.changes
    finish(library, changes, problems, no_embed)


@click.command()
@click.option(
    "--reembed", is_flag=True, help="Switch the index to --model, and embed everything with it."
)
@index_option
@model_option
def embed(reembed: bool, folder: Path, store: str | None, model: str | None) -> None:
    """Embed the records that aren't searchable by meaning yet."""
    if reembed and not model:
        raise click.UsageError("--reembed needs --model, the model to switch to.")
    library = Library.open(
        folder, None if reembed else model, store=store, create=False, progress=progress
    )
    if reembed and model:
        admin.switch_model(library, model)
    _embed(library)
    records, embedded = library.reader.lookup.counts()
    click.echo(f"{embedded:,} of {records:,} records are embedded.")
