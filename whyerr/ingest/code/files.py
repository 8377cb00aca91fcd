"""Which files are a project's source."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from index.entry import PYTHON_SUFFIXES
from whyerr.ingest.code.languages import MODULES
from whyerr.ingest.git import ENVIRONMENT_MARKS
from whyerr.ingest.gitignore import Rules, inherited_rules, is_ignored, rules_in
from whyerr.ingest.validation import Problem

_SUFFIXES = {*MODULES, *(f".{suffix}" for suffix in PYTHON_SUFFIXES)}
_SKIPPED_FOLDERS = frozenset(
    "__pycache__ node_modules site-packages bower_components tests __tests__ __mocks__ "
    "__fixtures__ testdata benches _vendor vendored third_party third-party thirdparty".split()
)
# In Python and Java these also name packages that programs use, such as django.test.
_SKIPPED_UNLESS_PACKAGES = re.compile(r"(?:^|/)(?:test|vendor)/")
_SKIPPED_FILES = re.compile(
    r"""
      (?:^|/)src/(?:test|testFixtures|\w+Test)/
    | (?:^|/)(?:test_[^/]*\.(?:py|c|cc|cpp|cxx|c\+\+|cu)|conftest\.py|tests\.(?:py|rs))$
    | (?:_test\.(?:go|py)|_(?:unit)?test\.(?:c|cc|cpp|cxx|c\+\+|cu)|\.(?:test|spec)\.\w+)$
    | (?:[.-]min\.\w+|\.d\.[cm]?ts|\.pb\.(?:gw\.)?\w+|_pb2(?:_grpc)?\.py|[._]generated\.\w+)$
    """,
    re.VERBOSE,
)
# A build's output, and the files beside it that say so.
_OUTPUT_FOLDERS = {
    "build": {"setup.py", "pyproject.toml", "build.gradle", "build.gradle.kts", "CMakeLists.txt"},
    "target": {"Cargo.toml", "pom.xml"},
}
_MODULE_FORMAT = re.compile(r"(?:^|(?<=/)|[._-])(?:cjs|commonjs|esm?\d*|mjs|umd)(?:/|(?=\.))")


def is_source(path: str) -> bool:
    """By its name alone. `path` has forward slashes, and starts inside the project."""
    *folders, name = path.split("/")
    suffix = posixpath.splitext(name)[1]
    if suffix not in _SUFFIXES or name.startswith("."):
        return False
    if suffix not in (".py", ".java") and _SKIPPED_UNLESS_PACKAGES.search(path):
        return False
    return not any(map(_is_skipped, folders)) and not _SKIPPED_FILES.search(path)


def source_files(
    folder: Path, ignore: bool = False, on_problem: Callable[[Problem], None] = lambda _: None
) -> Iterator[Path]:
    """In a fixed order. With `ignore`, .gitignore files count. No symlink is followed."""
    if folder.is_file():
        if folder.suffix in _SUFFIXES:
            yield folder
        return
    folder = folder.absolute()
    rules = inherited_rules(folder) if ignore else None
    yield from (folder / path for path in without_twins(_walk(folder, rules, on_problem)))


def own_files(folder: Path, wanted: Callable[[str], bool]) -> Iterator[Path]:
    """Other files of a project than its source, from the same folders. `folder` is absolute."""
    paths = _walk(folder, inherited_rules(folder), lambda _: None, wanted)
    return (folder / path for path in paths)


def without_twins(paths: Iterable[str]) -> list[str]:
    """One of each JavaScript file that is shipped in several module formats."""
    twins: dict[str, list[str]] = defaultdict(list)
    for path in paths:
        key = path
        if _is_script(path):
            key = _MODULE_FORMAT.sub(_separator, path).rpartition(".")[0]
        twins[key].append(path)
    kept = []
    for same in twins.values():  # TypeScript is written, not compiled: a.ts and a.cts differ.
        kept += [p for p in same if p.endswith(("ts", "tsx"))] or [min(same, key=_twin_rank)]
    return kept


def _separator(module_format: re.Match[str]) -> str:
    return "/" if module_format[0][0] in "._-" and module_format[0].endswith("/") else ""


def _twin_rank(path: str) -> tuple[bool, int, str]:
    return not path.endswith(".js"), len(path), path


def _is_script(path: str) -> bool:
    return MODULES.get(posixpath.splitext(path)[1]) == "javascript"


def _is_skipped(folder: str) -> bool:
    return folder.startswith(".") or folder in _SKIPPED_FOLDERS


def _walk(
    top: Path,
    rules: Rules | None,
    on_problem: Callable[[Problem], None],
    wanted: Callable[[str], bool] = is_source,
) -> Iterator[str]:
    waiting = [("", rules)]
    while waiting:
        prefix, rules = waiting.pop()
        try:
            entries = sorted(os.scandir(top / prefix), key=lambda entry: entry.name)
        except OSError as error:
            on_problem(Problem(prefix or str(top), f"skipped: {error.strerror}", harmless=True))
            continue
        names = {entry.name for entry in entries}
        if prefix and names.intersection(ENVIRONMENT_MARKS):
            continue
        if rules is not None and ".gitignore" in names:
            rules = rules + rules_in(top / prefix)
        folders = []
        for entry in entries:
            path = prefix + entry.name
            if entry.is_dir(follow_symlinks=False):
                skipped = _is_skipped(entry.name) or _is_output(Path(entry), names)
                if not skipped and not is_ignored(f"{entry.path}/", rules):
                    folders.append((f"{path}/", rules))
            elif entry.is_symlink():
                if not is_ignored(entry.path, rules) and (why := _lost_link(Path(entry), top)):
                    on_problem(Problem(path, f"skipped, as {why}", harmless=True))
            elif wanted(path) and entry.is_file() and not is_ignored(entry.path, rules):
                yield path
        waiting += reversed(folders)


def _is_output(folder: Path, beside: set[str]) -> bool:
    """A package's dist/ is its source if it has no other."""
    if folder.name in ("dist", "build") and {"package.json", "src"} <= beside:
        source = folder.with_name("src")
        if not source.is_symlink() and any(map(_is_script, _walk(source, None, lambda _: None))):
            return True
    return not beside.isdisjoint(_OUTPUT_FOLDERS.get(folder.name, ()))


def _lost_link(link: Path, top: Path) -> str | None:
    """What a link leads to inside the folder is read under its own name, and is no loss."""
    if _is_skipped(link.name) or not (is_source(link.name) or not link.suffix):
        return None
    target = Path(os.path.realpath(link))
    if target.is_symlink() or link.parent.resolve().is_relative_to(target):
        return "it is a symlink loop"
    if target.is_relative_to(top.resolve()):
        return None
    return "it is a symlink that leads out of the folder"
