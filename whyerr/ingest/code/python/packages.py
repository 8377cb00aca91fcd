"""Make a codebase from a Python package, installed or in a wheel."""

import json
import os
import re
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from functools import partial
from importlib.machinery import PathFinder
from importlib.metadata import Distribution, PathDistribution, distributions
from pathlib import Path
from shutil import which
from urllib.parse import urlsplit
from urllib.request import url2pathname

from index.errors import WhyerrError
from whyerr.ingest.code.codebase import HOSTED_REPO, Codebase, Readers
from whyerr.ingest.code.disk import read_file, real
from whyerr.ingest.code.files import is_source, source_files
from whyerr.ingest.code.folders import archive_files, folder_codebase, open_archive
from whyerr.ingest.code.python import environments


def default_pythons() -> Iterator[str | Path]:
    """Yield interpreters, the likeliest first. The project's own, not to be run, is a `Path`."""
    active = filter(None, [os.environ.get("VIRTUAL_ENV"), environments.active_conda()])
    yield from filter(None, map(_interpreter, active))
    root = environments.project_root(Path.cwd())
    if root and (own := environments.project_environment(root)):
        yield own
    yield from dict.fromkeys(filter(None, [which("python3"), which("python"), sys.executable]))


def _interpreter(environment: str) -> str | None:
    folders = (Path(environment, name) for name in ("bin", "Scripts", ""))
    return which("python", path=os.pathsep.join(map(str, folders)))


def _search_path(python: str) -> list[str]:
    script = "import sys; p = sys.path = sys.path[1:]; import json; print(json.dumps(p))"
    try:
        command = [(Path(python).is_dir() and _interpreter(python)) or python, "-c", script]
        run = subprocess.run(command, capture_output=True, text=True, timeout=60, check=True)
        return list(json.loads(run.stdout.splitlines()[-1]))
    except (OSError, subprocess.SubprocessError, ValueError, IndexError) as error:
        raise WhyerrError(
            f"Can't run {python} as Python. Give --python an interpreter or an environment."
        ) from error


def installed_codebase(name: str, python: str) -> Codebase | None:
    """Find a package by its distribution's name (scikit-learn) or its module's (sklearn)."""
    search_path = _search_path(python)
    distribution = next(iter(distributions(name=name, path=search_path)), None)
    files: Readers = {}
    if distribution:
        folder, editable = origin_of(distribution)
        if folder and editable:
            return folder_codebase(folder)
        files = listed_files(distribution)
    if not files and "." not in name and (spec := PathFinder.find_spec(name, search_path)):
        for place in map(Path, spec.submodule_search_locations or filter(None, [spec.origin])):
            files |= {
                f.relative_to(place.parent).as_posix(): partial(read_file, f)
                for f in source_files(place)
            }
        distribution = distribution or _provider(name, search_path)
    return package_codebase(distribution, name, files) if files else None


def listed_codebase(name: str, environment: Path) -> Codebase | None:
    """Find a package in an untrusted environment, taking only the files that it lists."""
    path = list(map(str, environments.site_packages(environment)))
    distribution = next(iter(distributions(name=name, path=path)), None) or _provider(name, path)
    if not distribution or not (files := listed_files(distribution)):
        return None
    return None if origin_of(distribution)[1] else package_codebase(distribution, name, files)


def origin_of(distribution: Distribution) -> tuple[Path | None, bool]:
    """Return the folder that it was installed from, if any, and whether it is editable."""
    try:
        origin = json.loads(distribution.read_text("direct_url.json") or "{}")
        editable = bool(origin["dir_info"].get("editable"))
        return real(Path(url2pathname(urlsplit(origin["url"]).path))), editable
    except (ValueError, LookupError, TypeError, AttributeError):  # It says none, or is damaged.
        return None, False


def listed_files(distribution: Distribution) -> Readers:
    files: Readers = {}
    for listed in distribution.files or []:
        if is_source(name := listed.as_posix()) and not listed.is_absolute():
            file = Path(listed.locate())
            if _is_installed(file, listed.parts):
                files[name] = partial(read_file, file)
    return files


def _is_installed(file: Path, steps: tuple[str, ...]) -> bool:
    """Return whether it is in place, or links to an unpacked wheel and so not to a secret."""
    target = real(file)
    if target.parts[-len(steps) :] != steps or not os.access(target, os.F_OK):
        return False
    site = target.parents[len(steps) - 1]
    return site.samefile(file.parents[len(steps) - 1]) or any(site.glob("*.dist-info"))


def package_key(name: str) -> str:
    return "package:" + re.sub(r"[-_.]+", "-", name.lower())


def _provider(module: str, path: list[str]) -> Distribution | None:
    listed = re.compile(rf"^{re.escape(module)}(?:/|\.py)", re.MULTILINE).search
    return next((d for d in distributions(path=path) if listed(d.read_text("RECORD") or "")), None)


def package_codebase(distribution: Distribution | None, name: str, files: Readers) -> Codebase:
    if not distribution:
        return Codebase(package_key(name), name, files)
    name, metadata = distribution.name, distribution.metadata
    urls = [*metadata.get_all("Project-URL", []), *metadata.get_all("Home-page", [])]
    urls.sort(key=lambda url: not url.lower().startswith(("source", "repo", "code", "home")))
    hosted = (found[2] for url in urls if (found := HOSTED_REPO.search(url)))
    repo = next((repo for repo in hosted if not repo.startswith(("sponsors/", "orgs/"))), name)
    return Codebase(package_key(name), repo, files, version=distribution.version)


def wheel_codebase(path: Path) -> Codebase:
    archive = open_archive(path)
    infos = (item for item in zipfile.Path(archive).iterdir() if item.name.endswith(".dist-info"))
    distribution = next(map(PathDistribution, infos), None)
    return package_codebase(distribution, path.name.partition("-")[0], archive_files(archive))
