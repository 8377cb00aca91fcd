"""node_modules, as npm, Yarn and pnpm lay it out."""

import os
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from index.sources.learn.manifests import below, json_of
from index.sources.learn.part import Part, Survey, stamp_of, use_of
from index.sources.scan import npm_project


def find(survey: Survey) -> None:
    manifests = survey.named("package.json")
    declared: set[str] = set()
    roots: dict[Path, None] = {}
    missing = set()
    for manifest in manifests:
        fields = json_of(manifest)
        names = {*(fields.get("dependencies") or ()), *(fields.get("devDependencies") or ())}
        # A workspace keeps its members' packages above them.
        owners = (folder for folder in manifest.parents if (folder / "package.json").is_file())
        places = [folder / "node_modules" for folder in owners]
        missing |= {name for name in names if not any(below(place, name) for place in places)}
        declared |= names
        roots |= dict.fromkeys(places)
    elsewhere = set()
    for name, folder in _installed([*roots, survey.folder / "node_modules"]):
        manifest = folder / "package.json"
        if folder.is_symlink():  # To the project's own source, to pnpm's store, or elsewhere.
            target = Path(os.path.realpath(folder))
            if not target.is_relative_to(survey.folder) and ".pnpm" not in target.parts:
                elsewhere.add(str(target))
        elif manifest.is_file():
            key, version = f"npm:{name}", None
            with suppress(ValueError):
                version = str(json_of(manifest).get("version") or "") or None
            survey.packages.setdefault(key, folder)
            use, stamp = use_of(name in declared), stamp_of(version, manifest)
            read = partial(npm_project, folder)
            survey.parts.append(Part(key, name, "npm packages", use, stamp, read, version))
    survey.note_missing("Not in node_modules", missing, "Install them, and learn again.")
    survey.note_missing("Linked npm packages", elsewhere, "Run `whyerr learn` in each.")


def _installed(roots: list[Path]) -> Iterator[tuple[str, Path]]:
    """The outermost first, as that is the copy which the project itself gets."""
    waiting, seen = deque(roots), set()
    while waiting:
        modules = waiting.popleft()
        if not modules.is_dir() or (real := modules.resolve()) in seen:
            continue
        seen.add(real)
        waiting += sorted(modules.glob(".pnpm/*/node_modules"))
        for entry in sorted(modules.glob("[!.]*")):
            for folder in sorted(entry.glob("[!.]*")) if entry.name.startswith("@") else [entry]:
                yield folder.relative_to(modules).as_posix(), folder
                if not folder.is_symlink():
                    waiting.append(folder / "node_modules")
