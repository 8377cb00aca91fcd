"""Projects made from Python's packages, installed or in a wheel."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from functools import partial
from importlib.machinery import PathFinder
from importlib.metadata import Distribution, PathDistribution, distributions
from itertools import chain
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from index.errors import WhyerrError
from whyerr.ingest.code.files import is_source, source_files
from whyerr.ingest.code.folders import folder_project, members, open_archive
from whyerr.ingest.code.project import HOSTED, Project, Readers, read_file
from whyerr.ingest.code.python.environments import active_conda


def active_interpreters() -> list[str]:
    active = filter(None, [os.environ.get("VIRTUAL_ENV"), active_conda()])
    return list(filter(None, map(_interpreter, active)))


def machine_interpreters() -> list[str]:
    found = [shutil.which("python3"), shutil.which("python"), sys.executable]
    return list(dict.fromkeys(filter(None, found)))


def _interpreter(environment: str) -> str | None:
    folders = (Path(environment, name) for name in ("bin", "Scripts", ""))
    return shutil.which("python", path=os.pathsep.join(map(str, folders)))


def search_path_of(python: str) -> list[str]:
    script = "import sys; p = sys.path = sys.path[1:]; import json; print(json.dumps(p))"
    try:
        command = [(Path(python).is_dir() and _interpreter(python)) or python, "-c", script]
        run = subprocess.run(command, capture_output=True, text=True, timeout=60, check=True)
        return list(json.loads(run.stdout.splitlines()[-1]))
    except (OSError, subprocess.SubprocessError, ValueError, IndexError) as error:
        raise WhyerrError(
            f"Can't run {python} as Python. Give --python an interpreter or an environment."
        ) from error


def installed_project(name: str, search_path: list[str]) -> Project | None:
    """By its distribution's name (scikit-learn) or by the one it is imported by (sklearn)."""
    distribution = next(iter(distributions(name=name, path=search_path)), None)
    files: Readers = {}
    if distribution:
        folder, editable = origin_of(distribution)
        if folder and editable:
            return folder_project(folder)
        files = listed_files(distribution)
    if not files and "." not in name and (spec := PathFinder.find_spec(name, search_path)):
        for place in map(Path, spec.submodule_search_locations or filter(None, [spec.origin])):
            files |= {
                f.relative_to(place.parent).as_posix(): partial(read_file, f)
                for f in source_files(place)
            }
        owners = (d for d in distributions(path=search_path) if _provides(d, name))
        distribution = distribution or next(owners, None)
    return package_project(distribution, name, files) if files else None


def listed_project(name: str, sites: list[Path]) -> Project | None:
    """The same from an environment that a stranger may have made: only the files that it lists."""
    path = list(map(str, sites))
    providers = (d for d in distributions(path=path) if _provides(d, name))
    distribution = next(chain(distributions(name=name, path=path), providers), None)
    if not distribution or not (files := listed_files(distribution)):
        return None
    return None if origin_of(distribution)[1] else package_project(distribution, name, files)


def origin_of(distribution: Distribution) -> tuple[Path | None, bool]:
    """The folder that it was installed from, if any, and whether it still runs from there."""
    try:
        origin = json.loads(distribution.read_text("direct_url.json") or "{}")
        editable = bool(origin["dir_info"].get("editable"))
        return Path(os.path.realpath(url2pathname(urlsplit(origin["url"]).path))), editable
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
    """Some installers link each file to an unpacked wheel. Any other link may lead to a secret."""
    real = Path(os.path.realpath(file))
    if real.parts[-len(steps) :] != steps or not os.access(real, os.F_OK):
        return False
    site = real.parents[len(steps) - 1]
    return site.samefile(file.parents[len(steps) - 1]) or any(site.glob("*.dist-info"))


def package_key(name: str) -> str:
    return "package:" + re.sub(r"[-_.]+", "-", name.lower())


def _provides(distribution: Distribution, name: str) -> bool:
    return bool(
        re.search(rf"^{re.escape(name)}(?:/|\.py)", distribution.read_text("RECORD") or "", re.M)
    )


def package_project(distribution: Distribution | None, name: str, files: Readers) -> Project:
    urls: list[str] = []
    if distribution:
        name = distribution.name
        urls = [
            *(distribution.metadata.get_all("Project-URL") or []),
            *(distribution.metadata.get_all("Home-page") or []),
        ]
    urls.sort(key=lambda url: not url.lower().startswith(("source", "repo", "code", "home")))
    hosted = (found[2] for url in urls if (found := HOSTED.search(url)))
    repo = next((repo for repo in hosted if not repo.startswith(("sponsors/", "orgs/"))), name)
    version = distribution.version if distribution else None
    return Project(package_key(name), repo, files, version=version)


def wheel_project(path: Path) -> Project:
    archive = open_archive(path)
    infos = [
        entry for entry in zipfile.Path(archive).iterdir() if entry.name.endswith(".dist-info")
    ]
    distribution = PathDistribution(infos[0]) if infos else None
    return package_project(distribution, path.name.partition("-")[0], members(archive))
