"""Find the source that a name or a path stands for."""

import re
from collections.abc import Iterator
from importlib.metadata import PathDistribution
from pathlib import Path

from index.errors import WhyerrError
from whyerr.ingest.code.folders import folder_project, jar_project, npm_project
from whyerr.ingest.code.project import Project
from whyerr.ingest.code.python import packages as python_packages
from whyerr.ingest.code.python.environments import project_environment, project_root, sites_of


def locate(target: str, python: str | None) -> Project:
    # A folder that only shares a package's name, such as ./redis with its configuration, isn't it.
    if not (python and target.isidentifier()) and (project := _at(Path(target))):
        return project
    is_npm_name = re.fullmatch(r"(?:@[\w.-]+/)?\w[\w.-]*", target)
    if is_npm_name and not python and (project := _at(Path("node_modules", target))):
        return project
    is_name = re.fullmatch(r"\w[\w.-]*", target)
    tried = []
    for place, project in _installed(target, python) if is_name else []:
        if project:
            return project
        tried.append(place)
    raise WhyerrError(
        f"{target} is neither a folder with source files, nor a package in ./node_modules or "
        f"installed for {tried[0] if tried else 'Python'}. Activate its environment, or name that "
        "with --python."
    )


def _installed(name: str, python: str | None) -> Iterator[tuple[str, Project | None]]:
    """What each Python has of this name, the likeliest first."""

    def ask(interpreter: str) -> tuple[str, Project | None]:
        search_path = python_packages.search_path_of(interpreter)
        return interpreter, python_packages.installed_project(name, search_path)

    if python:
        yield ask(python)
        return
    yield from map(ask, python_packages.active_interpreters())
    if (root := project_root(Path.cwd())) and (environment := project_environment(root)):
        yield str(environment), python_packages.listed_project(name, sites_of(environment))
    yield from map(ask, python_packages.machine_interpreters())


def _at(path: Path) -> Project | None:
    if not path.exists():
        return None
    above = path.absolute().parent
    if path.is_file() and path.suffix == ".whl":
        return python_packages.wheel_project(path)
    if path.is_file() and path.suffix in (".jar", ".zip"):
        project = jar_project(path)
    elif (
        path.is_dir() and (above.parent if above.name[:1] == "@" else above).name == "node_modules"
    ):
        project = npm_project(path.absolute())
    elif len(infos := list(path.glob("*.dist-info"))) == 1:  # An unpacked wheel.
        files = folder_project(path, root=path, ignore=False, git=False).files
        project = python_packages.package_project(PathDistribution(infos[0]), path.name, files)
    elif not (project := folder_project(path)).files:  # Asked for by name, though all is ignored.
        project = folder_project(path, ignore=False)
    return project if project.files else None
