"""The `whyerr` command."""

import importlib
import os
import sys

import click

from api.cli.options import setting
from api.cli.terminal import warn
from api.logs import be_verbose, log, show_notices
from whyerr.errors import WhyerrError

# In order of use, each with its module, which is imported only when the command is.
COMMANDS = {
    "ask": "asking",
    "run": "running",
    "serve": "serving",
    "learn": "learning",
    "add": "ingest",
    "sync": "ingest",
    "scan": "ingest",
    "fix": "team",
    "gaps": "team",
    "embed": "ingest",
    "show": "asking",
    "status": "admin",
    "remove": "admin",
    "export": "admin",
    "backup": "admin",
    "upload": "admin",
    "rescue": "admin",
    "mcp": "serving",
}


def _verbose(context: click.Context, _option: click.Parameter, is_on: bool) -> None:
    if is_on:
        be_verbose()
    if is_on and context.parent:  # The command's own option also reads what the group's has set.
        from importlib.metadata import version

        python = sys.version.split()[0]
        log.debug("whyerr %s, Python %s, %s", version("whyerr"), python, sys.platform)


_verbose_option = setting(
    "--verbose",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_verbose,
    help="Log each step and its time to standard error. No paste or key is logged.",
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = importlib.import_module(f"api.cli.{COMMANDS[cmd_name]}")
        command: click.Command = getattr(module, cmd_name)
        has_option = any(option.name == "verbose" for option in command.params)
        return command if has_option else _verbose_option(command)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="whyerr")
@_verbose_option
def cli() -> None:
    """Ask about an error, or paste it with its log, and get the cause and the fix.

    \b
      whyerr ask "stale cache after I changed the keyframes"
      python app.py 2>&1 | whyerr ask
      whyerr learn

    A command's --help names the options that the environment can set, as WHYERR_INDEX does.
    """


def main() -> None:
    show_notices()
    if hasattr(sys.stdout, "reconfigure"):  # Records hold any character, whatever the locale.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        try:
            cli(prog_name="whyerr")
        finally:
            if sys.stdout:
                sys.stdout.flush()  # Here, where a full disk can still be explained.
    except BrokenPipeError:
        os._exit(1)
    except WhyerrError as error:
        log.debug("The command failed.", exc_info=error)
        warn(f"Error: {error}")
        sys.exit(1)
    except OSError as error:
        log.debug("The command failed.", exc_info=error)
        warn(f"Error: {error}. Check the path, its permissions and the disk's free space.")
        os._exit(1)  # A full disk would fail again as Python flushes its output at exit.
