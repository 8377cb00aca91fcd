"""node_modules, as npm, Yarn, pnpm and Bun lay it out: with packages, or with links to a store."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from whyerr.ingest.code.folders import npm_name, npm_project
from whyerr.ingest.project.manifests import json_of, real
from whyerr.ingest.project.part import UNREADABLE, Part, Survey, stamp_of, use_of

GROUP = "npm packages"
_INSTALLERS_FILES = (".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml")


def find(survey: Survey) -> None:
    declared: set[str] = set()
    roots: dict[Path, None] = {}
    missing = set()
    for manifest in survey.named("package.json"):
        # A workspace keeps its members' packages above them.
        owners = (folder for folder in manifest.parents if (folder / "package.json").is_file())
        places = [folder / "node_modules" for folder in owners]
        roots |= dict.fromkeys(places)
        with survey.reading(manifest):
            fields = json_of(manifest)
            names = {*(fields.get("dependencies") or ()), *(fields.get("devDependencies") or ())}
            missing |= {n for n in names if not any((p / n).exists() for p in places)}
            declared |= names
    elsewhere: set[str] = set()
    for known_as, folder in _installed([*roots, survey.folder / "node_modules"], elsewhere):
        manifest, version = folder / "package.json", None
        with suppress(*UNREADABLE):
            version = str(json_of(manifest).get("version") or "") or None
        # Frames give the name in the store, where an alias links to it.
        name = npm_name(folder) if _holder(folder).name == "node_modules" else known_as
        key, use = f"npm:{name}", use_of(known_as in declared)
        survey.packages.setdefault(key, folder)
        stamp, read = stamp_of(version, manifest), partial(npm_project, folder, name)
        survey.parts.append(Part(key, name, GROUP, use, stamp, read, version))
    elsewhere = {target for target in elsewhere if not Path(target).is_relative_to(survey.folder)}
    survey.note_missing("Not in node_modules", missing, "Install them, and learn again.")
    survey.note_missing("Linked npm packages", elsewhere, "Run `whyerr learn` in each.")


def _installed(roots: list[Path], elsewhere: set[str]) -> Iterator[tuple[str, Path]]:
    """Each package's name and real folder. `elsewhere` gets the links that lead to no store.

    The outermost come first, as that is the copy which the project itself gets. A store is entered
    only by links, for it also keeps what was uninstalled.
    """
    waiting, seen = deque(roots), set()
    while waiting:
        modules = real(waiting.popleft())
        if modules in seen or not modules.is_dir():
            continue
        seen.add(modules)
        if not _is_for_packages(modules):
            elsewhere.add(str(modules))
            continue
        for entry in sorted(modules.glob("[!.]*")):
            for place in sorted(entry.glob("[!.]*")) if entry.name.startswith("@") else [entry]:
                if (folder := real(place)) in seen or not (folder / "package.json").is_file():
                    continue
                if folder != place:
                    if not (needs := _needs_in_store(folder)):
                        elsewhere.add(str(folder))
                        continue
                    waiting.append(needs)
                seen.add(folder)
                waiting.append(folder / "node_modules")
                yield npm_name(place), folder


def _is_for_packages(folder: Path) -> bool:
    """node_modules may itself be a link: to a volume, or to a folder of private projects."""
    has_mark = any((folder / name).exists() for name in _INSTALLERS_FILES)
    return folder.name == "node_modules" or has_mark


def _holder(package: Path) -> Path:
    return package.parent.parent if package.parent.name.startswith("@") else package.parent


def _needs_in_store(package: Path) -> Path | None:
    """The folder of links to a package's dependencies, if it lies in a store.

    A store's entry holds only that node_modules, with the package in it or, for Yarn, beside it.
    """
    holder = _holder(package)
    entry = holder.parent if holder.name == "node_modules" else package.parent
    held = {file.name for file in entry.glob("[!.]*")}
    return entry / "node_modules" if held and held <= {"node_modules", "package"} else None
