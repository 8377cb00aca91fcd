"""`fix` and `gaps`."""

import json
import textwrap
from pathlib import Path
from typing import IO

import click

from api.cli.options import index_option, json_option, passing_option, setting
from api.cli.terminal import print_blocks, print_json, standard_input, warn
from whyerr.feedback import model
from whyerr.feedback.reach import WHOLE_RECORD, is_narrow
from whyerr.library import Library
from whyerr.model import MAX_QUESTION_CHARACTERS
from whyerr.pastes import decode, read_passing
from whyerr.rendering import one_line, write_warnings
from whyerr.text import printable


@click.command()
@click.option("--text", metavar="TEXT", help="What fixes the error.")
@click.option("--about", metavar="ID", help="The error's record, as `whyerr ask` prints it.")
@click.option("--widen", is_flag=True, help="Apply it to this message with any values, anywhere.")
@click.option(
    "--failure", type=click.IntRange(1), metavar="N", help="Which of the log's failures it is for."
)
@passing_option
@click.option("--repo", metavar="OWNER/NAME", help="The project of the error on standard input.")
@setting("--author", metavar="NAME", help="Who to cite.")
@click.option("--as-typed", is_flag=True, help="Mask nothing in the text.")
@click.option("--edit", metavar="FIX_ID", help="Give this fix the new --text.")
@click.option("--delete", metavar="FIX_ID", help="Erase this fix.")
@click.option("--confirm", metavar="FIX_ID", help="Vouch for this fix of a coding agent's.")
@json_option
@index_option
def fix(
    text: str | None,
    about: str | None,
    widen: bool,
    failure: int | None,
    passing: IO[bytes] | None,
    repo: str | None,
    author: str | None,
    as_typed: bool,
    edit: str | None,
    delete: str | None,
    confirm: str | None,
    as_json: bool,
    folder: Path,
    store: str | None,
) -> None:
    """Keep your team's fix for an error. It comes first from then on.

    Without --about, the error is read from standard input. The fix is then for that error alone:
    its message, with secrets masked and ids turned into placeholders, and its place if the message
    is a generic one. With --about, it is for every error that the record answers.

    \b
      whyerr fix --text "Renew the lease: make lease" < error.log
    """
    if confirm is not None:
        if text is not None or any([about, widen, failure, passing, repo, as_typed, edit, delete]):
            raise click.UsageError("--confirm takes a fix as it is. Give only --author with it.")
        _confirm(Library.open(folder, store=store, create=False), confirm, author, as_json)
        return
    if (text is None) == (not delete) or (edit and delete):
        raise click.UsageError("Give either --text, or --delete or --confirm alone.")
    if (widen or failure or passing) and (edit or delete):
        raise click.UsageError("A saved fix keeps its errors. Delete it, and save it again.")
    library = Library.open(folder, store=store, create=not (about or edit or delete))
    if text is None:
        library.delete_fix(delete or "")
        click.echo("Erased the fix.")
        return
    if edit:
        saved = library.edit_fix(edit, text, as_typed=as_typed)
    else:
        error = None if about else _read_error()
        saved = library.fix(
            text,
            about=about,
            error=error,
            failure=failure,
            passing=read_passing(passing, warn) if passing else None,
            widen=widen,
            repo=repo,
            author=author,
            as_typed=as_typed,
        )
    if as_json:
        print_json(json.dumps(model.as_json(saved)))
    elif record := library.record(saved.record_id):
        _echo(f"Saved fix {saved.id} on record {record.id} ({record.repo}):")
        _echo(record.error_message, indent=2)
        _echo(saved.applies_to or WHOLE_RECORD)
        if record.reach and not (edit or widen or about) and is_narrow(record.reach):
            _echo("For any values, in any place, save it with --widen.")
        if any(one.id == saved.id and one.unconfirmed for one in record.team_fixes):
            _echo(f"This text is unconfirmed. To vouch for it: whyerr fix --confirm {saved.id}")
    if saved.replaced_text:  # It may be someone else's, and newer than what this writer has read.
        warn(f"Until now, it read:\n{textwrap.indent(saved.replaced_text, '  ')}")
    if saved.masked_text:
        warn(
            f"What looked like a secret was masked. The fix now reads:\n"
            f"{textwrap.indent(saved.masked_text, '  ')}\n"
            "If it is none, run this again with --as-typed."
        )


def _confirm(library: Library, id_: str, author: str | None, as_json: bool) -> None:
    confirmed = library.confirm_fix(id_, by=author)
    if as_json:
        print_json(confirmed.model_dump_json())
        return
    by = f" by {confirmed.confirmed_by}" if confirmed.confirmed_by else ""
    _echo(f"Fix {confirmed.id} is confirmed{by}. It reads:")
    click.echo(textwrap.indent(printable(confirmed.text), "  "))
    record = library.record_of_fix(confirmed.id)
    if record and (warnings := write_warnings(library.warning_records(record)).blocks):
        print_blocks(warnings, spaced=True)
        _echo(f"If the fix goes against that, erase it: whyerr fix --delete {confirmed.id}")


def _read_error() -> str:
    error = decode(standard_input().read(4 * MAX_QUESTION_CHARACTERS + 8))
    if not error.strip():
        raise click.UsageError("Say which error: pipe it in, or give its record with --about.")
    return error


def _echo(text: str, indent: int = 0) -> None:
    click.echo(" " * indent + one_line(printable(text), 400))


@click.command()
@click.option("--dismiss", metavar="MESSAGE", help="Erase this gap, and don't keep it again.")
@json_option
@index_option
def gaps(dismiss: str | None, as_json: bool, folder: Path, store: str | None) -> None:
    """List the errors that got no fix, and the fixes that keep failing.

    A server keeps gaps only with --keep-gaps.
    """
    library = Library.open(folder, store=store, create=False)
    if dismiss is not None:
        library.dismiss_gap(dismiss)
        click.echo("Dismissed the gap.")
        return
    found, failing = library.gaps(), library.failing_fixes()
    if as_json:
        print_json(json.dumps(model.as_json(model.Gaps(found, failing))))
        return
    click.echo("Times  Last seen   Error" if found else "No gaps. `serve --keep-gaps` keeps them.")
    for gap in found:
        click.echo(f"{gap.count:>5}  {gap.last_seen[:10]}  {printable(gap.message)}")
    if found:
        click.echo("\nTo close one: echo 'ERROR' | whyerr fix --text 'WHAT FIXES IT'")
        click.echo("To dismiss one: whyerr gaps --dismiss 'ERROR'")
    if failing:
        click.echo("\nFixes that keep failing:")
    for one in failing:
        _echo(f"Fix {one.id} helped {one.helpful}, and failed {one.unhelpful}: {one.message}")
        _echo(one.text, indent=2)
