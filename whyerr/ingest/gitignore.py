"""What .gitignore files exclude, inside a work tree or not."""

import os
import re
from contextlib import suppress
from pathlib import Path

from pathspec import GitIgnoreSpec

from whyerr.ingest.git import top_of

Rules = list[tuple[str, GitIgnoreSpec]]  # Each .gitignore with its folder, the innermost last.
_MAX_BYTES = 8 * 2**20


def inherited_rules(folder: Path) -> Rules:
    """Those from above it in its work tree, unless they exclude the very folder asked for."""
    return _rules_above(top_of(folder) or folder, folder, []) or []


def is_ignored_below(top: Path, path: Path) -> bool:
    """Whether a walk from `top` would pass over this file or folder."""
    if (rules := _rules_above(top, path.parent, inherited_rules(top))) is None:
        return True
    return is_ignored(f"{path}{'/' * path.is_dir()}", rules + rules_in(path.parent))


def _rules_above(top: Path, folder: Path, rules: Rules) -> Rules | None:
    """None if they exclude it."""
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
    """`path` is absolute, and a folder's ends in a slash."""
    for folder, spec in reversed(rules or []):
        if (ignored := spec.check_file(path[len(folder) + 1 :]).include) is not None:
            return ignored
    return False
