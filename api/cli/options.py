"""The options that commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from whyerr.library import own_index

Command = TypeVar("Command", bound=Callable[..., Any])


class Names(click.types.StringParamType):
    """A repeatable option. In the environment, commas or spaces separate its values."""

    def split_envvar_value(self, rv: str) -> list[str]:
        return rv.replace(",", " ").split()


def option(flag: str, *names: str, also: str = "", **settings: Any) -> Callable[[Command], Command]:
    """An option that also reads WHYERR_<NAME>."""
    variable = "WHYERR_" + flag.removeprefix("--").replace("-", "_").upper()
    if settings.get("multiple"):
        settings["type"] = Names()
    return click.option(flag, *names, envvar=[variable, also] if also else variable, **settings)


index_option = option(
    "--index",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    default=own_index,
    callback=lambda _context, _option, path: path.expanduser(),
    metavar="DIR",
    help="The index's folder.  [default: your data directory]",
)
model_option = option(
    "--model",
    metavar="NAME",
    help="A sentence-transformers name or folder.  [default: the index's own]",
)
json_option = option("--json", "as_json", is_flag=True, help="Print JSON.")
no_embed_option = option(
    "--no-embed", is_flag=True, help="Make records searchable by their words only, for now."
)
