"""What `learn` finds in a project, before any of it is read."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path

import xxhash

from index.errors import WhyerrError
from index.provenance import Kind
from index.record import Record
from whyerr.ingest.code.project import Project
from whyerr.ingest.validation import Problem

Items = Sequence[Record | Problem]
# What input of the wrong shape raises, in whichever parser.
UNREADABLE = (
    *(OSError, ValueError, TypeError, LookupError, AttributeError, RecursionError, SyntaxError),
    WhyerrError,
)
_NAMES_SHOWN = 5


class Use(IntEnum):
    """Parts are stored in this order, because what was stored last is embedded first."""

    INDIRECT = 0
    DIRECT = 1
    OWN = 2
    MANUAL = 3
    DOCUMENT = 4


@dataclass(frozen=True)
class Part:
    """What is read, and read again, as a whole: a package, a folder of source, a page, a manual."""

    key: str  # The same for all versions and copies, whose records share their ids.
    name: str
    group: str  # Its row in the table.
    use: Use
    stamp: str  # Changes when its records may have.
    read: Callable[[], Project | Items]  # A `Project` is yet to be scanned.
    version: str | None = None
    scanned_as: tuple[str, ...] = ()  # Other keys under which `whyerr scan` may have stored it.
    kind: Kind = Kind.SCAN  # Of its records.

    @property
    def edition(self) -> str:
        """The same for copies that give the same records."""
        return f"{self.name} {self.version}" if self.version else self.stamp


@dataclass
class Survey:
    """A project's folder, and what was found for it so far."""

    folder: Path
    files: list[Path]  # Its own manifests and pages.
    environments: list[Path] = field(default_factory=list)  # Python's, the main one first.
    parts: list[Part] = field(default_factory=list)
    languages: set[str] = field(default_factory=set)  # Of its own source.
    packages: dict[str, Path] = field(default_factory=dict)  # Where Python's and npm's are, by key.
    notes: list[str] = field(default_factory=list)  # What could not be found.
    # The files that alone say which parts of a group it has, each with that group.
    manifests: dict[Path, str] = field(default_factory=dict)
    invalid: set[Path] = field(default_factory=set)
    unsure: set[str] = field(default_factory=set)  # Groups whose missing parts may be installed.

    @property
    def python(self) -> Path | None:
        return next(iter(self.environments), None)

    @contextmanager
    def reading(self, file: Path, group: str | None = None) -> Iterator[None]:
        """If the file can't be read, it is named, and only the block is cut short.

        `group` is given if its parts can't be found without the file.
        """
        if group:
            self.manifests[file] = group
        try:
            yield
        except UNREADABLE as error:
            if file not in self.invalid:
                self.notes.append(f"{file} is not valid, so it was skipped: {error}")
            self.invalid.add(file)

    def named(self, *patterns: str) -> list[Path]:
        return [file for file in self.files if any(map(file.match, patterns))]

    def note_missing(self, what: str, names: set[str], advice: str) -> None:
        if names:
            self.notes.append(f"{what}: {some_of(sorted(names))}. {advice}")


def some_of(names: Sequence[str], shown: int = _NAMES_SHOWN) -> str:
    more = len(names) - shown
    return ", ".join(names[:shown]) + (f" and {more:,} more" if more > 0 else "")


def use_of(is_direct: bool) -> Use:
    return Use.DIRECT if is_direct else Use.INDIRECT


def stamp_of(*things: object) -> str:
    """A path stands for its size and its time, so no file is opened."""
    facts = [(str(thing), _state(thing)) if isinstance(thing, Path) else thing for thing in things]
    return xxhash.xxh3_64_hexdigest(ascii(facts).encode())


def _state(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns
