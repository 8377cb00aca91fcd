"""An index holds private code and runbooks, so only its owner and a chosen group may read it."""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

# What whyerr keeps in the folder of an index, a backup or a cache. Other files are left alone.
_OURS = (
    *("records.sqlite*", "records.draft", "search", "format-[0-9]", "build.lock", "backup.draft"),
    *("mirror-login.json", "cache.json", "fill.lock", "copy-" + "[0-9a-f]" * 12),
)


def make_folder(folder: Path) -> None:
    """Make a folder that is private, unless the folder above it hands a group down."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    shared = folder.parent.stat().st_mode & stat.S_ISGID
    folder.mkdir(0o770 if shared else 0o700, exist_ok=True)
    make_private(folder)


def make_private(folder: Path) -> None:
    """Close our files to other users, and the folder too if it holds nothing else.

    What can't be changed, as on a read-only disk or in another user's index, stays as it is.
    """
    if sys.platform == "win32":  # A profile's folders are private there, and modes mean nothing.
        return
    with suppress(OSError):
        folder = folder.resolve()
        group = _chosen_group(folder)
        found = list(folder.iterdir())
        ours = [path for path in found if any(fnmatch(path.name, name) for name in _OURS)]
        if len(ours) == len(found) and not folder.stat().st_mode & stat.S_ISVTX:
            _restrict(folder, group)
        for path in _with_contents(ours):
            _restrict(path, group)


def _chosen_group(folder: Path) -> int | None:
    """Return the folder's group if someone has shared the folder with it, and else None."""
    import pwd

    status = folder.stat()
    try:
        usual = pwd.getpwuid(status.st_uid).pw_gid
    except KeyError:  # A container's user often has no name.
        usual = os.getegid()
    singled_out = status.st_mode & stat.S_IRWXG and not status.st_mode & stat.S_IRWXO
    is_chosen = status.st_gid != usual or status.st_mode & stat.S_ISGID or singled_out
    return status.st_gid if is_chosen else None


def _with_contents(paths: list[Path]) -> Iterator[Path]:
    for path in paths:
        yield path
        if not path.is_symlink():
            for folder, subfolders, files in os.walk(path):
                yield from (Path(folder, name) for name in [*subfolders, *files])


def _restrict(path: Path, group: int | None) -> None:
    with suppress(OSError):
        status = path.lstat()
        if stat.S_ISLNK(status.st_mode):
            return
        old = stat.S_IMODE(status.st_mode)
        new = old & ~stat.S_IRWXO & ~(stat.S_IRWXG if group is None else 0)
        if group is not None and stat.S_ISDIR(status.st_mode):
            new |= stat.S_ISGID  # So that the files which SQLite makes are the group's too.
        if new != old:
            path.chmod(new)
        if group is not None and group != status.st_gid:
            os.chown(path, -1, group)
