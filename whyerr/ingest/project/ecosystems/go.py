"""Go's modules, in vendor/ or in the module cache."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

import platformdirs

from whyerr.ingest.code.folders import dependency_project
from whyerr.ingest.code.project import HOSTED, Project
from whyerr.ingest.project.manifests import below, nearest, real, text_of
from whyerr.ingest.project.part import Part, Survey, stamp_of, use_of

GROUP = "Go modules"


@dataclass
class _File:
    """A go.mod or a go.work."""

    folder: Path
    module: str = ""
    uses: list[Path] = field(default_factory=list)
    required: list[tuple[str, str]] = field(default_factory=list)  # Each with its version.
    direct: set[str] = field(default_factory=set)
    # By module and version, which is empty for all: another with its version, or a folder.
    replaced: dict[tuple[str, str], list[str]] = field(default_factory=dict)


def find(survey: Survey) -> None:
    missing, elsewhere = set(), set()
    for files in _builds(survey):
        vendor = below(files[0].folder, "vendor")
        # Before Go 1.17, go.mod lists only the direct ones.
        listed = text_of(vendor / "modules.txt") if vendor else ""
        versions = dict(re.findall(r"^# (\S+) (v\S+)", listed, re.M))
        required = (pair for file in files for pair in file.required)
        versions |= sorted(required, key=lambda pair: _order(pair[1]))  # Go takes the highest.
        own = [file for file in files if file.folder.is_relative_to(survey.folder)]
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
            folder = folder or below(_cache(), _escaped(f"{source}@{version}"))
            is_direct = any(module in file.direct for file in own)
            if not folder:
                if is_direct:  # Go fetches an indirect one only if a build needs it.
                    missing.add(module)
                continue
            inner = tuple(f"{other}/" for other in versions if other.startswith(f"{module}/"))
            read = partial(_project, folder, module, version, inner)
            use, stamp = use_of(is_direct), stamp_of(version, folder)
            survey.parts.append(Part(f"go:{module}", module, GROUP, use, stamp, read, version))
    outside = {str(folder) for folder in elsewhere if not folder.is_relative_to(survey.folder)}
    survey.note_missing("Not in Go's module cache", missing, "`go mod download` fetches them.")
    survey.note_missing("Go modules in other folders", outside, "Run `whyerr learn` in each.")


def _builds(survey: Survey) -> list[list[_File]]:
    """The files that choose versions together: a go.work and its members', or a go.mod alone."""

    @cache
    def read(file: Path) -> list[_File]:
        with survey.reading(file, GROUP):
            return [_parsed(file)]
        return []

    builds = {}
    for manifest in survey.named("go.mod"):
        file = _workspace(manifest.parent)
        workspace = read(file) if file else []
        if file and workspace and manifest.parent in workspace[0].uses:
            members = [member for used in workspace[0].uses for member in read(used / "go.mod")]
            builds[file] = workspace + members
        else:
            builds[manifest] = read(manifest)
    return list(filter(None, builds.values()))


def _workspace(folder: Path) -> Path | None:
    """It is looked for by name, as it is often in .gitignore."""
    chosen = _setting("GOWORK")
    if chosen in ("", "auto"):
        return nearest("go.work", folder)
    return None if chosen == "off" else real(Path(chosen))


def _parsed(path: Path) -> _File:
    file = _File(path.parent)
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


def _order(version: str) -> tuple[list[int], bool, list[str]]:
    """By semantic versioning, in which a pre-release comes before its release."""
    release, _, pre = version.partition("+")[0].partition("-")
    steps = [step.zfill(20) if step.isdigit() else step for step in pre.split(".")]
    return [int(number) for number in re.findall(r"\d{1,20}", release)], not pre, steps


def _directives(text: str) -> Iterator[list[str]]:
    """Each as its words, with its block's verb first. Only "// indirect" is kept of comments."""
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


def _replacement(files: list[_File], module: str, version: str) -> list[str]:
    """A workspace's comes before its members', and one for this version before one for all."""
    found = (file.replaced.get((module, which)) for file in files for which in (version, ""))
    return next(filter(None, found), [module, version])


def _setting(name: str) -> str:
    written = text_of(platformdirs.user_config_path("go", False, roaming=True) / "env")
    return os.environ.get(name) or dict(re.findall(r"^(\w+)=(.*)", written, re.M)).get(name, "")


def _cache() -> Path:
    go_path = _setting("GOPATH").split(os.pathsep)[0] or Path.home() / "go"
    return Path(_setting("GOMODCACHE") or Path(go_path, "pkg/mod"))


def _escaped(path: str) -> str:
    return re.sub("[A-Z]", lambda letter: f"!{letter[0].lower()}", path)


def _project(folder: Path, module: str, version: str, inner: tuple[str, ...]) -> Project:
    """In vendor/, the `inner` modules lie inside this one's folder."""
    project, hosted = dependency_project(folder, module), HOSTED.match(module)
    files = {path: read for path, read in project.files.items() if not path.startswith(inner)}
    return replace(project, repo=hosted[2] if hosted else module, files=files, version=version)
