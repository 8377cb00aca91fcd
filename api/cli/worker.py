"""One process of `whyerr serve`: it opens the index, and answers on the supervisor's socket."""

import gc
import os
import signal
import socket
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from api.cli.ingest import Problems, summary
from api.cli.options import HANDBOOK_HINT
from api.cli.terminal import progress, show_notices, warn
from api.runtime.children import Parent
from api.runtime.shared import Shared
from api.runtime.supervisor import Post, Report
from api.settings import Plan
from whyerr.cores import share_among
from whyerr.errors import Unavailable, WhyerrError
from whyerr.library import Library, own_index


def main(parent: Parent) -> None:
    show_notices()
    post: Post = parent.receive()
    share_among(post.plan.settings.workers)
    listener = socket.socket(fileno=post.listener)
    listener.set_inheritable(False)
    try:
        library = _open(post.plan, parent.send)
        if post.prepares:
            prepare(library, post.plan.paths, post.plan.no_handbook)
            parent.send(Report("prepared"))
        _serve(library, post, listener, lambda *facts: parent.send(Report("ready", facts)))
    except WhyerrError as error:
        parent.send(Report("failed", str(error)))
    except OSError as error:
        advice = "Check the path, its permissions and the disk's free space."
        parent.send(Report("failed", f"{error}. {advice}"))
    os._exit(1)


def serve_alone(plan: Plan, listener: socket.socket, on_ready: Callable[[int, bool], None]) -> None:
    """Without a supervisor."""
    library = _open(plan, lambda _: None)
    prepare(library, plan.paths, plan.no_handbook)
    signal.signal(signal.SIGINT, lambda *_: os._exit(0))
    _serve(library, Post(plan, listener.fileno(), None, 0, True), listener, on_ready)


def prepare(library: Library, paths: Sequence[Path], no_handbook: bool) -> None:
    if paths:
        try:
            warn(summary(library.add(*paths, embed=False, on_problem=Problems().report)))
        except Unavailable as error:
            warn(f"Warning: the PATHs were not added. {error}")
    library.prepare(handbook=not no_handbook)
    if not no_handbook and not library.reader.has_handbook:
        warn(HANDBOOK_HINT)


def _open(plan: Plan, tell: Callable[[Report], None]) -> Library:
    folder = Path(plan.folder).expanduser() if plan.folder else own_index(plan.store_url)
    if folder.is_file():
        raise WhyerrError(f"--index takes a folder, and {folder} is a file.")
    if plan.store_url:
        tell(Report("filling"))
    library = Library.open(
        folder, plan.model, read_only=plan.read_only, store=plan.store_url, progress=progress
    )
    if plan.store_url:
        library.index.refresh()
        tell(Report("filled"))
    return library


def _serve(
    library: Library, post: Post, listener: socket.socket, on_ready: Callable[[int, bool], None]
) -> None:
    from api.http.app import create_app
    from api.http.server import Server
    from api.runtime.service import Service

    settings, own_key = post.plan.settings, post.plan.own_key
    if own_key and not library.index.read_only:
        settings = replace(settings, write_key=own_key)
    service = Service(library, settings, Shared(post.memory, post.number), leads=not post.number)
    app = create_app(service)
    service.open()
    records = service.status()["records"]
    server = Server(
        app, settings, service.shared, lambda: on_ready(records, not library.index.read_only)
    )
    # uvicorn drains, then raises the signal again.
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    gc.freeze()  # Else a question now and then waits for a sweep through every imported module.
    server.run([listener])
