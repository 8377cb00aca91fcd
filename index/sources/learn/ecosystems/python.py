"""A Python environment, read as folders: its interpreter is never started."""

import os
import re
from dataclasses import replace
from functools import partial
from importlib.metadata import PathDistribution
from pathlib import Path

from index.errors import WhyerrError
from index.sources.learn.manifests import below, text_of, toml_of
from index.sources.learn.part import Part, Survey, stamp_of, use_of
from index.sources.scan import Project, package_project, read_file
from index.sources.scan.folders import dependency_project
from index.sources.scan.python_packages import listed_files, origin_of, package_key

_SITES = (
    "lib*/python3*/site-packages",
    "lib*/pypy3*/site-packages",
    "Lib/site-packages",
    "local/lib/python3*/*-packages",
    "lib/python3*/dist-packages",
)
_INFO = re.compile(r"([^-]+)(?:-([^-]+).*)?\.(?:dist|egg)-info")
# One with a marker may rightly be missing here.
_REQUIREMENT = re.compile(r"\s*([A-Za-z0-9][\w.-]*)\s*(?:[\[(<>=!~@#][^;]*)?")


def environment_of(survey: Survey, named: str | None, last_used: str | None) -> Path | None:
    if named:
        path = Path(named).expanduser().absolute()
        # An interpreter is a link out of its environment, so it is not resolved.
        for place in [path.parent.parent, path.parent] if path.is_file() else [path]:
            if _sites(place):
                return place.resolve()
        raise WhyerrError(
            f"{named} is no Python environment: it has no site-packages. Give --python an "
            "environment's folder, or the interpreter in it."
        )
    others = sorted(mark.parent for mark in survey.folder.glob("*/pyvenv.cfg"))
    places = [survey.folder / ".venv", survey.folder / "venv", *others]
    if "python" in survey.languages:  # Or an environment that is always active would be learnt.
        active = [os.environ.get("VIRTUAL_ENV"), last_used, os.environ.get("CONDA_PREFIX")]
        places += map(Path, filter(None, active))
    elif last_used:
        places.append(Path(last_used))
    return next((place.resolve() for place in places if _sites(place)), None)


def _sites(environment: Path) -> list[Path]:
    if environment.name.endswith("-packages") and environment.is_dir():
        return [environment]
    return sorted({site.resolve() for pattern in _SITES for site in environment.glob(pattern)})


def find(survey: Survey) -> None:
    if not survey.python:
        if "python" in survey.languages:
            survey.notes.append("No Python environment was found. Name it with --python.")
        return
    declared, installed, elsewhere = _declared(survey), set(), set()
    for info in (info for site in _sites(survey.python) for info in sorted(site.glob("*-info"))):
        if not (named := _INFO.fullmatch(info.name)):
            continue
        name, version = named.groups()
        installed.add(key := package_key(name))
        origin, editable = origin_of(PathDistribution(info))
        if origin and origin.resolve().is_relative_to(survey.folder):
            continue  # It is the project's own source.
        if editable:
            elsewhere.add(str(origin))
            continue
        survey.packages[key] = info.parent
        use, stamp = use_of(key in declared), stamp_of(info / "RECORD", info / "PKG-INFO")
        read = partial(_project, info, name)
        survey.parts.append(Part(key, name, "Python packages", use, stamp, read, version))
    missing = {declared[key] for key in declared.keys() - installed}
    survey.note_missing(f"Not in {survey.python}", missing, "Install them, and learn again.")
    survey.note_missing("Editable installs", elsewhere, "Run `whyerr learn` in each.")


def _declared(survey: Survey) -> dict[str, str]:
    """The names that the project asks for, by their keys."""
    lines = []
    for file in survey.named("requirements*.txt"):
        lines += text_of(file).replace("\\\n", " ").splitlines()
    for manifest in map(toml_of, survey.named("pyproject.toml")):
        lines += manifest.get("project", {}).get("dependencies", [])
        lines += manifest.get("tool", {}).get("poetry", {}).get("dependencies", {})
    names = (found[1] for line in lines if (found := _REQUIREMENT.fullmatch(line)))
    return {package_key(name): name for name in names if name != "python"}


def _project(info: Path, name: str) -> Project:
    distribution = PathDistribution(info)
    project = package_project(distribution, name, {})
    if (info / "RECORD").is_file():
        return replace(project, files=listed_files(distribution))
    for top in text_of(info / "top_level.txt").split() or [name]:  # An egg lists no files.
        if (folder := below(info.parent, top)) and folder.is_dir():
            project.files.update(dependency_project(folder, top).files)
        elif (module := below(info.parent, f"{top}.py")) and not module.is_symlink():
            project.files[module.name] = partial(read_file, module)
    return project
