"""`serve` and `mcp`. The supervisor has only this module's imports, so the rest come late."""

import re
import secrets
import shlex
import socket
import sys
from pathlib import Path
from typing import Any

import click

from api.cli.options import (
    index_option,
    model_option,
    no_handbook_option,
    setting,
    unchecked_index_option,
)
from api.runtime.supervisor import Supervisor
from api.settings import Plan, Settings
from whyerr.errors import WhyerrError

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}
_DEFAULT = Settings()


def _seconds(_context: click.Context, _option: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    found = re.fullmatch(r"(\d{1,6}(?:\.\d+)?)([smhd])", text.strip().lower())
    if not found or not float(found[1]):
        raise click.BadParameter("give a number and a unit, such as 30m, 6h or 1d.")
    return float(found[1]) * _UNITS[found[2]]


def _key(_context: click.Context, _option: click.Parameter, text: str | None) -> str | None:
    """A key from a file often ends in a newline, which no header can carry."""
    return (text or "").strip() or None


@click.command()
@click.argument(
    "paths", nargs=-1, type=click.Path(exists=True, path_type=Path), metavar="[PATH...]"
)
@setting("--host", default=_DEFAULT.host, show_default=True, help="The address to listen on.")
@setting(
    "--port",
    type=click.IntRange(0, 65535),
    default=_DEFAULT.port,
    show_default=True,
    help="0 picks a free one.",
)
@no_handbook_option
@unchecked_index_option
@model_option
@setting("--read-only", is_flag=True, help="Write nothing to the index, as for a replica.")
@setting(
    "--sync-every", callback=_seconds, metavar="6h", help="Sync at the start, then this often."
)
@setting("--sync-url", metavar="URL", help="Where from.  [default: as `whyerr sync`]")
@setting(
    "--api-key",
    callback=_key,
    metavar="KEY",
    help="Require this key. Better set in the environment.",
)
@setting(
    "--no-auth",
    is_flag=True,
    help="Publish without an API key, as behind a proxy that signs users in.",
)
@setting(
    "--write-key",
    callback=_key,
    metavar="KEY",
    help="Take fixes and records from those who have this key. Better set in the environment.",
)
@setting(
    "--keep-gaps",
    is_flag=True,
    help="Keep the masked root message of each paste that got no fix, for `whyerr gaps`.",
)
@setting("--allowed-host", multiple=True, metavar="NAME", help="A proxy's public name. Repeatable.")
@setting(
    "--cors-origin",
    multiple=True,
    metavar="ORIGIN",
    help="A site whose pages may call the API. Repeatable.",
)
@setting(
    "--max-waiting",
    type=click.IntRange(1),
    default=_DEFAULT.max_waiting,
    show_default=True,
    help="Questions in each worker's hand before further ones get 503.",
)
@setting(
    "--workers",
    type=click.IntRange(1, 64),
    default=_DEFAULT.workers,
    show_default=True,
    metavar="N",
    help="Processes that answer. Each uses about one core.",
)
@setting(
    "--client-timeout",
    type=click.FloatRange(0.1, 3600),
    default=_DEFAULT.client_timeout,
    show_default=True,
    metavar="SECONDS",
    help="How long a client may stall while it sends or reads.",
)
@setting(
    "--slack-signing-secret",
    also="SLACK_SIGNING_SECRET",
    metavar="SECRET",
    help="Serve Slack at /slack/events. Better set in the environment.",
)
@setting(
    "--slack-app-token",
    also="SLACK_APP_TOKEN",
    metavar="TOKEN",
    help="Serve Slack in Socket Mode. Better set in the environment.",
)
@setting(
    "--slack-workspace", multiple=True, metavar="ID", help="Answer only this workspace. Repeatable."
)
@setting(
    "--slack-repo",
    multiple=True,
    metavar="OWNER/NAME",
    help="Show Slack only this project. Repeatable.",
)
@setting(
    "--slack-writer",
    multiple=True,
    metavar="USER_ID",
    help="Take fixes from this Slack user, or with * from everyone. Repeatable.",
)
@setting(
    "--slack-bot-token",
    also="SLACK_BOT_TOKEN",
    metavar="TOKEN",
    help="To read attached files, and open the form for a fix. Better set in the environment.",
)
@setting(
    "--slack-response-host",
    multiple=True,
    default=_DEFAULT.slack_response_host,
    show_default=True,
    metavar="HOST",
    help="Where a response_url may point. Repeatable.",
)
@setting(
    "--slack-file-host",
    multiple=True,
    default=_DEFAULT.slack_file_host,
    show_default=True,
    metavar="HOST",
    help="Where attached files may be fetched from, with the bot token. Repeatable.",
)
@setting(
    "--slack-api-url",
    default=_DEFAULT.slack_api_url,
    show_default=True,
    metavar="URL",
    help="Slack's API, for Socket Mode and the form for a fix.",
)
@setting(
    "--llm-url",
    metavar="URL",
    help="An OpenAI-compatible server, up to /v1, to word chat answers. Questions are sent to it.",
)
@setting("--llm-model", metavar="NAME", help="The model on that server.")
@setting("--llm-key", metavar="KEY", help="Its API key. Better set in the environment.")
@setting(
    "--llm-guess",
    is_flag=True,
    help="Have it guess the error's text. Questions in plain words are sent to it, masked.",
)
@setting(
    "--no-llm-reword", is_flag=True, help="Use that model for guesses only, not to word answers."
)
@setting(
    "--llm-timeout",
    type=click.FloatRange(0, min_open=True),
    default=_DEFAULT.llm_timeout,
    show_default=True,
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
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    address = f"http://{host}:{listener.getsockname()[1]}"
    # Made here, so that every worker takes it, and a new one too.
    needs_key = settings.on_loopback and sys.stderr.isatty() and not settings.write_key
    own_key = secrets.token_urlsafe(24) if needs_key else None
    plan = Plan(settings, folder, store, model, read_only, paths, no_handbook, own_key)

    def on_filling() -> None:
        _say(f"Bringing the cache up to date. Until that is done, {address} replies with 503.")

    def on_ready(records: int, takes_writes: bool) -> None:
        link_end = f"/#key={own_key}" if own_key and takes_writes else ""
        _say(f"Serving {records:,} records at {address}{link_end}")
        if link_end:
            _say("The key in this link lets you add fixes, until the server stops.")

    if sys.platform == "win32":  # Its children inherit no socket.
        from api.cli.worker import serve_alone

        serve_alone(plan, listener, on_ready)
    else:
        # The shell's <(command) gives such a path.
        files = [int(p.name) for p in paths if re.fullmatch(r"/(dev|proc/self)/fd/\d+", str(p))]
        supervisor = Supervisor(listener, "api.cli.worker", plan, settings.workers, files)
        supervisor.run(on_filling, on_ready)


def _say(text: str) -> None:
    click.echo(text, err=True)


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
    """Early, so that a port in use is reported before any long work."""
    listener = socket.socket(
        socket.AF_INET6 if ":" in settings.host else socket.AF_INET,
        socket.SOCK_STREAM,
        socket.IPPROTO_TCP,
    )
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
    from api.cli.terminal import progress
    from api.cli.worker import prepare
    from api.mcp.server import create_mcp_server
    from api.runtime.service import Service
    from whyerr.access import agent_access
    from whyerr.library import Library

    library = Library.open(folder, model, store=store, progress=progress)
    prepare(library, (), no_handbook)
    service = Service(library, Settings())
    service.open()
    service.start()
    try:
        create_mcp_server(service, agent_access(allow_fixes=allow_fixes)).run()
    finally:
        service.stop()
