"""The crates of Cargo.lock, in Cargo's registry or in a vendor folder."""

import os
import re
from dataclasses import replace
from functools import partial
from pathlib import Path

from whyerr.ingest.code.folders import dependency_project
from whyerr.ingest.code.project import HOSTED, Project
from whyerr.ingest.project.manifests import below, nearest, real, text_of, toml_of
from whyerr.ingest.project.part import UNREADABLE, Part, Survey, stamp_of, use_of

GROUP = "Rust crates"


def find(survey: Survey) -> None:
    manifests = survey.named("Cargo.toml")
    # A lock is looked for by name, as a library's is often in .gitignore.
    locks = {nearest("Cargo.lock", manifest.parent) for manifest in manifests}
    if locks == {None}:
        survey.notes.append("There is no Cargo.lock to name the crates. `cargo fetch` writes it.")
    missing, elsewhere = set(), set()
    for lock in sorted(filter(None, locks)):
        with survey.reading(lock, GROUP):
            missing |= _add_crates(survey, lock)
    for manifest in manifests:
        with survey.reading(manifest):
            for path in re.findall(r'^[^#\n]*\bpath *= *"([^"]+)"', text_of(manifest), re.M):
                crate = real(manifest.parent / path)
                if not crate.is_relative_to(survey.folder) and (crate / "Cargo.toml").is_file():
                    elsewhere.add(str(crate))
    survey.note_missing("Not in Cargo's registry", missing, "`cargo fetch` fetches them.")
    survey.note_missing("Crates in other folders", elsewhere, "Run `whyerr learn` in each.")


def _add_crates(survey: Survey, lock: Path) -> set[str]:
    """Returns the names of those that are missing."""
    home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
    crates, missing = toml_of(lock).get("package", []), set()
    members = [crate for crate in crates if "source" not in crate]
    direct = {name.split()[0] for crate in members for name in crate.get("dependencies", [])}
    places = [*_vendor_folders(survey, lock.parent, home), *sorted(home.glob("registry/src/*"))]
    for crate in (crate for crate in crates if "source" in crate):
        name, version, source = crate["name"], crate["version"], crate["source"]
        if folder := _unpacked(places, name, version) or _checked_out(home, name, source):
            use, stamp = use_of(name in direct), stamp_of(version, folder / "Cargo.toml")
            read = partial(_project, folder, name, version)
            survey.parts.append(Part(f"crate:{name}", name, GROUP, use, stamp, read, version))
        elif name in direct:  # The lock also lists what only other platforms need.
            missing.add(name)
    return missing


def _vendor_folders(survey: Survey, root: Path, home: Path) -> list[Path]:
    """Outside the project, only what `cargo vendor` made: any other may hold private code."""
    folders = [root / "vendor"]
    for settings in (*(above / ".cargo" for above in (root, *root.parents)), home):
        for file in filter(os.path.isfile, (settings / "config.toml", settings / "config")):
            with survey.reading(file, GROUP):
                sources = toml_of(file).get("source", {}).values()
                folders += [settings.parent / s["directory"] for s in sources if "directory" in s]
    return [
        folder
        for folder in map(real, folders)
        if folder.is_relative_to(root) or any(folder.glob("*/.cargo-checksum.json"))
    ]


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
    except UNREADABLE:  # A repository may hold broken ones, to test with.
        return ""


def _project(folder: Path, name: str, version: str) -> Project:
    hosted = HOSTED.search(_about(folder, "repository"))
    project = dependency_project(folder, name)
    return replace(project, repo=hosted[2] if hosted else name, version=version)
