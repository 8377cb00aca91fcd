"""The source jars of a Maven or Gradle project's libraries, in either tool's cache."""

import os
import re
from collections import deque
from functools import cache, partial
from pathlib import Path

from whyerr.ingest.code.folders import jar_project
from whyerr.ingest.project.ecosystems import gradle
from whyerr.ingest.project.ecosystems.poms import Artifact, Poms
from whyerr.ingest.project.manifests import text_of
from whyerr.ingest.project.part import Part, Survey, stamp_of, use_of

GROUP = "Java libraries"
_NAME = re.compile(r"\w[\w.+-]*")
_RANGE = re.compile(r"([\[(\]])([^,\[\]()]*)(?:(,)([^,\[\]()]*))?([\])\[])")


def find(survey: Survey) -> None:
    own, repository = survey.named("pom.xml"), cache(_maven_repository)

    def locate(artifact: Artifact, ending: str = ".pom") -> Path | None:
        return _cached(repository(), artifact, ending)

    poms = Poms(locate, partial(survey.reading, group=GROUP))
    direct = [artifact for file in own for artifact in poms.dependencies(file)]
    direct += gradle.artifacts(survey, GROUP, lambda found: bool(locate(found, "*")))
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
            use, read = use_of(artifact.key in asked_for), partial(jar_project, jar)
            key, stamp = f"jar:{artifact.name}", stamp_of(jar)
            survey.parts.append(Part(key, artifact.key, GROUP, use, stamp, read, version))
        elif artifact.key in asked_for or locate(artifact, ".jar"):
            missing.add(artifact.name)
        for needed in poms.dependencies(pom) if (pom := locate(artifact)) else []:
            if needed.scope in ("", "compile", "runtime") and needed.optional != "true":
                waiting.append(needed._replace(version=managed.get(needed.key, needed).version))
    advice = "`mvn dependency:sources` fetches them." if own else "Have your IDE download sources."
    survey.note_missing("No source jars", missing, advice)


def _maven_repository() -> Path:
    settings = re.sub(r"(?s)<!--.*?-->", "", text_of(Path.home() / ".m2/settings.xml"))
    moved = re.search(r"<localRepository>\s*(.+?)\s*<", settings)
    return Path(moved[1].replace("${user.home}", "~") if moved else "~/.m2/repository").expanduser()


def _cached(repository: Path, artifact: Artifact, ending: str) -> Path | None:
    """Where the version is a range or unknown, the newest that fits."""
    group, name, version, *_ = artifact
    if not (_NAME.fullmatch(group) and _NAME.fullmatch(name)):
        return None
    is_exact = _NAME.fullmatch(version) and not re.search(
        r"\+$|^latest\.|^LATEST$|^RELEASE$", version
    )
    pattern = version if is_exact else "*"
    home = Path(os.environ.get("GRADLE_USER_HOME") or Path.home() / ".gradle")
    layouts = {
        repository.joinpath(*group.split("."), name): "",
        home / "caches/modules-2/files-2.1" / group / name: "*/",
    }
    found = [
        (_numbers(folder.name), file)
        for versions, between in layouts.items()
        for folder in versions.glob(pattern)
        if is_exact or _fits(folder.name, version)
        for file in folder.glob(f"{between}{name}-{folder.name}{ending}")
    ]
    return max(found, key=lambda pair: pair[0])[1] if found else None


def _fits(version: str, wanted: str) -> bool:
    """`wanted` is like 1.2.+ or [1.0,2.0). Any version fits what is neither."""
    if wanted.endswith("+"):
        return version.startswith(wanted[:-1])
    ranges, numbers = _RANGE.findall(wanted), _numbers(version)
    for opening, low, comma, high, closing in ranges:
        high = (high if comma else low).strip()
        above = numbers > _numbers(low) or (numbers == _numbers(low) and opening == "[")
        under = (
            not high or numbers < _numbers(high) or (numbers == _numbers(high) and closing == "]")
        )
        if above and under:
            return True
    return not ranges


def _numbers(version: str) -> list[int]:
    """2 and 2.0 are the same."""
    return [int(n) for n in re.findall(r"\d{1,20}", re.sub(r"(?:\.0)+(?![\d.])", "", version))]
