"""Apply .gitignore files, inside a work tree or not."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pathspec import GitIgnoreSpec

from whyerr.ingest.git import top_of

Rules = list[tuple[str, GitIgnoreSpec]]  # Each .gitignore with its folder, the innermost last.
_MAX_BYTES = 8 * 2**20
_SKIPPED_FOLDERS = {"node_modules", "site-packages", "__pycache__"}


def walk(top: Path) -> Iterator[Path]:
    """Yield a resolved folder's files, but for hidden, ignored and installed ones."""
    rules = {top: inherited_rules(top)}
    for walked, subfolders, names in os.walk(top):
        folder = Path(walked)
        own = rules.pop(folder) + rules_in(folder)
        subfolders[:] = sorted(
            name
            for name in subfolders
            if not name.startswith(".")
            and name not in _SKIPPED_FOLDERS
            and not is_ignored(f"{folder / name}/", own)
        )
        rules |= {folder / name: own for name in subfolders}
        files = (folder / name for name in sorted(names) if not name.startswith("."))
        yield from (file for file in files if file.is_file() and not is_ignored(str(file), own))


def inherited_rules(folder: Path) -> Rules:
    """Return the rules from above the folder, or none if they exclude the folder itself."""
    return _rules_above(top_of(folder) or folder, folder, []) or []


def is_ignored_below(top: Path, path: Path) -> bool:
    """Return whether the rules exclude this file or folder from a walk that starts at `top`."""
    if (rules := _rules_above(top, path.parent, inherited_rules(top))) is None:
        return True
    return is_ignored(f"{path}{'/' * path.is_dir()}", rules + rules_in(path.parent))


def _rules_above(top: Path, folder: Path, rules: Rules) -> Rules | None:
    """Add the rules from `top` down to the folder's parent. Return None if they exclude it."""
    for part in folder.relative_to(top).parts:
        rules = rules + rules_in(top)
        top /= part
        if is_ignored(f"{top}/", rules):
            return None
    return rules


def rules_in(folder: Path) -> Rules:
    file = folder / ".gitignore"
    try:
        if file.is_symlink() or not file.is_file():
            return []
        with file.open(encoding="utf-8-sig", errors="surrogateescape") as stream:
            text = stream.read(_MAX_BYTES)
    except OSError:
        return []
    spec = GitIgnoreSpec([])
    for line in text.splitlines():
        with suppress(ValueError, re.error):  # Git too passes over a pattern that is malformed.
            spec += GitIgnoreSpec.from_lines([line])
    return [(str(folder).rstrip(os.sep), spec)]


def is_ignored(path: str, rules: Rules | None) -> bool:
    """Return whether the rules exclude an absolute path. A folder's path ends in a slash."""
    for folder, spec in reversed(rules or []):
        if (ignored := spec.check_file(path[len(folder) + 1 :]).include) is not None:
            return ignored
    return False
