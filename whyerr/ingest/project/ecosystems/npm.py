"""node_modules, as npm, Yarn, pnpm and Bun lay it out: with packages, or with links to a store."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from whyerr.ingest.code.disk import UNREADABLE, json_of, real
from whyerr.ingest.code.folders import npm_codebase, npm_name, npm_parent
from whyerr.ingest.project.inventory import Component, Inventory, fingerprint_of, priority_of

GROUP = "npm packages"
_INSTALLERS_FILES = (".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml")


def find(inventory: Inventory) -> None:
    declared: set[str] = set()
    roots: dict[Path, None] = {}
    missing = set()
    for manifest in inventory.files_named("package.json"):
        # A workspace keeps its members' packages above them.
        owners = (folder for folder in manifest.parents if (folder / "package.json").is_file())
        places = [folder / "node_modules" for folder in owners]
        roots |= dict.fromkeys(places)
        with inventory.reading(manifest):
            fields = json_of(manifest)
            names = {*(fields.get("dependencies") or ()), *(fields.get("devDependencies") or ())}
            missing |= {n for n in names if not any((p / n).exists() for p in places)}
            declared |= names
    elsewhere: set[Path] = set()
    for known_as, folder in _installed([*roots, inventory.folder / "node_modules"], elsewhere):
        manifest, version = folder / "package.json", None
        with suppress(*UNREADABLE):
            version = str(json_of(manifest).get("version") or "") or None
        # Frames give the name in the store, where an alias links to it.
        name = npm_name(folder) if npm_parent(folder).name == "node_modules" else known_as
        key, priority = f"npm:{name}", priority_of(known_as in declared)
        inventory.packages.setdefault(key, folder)
        fingerprint, read = fingerprint_of(version, manifest), partial(npm_codebase, folder, name)
        inventory.add(Component(key, name, GROUP, priority, fingerprint, read, version))
    inventory.note("Not in node_modules", missing, "Install them, and learn again.")
    inventory.note_outside("Linked npm packages", elsewhere)


def _installed(roots: list[Path], elsewhere: set[Path]) -> Iterator[tuple[str, Path]]:
    """Yield each package's name and real folder. `elsewhere` gets links that lead to no store.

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
            elsewhere.add(modules)
            continue
        for item in sorted(modules.glob("[!.]*")):
            for place in sorted(item.glob("[!.]*")) if item.name.startswith("@") else [item]:
                if (folder := real(place)) in seen or not (folder / "package.json").is_file():
                    continue
                if folder != place:
                    if not (links := _store_links(folder)):
                        elsewhere.add(folder)
                        continue
                    waiting.append(links)
                seen.add(folder)
                waiting.append(folder / "node_modules")
                yield npm_name(place), folder


def _is_for_packages(folder: Path) -> bool:
    """Tell a package folder from one of private projects, as node_modules may link to either."""
    has_mark = any((folder / name).exists() for name in _INSTALLERS_FILES)
    return folder.name == "node_modules" or has_mark


def _store_links(package: Path) -> Path | None:
    """Return the folder of links to a package's dependencies, if it lies in a store.

    A store's item holds only that node_modules, with the package in it or, for Yarn, beside it.
    """
    parent = npm_parent(package)
    item = parent.parent if parent.name == "node_modules" else package.parent
    held = {file.name for file in item.glob("[!.]*")}
    return item / "node_modules" if held and held <= {"node_modules", "package"} else None
