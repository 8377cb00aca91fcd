"""The libraries of a Gradle build. It is a program, so only those that it spells out are found."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from whyerr.ingest.code.disk import text_of, toml_of
from whyerr.ingest.project.ecosystems.poms import Artifact
from whyerr.ingest.project.inventory import Inventory

_STRING_OR_COMMENT = re.compile(r"""("[^"\n]*"|'[^'\n]*')|//[^\n]*|/\*.*?(?:\*/|\Z)""", re.DOTALL)
_CONFIGURATION = r"(?:[iI]mplementation|\bapi|Api|[cC]ompile|[rR]untime|Only|Processor|classpath)"
_COORDINATES = re.compile(
    rf"""({_CONFIGURATION}[ (]+)?["']([\w.-]+):([\w.-]+)(?::([^"'\s:@]*))?(?:[:@][\w@.-]+)?["']"""
)
_BY_NAME = re.compile(
    r"""\bgroup *[:=] *["']([\w.-]+)["'],\s*name *[:=] *["']([\w.-]+)["']"""
    r"""(?:,\s*version *[:=] *(?:["']([^"'\n]*)["']|([\w.]+)))?"""
)
_LOCKED = re.compile(r"^([\w.-]+):([\w.-]+):([^=\s]+)=", re.MULTILINE)
_ASSIGNED = re.compile(r"""\b(\w+)(?:["']\])? *[=:] *["'](\d[\w.+-]*)["']""")
_PROPERTY = re.compile(r"^ *([\w.]+) *[=:] *(\d[\w.+-]*) *$", re.MULTILINE)
_VARIABLE = re.compile(r"\$\{?(?:\w+\.)*(\w+)\}?")


def artifacts(
    inventory: Inventory, group: str, is_cached: Callable[[Artifact], bool]
) -> list[Artifact]:
    """Return the build's libraries. One that is in a lockfile has only the version locked."""
    locked: list[Artifact] = []
    found: list[Artifact] = []
    for file in inventory.files_named("gradle.lockfile"):
        with inventory.reading(file, group):
            locked += [Artifact(*line) for line in _LOCKED.findall(text_of(file))]
    scripts = []
    variables: dict[str, str] = {}
    for file in inventory.files_named("gradle.properties"):
        with inventory.reading(file, group):
            variables |= dict(_PROPERTY.findall(text_of(file)))
    for file in inventory.files_named("*.gradle", "*.gradle.kts"):
        with inventory.reading(file, group):
            scripts.append(_STRING_OR_COMMENT.sub(lambda part: part[1] or " ", text_of(file)))
            variables |= dict(_ASSIGNED.findall(scripts[-1]))
    for script in scripts:
        known = variables | dict(_ASSIGNED.findall(script))
        found += [_resolved(artifact, known) for artifact in _in_script(script, is_cached)]
    for file in inventory.files_named("*.versions.toml"):
        with inventory.reading(file, group):
            found += _in_catalogue(file)
    keys = {artifact.key for artifact in locked}
    return locked + [artifact for artifact in found if artifact.key not in keys]


def _in_script(script: str, is_cached: Callable[[Artifact], bool]) -> Iterator[Artifact]:
    for configuration, group, name, version in _COORDINATES.findall(script):
        # Without a dot, junit:junit looks like localhost:8080 or postgres:15.
        if "." in group or configuration or is_cached(Artifact(group, name)):
            yield Artifact(group, name, version)
    for group, name, version, variable in _BY_NAME.findall(script):
        yield Artifact(group, name, f"${variable}" if variable else version)


def _resolved(artifact: Artifact, variables: dict[str, str]) -> Artifact:
    version = _VARIABLE.sub(lambda name: variables.get(name[1], name[0]), artifact.version)
    return artifact._replace(version=version.removesuffix("!!"))


def _in_catalogue(file: Path) -> Iterator[Artifact]:
    catalogue = toml_of(file)

    def plain(version: Any) -> str:
        if isinstance(version, dict) and "ref" in version:
            version = catalogue.get("versions", {}).get(version["ref"], "")
        if isinstance(version, dict):
            version = version.get("prefer") or version.get("strictly") or version.get("require", "")
        return str(version)

    for library in catalogue.get("libraries", {}).values():
        if isinstance(library, dict):
            module = library.get("module") or f"{library.get('group')}:{library.get('name')}"
            library = f"{module}:{plain(library.get('version', ''))}"
        yield Artifact(*library.split(":")[:3])
