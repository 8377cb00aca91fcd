"""The components that `learn` finds in a project, before it reads any of them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path

import xxhash

from index.provenance import Kind
from index.record import Record
from whyerr.ingest.code.codebase import Codebase
from whyerr.ingest.code.disk import UNREADABLE
from whyerr.ingest.validation import Problem

Items = Sequence[Record | Problem]


class Priority(IntEnum):
    """The highest is stored last, because what was stored last is embedded first."""

    INDIRECT = 0  # A dependency of a dependency.
    DIRECT = 1
    OWN = 2
    MANUAL = 3
    DOCUMENT = 4


@dataclass(frozen=True)
class Component:
    """What is read as a whole: a package, a folder of source, a document or a manual."""

    key: str  # The same for all versions and copies, whose records share their ids.
    name: str
    group: str  # Its row in the report, such as "npm packages".
    priority: Priority
    fingerprint: str  # Changes whenever its records may have changed.
    read: Callable[[], Codebase | Items]  # Up to `Priority.OWN`, it gives a codebase to scan.
    version: str | None = None
    scanned_as: tuple[str, ...] = ()  # Other keys under which `whyerr scan` may have stored it.
    kind: Kind = Kind.SCAN  # Of its records.

    @property
    def variant(self) -> str:
        """What tells the components of one key apart. Copies of a variant give the same records."""
        return f"{self.name} {self.version}" if self.version else self.fingerprint


@dataclass
class Inventory:
    """A project's folder, and what has been found for it so far."""

    folder: Path
    files: list[Path]  # Its own manifests and documents.
    environments: list[Path] = field(default_factory=list)  # Python's, the main one first.
    components: list[Component] = field(default_factory=list)
    languages: set[str] = field(default_factory=set)  # Of its own source.
    packages: dict[str, Path] = field(default_factory=dict)  # Where Python's and npm's are, by key.
    notes: list[str] = field(default_factory=list)  # For the user, on what could not be found.
    manifests: dict[Path, str] = field(default_factory=dict)  # Each with the group that needs it.
    invalid: set[Path] = field(default_factory=set)  # The files that could not be parsed.
    incomplete_groups: set[str] = field(default_factory=set)  # They may have more than was found.

    def add(self, component: Component) -> None:
        self.components.append(component)

    def by_key(self) -> dict[str, list[Component]]:
        """Return one component of each variant under its key, the highest priority first."""
        variants: dict[str, dict[str, Component]] = {}
        for component in sorted(self.components, key=lambda component: -component.priority):
            variants.setdefault(component.key, {}).setdefault(component.variant, component)
        return {key: list(found.values()) for key, found in variants.items()}

    @contextmanager
    def reading(self, file: Path, group: str | None = None) -> Iterator[None]:
        """Turn a failure to read the file into a note. Give the `group` that depends on it."""
        if group:
            self.manifests[file] = group
        try:
            yield
        except UNREADABLE as error:
            if file not in self.invalid:
                self.notes.append(f"{file} is not valid, so it was skipped: {error}")
            self.invalid.add(file)

    def files_named(self, *patterns: str) -> list[Path]:
        return [file for file in self.files if any(map(file.match, patterns))]

    def note(self, what: str, names: set[str], advice: str) -> None:
        if names:
            self.notes.append(f"{what}: {some_of(sorted(names))}. {advice}")

    def note_outside(self, what: str, folders: set[Path]) -> None:
        """Name those of the folders that lie outside the project, and so are not read."""
        outside = {str(folder) for folder in folders if not folder.is_relative_to(self.folder)}
        self.note(what, outside, "Run `whyerr learn` in each.")


def some_of(names: Sequence[str], shown: int = 5) -> str:
    more = len(names) - shown
    return ", ".join(names[:shown]) + (f" and {more:,} more" if more > 0 else "")


def priority_of(is_direct: bool) -> Priority:
    return Priority.DIRECT if is_direct else Priority.INDIRECT


def fingerprint_of(*things: object) -> str:
    """Return a hash of these. A path counts by its size and time, so no file is opened."""
    facts = [(str(thing), _stat(thing)) if isinstance(thing, Path) else thing for thing in things]
    return xxhash.xxh3_64_hexdigest(ascii(facts).encode())


def _stat(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns
