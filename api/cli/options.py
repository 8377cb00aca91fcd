"""The options that commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])


class Names(click.types.StringParamType):
    """The values of a repeatable option. In the environment, commas or spaces separate them."""

    def split_envvar_value(self, rv: str) -> list[str]:
        return rv.replace(",", " ").split()


class _Setting(click.Option):
    def resolve_envvar_value(self, ctx: click.Context) -> str | None:
        """Ignore WHYERR_PORT=tcp://…, which Kubernetes sets for a service named whyerr."""
        value = super().resolve_envvar_value(ctx)
        return None if value and value.startswith(("tcp://", "udp://")) else value


def setting(flag: str, *names: str, also: str = "", **more: Any) -> Callable[[Command], Command]:
    """Make an option that also reads WHYERR_<NAME>.

    Not for one that says what a command stores, removes or asks: a variable outlives its purpose.
    """
    variable = "WHYERR_" + flag.removeprefix("--").replace("-", "_").upper()
    if more.get("multiple"):
        more.setdefault("type", Names())
    envvar = [variable, also] if also else variable
    return click.option(flag, *names, cls=_Setting, envvar=envvar, show_envvar=True, **more)


def _folder(context: click.Context, _option: click.Parameter, path: Path | None) -> Path:
    from whyerr.library import own_index  # Slow, and `run` must start at once.

    return path.expanduser() if path else own_index(context.params.get("store"))


def _with_store(**settings: Any) -> Callable[[Command], Command]:
    index = setting(
        "--index",
        "folder",
        metavar="DIR",
        help="The index's folder; with --store, its cache.  [default: one of your own]",
        **settings,
    )
    store = setting(
        "--store",
        is_eager=True,  # The index's default depends on it.
        metavar="URL",
        help="Keep everything in this postgresql:// database. Better set in the environment.",
    )
    return lambda command: index(store(command))


index_option = _with_store(type=click.Path(file_okay=False, path_type=Path), callback=_folder)
# For `run`, whose command must start whatever is wrong with the index.
unchecked_index_option = _with_store()
model_option = setting(
    "--model",
    metavar="NAME",
    help="A sentence-transformers name or folder.  [default: the index's own]",
)
json_option = setting("--json", "as_json", is_flag=True, help="Print JSON.")
no_embed_option = setting(
    "--no-embed", is_flag=True, help="Make records searchable by their words only, for now."
)
no_handbook_option = setting(
    "--no-handbook", is_flag=True, help="Don't give an empty index the handbook."
)
HANDBOOK_HINT = (
    "This index lacks the handbook, which has fixes for everyday errors. Add it with "
    "`whyerr add --handbook`."
)
passing_option = click.option(
    "--passing",
    type=click.File("rb"),
    metavar="FILE",
    help="The log of a run that passed. What both logs have is set aside.",
)
