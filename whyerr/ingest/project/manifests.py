"""Reading the small files that say what a project uses."""

import json
import os
import tomllib
from pathlib import Path
from typing import Any

from whyerr.ingest.code.project import read_file
from whyerr.ingest.formats.decoding import decode


def text_of(file: Path) -> str:
    """Empty if there is no such file."""
    return decode(read_file(file)).replace("\r\n", "\n") if file.is_file() else ""


def json_of(file: Path) -> dict[str, Any]:
    fields = json.loads(text_of(file) or "{}")
    if not isinstance(fields, dict):
        raise ValueError("it holds no JSON object")
    return fields


def toml_of(file: Path) -> dict[str, Any]:
    return tomllib.loads(text_of(file))


def below(folder: Path, path: str) -> Path | None:
    """Only if it exists, and neither a manifest's name nor a link leads out of the folder."""
    steps = Path(path)
    if steps.is_absolute() or ".." in steps.parts or not steps.parts:
        return None
    found = folder / steps
    return found if found.exists() and real(found).is_relative_to(real(folder)) else None


def real(path: Path) -> Path:
    """Unlike `Path.resolve`, it bears a loop of links."""
    return Path(os.path.realpath(path))


def nearest(name: str, folder: Path) -> Path | None:
    """The file of this name in a folder or above it, as a workspace's members share one."""
    files = (above / name for above in (folder, *folder.parents))
    return next((file for file in files if file.is_file()), None)
