"""A Python environment, read as folders: its interpreter is never started."""

import os
import re
from dataclasses import replace
from functools import partial
from importlib.metadata import PathDistribution
from pathlib import Path

from index.errors import WhyerrError
from whyerr.ingest.code.codebase import Codebase
from whyerr.ingest.code.disk import below, read_file, text_of, toml_of
from whyerr.ingest.code.folders import dependency_codebase
from whyerr.ingest.code.python import environments, packages
from whyerr.ingest.project.inventory import Component, Inventory, fingerprint_of, priority_of

GROUP = "Python packages"
_INFO = re.compile(r"([^-]+)(?:-([^-]+).*)?\.(?:dist|egg)-info")
# One with a marker may rightly be missing here.
_REQUIREMENT = re.compile(r"\s*([A-Za-z0-9][\w.-]*)\s*(?:[\[(<>=!~@#][^;]*)?")


def environments_of(inventory: Inventory, named: str | None, last_used: str | None) -> list[Path]:
    """Return the project's environment, then those of the projects inside it."""
    manifests = inventory.files_named(*environments.PROJECT_FILES)
    folders = dict.fromkeys(file.parent for file in manifests)
    is_python = "python" in inventory.languages or inventory.folder in folders
    find_own = environments.project_environment if is_python else environments.environment_for
    own = find_own(inventory.folder)
    inner = [p for p in map(environments.environment_for, folders) if p and p != own]
    if named:
        own = _named(named)
    elif not own:
        others = [last_used]
        # Otherwise an environment that is always active would be learnt.
        if "python" in inventory.languages and (inventory.folder in folders or not inner):
            others = [os.environ.get("VIRTUAL_ENV"), last_used, environments.active_conda()]
        places = [Path(p).resolve() for p in others if p and environments.site_packages(Path(p))]
        outer = (place for place in places if place not in inner)
        own = min(outer, key=environments.is_conda_base, default=None)
    return list(dict.fromkeys(filter(None, [own, *inner])))


def _named(name: str) -> Path:
    path = Path(name).expanduser().absolute()
    # An interpreter is a link out of its environment, so it is not resolved.
    for place in [path.parent.parent, path.parent] if path.is_file() else [path]:
        if environments.site_packages(place):
            return place.resolve()
    raise WhyerrError(
        f"{name} is no Python environment: it has no site-packages. Give --python an "
        "environment's folder, or the interpreter in it."
    )


def find(inventory: Inventory) -> None:
    if not inventory.environments:
        if "python" in inventory.languages:
            base = os.environ.get("CONDA_PREFIX") and not environments.active_conda()
            but = " but conda's base, which is learnt only if named" if base else ""
            inventory.notes.append(f"No Python environment was found{but}. Name it with --python.")
        return
    declared, installed, elsewhere = _declared(inventory), set(), set()
    sites = [site for place in inventory.environments for site in environments.site_packages(place)]
    for info in (info for site in sites for info in sorted(site.glob("*-info"))):
        if not (named := _INFO.fullmatch(info.name)):
            continue
        name, version = named.groups()
        installed.add(key := packages.package_key(name))
        origin, editable = packages.origin_of(PathDistribution(info))
        if origin and _is_own(origin, inventory):
            continue
        if editable:
            elsewhere.add(str(origin))
            continue
        inventory.packages.setdefault(key, info.parent)
        priority, read = priority_of(key in declared), partial(_codebase, info, name)
        fingerprint = fingerprint_of(info / "RECORD", info / "PKG-INFO")
        inventory.add(Component(key, name, GROUP, priority, fingerprint, read, version))
    missing = {declared[key] for key in declared.keys() - installed}
    inventory.note(f"Not in {inventory.environments[0]}", missing, "Install them, and learn again.")
    inventory.note("Editable installs", elsewhere, "Run `whyerr learn` in each.")
    inner = set(map(str, inventory.environments[1:]))
    inventory.note("Environments of inner projects", inner, "They were read too.")


def _is_own(source: Path, inventory: Inventory) -> bool:
    """Return whether it is the project's code, and not pip's checkout inside the environment."""
    checked_out = any(map(source.is_relative_to, inventory.environments))
    return source.is_relative_to(inventory.folder) and not checked_out


def _declared(inventory: Inventory) -> dict[str, str]:
    """Return the names of the packages that the project asks for, by their keys."""
    names = []
    for file in inventory.files_named("requirements*.txt", "pyproject.toml"):
        with inventory.reading(file):
            if file.suffix == ".txt":
                lines = text_of(file).replace("\\\n", " ").splitlines()
            else:
                manifest = toml_of(file)
                lines = [*manifest.get("project", {}).get("dependencies", [])]
                lines += manifest.get("tool", {}).get("poetry", {}).get("dependencies", {})
            names += [found[1] for line in lines if (found := _REQUIREMENT.fullmatch(line))]
    return {packages.package_key(name): name for name in names if name != "python"}


def _codebase(info: Path, name: str) -> Codebase:
    distribution = PathDistribution(info)
    codebase = packages.package_codebase(distribution, name, {})
    if (info / "RECORD").is_file():
        return replace(codebase, files=packages.listed_files(distribution))
    for top in text_of(info / "top_level.txt").split() or [name]:  # An egg lists no files.
        if (folder := below(info.parent, top)) and folder.is_dir():
            codebase.files.update(dependency_codebase(folder, top).files)
        elif (module := below(info.parent, f"{top}.py")) and not module.is_symlink():
            codebase.files[module.name] = partial(read_file, module)
    return codebase
