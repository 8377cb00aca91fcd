"""What git knows of a folder, which may be a stranger's clone with a hostile configuration."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from index.sources.scan.project import HOSTED

_REMOTE = re.compile(r"[/:]([\w.-]+/[\w.-]+?)(?:\.git)?/?$")
_OPTIONS = ("--no-pager", "-c", "core.fsmonitor=false", "-c", f"core.hooksPath={os.devnull}")
# A partial clone fetches what it lacks, through whatever program its configuration names.
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}
_TIMEOUT_SECONDS = 30


class Checkout(NamedTuple):
    top: Path
    repo: str
    commit: str
    blob_url: str | None
    committed: dict[str, str]


def checkout_of(folder: Path) -> Checkout | None:
    """None if git has no committed file in this folder, which must be resolved."""
    top = next((f for f in (folder, *folder.parents) if (f / ".git").exists()), None)
    if not top or not (tree := _git(top, folder, "ls-tree", "-r", "-z", "--full-name", "HEAD")):
        return None
    commit = _git(top, folder, "rev-parse", "HEAD")
    remote = _git(top, folder, "config", "--get", "remote.origin.url")
    hosted, named = HOSTED.search(remote), _REMOTE.search(remote)
    return Checkout(
        top,
        named[1] if named else top.name,
        commit,
        f"https://{hosted[1]}/{named[1]}/blob/{commit}" if hosted and named else None,
        {row.partition("\t")[2]: row.split()[2] for row in tree.split("\0") if row},
    )


def _git(top: Path, folder: Path, *arguments: str) -> str:
    """Only for commands that read objects: `git status` would run the checkout's filters."""
    # An activated environment puts a folder of the project's on the PATH.
    places = [Path(place) for place in os.get_exec_path()]
    path = os.pathsep.join(
        str(place) for place in places if place.is_absolute() and not _is_inside(place, top)
    )
    git = shutil.which("git", path=path)
    if not git or _is_inside(Path(git), top):
        return ""
    # Inside a hook, GIT_DIR and its like name another repository.
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith("GIT_CONFIG_")
    }
    try:
        run = subprocess.run(
            [git, *_OPTIONS, "-C", str(folder), *arguments],
            env=inherited | _OFFLINE | {"PATH": path},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return ""
    return run.stdout.decode(errors="replace").strip()


def _is_inside(path: Path, folder: Path) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(folder)
