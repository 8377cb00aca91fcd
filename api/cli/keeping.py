"""`status`, `remove`, `export` and `backup`."""

import json
from pathlib import Path

import click

from api.cli.options import index_option, json_option
from api.cli.terminal import print_json
from index.catalog import Catalog
from index.errors import WhyerrError
from rag.paste.cleaning import printable
from whyerr.library import Library


@click.command()
@json_option
@index_option
def status(as_json: bool, folder: Path) -> None:
    """Count the records, and how many are embedded."""
    catalog = Catalog(folder)
    records, embedded = catalog.counts()
    facts = {
        "records": records,
        "embedded": embedded,
        "model": catalog.model,
        "datasetVersion": catalog.dataset_version,
        "format": catalog.format,
        "index": str(folder),
    }
    if as_json:
        print_json(json.dumps(facts))
        return
    for name, value in facts.items():
        click.echo(printable(f"{name + ':':<16}{'none' if value is None else value}"))


@click.command()
@click.argument("ids", nargs=-1, metavar="ID...")
# No WHYERR_REPO here: a filter set for `ask` must never choose what is deleted.
@click.option("--repo", metavar="OWNER/NAME", help="Remove all of this project's records.")
@index_option
def remove(ids: tuple[str, ...], repo: str | None, folder: Path) -> None:
    """Remove records, by id or by project."""
    if bool(ids) == bool(repo):
        raise click.UsageError("Give either ids or --repo.")
    catalog = Catalog(folder)
    wanted = catalog.ids_in(printable(repo)) if repo else [printable(id_) for id_ in ids]
    if not wanted:
        raise WhyerrError(f"No record belongs to {repo}. A project is named as owner/name.")
    removed = Library(catalog).remove(*wanted)
    click.echo(f"Records: {len(removed):,} removed.")
    if missing := sorted(set(wanted) - set(removed)):
        raise WhyerrError(f"No record has the id {', '.join(missing)}. `whyerr ask` prints ids.")


@click.command()
@index_option
def export(folder: Path) -> None:
    """Print every record as JSON Lines, which `add` reads back."""
    for line in Catalog(folder).export():
        print_json(line)


@click.command()
@click.argument("destination", type=click.Path(file_okay=False, path_type=Path), metavar="DIR")
@index_option
def backup(destination: Path, folder: Path) -> None:
    """Copy the index, vectors and all, even while it is in use.

    The copy is an index: use it with --index, or serve it with --read-only.
    """
    if not Catalog.exists(folder):
        raise WhyerrError(f"There is no index in {folder} to copy. Check --index.")
    Catalog(folder).back_up(destination)
    click.echo(f"Copied the index to {destination}.")
