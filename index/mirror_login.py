"""A mirror's user name and password, kept out of the store, its backups and every message."""

import json
import re
import tempfile
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from index.errors import disk_error
from index.text.characters import well_formed

FILE_NAME = "mirror-login.json"
_WITH_LOGIN = re.compile(r"(https?://)([^/?#]*)@(.*)", re.IGNORECASE | re.DOTALL)


class Login(NamedTuple):
    user: str  # Or a token.
    password: str


def split(location: str) -> tuple[str, Login | None]:
    """Return the address without its login, and the login, if it has one."""
    if not (parts := _WITH_LOGIN.fullmatch(location)):
        return location, None
    user, _, password = well_formed(parts[2]).partition(":")
    return parts[1] + parts[3], Login(unquote(user), unquote(password))


def shown(location: str) -> str:
    """Return the address for a message, hiding every part in which a typo may leave a secret."""
    if location.startswith(("/", ".")):
        return location
    location = re.sub(r"(?s)^(\w+://)?.*@", r"\1…@", location)
    return re.sub(r"(?s)\?.*", "?…", location)


def remembered(folder: Path, address: str) -> Login | None:
    """Return the saved login, but only for the address that it was given with."""
    try:
        kept = json.loads((folder / FILE_NAME).read_bytes())
        return Login(kept["user"], kept["password"]) if kept["address"] == address else None
    except (OSError, ValueError, LookupError, TypeError):  # The mirror will ask for it.
        return None


def remember(folder: Path, address: str, login: Login | None) -> None:
    """Save the login in place of any other, as only the last sync is remembered."""
    path = folder / FILE_NAME
    try:
        if login is None:
            path.unlink(missing_ok=True)
        elif login != remembered(folder, address):
            with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
                draft = Path(scratch, FILE_NAME)
                draft.touch(0o600)
                draft.write_text(json.dumps({"address": address, **login._asdict()}))
                draft.replace(path)
    except OSError as error:
        raise disk_error(folder, error) from error
