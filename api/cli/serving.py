"""`serve` and `mcp`. Imports come late, as the workers' parent must stay small."""

import gc
import logging
import re
import secrets
import shlex
import socket
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from api.cli.options import (
    HANDBOOK_HINT,
    Command,
    index_option,
    model_option,
    no_handbook_option,
    setting,
    unchecked_index_option,
)
from api.cli.terminal import progress, warn
from api.runtime.shared import Shared
from api.settings import Settings
from whyerr.cores import share_among
from whyerr.errors import Unavailable, WhyerrError

if TYPE_CHECKING:
    from whyerr.library import Library

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}
log = logging.getLogger("whyerr")


def _with_default(flag: str, **more: Any) -> Callable[[Command], Command]:
    """Return an option whose default is that of `Settings`."""
    default = getattr(Settings, flag.removeprefix("--").replace("-", "_"))
    return setting(flag, default=default, show_default=bool(default), **more)


def _repeatable(flag: str, metavar: str, help: str) -> Callable[[Command], Command]:
    return _with_default(flag, multiple=True, metavar=metavar, help=f"{help} Repeatable.")


def _secret(
    flag: str, help: str, metavar: str = "KEY", **more: Any
) -> Callable[[Command], Command]:
    return setting(flag, metavar=metavar, help=f"{help} Better set in the environment.", **more)


def _seconds(_context: click.Context, _option: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    found = re.fullmatch(r"(\d{1,6}(?:\.\d+)?)([smhd])", text.strip().lower())
    if not found or not float(found[1]):
        raise click.BadParameter("give a number and a unit, such as 30m, 6h or 1d.")
    return float(found[1]) * _UNITS[found[2]]


def _key(_context: click.Context, _option: click.Parameter, text: str | None) -> str | None:
    """Strip the key: one from a file often ends in a newline, which no header can carry."""
    return (text or "").strip() or None


@click.command()
@click.argument(
    "paths", nargs=-1, type=click.Path(exists=True, path_type=Path), metavar="[PATH...]"
)
@_with_default("--host", help="The address to listen on.")
@_with_default("--port", type=click.IntRange(0, 65535), help="0 picks a free one.")
@no_handbook_option
@unchecked_index_option
@model_option
@setting("--read-only", is_flag=True, help="Write nothing to the index, as for a replica.")
@setting(
    "--sync-every", callback=_seconds, metavar="6h", help="Sync at the start, then this often."
)
@setting("--sync-url", metavar="URL", help="Where from.  [default: as `whyerr sync`]")
@_secret("--api-key", callback=_key, help="Require this key.")
@setting(
    "--no-auth",
    is_flag=True,
    help="Publish without an API key, as behind a proxy that signs users in.",
)
@_secret("--write-key", callback=_key, help="Take fixes and records from those who have this key.")
@setting(
    "--keep-gaps",
    is_flag=True,
    help="Keep the masked root message of each paste that got no fix, for `whyerr gaps`.",
)
@_repeatable("--allowed-host", metavar="NAME", help="A proxy's public name.")
@_repeatable("--cors-origin", metavar="ORIGIN", help="A site whose pages may call the API.")
@_with_default(
    "--max-waiting",
    type=click.IntRange(1),
    help="Questions that each worker holds before further ones get 503.",
)
@_with_default(
    "--workers",
    type=click.IntRange(1, 64),
    metavar="N",
    help="Processes that answer. Each uses about one core.",
)
@_with_default(
    "--client-timeout",
    type=click.FloatRange(0.1, 3600),
    metavar="SECONDS",
    help="How long a client may stall while it sends or reads.",
)
@_secret(
    "--slack-signing-secret",
    also="SLACK_SIGNING_SECRET",
    metavar="SECRET",
    help="Serve Slack at /slack/events.",
)
@_secret(
    "--slack-app-token", also="SLACK_APP_TOKEN", metavar="TOKEN", help="Serve Slack in Socket Mode."
)
@_repeatable("--slack-workspace", metavar="ID", help="Answer only this workspace.")
@_repeatable("--slack-repo", metavar="OWNER/NAME", help="Show Slack only this project.")
@_repeatable(
    "--slack-writer",
    metavar="USER_ID",
    help="Take fixes from this Slack user, or with * from everyone.",
)
@_secret(
    "--slack-bot-token",
    also="SLACK_BOT_TOKEN",
    metavar="TOKEN",
    help="To read attached files, and open the form for a fix.",
)
@_repeatable("--slack-response-host", metavar="HOST", help="Where a response_url may point.")
@_repeatable(
    "--slack-file-host",
    metavar="HOST",
    help="Where attached files may be fetched from, with the bot token.",
)
@_with_default(
    "--slack-api-url", metavar="URL", help="Slack's API, for Socket Mode and the form for a fix."
)
@setting(
    "--llm-url",
    metavar="URL",
    help="An OpenAI-compatible server, up to /v1, to word chat answers. Questions are sent to it.",
)
@setting("--llm-model", metavar="NAME", help="The model on that server.")
@_secret("--llm-key", help="Its API key.")
@setting(
    "--llm-guess",
    is_flag=True,
    help="Have it guess the error's text. Questions in plain words are sent to it, masked.",
)
@setting(
    "--no-llm-reword", is_flag=True, help="Use that model for guesses only, not to word answers."
)
@_with_default(
    "--llm-timeout",
    type=click.FloatRange(0, min_open=True),
    metavar="SECONDS",
    help="After this, the quoted answer is given.",
)
def serve(
    paths: tuple[Path, ...],
    folder: str | None,
    store: str | None,
    model: str | None,
    read_only: bool,
    no_handbook: bool,
    no_auth: bool,
    **options: Any,
) -> None:
    """Serve the web page, the API, Slack, chat and MCP.

    PATHs are added first; an empty index gets the handbook. Answers start at once, and
    what is not embedded yet is embedded in the background.
    """
    settings = Settings(**options)
    _check(settings, read_only, paths)
    _check_is_guarded(settings, no_auth)
    listener = _bind(settings)
    # A write key for whoever is at the terminal. Made here, so that every worker has the same.
    needs_key = settings.on_loopback and sys.stderr.isatty() and not settings.write_key
    own_key = secrets.token_urlsafe(24) if needs_key else None

    def run_worker(number: int, shared: Shared) -> None:
        share_among(settings.workers)
        while number and not shared.state.is_prepared:  # Worker 0 opens the index first.
            time.sleep(0.02)
        library = _open(folder, store, model, read_only)
        if not shared.state.is_prepared:
            _prepare(library, paths, no_handbook)
            shared.state.is_prepared = True

        from api.http.app import create_app
        from api.http.server import Server
        from api.runtime.service import Service

        key = None if library.index.read_only else own_key
        own_settings = replace(settings, write_key=key or settings.write_key)
        service = Service(library, own_settings, shared, is_primary=number == 0)
        app = create_app(service)
        service.open()
        records = service.status()["records"]

        def on_ready() -> None:
            if (started := shared.note_started()) == settings.workers:
                _announce(settings.host, listener.getsockname()[1], records, key)
            elif started > settings.workers:
                log.info("A new worker is answering.")

        gc.freeze()  # Else a question now and then waits for a sweep through every imported module.
        Server(app, settings, on_ready, partial(shared.is_least_loaded, number)).run([listener])

    if sys.platform == "win32":  # gunicorn needs fork.
        run_worker(0, Shared())
    else:
        from api.runtime.workers import run_workers

        run_workers(settings.workers, listener, run_worker)


def _open(folder: str | None, store: str | None, model: str | None, read_only: bool) -> "Library":
    from whyerr.library import Library, own_index

    path = Path(folder).expanduser() if folder else own_index(store)
    if path.is_file():
        raise WhyerrError(f"--index takes a folder, and {path} is a file.")
    library = Library.open(path, model, read_only=read_only, store=store, progress=progress)
    if store:
        library.index.refresh()
    return library


def _prepare(library: "Library", paths: Sequence[Path], no_handbook: bool) -> None:
    """Add the PATHs, and seed the index if it is still empty."""
    if paths:
        from api.cli.ingest import Problems, summary

        try:
            warn(summary(library.add(*paths, embed=False, on_problem=Problems().report)))
        except Unavailable as error:
            warn(f"Warning: the PATHs were not added. {error}")
    library.prepare(handbook=not no_handbook)
    if not no_handbook and not library.reader.has_handbook:
        warn(HANDBOOK_HINT)


def _announce(host: str, port: int, records: int, key: str | None) -> None:
    address = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    click.echo(f"Serving {records:,} records at {address}{f'/#key={key}' if key else ''}", err=True)
    if key:
        click.echo("The key in this link lets you add fixes, until the server stops.", err=True)


def _check(settings: Settings, read_only: bool, paths: tuple[Path, ...]) -> None:
    if bool(settings.llm_url) != bool(settings.llm_model):
        raise click.UsageError("--llm-url and --llm-model go together.")
    if settings.llm_guess and not settings.llm_url:
        raise click.UsageError("--llm-guess needs --llm-url and --llm-model.")
    if read_only and (paths or settings.sync_every):
        raise click.UsageError("--read-only can't add PATHs or sync. Do that on the original.")
    if read_only and settings.keep_gaps:
        raise click.UsageError("--read-only can't keep gaps. Do that on the original.")
    if settings.write_key and settings.write_key == settings.api_key:
        raise click.UsageError("--write-key must differ from --api-key, or every reader can write.")
    if settings.workers > 1 and sys.platform == "win32":
        raise click.UsageError("--workers needs Linux or macOS. Start several servers instead.")


def _check_is_guarded(settings: Settings, no_auth: bool) -> None:
    if settings.api_key or no_auth or (settings.on_loopback and not settings.allowed_host):
        return
    how = "--allowed-host" if settings.on_loopback else f"--host {shlex.quote(settings.host)}"
    raise click.UsageError(
        f"With {how} and no API key, anyone who can reach the server could read every record. "
        "Set WHYERR_API_KEY, or give --no-auth if a proxy signs users in."
    )


def _bind(settings: Settings) -> socket.socket:
    """Bind before any long work, so that a port in use is reported at once."""
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((settings.host, settings.port))
    except OSError as error:
        raise WhyerrError(
            f"Can't listen on {settings.host}:{settings.port}: {error.strerror}. "
            "Choose another --port or --host."
        ) from error
    return listener


@click.command()
@setting("--allow-fixes", is_flag=True, help="Let the agent save fixes, which are marked as its.")
@no_handbook_option
@index_option
@model_option
def mcp(
    allow_fixes: bool, no_handbook: bool, folder: Path, store: str | None, model: str | None
) -> None:
    """Serve coding agents over MCP, on standard input and output."""
    from api.mcp.server import create_mcp_server
    from api.runtime.service import Service
    from whyerr.access import agent_access
    from whyerr.library import Library

    library = Library.open(folder, model, store=store, progress=progress)
    _prepare(library, (), no_handbook)
    service = Service(library, Settings())
    service.open()
    service.start()
    try:
        create_mcp_server(service, agent_access(allow_fixes=allow_fixes)).run()
    finally:
        service.stop()
