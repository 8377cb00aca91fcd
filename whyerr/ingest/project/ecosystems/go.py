"""Go's modules, in vendor/ or in the module cache."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

import platformdirs

from whyerr.ingest.code.codebase import HOSTED_REPO, Codebase
from whyerr.ingest.code.disk import below, nearest, real, text_of
from whyerr.ingest.code.folders import dependency_codebase
from whyerr.ingest.project.inventory import Component, Inventory, fingerprint_of, priority_of

GROUP = "Go modules"


@dataclass
class _ModFile:
    """A go.mod or a go.work."""

    folder: Path
    module: str = ""
    uses: list[Path] = field(default_factory=list)
    required: list[tuple[str, str]] = field(default_factory=list)  # Each with its version.
    direct: set[str] = field(default_factory=set)
    # By module and version, which is empty for all: another with its version, or a folder.
    replaced: dict[tuple[str, str], list[str]] = field(default_factory=dict)


def find(inventory: Inventory) -> None:
    missing, elsewhere = set(), set()
    for files in _builds(inventory):
        vendor = below(files[0].folder, "vendor")
        # Before Go 1.17, go.mod lists only the direct ones.
        listed = text_of(vendor / "modules.txt") if vendor else ""
        versions = dict(re.findall(r"^# (\S+) (v\S+)", listed, re.M))
        required = (pair for file in files for pair in file.required)
        versions |= sorted(required, key=lambda pair: _semver_key(pair[1]))  # Go takes the highest.
        own = [file for file in files if file.folder.is_relative_to(inventory.folder)]
        members = {file.module: file.folder for file in files}
        elsewhere |= {used for file in own for used in file.uses}
        for module, version in versions.items():
            if module in members:
                elsewhere.add(members[module])
                continue
            source, *pinned = _replacement(files, module, version)
            folder = below(vendor, module) if vendor else None
            if not (pinned or folder):  # It is replaced by a folder.
                elsewhere.add(Path(source))
                continue
            version = pinned[0] if pinned else version
            folder = folder or _cached(f"{source}@{version}")
            is_direct = any(module in file.direct for file in own)
            if not folder:
                if is_direct:  # Go fetches an indirect one only if a build needs it.
                    missing.add(module)
                continue
            inner = tuple(f"{other}/" for other in versions if other.startswith(f"{module}/"))
            read = partial(_codebase, folder, module, version, inner)
            key, priority = f"go:{module}", priority_of(is_direct)
            fingerprint = fingerprint_of(version, folder)
            inventory.add(Component(key, module, GROUP, priority, fingerprint, read, version))
    inventory.note("Not in Go's module cache", missing, "`go mod download` fetches them.")
    inventory.note_outside("Go modules in other folders", elsewhere)


def _builds(inventory: Inventory) -> list[list[_ModFile]]:
    """Group the files that choose versions together: a go.work with its members, or a go.mod."""

    @cache
    def read(file: Path) -> list[_ModFile]:
        with inventory.reading(file, GROUP):
            return [_parse(file)]
        return []

    builds = {}
    for manifest in inventory.files_named("go.mod"):
        file = _workspace(manifest.parent)
        workspace = read(file) if file else []
        if file and workspace and manifest.parent in workspace[0].uses:
            members = [member for used in workspace[0].uses for member in read(used / "go.mod")]
            builds[file] = workspace + members
        else:
            builds[manifest] = read(manifest)
    return list(filter(None, builds.values()))


def _workspace(folder: Path) -> Path | None:
    """Return the go.work that applies. It is looked for by name, as it is often in .gitignore."""
    chosen = _setting("GOWORK")
    if chosen in ("", "auto"):
        return nearest("go.work", folder)
    return None if chosen == "off" else real(Path(chosen))


def _parse(path: Path) -> _ModFile:
    file = _ModFile(path.parent)
    for directive in _directives(text_of(path)):
        match directive:
            case ["module", name]:
                file.module = name
            case ["use", folder]:
                file.uses.append(real(path.parent / folder))
            case ["require", module, version, *comment] if version.startswith("v"):
                file.required.append((module, version))
                file.direct |= set() if comment else {module}
            case ["replace", module, *words] if "=>" in words[:2] and words[-1] != "=>":
                source, *pinned = words[words.index("=>") + 1 :]
                source = source if pinned else str(real(path.parent / source))
                file.replaced[module, words[0].removeprefix("=>")] = [source, *pinned]
            case [verb, *_] if verb in ("use", "require", "replace") or not verb.isalpha():
                raise ValueError("a directive is malformed")
    if path.name == "go.mod" and not file.module:
        raise ValueError("it names no module")
    return file


def _semver_key(version: str) -> tuple[list[int], bool, list[str]]:
    """Return a sort key by which a pre-release comes before its release."""
    release, _, pre = version.partition("+")[0].partition("-")
    steps = [step.zfill(20) if step.isdigit() else step for step in pre.split(".")]
    return [int(number) for number in re.findall(r"\d{1,20}", release)], not pre, steps


def _directives(text: str) -> Iterator[list[str]]:
    """Yield each directive's words, its block's verb first, and "indirect" if so commented."""
    block: list[str] = []
    for line in text.splitlines():
        code, _, comment = line.partition("//")
        words = [word.strip('"`') for word in re.findall(r'"[^"]*"|`[^`]*`|[()]|[^\s()]+', code)]
        if words[-1:] == ["("]:
            block = words[:1]
        elif words == [")"]:
            block = []
        elif words and words[1:] != ["(", ")"]:
            is_indirect = "require" in [*block, words[0]] and comment.strip().startswith("indirect")
            yield [*block, *words, *["indirect"] * is_indirect]


def _replacement(files: list[_ModFile], module: str, version: str) -> list[str]:
    """Apply the first `replace`: a workspace's before a member's, a version's before any's."""
    found = (file.replaced.get((module, which)) for file in files for which in (version, ""))
    return next(filter(None, found), [module, version])


def _setting(name: str) -> str:
    written = text_of(platformdirs.user_config_path("go", False, roaming=True) / "env")
    return os.environ.get(name) or dict(re.findall(r"^(\w+)=(.*)", written, re.M)).get(name, "")


def _cached(module: str) -> Path | None:
    go_path = _setting("GOPATH").split(os.pathsep)[0] or Path.home() / "go"
    escaped = re.sub("[A-Z]", lambda letter: f"!{letter[0].lower()}", module)
    return below(Path(_setting("GOMODCACHE") or Path(go_path, "pkg/mod")), escaped)


def _codebase(folder: Path, module: str, version: str, inner: tuple[str, ...]) -> Codebase:
    """Return a module without the `inner` ones, which vendor/ keeps inside its folder."""
    codebase = dependency_codebase(folder, module, version, HOSTED_REPO.match(module))
    files = {path: read for path, read in codebase.files.items() if not path.startswith(inner)}
    return replace(codebase, files=files)
