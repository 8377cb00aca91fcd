"""The names under which the store knows the files and folders that brought its records."""

import re
from pathlib import Path

from index.text.characters import storable

DOCUMENT, TABLE, FOLDER = "document:", "table:", "folder:"
_ODD_BYTE = re.compile(r"\\u(dc[89a-f][0-9a-f])")


def source_name(kind: str, path: Path) -> str:
    return storable(f"{kind}{path}")


def path_of(source: str) -> Path:
    """The reverse, also for a path that isn't UTF-8."""
    return Path(_ODD_BYTE.sub(lambda byte: chr(int(byte[1], 16)), source.partition(":")[2]))


def is_gone(source: str) -> bool:
    """Not if it is only out of reach."""
    try:
        path_of(source).stat()
    except OSError as error:
        return isinstance(error, (FileNotFoundError, NotADirectoryError))
    return False
