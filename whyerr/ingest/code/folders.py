"""Make a codebase from a folder, an npm package or an archive."""

import json
import re
import zipfile
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from index.errors import WhyerrError
from whyerr.ingest.code.codebase import HOSTED_REPO, Codebase, Readers
from whyerr.ingest.code.disk import MAX_FILE_BYTES, UNREADABLE, read_file, real
from whyerr.ingest.code.files import is_source, source_files
from whyerr.ingest.git import clone_of
from whyerr.ingest.validation import Problem

_JAVA_PACKAGE = re.compile(rb"^\s*package\s+([\w.]+)\s*;", re.MULTILINE)
_IN_BUNS_CACHE = re.compile(r"@@@\d+(?:_patch_hash=\w+)?$")
_GITHUB_SHORTHAND = re.compile(r"^(?:github:)?(?=[\w.-]+/[\w.-]+$)")
_JAR_NAME = re.compile(r"(.+?)(?:-(\d.*?))?(?:-sources)?")


def folder_codebase(
    folder: Path, *, root: Path | None = None, ignore: bool = True, git: bool = True
) -> Codebase:
    """Return a folder or one file. Paths start at `root`, by default the work tree's top."""
    path = folder.resolve()
    folder = path if path.is_dir() else path.parent
    problems: list[Problem] = []
    files = list(source_files(path, ignore, problems.append))
    clone = clone_of(folder) if git else None
    committed = clone.committed() if clone else {}
    top = clone.top if clone and committed else None
    root = root.resolve() if root else top or _above_packages(folder, files)
    readers: Readers = {f.relative_to(root).as_posix(): partial(read_file, f) for f in files}
    codebase = Codebase(f"folder:{path}", folder.name, readers, root=root, problems=tuple(problems))
    if not (clone and committed):
        return codebase
    commit, (repo, files_url) = clone.commit(), clone.remote() or (clone.top.name, None)
    blob_url = f"{files_url}/{commit}" if files_url and HOSTED_REPO.search(files_url) else None
    return replace(codebase, repo=repo, commit=commit, blob_url=blob_url, committed=committed)


def npm_codebase(folder: Path, name: str | None = None) -> Codebase:
    """Return an installed package. Its paths start with its name, as after node_modules/."""
    name = name or npm_name(folder)
    cached = real(folder / "package.json").parent
    if _IN_BUNS_CACHE.search(cached.name):  # Bun may link each file to there.
        folder = cached
    version = hosted = None
    with suppress(*UNREADABLE):
        manifest = json.loads(read_file(folder / "package.json"))
        version, url = manifest.get("version"), manifest.get("repository", "")
        url = url if isinstance(url, str) else str(url.get("url"))
        hosted = HOSTED_REPO.search(_GITHUB_SHORTHAND.sub("github.com/", url))
    version = version if isinstance(version, str) else None
    return replace(dependency_codebase(folder, name, version, hosted), key=f"npm:{name}")


def npm_parent(package: Path) -> Path:
    """Return the folder that holds a package, or that holds its @scope."""
    return package.parent.parent if package.parent.name.startswith("@") else package.parent


def npm_name(package: Path) -> str:
    return package.relative_to(npm_parent(package)).as_posix()


def dependency_codebase(
    folder: Path, name: str, version: str | None = None, hosted: re.Match[str] | None = None
) -> Codebase:
    """Return a package whose paths start with `name`. `hosted` is a match of `HOSTED_REPO`."""
    found = folder_codebase(folder, root=folder, ignore=False, git=False)
    files = {f"{name}/{path}": read for path, read in found.files.items()}
    repo = hosted[2] if hosted else name
    return Codebase(found.key, repo, files, version=version, problems=found.problems)


def jar_codebase(path: Path) -> Codebase:
    """Return a jar of sources, named as Maven names it: guava-33.0-jre-sources.jar."""
    named = _JAR_NAME.fullmatch(path.stem)
    name, version = named.groups() if named else (path.name, None)
    return Codebase(f"jar:{name}", name, archive_files(open_archive(path)), version=version)


def open_archive(path: Path) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(path)
    except (OSError, zipfile.BadZipFile) as error:
        kind = "wheel" if path.suffix == ".whl" else "archive"
        raise WhyerrError(f"{path} is not a whole {kind}. Download it again.") from error


def archive_files(archive: zipfile.ZipFile) -> Readers:
    def read(name: str) -> bytes:
        try:
            with archive.open(name) as file:
                return file.read(MAX_FILE_BYTES + 1)
        except Exception as error:  # Each kind of compression fails in its own way.
            raise OSError(str(error)) from error

    return {name: partial(read, name) for name in archive.namelist() if is_source(name)}


def _above_packages(folder: Path, files: list[Path]) -> Path:
    """Return the folder above the Python or Java packages, whose names frames include."""
    while (folder / "__init__.py").exists() and folder != folder.parent:
        folder = folder.parent
    java = next((file for file in files if file.suffix == ".java"), None)
    with suppress(OSError):
        if java and (declared := _JAVA_PACKAGE.search(read_file(java))):
            package = tuple(declared[1].decode().split("."))
            if java.parent.parts[-len(package) :] == package:
                return min(folder, java.parents[len(package)], key=lambda f: len(f.parts))
    return folder
