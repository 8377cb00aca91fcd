"""A Python environment, read as folders: its interpreter is never started."""

import os
import re
from dataclasses import replace
from functools import partial
from importlib.metadata import PathDistribution
from pathlib import Path

from index.errors import WhyerrError
from whyerr.ingest.code.folders import dependency_project
from whyerr.ingest.code.project import Project, read_file
from whyerr.ingest.code.python.environments import (
    PROJECT_FILES,
    active_conda,
    environment_for,
    is_conda_base,
    project_environment,
    sites_of,
)
from whyerr.ingest.code.python.packages import listed_files, origin_of, package_key, package_project
from whyerr.ingest.project.manifests import below, text_of, toml_of
from whyerr.ingest.project.part import Part, Survey, stamp_of, use_of

GROUP = "Python packages"
_INFO = re.compile(r"([^-]+)(?:-([^-]+).*)?\.(?:dist|egg)-info")
# One with a marker may rightly be missing here.
_REQUIREMENT = re.compile(r"\s*([A-Za-z0-9][\w.-]*)\s*(?:[\[(<>=!~@#][^;]*)?")


def environments_of(survey: Survey, named: str | None, last_used: str | None) -> list[Path]:
    """The project's, then those of the projects inside it."""
    folders = dict.fromkeys(file.parent for file in survey.named(*PROJECT_FILES))
    is_python = "python" in survey.languages or survey.folder in folders
    own = (project_environment if is_python else environment_for)(survey.folder)
    inner = [place for place in map(environment_for, folders) if place and place != own]
    if named:
        own = _named(named)
    elif not own:
        others = [last_used]
        # Otherwise an environment that is always active would be learnt.
        if "python" in survey.languages and (survey.folder in folders or not inner):
            others = [os.environ.get("VIRTUAL_ENV"), last_used, active_conda()]
        places = [Path(place).resolve() for place in others if place and sites_of(Path(place))]
        own = min((p for p in places if p not in inner), key=is_conda_base, default=None)
    return list(dict.fromkeys(filter(None, [own, *inner])))


def _named(name: str) -> Path:
    path = Path(name).expanduser().absolute()
    # An interpreter is a link out of its environment, so it is not resolved.
    for place in [path.parent.parent, path.parent] if path.is_file() else [path]:
        if sites_of(place):
            return place.resolve()
    raise WhyerrError(
        f"{name} is no Python environment: it has no site-packages. Give --python an "
        "environment's folder, or the interpreter in it."
    )


def find(survey: Survey) -> None:
    if not survey.environments:
        if "python" in survey.languages:
            base = os.environ.get("CONDA_PREFIX") and not active_conda()
            but = " but conda's base, which is learnt only if named" if base else ""
            survey.notes.append(f"No Python environment was found{but}. Name it with --python.")
        return
    declared, installed, elsewhere = _declared(survey), set(), set()
    sites = [site for environment in survey.environments for site in sites_of(environment)]
    for info in (info for site in sites for info in sorted(site.glob("*-info"))):
        if not (named := _INFO.fullmatch(info.name)):
            continue
        name, version = named.groups()
        installed.add(key := package_key(name))
        origin, editable = origin_of(PathDistribution(info))
        if origin and _is_own(origin, survey):
            continue
        if editable:
            elsewhere.add(str(origin))
            continue
        survey.packages.setdefault(key, info.parent)
        use, stamp = use_of(key in declared), stamp_of(info / "RECORD", info / "PKG-INFO")
        survey.parts.append(
            Part(key, name, GROUP, use, stamp, partial(_project, info, name), version)
        )
    missing = {declared[key] for key in declared.keys() - installed}
    survey.note_missing(f"Not in {survey.python}", missing, "Install them, and learn again.")
    survey.note_missing("Editable installs", elsewhere, "Run `whyerr learn` in each.")
    inner = set(map(str, survey.environments[1:]))
    survey.note_missing("Environments of inner projects", inner, "They were read too.")


def _is_own(source: Path, survey: Survey) -> bool:
    """pip checks an editable package out inside the environment."""
    checked_out = any(map(source.is_relative_to, survey.environments))
    return source.is_relative_to(survey.folder) and not checked_out


def _declared(survey: Survey) -> dict[str, str]:
    """The names that the project asks for, by their keys."""
    names = []
    for file in survey.named("requirements*.txt", "pyproject.toml"):
        with survey.reading(file):
            if file.suffix == ".txt":
                lines = text_of(file).replace("\\\n", " ").splitlines()
            else:
                manifest = toml_of(file)
                lines = [*manifest.get("project", {}).get("dependencies", [])]
                lines += manifest.get("tool", {}).get("poetry", {}).get("dependencies", {})
            names += [found[1] for line in lines if (found := _REQUIREMENT.fullmatch(line))]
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
