"""The one place that chooses between the two stores."""

import re
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import platformdirs

from index.errors import WhyerrError
from index.permissions import make_private
from index.store.database import Database

if TYPE_CHECKING:
    from index.store.postgres.node import Node


def open_database(
    folder: Path, url: str | None, *, read_only: bool, create: bool, timeout: float | None
) -> Database:
    check_is_no_url(folder)
    if url:
        database: Database = _node(folder, url, read_only, timeout).open(create=create)
    else:
        database = Database(folder, read_only=read_only, create=create, timeout=timeout)
    make_private(folder)
    return database


def rescue(folder: Path, url: str, *, discard: bool = False) -> Counter[str] | None:
    """Merge a cache that is ahead into its store. Return the counts, or None if it isn't ahead."""
    check_is_no_url(folder)
    with closing(_node(folder, url)) as node:
        return node.rescue(discard=discard)


def usual_cache(url: str) -> Path:
    """Return the default folder for this store's cache."""
    stores = platformdirs.user_cache_path("whyerr") / "stores"
    return stores / _node(stores, url).pool.fingerprint


def check_is_no_url(folder: Path) -> None:
    """Refuse a URL, which would become a folder that is named after the password."""
    if re.match(r"postgres(?:ql)?:/", folder.as_posix()):
        raise WhyerrError("A PostgreSQL URL was given for a folder. Give it with --store.")


def _node(folder: Path, url: str, read_only: bool = False, timeout: float | None = None) -> "Node":
    try:
        from index.store.postgres.node import Node
    except ImportError:
        raise WhyerrError(
            "--store needs psycopg. Install whyerr with its extra, as whyerr[postgres]: in a "
            "clone, `scripts/env postgres`."
        ) from None
    return Node(folder, url, read_only, timeout)
