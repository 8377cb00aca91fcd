"""Run one of the machine's programs, and never one that a stranger's clone brought."""

import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

_TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class Program:
    file: Path
    search_path: str  # For the programs that it starts in turn.

    def output(self, *arguments: str, environment: Mapping[str, str] = os.environ) -> str:
        """Return its output, or "" if it fails. It runs in `/`, so no toolchain file steers it."""
        try:
            run = subprocess.run(
                [self.file, *arguments],
                cwd=self.file.anchor,
                env={**environment, "PATH": self.search_path, "PWD": self.file.anchor},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_TIMEOUT_SECONDS,
                check=True,
            )
        except (OSError, subprocess.SubprocessError):
            return ""
        return run.stdout.decode(errors="replace").strip()


def find_program(name: str, outside: Sequence[Path]) -> Program | None:
    """Return the program from the PATH, passing over the resolved folders in `outside`."""
    places = [Path(place) for place in os.get_exec_path()]
    kept = [str(place) for place in places if place.is_absolute() and not _is_in(place, outside)]
    for file in filter(None, (shutil.which(name, path=place) for place in kept)):
        if not _is_in(Path(file), outside):
            return Program(Path(file), os.pathsep.join(kept))
    return None


def _is_in(path: Path, folders: Sequence[Path]) -> bool:
    """Return whether the path lies in one of the folders, leads there, or goes through one."""
    steps = [Path(os.path.realpath(step)) for step in (path, *path.parents)]
    return any(step.is_relative_to(folder) for step in steps for folder in folders)
