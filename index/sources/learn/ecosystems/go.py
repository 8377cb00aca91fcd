"""Go's modules, in vendor/ or in the module cache."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import platformdirs

from index.sources.learn.manifests import below, text_of
from index.sources.learn.part import Part, Survey, stamp_of, use_of
from index.sources.scan import Project
from index.sources.scan.folders import dependency_project
from index.sources.scan.project import HOSTED


def find(survey: Survey) -> None:
    missing, elsewhere = set(), set()
    for manifest in survey.named("go.mod"):
        lines = list(_directives(text_of(manifest)))
        required = {line[1]: line[2:] for line in lines if line[0] == "require" and len(line) > 2}
        vendor = manifest.with_name("vendor")
        # Before Go 1.17, go.mod lists only the direct ones.
        vendored = dict(re.findall(r"^# (\S+) (v\S+)", text_of(vendor / "modules.txt"), re.M))
        versions = vendored | {module: words[0] for module, words in required.items()}
        for module, version in versions.items():
            source, *pinned = _replacement(lines, module, version)
            folder = below(vendor, module)
            if not (pinned or folder):  # It is replaced by a folder.
                target = (manifest.parent / source).resolve()
                elsewhere |= set() if target.is_relative_to(survey.folder) else {str(target)}
                continue
            version = pinned[0] if pinned else version
            folder = folder or below(_cache(), _escaped(f"{source}@{version}"))
            is_direct = "indirect" not in required.get(module, ["indirect"])
            if not folder:
                if is_direct:  # Go fetches an indirect one only if a build needs it.
                    missing.add(module)
                continue
            inner = tuple(f"{other}/" for other in versions if other.startswith(f"{module}/"))
            read = partial(_project, folder, module, version, inner)
            use, stamp = use_of(is_direct), stamp_of(version, folder)
            survey.parts.append(
                Part(f"go:{module}", module, "Go modules", use, stamp, read, version)
            )
    survey.note_missing("Not in Go's module cache", missing, "`go mod download` fetches them.")
    survey.note_missing("Go modules replaced by folders", elsewhere, "Run `whyerr learn` in each.")


def _directives(text: str) -> Iterator[list[str]]:
    """Each as its words, with its block's verb first. Only "// indirect" is kept of comments."""
    block: list[str] = []
    for line in text.splitlines():
        code, _, comment = line.partition("//")
        words = code.replace('"', "").replace("(", " ( ").split()
        if words[-1:] == ["("]:
            block = words[:1]
        elif words == [")"]:
            block = []
        elif words:
            yield [*block, *words, *["indirect"] * comment.strip().startswith("indirect")]


def _replacement(lines: list[list[str]], module: str, version: str) -> list[str]:
    """What stands in for a module: another with its version, or a folder."""
    for line in lines:
        if line[:2] == ["replace", module] and line[2] in ("=>", version):
            return line[line.index("=>") + 1 :]
    return [module, version]


def _cache() -> Path:
    written = text_of(platformdirs.user_config_path("go", False, roaming=True) / "env")
    settings = dict(re.findall(r"^(\w+)=(.*)", written, re.M)) | dict(os.environ)
    go_path = settings.get("GOPATH", "").split(os.pathsep)[0] or Path.home() / "go"
    return Path(settings.get("GOMODCACHE") or Path(go_path, "pkg/mod"))


def _escaped(path: str) -> str:
    return re.sub("[A-Z]", lambda letter: f"!{letter[0].lower()}", path)


def _project(folder: Path, module: str, version: str, inner: tuple[str, ...]) -> Project:
    """In vendor/, the `inner` modules lie inside this one's folder."""
    project, hosted = dependency_project(folder, module), HOSTED.match(module)
    files = {path: read for path, read in project.files.items() if not path.startswith(inner)}
    return replace(project, repo=hosted[2] if hosted else module, files=files, version=version)
