"""The source jars of a Maven or Gradle project's libraries, in either tool's cache."""

import os
import re
from collections import deque
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

from index.sources.learn.ecosystems.poms import Artifact, Poms
from index.sources.learn.manifests import text_of, toml_of
from index.sources.learn.part import Part, Survey, stamp_of, use_of
from index.sources.scan import jar_project

_NAME = re.compile(r"\w[\w.+-]*")
_IN_A_BUILD = re.compile(r"""(?:^|["'])([\w.-]+\.[\w-]+):([\w.-]+)(?::([^"'=\s]*))?["'=]""", re.M)


def find(survey: Survey) -> None:
    own, repository = survey.named("pom.xml"), cache(_maven_repository)

    def locate(artifact: Artifact, ending: str = ".pom") -> Path | None:
        return _cached(repository(), artifact, ending)

    poms = Poms(locate)
    direct = [artifact for file in own for artifact in poms.dependencies(file)]
    direct += _gradle_artifacts(survey)
    managed = {key: rule for file in own for key, rule in poms.managed(file).items()}
    asked_for, seen = {artifact.key for artifact in direct}, set(map(poms.key, own))
    waiting, missing = deque(direct), set()
    while waiting:  # Breadth first: as in Maven, the nearest version wins.
        artifact = waiting.popleft()
        if artifact.key in seen or artifact.scope == "test":
            continue
        seen.add(artifact.key)
        if jar := locate(artifact, "-sources.jar"):
            version = jar.name.removeprefix(f"{artifact.name}-").removesuffix("-sources.jar")
            use, read = use_of(artifact.key in asked_for), partial(jar_project, jar)
            key, stamp = f"jar:{artifact.name}", stamp_of(jar)
            survey.parts.append(
                Part(key, artifact.key, "Java libraries", use, stamp, read, version)
            )
        elif artifact.key in asked_for or locate(artifact, ".jar"):
            missing.add(artifact.name)
        for needed in poms.dependencies(pom) if (pom := locate(artifact)) else []:
            if needed.scope in ("", "compile", "runtime") and needed.optional != "true":
                waiting.append(needed._replace(version=managed.get(needed.key, needed).version))
    advice = "`mvn dependency:sources` fetches them." if own else "Have your IDE download sources."
    survey.note_missing("No source jars", missing, advice)


def _gradle_artifacts(survey: Survey) -> Iterator[Artifact]:
    """A build is a program, so only the coordinates that it spells out are found."""
    files = [*survey.named("gradle.lockfile"), *survey.named("build.gradle", "build.gradle.kts")]
    for file in files:
        yield from (Artifact(*found) for found in _IN_A_BUILD.findall(text_of(file)))
    for catalogue in map(toml_of, survey.named("libs.versions.toml")):
        for library in catalogue.get("libraries", {}).values():
            if isinstance(library, dict):
                version = library.get("version", "")
                if isinstance(version, dict):
                    version = catalogue.get("versions", {}).get(version.get("ref"), "")
                module = library.get("module") or f"{library.get('group')}:{library.get('name')}"
                library = f"{module}:{version}"
            yield Artifact(*library.split(":")[:3])


def _maven_repository() -> Path:
    settings = re.sub(r"(?s)<!--.*?-->", "", text_of(Path.home() / ".m2/settings.xml"))
    moved = re.search(r"<localRepository>\s*(.+?)\s*<", settings)
    return Path(moved[1].replace("${user.home}", "~") if moved else "~/.m2/repository").expanduser()


def _cached(repository: Path, artifact: Artifact, ending: str) -> Path | None:
    """Where the version is a range or unknown, the newest that is there."""
    group, name, version, *_ = artifact
    if not (_NAME.fullmatch(group) and _NAME.fullmatch(name)):
        return None
    version = version if _NAME.fullmatch(version) and "+" not in version else "*"
    gradle = Path(os.environ.get("GRADLE_USER_HOME") or Path.home() / ".gradle")
    file = f"{name}-{version}{ending}"
    found = [
        *repository.joinpath(*group.split("."), name).glob(f"{version}/{file}"),
        *(gradle / "caches/modules-2/files-2.1" / group / name).glob(f"{version}/*/{file}"),
    ]
    return max(found, key=lambda f: list(map(int, re.findall(r"\d+", f.name))), default=None)
