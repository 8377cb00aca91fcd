"""Find the codebase that a package's name or a path stands for."""

import re
from importlib.metadata import PathDistribution
from pathlib import Path

from index.errors import WhyerrError
from whyerr.ingest.code.codebase import Codebase
from whyerr.ingest.code.folders import folder_codebase, jar_codebase, npm_codebase, npm_parent
from whyerr.ingest.code.python import packages


def locate(target: str, python: str | None) -> Codebase:
    # A folder that only shares a package's name, such as ./redis with its configuration, isn't it.
    if not (python and target.isidentifier()) and (codebase := _at(Path(target))):
        return codebase
    is_npm_name = re.fullmatch(r"(?:@[\w.-]+/)?\w[\w.-]*", target)
    if is_npm_name and not python and (codebase := _at(Path("node_modules", target))):
        return codebase
    tried, pythons = [], [python] if python else packages.default_pythons()
    for place in pythons if re.fullmatch(r"\w[\w.-]*", target) else []:
        tried.append(place)
        if isinstance(place, Path):
            codebase = packages.listed_codebase(target, place)
        else:
            codebase = packages.installed_codebase(target, place)
        if codebase:
            return codebase
    raise WhyerrError(
        f"{target} is neither a folder with source files, nor a package in ./node_modules or "
        f"installed for {tried[0] if tried else 'Python'}. Activate its environment, or name "
        "that with --python."
    )


def _at(path: Path) -> Codebase | None:
    if not path.exists():
        return None
    if path.is_file() and path.suffix == ".whl":
        return packages.wheel_codebase(path)
    if path.is_file() and path.suffix in (".jar", ".zip"):
        codebase = jar_codebase(path)
    elif path.is_dir() and npm_parent(path.absolute()).name == "node_modules":
        codebase = npm_codebase(path.absolute())
    elif len(infos := list(path.glob("*.dist-info"))) == 1:  # An unpacked wheel.
        files = folder_codebase(path, root=path, ignore=False, git=False).files
        codebase = packages.package_codebase(PathDistribution(infos[0]), path.name, files)
    elif not (codebase := folder_codebase(path)).files:  # Asked for by name, though all is ignored.
        codebase = folder_codebase(path, ignore=False)
    return codebase if codebase.files else None
