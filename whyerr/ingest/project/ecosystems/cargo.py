"""The crates of Cargo.lock, in Cargo's registry or in a vendor folder."""

import os
import re
from functools import partial
from pathlib import Path

from whyerr.ingest.code.codebase import HOSTED_REPO, Codebase
from whyerr.ingest.code.disk import below, nearest, real, text_of, toml_of, toml_value
from whyerr.ingest.code.folders import dependency_codebase
from whyerr.ingest.project.inventory import Component, Inventory, fingerprint_of, priority_of

GROUP = "Rust crates"
_PATH_DEPENDENCY = re.compile(r'^[^#\n]*\bpath *= *"([^"]+)"', re.MULTILINE)


def find(inventory: Inventory) -> None:
    manifests = inventory.files_named("Cargo.toml")
    # A lock is looked for by name, as a library's is often in .gitignore.
    locks = {nearest("Cargo.lock", manifest.parent) for manifest in manifests}
    if locks == {None}:
        note = "There is no Cargo.lock to name the crates. `cargo fetch` writes it."
        inventory.notes.append(note)
    missing, elsewhere = set(), set()
    for lock in sorted(filter(None, locks)):
        with inventory.reading(lock, GROUP):
            missing |= _add_crates(inventory, lock)
    for manifest in manifests:
        with inventory.reading(manifest):
            paths = _PATH_DEPENDENCY.findall(text_of(manifest))
            crates = (real(manifest.parent / path) for path in paths)
            elsewhere |= {crate for crate in crates if (crate / "Cargo.toml").is_file()}
    inventory.note("Not in Cargo's registry", missing, "`cargo fetch` fetches them.")
    inventory.note_outside("Crates in other folders", elsewhere)


def _add_crates(inventory: Inventory, lock: Path) -> set[str]:
    """Add a lockfile's crates, and return the names of the direct ones that are missing."""
    home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
    crates, missing = toml_of(lock).get("package", []), set()
    members = [crate for crate in crates if "source" not in crate]
    direct = {name.split()[0] for crate in members for name in crate.get("dependencies", [])}
    places = [*_vendor_folders(inventory, lock.parent, home), *sorted(home.glob("registry/src/*"))]
    for crate in (crate for crate in crates if "source" in crate):
        name, version, source = crate["name"], crate["version"], crate["source"]
        if folder := _unpacked(places, name, version) or _checked_out(home, name, source):
            key, read = f"crate:{name}", partial(_codebase, folder, name, version)
            priority = priority_of(name in direct)
            fingerprint = fingerprint_of(version, folder / "Cargo.toml")
            inventory.add(Component(key, name, GROUP, priority, fingerprint, read, version))
        elif name in direct:  # The lock also lists what only other platforms need.
            missing.add(name)
    return missing


def _vendor_folders(inventory: Inventory, root: Path, home: Path) -> list[Path]:
    """Return the vendor folders. One outside the project must be `cargo vendor`'s, not private."""
    folders = [root / "vendor"]
    for settings in (*(above / ".cargo" for above in (root, *root.parents)), home):
        for file in filter(os.path.isfile, (settings / "config.toml", settings / "config")):
            with inventory.reading(file, GROUP):
                sources = toml_of(file).get("source", {}).values()
                folders += [settings.parent / s["directory"] for s in sources if "directory" in s]
    return [
        folder
        for folder in map(real, folders)
        if folder.is_relative_to(root) or any(folder.glob("*/.cargo-checksum.json"))
    ]


def _unpacked(places: list[Path], name: str, version: str) -> Path | None:
    """Return a crate's folder. `cargo vendor` leaves the version out of the newest one's name."""
    folders = (below(place, known) for known in (f"{name}-{version}", name) for place in places)
    return next((f for f in folders if f and _package_field(f, "version") == version), None)


def _checked_out(home: Path, name: str, source: str) -> Path | None:
    commit = source.rpartition("#")[2][:7]
    if not (source.startswith("git+") and commit.isalnum()):
        return None
    manifests = sorted(home.glob(f"git/checkouts/*/{commit}/**/Cargo.toml"))
    return next((m.parent for m in manifests if _package_field(m.parent, "name") == name), None)


def _package_field(folder: Path, key: str) -> str:
    return str(toml_value(folder / "Cargo.toml", "package", key) or "")


def _codebase(folder: Path, name: str, version: str) -> Codebase:
    hosted = HOSTED_REPO.search(_package_field(folder, "repository"))
    return dependency_codebase(folder, name, version, hosted)
