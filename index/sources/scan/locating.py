"""Find the source to scan, and which repository it comes from."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from importlib.machinery import PathFinder
from importlib.metadata import Distribution, PathDistribution, distributions
from pathlib import Path
from urllib.parse import quote, urlsplit
from urllib.request import url2pathname

from index.errors import WhyerrError

MAX_FILE_BYTES = 8 * 2**20
_SKIPPED_FOLDERS = {"__pycache__", "node_modules", "site-packages"}
_HOSTED = re.compile(r"(github\.com|gitlab\.com)[/:]([\w.-]+/[\w.-]+?)(?:\.git)?(?:[/#?]|$)")
_REMOTE = re.compile(r"[/:]([\w.-]+/[\w.-]+?)(?:\.git)?/?$")


@dataclass(frozen=True)
class Project:
    key: str  # A later scan with this key replaces this one.
    repo: str
    files: dict[str, Callable[[], bytes]]  # By the path that records will give.
    commit: str | None = None
    blob_url: str | None = None
    committed: dict[str, str] = field(default_factory=dict)  # Git's hash of each file at `commit`.

    def link(self, path: str, data: bytes) -> str | None:
        """Only for a file that the repository has, at this path, as it is here."""
        if not self.blob_url:
            return None
        forms = (data, data.replace(b"\r\n", b"\n"))
        hashes = [hashlib.sha1(b"blob %d\0%s" % (len(form), form)).hexdigest() for form in forms]
        return f"{self.blob_url}/{quote(path)}" if self.committed.get(path) in hashes else None


def locate(target: str, python: str | None) -> Project:
    path = Path(target)
    if path.is_file() and path.suffix == ".whl":
        return _wheel(path)
    # A folder that only shares a package's name, such as ./redis with its configuration, isn't it.
    if path.exists() and not (python and target.isidentifier()) and any(_python_files(path)):
        return _folder(path.resolve())
    interpreters = [python] if python else _active_interpreters()
    if re.fullmatch(r"\w[\w.-]*", target):
        for interpreter in interpreters:
            if project := _installed(target, _search_path(interpreter)):
                return project
    raise WhyerrError(
        f"{target} is neither a folder with Python files nor a package installed for "
        f"{interpreters[0]}. Activate its environment, or name that with --python."
    )


def _active_interpreters() -> list[str]:
    active = filter(None, map(os.environ.get, ("VIRTUAL_ENV", "CONDA_PREFIX")))
    found = [
        *map(_interpreter, active),
        shutil.which("python3"),
        shutil.which("python"),
        sys.executable,
    ]
    return list(dict.fromkeys(filter(None, found)))


def _interpreter(environment: str) -> str | None:
    folders = (Path(environment, name) for name in ("bin", "Scripts", ""))
    return shutil.which("python", path=os.pathsep.join(map(str, folders)))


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


def _installed(name: str, search_path: list[str]) -> Project | None:
    """By its distribution's name (scikit-learn) or by the one it is imported by (sklearn)."""
    distribution = next(iter(distributions(name=name, path=search_path)), None)
    files: dict[str, Callable[[], bytes]] = {}
    if distribution:
        origin = json.loads(distribution.read_text("direct_url.json") or "{}")
        if origin.get("dir_info", {}).get("editable"):
            return _folder(Path(url2pathname(urlsplit(origin["url"]).path)))
        listed = [f for f in distribution.files or [] if f.suffix == ".py" and ".." not in f.parts]
        files = {f.as_posix(): partial(_read, Path(f.locate())) for f in listed}
    if not files and "." not in name and (spec := PathFinder.find_spec(name, search_path)):
        for place in map(Path, spec.submodule_search_locations or [spec.origin or ""]):
            files |= _readers(place, place.parent)
        owners = (d for d in distributions(path=search_path) if _provides(d, name))
        distribution = distribution or next(owners, None)
    return _package(distribution, name, files) if files else None


def _provides(distribution: Distribution, name: str) -> bool:
    return bool(
        re.search(rf"^{re.escape(name)}(?:/|\.py)", distribution.read_text("RECORD") or "", re.M)
    )


def _package(
    distribution: Distribution | None, name: str, files: dict[str, Callable[[], bytes]]
) -> Project:
    urls: list[str] = []
    if distribution:
        name = distribution.name
        urls = [
            *(distribution.metadata.get_all("Project-URL") or []),
            *(distribution.metadata.get_all("Home-page") or []),
        ]
    urls.sort(key=lambda url: not url.lower().startswith(("source", "repo", "code", "home")))
    hosted = (found[2] for url in urls if (found := _HOSTED.search(url)))
    repo = next((repo for repo in hosted if not repo.startswith(("sponsors/", "orgs/"))), name)
    return Project("package:" + re.sub(r"[-_.]+", "-", name.lower()), repo, files)


def _wheel(path: Path) -> Project:
    try:
        archive = zipfile.ZipFile(path)
    except zipfile.BadZipFile as error:
        raise WhyerrError(f"{path} is not a whole wheel. Download it again.") from error

    def read(name: str) -> bytes:
        with archive.open(name) as file:
            return file.read(MAX_FILE_BYTES + 1)

    files: dict[str, Callable[[], bytes]] = {
        n: partial(read, n) for n in archive.namelist() if n.endswith(".py")
    }
    infos = [
        entry for entry in zipfile.Path(archive).iterdir() if entry.name.endswith(".dist-info")
    ]
    return _package(
        PathDistribution(infos[0]) if infos else None, path.name.partition("-")[0], files
    )


def _folder(path: Path) -> Project:
    folder = path if path.is_dir() else path.parent
    if len(infos := list(path.glob("*.dist-info"))) == 1:  # An unpacked wheel.
        return _package(PathDistribution(infos[0]), path.name, _readers(path, path))
    root = folder
    while (root / "__init__.py").exists() and root != root.parent:
        root = root.parent
    project = Project(f"folder:{path}", folder.name, _readers(path, root))
    top, commit = _git(folder, "rev-parse", "--show-toplevel"), _git(folder, "rev-parse", "HEAD")
    tree = _git(folder, "ls-tree", "-r", "-z", "--full-name", "HEAD")
    if not top or not tree:  # Not in git, or in a folder that git ignores.
        return project
    remote = _git(folder, "config", "--get", "remote.origin.url")
    hosted, named = _HOSTED.search(remote), _REMOTE.search(remote)
    return replace(
        project,
        repo=named[1] if named else Path(top).name,
        files=_readers(path, Path(top).resolve()),
        commit=commit,
        blob_url=f"https://{hosted[1]}/{named[1]}/blob/{commit}" if hosted and named else None,
        committed={row.partition("\t")[2]: row.split()[2] for row in tree.split("\0") if row},
    )


def _git(folder: Path, *arguments: str) -> str:
    """Only commands that read: `git status` would run hooks that the scanned checkout sets."""
    try:
        run = subprocess.run(
            ["git", "-C", str(folder), *arguments], capture_output=True, check=True
        )
    except (OSError, subprocess.CalledProcessError):
        return ""
    return run.stdout.decode(errors="replace").strip()


def _readers(path: Path, root: Path) -> dict[str, Callable[[], bytes]]:
    return {file.relative_to(root).as_posix(): partial(_read, file) for file in _python_files(path)}


def _read(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(MAX_FILE_BYTES + 1)


def _python_files(path: Path) -> Iterator[Path]:
    if path.is_file() and path.suffix == ".py":
        yield path
    for folder, subfolders, names in os.walk(path):
        subfolders[:] = sorted(_worth_entering(Path(folder), subfolders))
        files = (Path(folder, name) for name in sorted(names) if name.endswith(".py"))
        yield from filter(Path.is_file, files)


def _worth_entering(parent: Path, names: Iterable[str]) -> Iterator[str]:
    for name in names:
        is_environment = (parent / name / "pyvenv.cfg").exists()
        if not (name.startswith(".") or name in _SKIPPED_FOLDERS or is_environment):
            yield name
