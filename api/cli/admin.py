"""`status`, `remove`, `export`, `backup`, `upload` and `rescue`."""

import json
from pathlib import Path

import click

from api.cli.options import HANDBOOK_HINT, index_option, json_option
from api.cli.terminal import print_json, warn
from whyerr import admin
from whyerr.errors import WhyerrError
from whyerr.library import Library
from whyerr.text import printable, well_formed


@click.command()
@json_option
@index_option
def status(as_json: bool, folder: Path, store: str | None) -> None:
    """Count the records, and how many are embedded."""
    facts = admin.status(Library.open(folder, store=store, create=False))
    if as_json:
        print_json(json.dumps(facts))
        return
    for name, value in facts.items():
        click.echo(printable(f"{name + ':':<17}{'none' if value is None else value}"))


@click.command()
@click.argument("ids", nargs=-1, metavar="ID...")
@click.option("--repo", metavar="OWNER/NAME", help="Remove all of this project's records.")
@click.option("--with-fixes", is_flag=True, help="Erase the team's fixes on them too.")
@index_option
def remove(
    ids: tuple[str, ...], repo: str | None, with_fixes: bool, folder: Path, store: str | None
) -> None:
    """Remove records, by id or by project. The team's fixes stay."""
    if bool(ids) == bool(repo):
        raise click.UsageError("Give either ids or --repo.")
    library = Library.open(folder, store=store, create=False)
    wanted = library.reader.lookup.ids_in(repo) if repo else list(map(well_formed, ids))
    if not wanted:
        raise WhyerrError(f"No record belongs to {repo}. A project is named as owner/name.")
    fixes = library.reader.lookup.count_fixes(wanted)
    removed = library.remove(*wanted, with_fixes=with_fixes)
    click.echo(f"Records: {len(removed):,} removed.")
    if fixes:
        fate = "erased" if with_fixes else "kept, on records that hold nothing else"
        click.echo(f"Your team's fixes: {fixes:,} {fate}.")
    if missing := sorted(set(wanted) - set(removed)):
        raise WhyerrError(f"No record has the id {', '.join(missing)}. `whyerr ask` prints ids.")


@click.command()
@index_option
def export(folder: Path, store: str | None) -> None:
    """Print every record as JSON Lines, which `add` reads back."""
    for line in Library.open(folder, store=store, create=False).reader.export():
        print_json(line)


@click.command()
@click.argument("destination", type=click.Path(file_okay=False, path_type=Path), metavar="DIR")
@index_option
def backup(destination: Path, folder: Path, store: str | None) -> None:
    """Copy the index, vectors and all, even while it is in use.

    The copy is a plain index, also of a --store: use it with --index, or serve it with --read-only.
    """
    admin.back_up(Library.open(folder, store=store, create=False), destination)
    click.echo(f"Copied the index to {destination}.")


@click.command()
@click.argument(
    "source", type=click.Path(exists=True, file_okay=False, path_type=Path), metavar="DIR"
)
@index_option
def upload(source: Path, folder: Path, store: str | None) -> None:
    """Move an index into PostgreSQL, with its vectors, fixes and votes.

    DIR is only read. The --store must be new, or hold nothing but the handbook, which
    is then replaced too. Its votes and gaps stay.
    """
    if not store:
        raise click.UsageError("Say where to: --store postgresql://…, or WHYERR_STORE.")
    library = Library.open(folder, store=store)
    admin.upload(library, source.expanduser())
    records, embedded = library.reader.lookup.counts()
    click.echo(f"The store has {records:,} records, of which {embedded:,} are embedded.")
    if not library.reader.has_handbook:
        warn(HANDBOOK_HINT)


@click.command()
@click.option(
    "--discard", is_flag=True, help="Drop those writes for good, after a restore on purpose."
)
@index_option
def rescue(discard: bool, folder: Path, store: str | None) -> None:
    """Put back the writes that PostgreSQL has lost, from this node's cache.

    Run it after a restore or a failover, on a node that says it is ahead of the store. What the
    store has taken since stays. It is safe to repeat, and running servers recover by themselves.
    """
    if not store:
        raise click.UsageError("Say which store: --store postgresql://…, or WHYERR_STORE.")
    counts = admin.rescue(folder, store, discard=discard)
    if counts is None:
        click.echo("This node isn't ahead of the store, so there is nothing to put back.")
    elif discard:
        click.echo("Dropped the writes that the store lacked.")
    else:
        kinds = ("records", "fixes", "votes", "removals")
        click.echo(f"Put back: {', '.join(f'{kind} {counts[kind]:,}' for kind in kinds)}.")
