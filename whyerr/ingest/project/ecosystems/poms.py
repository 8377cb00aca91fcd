"""What a Maven POM depends on, with its parents, properties and imported versions."""

import re
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from whyerr.ingest.code.disk import UNREADABLE, read_file, real

_PROPERTY = re.compile(r"\$\{([^}]+)\}")
_MAX_VALUE = 200


class Artifact(NamedTuple):
    group: str
    name: str
    version: str = ""
    scope: str = ""
    optional: str = ""

    @property
    def key(self) -> str:
        return f"{self.group}:{self.name}"


@dataclass
class Pom:
    key: str = ""
    properties: dict[str, str] = field(default_factory=dict)
    managed: list[Artifact] = field(default_factory=list)  # Of two for one key, the first counts.
    declared: list[Artifact] = field(default_factory=list)


class Poms:
    def __init__(
        self,
        locate: Callable[[Artifact], Path | None],
        reading: Callable[[Path], AbstractContextManager[None]],
    ) -> None:
        """`locate` finds a published POM. `reading` is the context for reading a project's own."""
        self._locate, self._reading = locate, reading
        self._read: dict[Path, Pom] = {}
        self._managed: dict[Path, dict[str, Artifact]] = {}

    def key(self, file: Path) -> str:
        return self._pom(file).key

    def dependencies(self, file: Path) -> list[Artifact]:
        found = []
        for artifact in self._expanded(file, self._pom(file).declared):
            if not artifact.version and (rule := self.managed(file).get(artifact.key)):
                artifact = rule._replace(scope=artifact.scope or rule.scope)
            found.append(artifact)
        return found

    def managed(self, file: Path) -> dict[str, Artifact]:
        if file not in self._managed:
            managed = self._managed[file] = {}  # At once, so that a cycle of imports ends.
            rules = self._expanded(file, self._pom(file).managed)
            for rule in sorted(rules, key=lambda rule: rule.scope == "import"):
                imported = self._locate(rule) if rule.scope == "import" else None
                for artifact in list(self.managed(imported).values()) if imported else [rule]:
                    managed.setdefault(artifact.key, artifact)
        return self._managed[file]

    def _expanded(self, file: Path, artifacts: list[Artifact]) -> list[Artifact]:
        properties = self._pom(file).properties

        def expand(text: str) -> str:
            for _ in range(5 if "$" in text else 0):
                text = _PROPERTY.sub(lambda found: properties.get(found[1], ""), text[:_MAX_VALUE])
            return text

        return [Artifact(*map(expand, artifact)) for artifact in artifacts]

    def _pom(self, file: Path) -> Pom:
        if file not in self._read:
            self._read[file] = Pom()  # At once, so that a cycle of parents ends.
            # Maven accepts published POMs that aren't valid XML, so those get no note.
            with suppress(*UNREADABLE) if file.suffix == ".pom" else self._reading(file):
                self._read[file] = self._parse(file)
        return self._read[file]

    def _parse(self, file: Path) -> Pom:
        root = ElementTree.fromstring(read_file(file))
        own, parent, inherited = _artifact(root), Artifact("", ""), Pom()
        if (named := root.find("{*}parent")) is not None:
            parent = _artifact(named)
            inherited = self._parent(file, parent, named.findtext("{*}relativePath", ".."))
        group, version = own.group or parent.group, own.version or parent.version
        properties = {
            element.tag.rpartition("}")[2]: (element.text or "").strip()[:_MAX_VALUE]
            for element in root.findall("{*}properties/*")
        }
        properties |= {"project.groupId": group, "project.version": version}
        properties["project.parent.version"] = parent.version
        managed = root.findall("{*}dependencyManagement/{*}dependencies/{*}dependency")
        return Pom(
            f"{group}:{own.name}",
            inherited.properties | properties,
            [*map(_artifact, managed), *inherited.managed],
            [*map(_artifact, root.findall("{*}dependencies/{*}dependency")), *inherited.declared],
        )

    def _parent(self, file: Path, parent: Artifact, relative: str) -> Pom:
        near = real(file.parent / relative)
        near = near if near.suffix == ".xml" else near / "pom.xml"
        if file.suffix == ".xml" and near.is_file() and self.key(near) == parent.key:
            return self._pom(near)
        published = self._locate(parent)
        return self._pom(published) if published else Pom()


def _artifact(element: ElementTree.Element) -> Artifact:
    names = ("groupId", "artifactId", "version", "scope", "optional")
    return Artifact(*(element.findtext(f"{{*}}{name}", "").strip() for name in names))
