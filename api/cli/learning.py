"""`learn`."""

import shlex
import textwrap
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from api.cli.ingest import Problems, finish, open_library
from api.cli.options import index_option, model_option, no_embed_option, setting
from whyerr.dry_run import LearnReport, preview_learn, some_of
from whyerr.errors import WhyerrError
from whyerr.library import Library
from whyerr.text import printable

_NAMES_SHOWN = 12


@click.command()
@click.argument("project", default=".", type=click.Path(path_type=Path), metavar="[DIR]")
@setting(
    "--python",
    metavar="ENV",
    help="The Python environment, or its interpreter.  [default: the project's, or the active one]",
)
@click.option(
    "--dry-run", is_flag=True, help="Show what would be read and dropped, and change nothing."
)
@no_embed_option
@setting("--no-handbook", is_flag=True, help="Don't add the handbook.")
@index_option
@model_option
def learn(
    project: Path,
    python: str | None,
    dry_run: bool,
    no_embed: bool,
    no_handbook: bool,
    **index: Any,
) -> None:
    """Learn a whole project: its source, runbooks, dependencies and their manuals.

    DIR is the project's folder, by default this one. Dependencies are read as installed, for
    Python, npm, Go, Cargo, Maven and Gradle. Nothing is downloaded, and none of the project's
    programs is run. Run it again at any time: it reads only what has changed.
    """
    if dry_run:
        library = Library.if_there(index["folder"], index["store"])
        has_it = bool(library and library.reader.has_handbook)
        _show_plan(preview_learn(project, python, library), not (no_handbook or has_it))
        return
    library, problems = open_library(**index), Problems()
    try:
        report = library.learn(
            project,
            python=python,
            handbook=not no_handbook,
            embed=False,
            on_problem=problems.report,
        )
    except KeyboardInterrupt:
        raise WhyerrError("Stopped. `whyerr learn` goes on from what was saved.") from None
    rows = {
        name: [g.found, len(g.read), len(g.dropped), g.records] for name, g in report.groups.items()
    }
    _show_table(report, ["Found", "Read", "Dropped", "Records"], rows)
    if report.question:  # Before embedding, which may take long, as it can be asked already.
        _say(f"Try: {_command_to_ask(report.question, index['folder'])}\n")
    finish(library, report.changes, problems, no_embed)


def _show_plan(report: LearnReport, adds_handbook: bool) -> None:
    rows = {name: [g.found, len(g.read), len(g.dropped)] for name, g in report.groups.items()}
    _show_table(report, ["Found", "To read", "To drop"], rows)
    for name, group in report.groups.items():
        for verb, names in (("read", group.read), ("drop", group.dropped)):
            if names:
                line = f"{name} to {verb}: {some_of(names, _NAMES_SHOWN)}"
                _say(textwrap.fill(line, 100, subsequent_indent="  ", break_on_hyphens=False))
    _say("The handbook would be added. " * adds_handbook + "Nothing was changed.")


def _show_table(report: LearnReport, heads: list[str], rows: dict[str, list[int]]) -> None:
    if rows:
        _say(" " * 16 + "".join(f"{head:>9}" for head in heads))
    else:
        _say("No source, document or dependency was found. Is this the project's folder?")
    for name, numbers in rows.items():
        _say(f"{name:<16}" + "".join(f"{number:>9,}" for number in numbers))
    notes = [f"Python's environment: {report.python}"] * bool(report.python) + report.notes
    _say("".join(f"\n{note}" for note in notes) + "\n" * bool(notes))


def _command_to_ask(question: str, folder: Path) -> str:
    source, typed = click.get_current_context().get_parameter_source, ParameterSource.COMMANDLINE
    index = ["--index", str(folder)] if source("folder") == typed else []
    store = ["--store", "URL"] if source("store") == typed else []  # It may hold a password.
    return shlex.join(["whyerr", "ask", *index, *store, question])


def _say(text: str) -> None:
    click.echo(printable(text))
