"""The source jars of a Maven or Gradle project's libraries, in either tool's cache."""

import os
import re
from collections import deque
from functools import cache, partial
from pathlib import Path

from whyerr.ingest.code.disk import text_of
from whyerr.ingest.code.folders import jar_codebase
from whyerr.ingest.project.ecosystems import gradle
from whyerr.ingest.project.ecosystems.poms import Artifact, Poms
from whyerr.ingest.project.inventory import Component, Inventory, fingerprint_of, priority_of

GROUP = "Java libraries"
_NAME = re.compile(r"\w[\w.+-]*")
_DYNAMIC_VERSION = re.compile(r"\+$|^latest\.|^LATEST$|^RELEASE$")
_RANGE = re.compile(r"([\[(\]])([^,\[\]()]*)(?:(,)([^,\[\]()]*))?([\])\[])")


def find(inventory: Inventory) -> None:
    own, repository = inventory.files_named("pom.xml"), cache(_maven_repository)

    def locate(artifact: Artifact, ending: str = ".pom") -> Path | None:
        return _cached(repository(), artifact, ending)

    poms = Poms(locate, partial(inventory.reading, group=GROUP))
    direct = [artifact for file in own for artifact in poms.dependencies(file)]
    direct += gradle.artifacts(inventory, GROUP, lambda found: bool(locate(found, "*")))
    managed = {key: rule for file in own for key, rule in poms.managed(file).items()}
    asked_for, modules = {artifact.key for artifact in direct}, set(map(poms.key, own))
    # Two of the project's modules may ask for different versions.
    versions = {(artifact.key, artifact.version) for artifact in direct if artifact.version}
    waiting, seen, missing = deque(sorted(direct, key=lambda a: not a.version)), set(), set()
    while waiting:  # Breadth first: as in Maven, the nearest version wins.
        artifact = waiting.popleft()
        is_new = artifact.key not in seen or (artifact.key, artifact.version) in versions
        if not is_new or artifact.key in modules or artifact.scope == "test":
            continue
        versions.discard((artifact.key, artifact.version))
        seen.add(artifact.key)
        if jar := locate(artifact, "-sources.jar"):
            version = jar.name.removeprefix(f"{artifact.name}-").removesuffix("-sources.jar")
            key, priority = f"jar:{artifact.name}", priority_of(artifact.key in asked_for)
            fingerprint, read = fingerprint_of(jar), partial(jar_codebase, jar)
            inventory.add(Component(key, artifact.key, GROUP, priority, fingerprint, read, version))
        elif artifact.key in asked_for or locate(artifact, ".jar"):
            missing.add(artifact.name)
        for needed in poms.dependencies(pom) if (pom := locate(artifact)) else []:
            if needed.scope in ("", "compile", "runtime") and needed.optional != "true":
                waiting.append(needed._replace(version=managed.get(needed.key, needed).version))
    advice = "`mvn dependency:sources` fetches them." if own else "Have your IDE download sources."
    inventory.note("No source jars", missing, advice)


def _maven_repository() -> Path:
    settings = re.sub(r"(?s)<!--.*?-->", "", text_of(Path.home() / ".m2/settings.xml"))
    moved = re.search(r"<localRepository>\s*(.+?)\s*<", settings)
    return Path(moved[1].replace("${user.home}", "~") if moved else "~/.m2/repository").expanduser()


def _cached(repository: Path, artifact: Artifact, ending: str) -> Path | None:
    """Return an artifact's file in a cache. For a range or no version, the newest that fits."""
    group, name, version, *_ = artifact
    if not (_NAME.fullmatch(group) and _NAME.fullmatch(name)):
        return None
    is_exact = _NAME.fullmatch(version) and not _DYNAMIC_VERSION.search(version)
    home = Path(os.environ.get("GRADLE_USER_HOME") or Path.home() / ".gradle")
    layouts = {
        repository.joinpath(*group.split("."), name): "",
        home / "caches/modules-2/files-2.1" / group / name: "*/",
    }
    found = [
        (_numbers(folder.name), file)
        for versions, between in layouts.items()
        for folder in versions.glob(version if is_exact else "*")
        if is_exact or _fits(folder.name, version)
        for file in folder.glob(f"{between}{name}-{folder.name}{ending}")
    ]
    return max(found, key=lambda pair: pair[0])[1] if found else None


def _fits(version: str, wanted: str) -> bool:
    """Return whether a version is within 1.2.+ or [1.0,2.0). Any fits what is not a range."""
    if wanted.endswith("+"):
        return version.startswith(wanted[:-1])
    ranges, numbers = _RANGE.findall(wanted), _numbers(version)
    for opening, low, comma, high, closing in ranges:
        high = (high if comma else low).strip()
        above = numbers >= _numbers(low) if opening == "[" else numbers > _numbers(low)
        under = numbers <= _numbers(high) if closing == "]" else numbers < _numbers(high)
        if above and (under or not high):
            return True
    return not ranges


def _numbers(version: str) -> list[int]:
    """Return a version's sort key, by which 2 and 2.0 are equal."""
    return [int(n) for n in re.findall(r"\d{1,20}", re.sub(r"(?:\.0)+(?![\d.])", "", version))]
