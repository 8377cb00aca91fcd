"""A mirror's user name and password, kept out of the store, its backups and every message."""

import json
import logging
import re
import tempfile
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from index.errors import WhyerrError, disk_error
from index.store import Store, scrubbing
from index.text.characters import well_formed

FILE_NAME = "mirror-login.json"
_WITH_LOGIN = re.compile(r"(https?://)([^/?#]*)@(.*)", re.IGNORECASE | re.DOTALL)
log = logging.getLogger("whyerr")


class Login(NamedTuple):
    user: str  # Or a token.
    password: str


def split(location: str) -> tuple[str, Login | None]:
    """The address without its login, and that."""
    if not (parts := _WITH_LOGIN.fullmatch(location)):
        return location, None
    user, _, password = well_formed(parts[2]).partition(":")
    return parts[1] + parts[3], Login(unquote(user), unquote(password))


def shown(location: str) -> str:
    """For a message. Where a mistyped address has its secrets can only be guessed, so widely."""
    if location.startswith(("/", ".")):
        return location
    location = re.sub(r"(?s)^(\w+://)?.*@", r"\1…@", location)
    return re.sub(r"(?s)\?.*", "?…", location)


def remembered(folder: Path, address: str) -> Login | None:
    """Only ever for the address that it was given with."""
    try:
        kept = json.loads((folder / FILE_NAME).read_bytes())
        return Login(kept["user"], kept["password"]) if kept["address"] == address else None
    except (OSError, ValueError, LookupError, TypeError):  # The mirror will ask for it.
        return None


def remember(folder: Path, address: str, login: Login | None) -> None:
    """In the place of any other, as only the last sync is remembered."""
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


def is_in(store: Store) -> bool:
    return split(scrubbing.sync_location(store.db))[1] is not None


def move_out(store: Store) -> None:
    """An older whyerr kept the login in the store. What can't be done now is left for next time."""
    if store.db.read_only:
        return
    try:
        address, login = split(scrubbing.sync_location(store.db))
        if login:
            remember(store.db.home, address, login)
        _scrub(store)
    except WhyerrError as error:
        log.warning("The mirror's password may still be in the index. %s", error)


def strip(store: Store) -> None:
    """Leave no login in a backup's folder, even if opening the copy has moved it out."""
    _scrub(store)
    (store.db.home / FILE_NAME).unlink(missing_ok=True)


def _scrub(store: Store) -> None:
    for path in scrubbing.files_of(store.db):
        scrubbing.change_sync_location(path, lambda location: split(location)[0])
