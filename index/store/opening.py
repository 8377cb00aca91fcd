"""The one place that chooses between the two stores."""

import re
from collections import Counter
from contextlib import closing
from pathlib import Path

import platformdirs

from index.errors import WhyerrError
from index.permissions import make_private
from index.store.database import Database


def open_database(
    folder: Path, url: str | None, *, read_only: bool, create: bool, timeout: float | None
) -> Database:
    check_is_no_url(folder)
    if url:
        _require_psycopg()
        from index.store.postgres.node import Node

        database: Database = Node(folder, url, read_only, timeout).open(create=create)
    else:
        database = Database(folder, read_only=read_only, create=create, timeout=timeout)
    make_private(folder)
    return database


def rescue(folder: Path, url: str, *, discard: bool) -> Counter[str] | None:
    check_is_no_url(folder)
    _require_psycopg()
    from index.store.postgres.node import Node

    with closing(Node(folder, url, False, None)) as node:
        return node.rescue(discard=discard)


def usual_cache(url: str) -> Path:
    """A folder for each store, apart from the user's own index."""
    _require_psycopg()
    from index.store.postgres.link import Link

    return platformdirs.user_cache_path("whyerr") / "stores" / Link(url).fingerprint


def check_is_no_url(folder: Path) -> None:
    """It would become a folder that is named after the password."""
    if re.match(r"postgres(?:ql)?:/", folder.as_posix()):
        raise WhyerrError("A PostgreSQL URL was given for a folder. Give it with --store.")


def _require_psycopg() -> None:
    try:
        import psycopg  # noqa: F401
    except ImportError:
        raise WhyerrError(
            "--store needs psycopg. Install whyerr with its extra, as whyerr[postgres]: in a "
            "clone, `scripts/env postgres`."
        ) from None
