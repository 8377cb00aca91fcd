"""The crates of Cargo.lock, in Cargo's registry or in a vendor folder."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path

from index.sources.learn.manifests import below, nearest, toml_of
from index.sources.learn.part import Part, Survey, stamp_of, use_of
from index.sources.scan import Project
from index.sources.scan.folders import dependency_project
from index.sources.scan.project import HOSTED


def find(survey: Survey) -> None:
    # A lock is looked for by name, as a library's is often in .gitignore.
    locks = {nearest("Cargo.lock", manifest.parent) for manifest in survey.named("Cargo.toml")}
    if locks == {None}:
        survey.notes.append("There is no Cargo.lock to name the crates. `cargo fetch` writes it.")
    home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
    missing = set()
    for lock in sorted(filter(None, locks)):
        crates = toml_of(lock).get("package", [])
        members = [crate for crate in crates if "source" not in crate]
        direct = {name.split()[0] for crate in members for name in crate.get("dependencies", [])}
        places = [*_vendor_folders(lock.parent, home), *sorted(home.glob("registry/src/*"))]
        for crate in (crate for crate in crates if "source" in crate):
            name, version, source = crate["name"], crate["version"], crate["source"]
            if folder := _unpacked(places, name, version) or _checked_out(home, name, source):
                use, stamp = use_of(name in direct), stamp_of(version, folder / "Cargo.toml")
                read = partial(_project, folder, name, version)
                survey.parts.append(
                    Part(f"crate:{name}", name, "Rust crates", use, stamp, read, version)
                )
            elif name in direct:  # The lock also lists what only other platforms need.
                missing.add(name)
    survey.note_missing("Not in Cargo's registry", missing, "`cargo fetch` fetches them.")


def _vendor_folders(root: Path, home: Path) -> list[Path]:
    folders = [root / "vendor"]
    for settings in (root / ".cargo", home):
        sources = toml_of(settings / "config.toml").get("source", {}).values()
        folders += [settings.parent / s["directory"] for s in sources if "directory" in s]
    return folders


def _unpacked(places: list[Path], name: str, version: str) -> Path | None:
    """`cargo vendor` leaves the version out of the newest one's folder."""
    folders = (below(place, known) for known in (f"{name}-{version}", name) for place in places)
    return next((f for f in folders if f and _about(f, "version") == version), None)


def _checked_out(home: Path, name: str, source: str) -> Path | None:
    commit = source.rpartition("#")[2][:7]
    if not (source.startswith("git+") and commit.isalnum()):
        return None
    manifests = sorted(home.glob(f"git/checkouts/*/{commit}/**/Cargo.toml"))
    return next((file.parent for file in manifests if _about(file.parent, "name") == name), None)


def _about(folder: Path, key: str) -> str:
    try:
        return str(toml_of(folder / "Cargo.toml").get("package", {}).get(key, ""))
    except ValueError:  # A repository may hold broken ones, to test with.
        return ""


def _project(folder: Path, name: str, version: str) -> Project:
    hosted = HOSTED.search(_about(folder, "repository"))
    project = dependency_project(folder, name)
    return replace(project, repo=hosted[2] if hosted else name, version=version)
