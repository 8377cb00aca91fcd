"""Find a project's Python environment by the rules of the tools that make one. None is run."""

import base64
import hashlib
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

import platformdirs

from whyerr.ingest.code.disk import text_of, toml_value
from whyerr.ingest.git import ENVIRONMENT_MARKS, top_of

PROJECT_FILES = (
    *("pyproject.toml", "setup.py", "requirements*.txt", "Pipfile", "pixi.toml"),
    *("environment.yml", "environment.yaml"),
)
_SITE_PACKAGES = (
    "lib*/python3*/site-packages",
    "lib*/pypy3*/site-packages",
    "Lib/site-packages",
    "local/lib/python3*/*-packages",
    "lib/python3*/dist-packages",
)


def site_packages(environment: Path) -> list[Path]:
    """Return the folders that hold an environment's packages, or none if it isn't one."""
    if environment.name.endswith("-packages") and environment.is_dir():
        return [environment]
    return sorted(
        {site.resolve() for pattern in _SITE_PACKAGES for site in environment.glob(pattern)}
    )


def active_conda() -> str | None:
    """Return conda's active environment, unless that is base, which most shells activate."""
    prefix = os.environ.get("CONDA_PREFIX")
    is_base = os.environ.get("CONDA_DEFAULT_ENV") == "base" or is_conda_base(Path(prefix or ""))
    return None if is_base else prefix


def is_conda_base(environment: Path) -> bool:
    return _has_any(environment, "conda-meta") and _has_any(environment, "envs", "pkgs")


def project_root(folder: Path) -> Path | None:
    """Return the Python project that a resolved folder is, or is a part of."""
    return next(filter(_is_project, [folder, *_parents_in_clone(folder)]), None)


def project_environment(folder: Path) -> Path | None:
    """Return a resolved folder's environment, or its project's, or its workspace's."""
    root = project_root(folder) or folder
    workspaces = (above for above in root.parents if _has_member(above, root))
    owners = dict.fromkeys([folder, root, *workspaces])
    return next(filter(None, map(environment_for, owners)), None)


def environment_for(folder: Path) -> Path | None:
    """Return the environment that was made in or for this very folder."""
    for tool in (_uv, _inside, _pixi, _poetry, _pdm, _pipenv, _hatch, _conda):
        # A project's file may give any text as a path.
        with suppress(OSError, ValueError, RuntimeError):
            if place := next(filter(site_packages, tool(folder)), None):
                return place.resolve()
    return None


def _parents_in_clone(folder: Path) -> list[Path]:
    top = top_of(folder)
    return [above for above in folder.parents if top is None or above.is_relative_to(top)]


def _has_any(folder: Path, *names: str) -> bool:
    """Return whether the folder has one of these. One that is closed to this user has none."""
    return any(os.access(folder / name, os.F_OK) for name in names)


def _is_project(folder: Path) -> bool:
    return any(any(folder.glob(name)) for name in PROJECT_FILES)


def _has_member(workspace: Path, project: Path) -> bool:
    settings = workspace / "pyproject.toml"
    if _has_any(workspace, "pixi.toml") or toml_value(settings, "tool", "pixi"):
        return workspace in _parents_in_clone(project)
    path = project.relative_to(workspace).as_posix()

    def is_among(key: str) -> bool:
        patterns = toml_value(settings, "tool", "uv", "workspace", key)
        listed = patterns if isinstance(patterns, list) else []
        return any(fnmatch(path, Path(str(pattern)).as_posix()) for pattern in listed)

    return is_among("members") and not is_among("exclude")


def _uv(folder: Path) -> Iterator[Path]:
    if (moved := os.environ.get("UV_PROJECT_ENVIRONMENT")) and _has_any(folder, "uv.lock"):
        yield folder / moved


def _inside(folder: Path) -> Iterator[Path]:
    yield from (folder / ".venv", folder / "venv")
    for inner in sorted(folder.glob("*")):
        if _has_any(inner, *ENVIRONMENT_MARKS) and not is_conda_base(inner):
            yield inner


def _pixi(folder: Path) -> Iterator[Path]:
    yield folder / ".pixi/envs/default"
    yield from sorted((folder / ".pixi/envs").glob("*"))


def _poetry(folder: Path) -> Iterator[Path]:
    """Poetry names environments NAME-HASH-pyMINOR, and notes which `poetry env use` chose."""
    configured = os.environ.get("POETRY_CONFIG_DIR")
    config = Path(configured or platformdirs.user_config_path("pypoetry", False, roaming=True))
    files = [folder / "poetry.toml", config / "config.toml"]

    def setting(key: str, default: object) -> str:
        variable = os.environ.get("POETRY_" + re.sub("[.-]", "_", key).upper())
        values = [variable, *(toml_value(file, *key.split(".")) for file in files)]
        return str(next(filter(None, values), default))

    cache = setting("cache-dir", platformdirs.user_cache_path("pypoetry", False))
    path = setting("virtualenvs.path", "{cache-dir}/virtualenvs").replace("{cache-dir}", cache)
    home, hash_ = folder / Path(path).expanduser(), _hash(os.path.normcase(folder))
    for name in toml_value(chosen := home / "envs.toml") or ():
        if name.endswith(f"-{hash_}"):
            yield home / f"{name}-py{toml_value(chosen, name, 'minor')}"
    yield from sorted(home.glob(f"*-{hash_}-py*"), key=lambda made: -made.lstat().st_mtime)


def _pdm(folder: Path) -> Iterator[Path]:
    if interpreter := _text(folder / ".pdm-python").strip():
        environment = (folder / interpreter).parent.parent
        if _has_any(environment, *ENVIRONMENT_MARKS) and not is_conda_base(environment):
            yield environment


def _pipenv(folder: Path) -> Iterator[Path]:
    """Pipenv and virtualenvwrapper write the project's path into the environment."""
    data = os.environ.get("XDG_DATA_HOME") or "~/.local/share"
    homes = [os.environ.get("WORKON_HOME"), f"{data}/virtualenvs", "~/.virtualenvs"]
    for home in filter(None, homes):
        for note in sorted(Path(home).expanduser().glob("*/.project")):
            if _text(note).strip() == str(folder):
                yield note.parent


def _hatch(folder: Path) -> Iterator[Path]:
    """Hatch keeps environments at NAME/HASH/ENVIRONMENT, and calls the default one NAME."""
    data = Path(os.environ.get("HATCH_DATA_DIR") or platformdirs.user_data_path("hatch", False))
    hash_ = _hash(str(folder).casefold() if sys.platform in ("win32", "darwin") else str(folder))
    for project in sorted(data.glob(f"env/virtual/*/{hash_}")):
        yield project / project.parent.name


def _conda(folder: Path) -> Iterator[Path]:
    """Conda and mamba list all that they made, and environment.yml names one of those."""
    text = _text(folder / "environment.yml") or _text(folder / "environment.yaml")
    if name := re.search(r"""^name:[ \t]*["']?([^\s"'#]+)""", text, re.MULTILINE):
        listed = _text(Path.home() / ".conda/environments.txt").splitlines()
        known = map(Path, filter(None, [active_conda(), *listed]))
        yield from (environment for environment in known if environment.name == name[1])


def _hash(path: str) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(os.fsencode(path)).digest()).decode()[:8]


def _text(file: Path) -> str:
    try:
        return text_of(file)
    except OSError:
        return ""
