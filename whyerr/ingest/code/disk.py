"""Read the files of a folder that may be a stranger's: within a size limit, and wary of links."""

import json
import os
import tomllib
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

from index.errors import WhyerrError
from whyerr.ingest.formats.decoding import decode

MAX_FILE_BYTES = 8 * 2**20
# What input of the wrong shape raises, in whichever parser.
UNREADABLE = (
    *(OSError, ValueError, TypeError, LookupError, AttributeError, RecursionError, SyntaxError),
    WhyerrError,
)


def read_file(path: Path) -> bytes:
    """Return a file's bytes, up to one more than the limit."""
    if path.exists() and not path.is_file():  # Opening a pipe would wait for ever.
        raise OSError("it is not a plain file")
    with path.open("rb") as file:
        return file.read(MAX_FILE_BYTES + 1)


def text_of(file: Path) -> str:
    """Return a file's text, which is empty if there is no such file."""
    return decode(read_file(file)).replace("\r\n", "\n") if file.is_file() else ""


def json_of(file: Path) -> dict[str, Any]:
    fields = json.loads(text_of(file) or "{}")
    if not isinstance(fields, dict):
        raise ValueError("it holds no JSON object")
    return fields


def toml_of(file: Path) -> dict[str, Any]:
    return tomllib.loads(text_of(file))


def toml_value(file: Path, *keys: str) -> Any:
    """Return the value under these nested keys, or None if it is missing or the file is invalid."""
    try:
        return reduce(getitem, keys, toml_of(file))
    except UNREADABLE:
        return None


def below(folder: Path, path: str) -> Path | None:
    """Return `folder / path` if it exists, and neither the path nor a link leaves the folder."""
    steps = Path(path)
    if steps.is_absolute() or ".." in steps.parts or not steps.parts:
        return None
    found = folder / steps
    return found if found.exists() and real(found).is_relative_to(real(folder)) else None


def real(path: Path) -> Path:
    """Resolve a path. Unlike `Path.resolve`, this doesn't fail on a loop of links."""
    return Path(os.path.realpath(path))


def nearest(name: str, folder: Path) -> Path | None:
    """Return the file of this name in a folder, or in the closest one above it."""
    files = (above / name for above in (folder, *folder.parents))
    return next((file for file in files if file.is_file()), None)
