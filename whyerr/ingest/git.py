"""Ask git about a folder, which may be a stranger's clone with a hostile configuration.

Only commands that read objects and settings are run: `git status` would run the clone's filters.
"""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from whyerr.ingest.programs import Program, find_program

ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")
_REPO = re.compile(r"[/:]([\w.~-]+/[\w.-]+?)(?:\.git)?/?$")
# Host, then the path down to owner/name, without whatever credentials the address has.
_ON_THE_WEB = re.compile(
    r"(?:\w[\w+]*://)?(?:[^/]*@)?(?P<host>[\w-]+(?:\.[\w-]+)+)(?::\d+(?=/))?[/:]"
    r"(?P<path>(?:[\w.~-]+/)+[\w.-]+?)(?:\.git)?/?"
)
_OPTIONS = ("--no-pager", "-c", "core.fsmonitor=false", "-c", f"core.hooksPath={os.devnull}")
# A partial clone fetches what it lacks, through whatever program its configuration names.
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}


class Remote(NamedTuple):
    repo: str
    files_url: str | None  # A commit and a path go after it.


@dataclass(frozen=True)
class Clone:
    top: Path
    folder: Path  # The folder that was asked about, at or below `top`.
    git: Program

    def remote(self) -> Remote | None:
        address = self._run("config", "--local", "--get", "remote.origin.url")
        if not (named := _REPO.search(address)):
            return None
        if not (web := _ON_THE_WEB.fullmatch(address)):
            return Remote(named[1], None)
        view = "src" if "bitbucket" in web["host"] else "blob"
        return Remote(named[1], f"https://{web['host']}/{web['path']}/{view}")

    def commit(self) -> str:
        return self._run("rev-parse", "HEAD")

    def committed(self) -> dict[str, str]:
        """Return git's hash of each of the folder's files at HEAD, by its path from the top."""
        rows = self._run("ls-tree", "-r", "-z", "--full-name", "HEAD").split("\0")
        return {row.partition("\t")[2]: row.split()[2] for row in rows if row}

    def ignores_folder(self) -> bool:
        inside = self.folder != self.top
        return inside and bool(self._run("check-ignore", "--no-index", str(self.folder)))

    def _run(self, *arguments: str) -> str:
        # Inside a hook, GIT_DIR and its like name another repository.
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("GIT_") or name.startswith("GIT_CONFIG_")
        }
        command = [*_OPTIONS, "-C", str(self.folder), *arguments]
        return self.git.output(*command, environment=inherited | _OFFLINE)


def top_of(folder: Path) -> Path | None:
    """Return the root of the work tree that the folder lies in, if any."""
    return next((above for above in (folder, *folder.parents) if (above / ".git").exists()), None)


def clone_of(folder: Path) -> Clone | None:
    """Return the clone that a resolved folder lies in, or None if there is none or no git."""
    top = top_of(folder)
    git = find_program("git", outside=[top, *_active_environments()]) if top else None
    return Clone(top, folder, git) if top and git else None


def _active_environments() -> list[Path]:
    """Return the virtual environments on the PATH, where any package could install a `git`."""
    prefixes = {Path(place).parent for place in os.get_exec_path()}
    marks = (prefix / mark for prefix in prefixes for mark in ENVIRONMENT_MARKS)
    return [mark.parent.resolve() for mark in marks if os.access(mark, os.F_OK)]
