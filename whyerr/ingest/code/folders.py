"""Projects made from a folder or an archive."""

import json
import os
import re
import zipfile
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from index.errors import WhyerrError
from whyerr.ingest.code.files import is_source, source_files
from whyerr.ingest.code.project import HOSTED, MAX_FILE_BYTES, Project, Readers, read_file
from whyerr.ingest.git import clone_of
from whyerr.ingest.validation import Problem

_JAVA_PACKAGE = re.compile(rb"^\s*package\s+([\w.]+)\s*;", re.MULTILINE)
_IN_BUNS_CACHE = re.compile(r"@@@\d+(?:_patch_hash=\w+)?$")
_JAR_NAME = re.compile(r"(.+?)(?:-(\d.*?))?(?:-sources)?")


def folder_project(
    folder: Path, *, root: Path | None = None, ignore: bool = True, git: bool = True
) -> Project:
    """A folder or one file. Paths start at `root`: by default the work tree's top, if any."""
    path = folder.resolve()
    folder = path if path.is_dir() else path.parent
    problems: list[Problem] = []
    files = list(source_files(path, ignore, problems.append))
    clone = clone_of(folder) if git else None
    committed = clone.committed() if clone else {}
    top = clone.top if clone and committed else None
    root = root.resolve() if root else top or _above_packages(folder, files)
    readers: Readers = {f.relative_to(root).as_posix(): partial(read_file, f) for f in files}
    project = Project(f"folder:{path}", folder.name, readers, root=root, problems=tuple(problems))
    if not (clone and committed):
        return project
    commit, (repo, files_url) = clone.commit(), clone.remote() or (clone.top.name, None)
    blob_url = f"{files_url}/{commit}" if files_url and HOSTED.search(files_url) else None
    return replace(project, repo=repo, commit=commit, blob_url=blob_url, committed=committed)


def npm_project(folder: Path, name: str | None = None) -> Project:
    """An installed package. Its paths start with its name, as they do after node_modules/."""
    name = name or npm_name(folder)
    cached = Path(os.path.realpath(folder / "package.json")).parent
    if _IN_BUNS_CACHE.search(cached.name):  # Bun may link each file to there.
        folder = cached
    version = hosted = None
    with suppress(OSError, ValueError, AttributeError, RecursionError):
        manifest = json.loads(read_file(folder / "package.json"))
        version, source = manifest.get("version"), manifest.get("repository", "")
        source = source if isinstance(source, str) else str(source.get("url"))
        hosted = HOSTED.search(re.sub(r"^(?:github:)?(?=[\w.-]+/[\w.-]+$)", "github.com/", source))
    return replace(
        dependency_project(folder, name),
        key=f"npm:{name}",
        repo=hosted[2] if hosted else name,
        version=version if isinstance(version, str) else None,
    )


def npm_name(folder: Path) -> str:
    return f"{folder.parent.name}/{folder.name}" if folder.parent.name[:1] == "@" else folder.name


def dependency_project(folder: Path, name: str) -> Project:
    """Its paths start with `name`, whatever its folder is called."""
    project = folder_project(folder, root=folder, ignore=False, git=False)
    files = {f"{name}/{path}": read for path, read in project.files.items()}
    return Project(project.key, name, files, problems=project.problems)


def jar_project(path: Path) -> Project:
    """A jar of sources, named as Maven names it: guava-33.0-jre-sources.jar."""
    named = _JAR_NAME.fullmatch(path.stem)
    name, version = named.groups() if named else (path.name, None)
    return Project(f"jar:{name}", name, members(open_archive(path)), version=version)


def open_archive(path: Path) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(path)
    except (OSError, zipfile.BadZipFile) as error:
        kind = "wheel" if path.suffix == ".whl" else "archive"
        raise WhyerrError(f"{path} is not a whole {kind}. Download it again.") from error


def members(archive: zipfile.ZipFile) -> Readers:
    def read(name: str) -> bytes:
        try:
            with archive.open(name) as file:
                return file.read(MAX_FILE_BYTES + 1)
        except Exception as error:  # Each kind of compression fails in its own way.
            raise OSError(str(error)) from error

    return {name: partial(read, name) for name in archive.namelist() if is_source(name)}


def _above_packages(folder: Path, files: list[Path]) -> Path:
    """Python's and Java's frames name the packages that a file lies in, so its path must too."""
    while (folder / "__init__.py").exists() and folder != folder.parent:
        folder = folder.parent
    java = next((file for file in files if file.suffix == ".java"), None)
    with suppress(OSError):
        if java and (declared := _JAVA_PACKAGE.search(read_file(java))):
            package = tuple(declared[1].decode().split("."))
            if java.parent.parts[-len(package) :] == package:
                return min(folder, java.parents[len(package)], key=lambda f: len(f.parts))
    return folder
