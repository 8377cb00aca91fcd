"""List a folder's source files, without its tests, vendored copies and build output."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from index.entry import PYTHON_SUFFIXES
from whyerr.ingest.code.disk import real
from whyerr.ingest.code.languages import MODULES
from whyerr.ingest.git import ENVIRONMENT_MARKS
from whyerr.ingest.gitignore import Rules, inherited_rules, is_ignored, rules_in
from whyerr.ingest.validation import OnProblem, Problem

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
    """Return whether a relative path, with forward slashes, is named like source code."""
    *folders, name = path.split("/")
    suffix = posixpath.splitext(name)[1]
    if suffix not in _SUFFIXES or name.startswith("."):
        return False
    if suffix not in (".py", ".java") and _SKIPPED_UNLESS_PACKAGES.search(path):
        return False
    return not any(map(_is_skipped, folders)) and not _SKIPPED_FILES.search(path)


def source_files(
    folder: Path, ignore: bool = False, on_problem: OnProblem = lambda _: None
) -> Iterator[Path]:
    """Yield the files in a fixed order, following no symlink. `ignore` applies .gitignore."""
    if folder.is_file():
        if folder.suffix in _SUFFIXES:
            yield folder
        return
    folder = folder.absolute()
    rules = inherited_rules(folder) if ignore else None
    paths = without_duplicates(_walk(folder, rules, is_source, on_problem))
    yield from (folder / path for path in paths)


def files_in(folder: Path, wanted: Callable[[str], bool]) -> Iterator[Path]:
    """Yield the wanted files of an absolute folder, skipping the folders that a scan skips."""
    return (folder / path for path in _walk(folder, inherited_rules(folder), wanted))


def without_duplicates(paths: Iterable[str]) -> list[str]:
    """Keep one of each JavaScript file that is shipped in several module formats."""
    duplicates: dict[str, list[str]] = defaultdict(list)
    for path in paths:
        key = path
        if _is_script(path):
            key = _MODULE_FORMAT.sub(_separator, path).rpartition(".")[0]
        duplicates[key].append(path)
    kept = []
    for same in duplicates.values():  # TypeScript is written, not compiled: a.ts and a.cts differ.
        plainest = min(same, key=lambda path: (not path.endswith(".js"), len(path), path))
        kept += [path for path in same if path.endswith(("ts", "tsx"))] or [plainest]
    return kept


def _separator(module_format: re.Match[str]) -> str:
    return "/" if module_format[0][0] in "._-" and module_format[0].endswith("/") else ""


def _is_script(path: str) -> bool:
    return MODULES.get(posixpath.splitext(path)[1]) == "javascript"


def _is_skipped(folder: str) -> bool:
    return folder.startswith(".") or folder in _SKIPPED_FOLDERS


def _walk(
    top: Path,
    rules: Rules | None,
    wanted: Callable[[str], bool],
    on_problem: OnProblem = lambda _: None,
) -> Iterator[str]:
    waiting = [("", rules)]
    while waiting:
        prefix, rules = waiting.pop()
        try:
            items = sorted(os.scandir(top / prefix), key=lambda item: item.name)
        except OSError as error:
            on_problem(Problem(prefix or str(top), f"skipped: {error.strerror}", harmless=True))
            continue
        names = {item.name for item in items}
        if prefix and names.intersection(ENVIRONMENT_MARKS):
            continue
        if rules is not None and ".gitignore" in names:
            rules = rules + rules_in(top / prefix)
        folders = []
        for item in items:
            path = prefix + item.name
            if item.is_dir(follow_symlinks=False):
                skipped = _is_skipped(item.name) or _is_output(Path(item), names)
                if not skipped and not is_ignored(f"{item.path}/", rules):
                    folders.append((f"{path}/", rules))
            elif item.is_symlink():
                if not is_ignored(item.path, rules) and (why := _link_problem(Path(item), top)):
                    on_problem(Problem(path, f"skipped, as {why}", harmless=True))
            elif wanted(path) and item.is_file() and not is_ignored(item.path, rules):
                yield path
        waiting += reversed(folders)


def _is_output(folder: Path, beside: set[str]) -> bool:
    """Return whether it is build output. A package's dist/ is source if it has no other."""
    if folder.name in ("dist", "build") and {"package.json", "src"} <= beside:
        source = folder.with_name("src")
        if not source.is_symlink() and any(map(_is_script, _walk(source, None, is_source))):
            return True
    return not beside.isdisjoint(_OUTPUT_FOLDERS.get(folder.name, ()))


def _link_problem(link: Path, top: Path) -> str | None:
    """Return why a link is skipped, or None if nothing is lost, as its target is read anyway."""
    if _is_skipped(link.name) or not (is_source(link.name) or not link.suffix):
        return None
    target = real(link)
    if target.is_symlink() or link.parent.resolve().is_relative_to(target):
        return "it is a symlink loop"
    if target.is_relative_to(top.resolve()):
        return None
    return "it is a symlink that leads out of the folder"
