"""Reading the small files that say what a project uses."""

import json
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from index.sources.decoding import decode
from index.sources.scan import read_file


def text_of(file: Path) -> str:
    """Empty if there is no such file."""
    return decode(read_file(file)).replace("\r\n", "\n") if file.is_file() else ""


def json_of(file: Path) -> dict[str, Any]:
    return _parsed(file, lambda text: json.loads(text or "{}"))


def toml_of(file: Path) -> dict[str, Any]:
    return _parsed(file, tomllib.loads)


def _parsed(file: Path, parse: Callable[[str], Any]) -> dict[str, Any]:
    try:
        return dict(parse(text_of(file)))
    except (ValueError, TypeError, RecursionError) as error:
        raise ValueError(f"{file} is not valid: {error}") from error


def below(folder: Path, path: str) -> Path | None:
    """Only if it exists, and a name from a manifest doesn't lead out of the folder."""
    steps = Path(path)
    if steps.is_absolute() or ".." in steps.parts or not steps.parts:
        return None
    return folder / steps if (folder / steps).exists() else None


def nearest(name: str, folder: Path) -> Path | None:
    """The file of this name in a folder or above it, as a workspace's members share one."""
    files = (above / name for above in (folder, *folder.parents))
    return next((file for file in files if file.is_file()), None)
