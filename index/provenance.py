"""Where a record came from, and the one table of what follows from that."""

import re
from collections.abc import Mapping
from enum import Enum, IntEnum
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

from index.text.characters import storable

# What answers report as `matches[].source`.
SourceName = Literal["errlookup", "handbook", "manual", "document", "team", "scan", "added"]

ERRLOOKUP_SITE = "https://errors.standardbeagle.com"
# The keys of a record's JSON that hold its provenance. The writer overwrites what an input gives.
SOURCE_FIELD, ORIGIN_FIELD, THIRD_PARTY_FIELD = "whyerrSource", "whyerrOrigin", "thirdParty"
# The prefixes of the keys that name a path.
DOCUMENT, TABLE, FOLDER = "document:", "table:", "folder:"
_ESCAPED_BYTE = re.compile(r"\\u(dc[89a-f][0-9a-f])")


class Origin(IntEnum):
    """How a record entered the index. Of two records with one id, the higher origin wins."""

    TEAM = -1  # Made to hold a fix, for an error that no other record has.
    SCANNED = 0
    SEED = 1
    SYNCED = 2
    ADDED = 3


class Rank(IntEnum):
    """Whose fix leads an answer when several records treat one error. The lowest comes first."""

    TEAM = 1
    UPSTREAM = 2  # Only for the place that raised the error. Elsewhere it ranks as OTHER.
    MANUAL = 3
    HANDBOOK = 4
    OTHER = 5


_ERRLOOKUP = "ErrLookup's AI-assisted analysis"
_MANUAL = "from the project's manual"


class Kind(Enum):
    """Each row: the name in answers, who may replace it, its rank, and its credit."""

    TEAM = "team", Origin.TEAM, Rank.TEAM, "written by your team"
    ADDED = "added", Origin.ADDED, Rank.TEAM, ""
    DOCUMENT = "document", Origin.ADDED, Rank.TEAM, "from your team's documents"
    ERRLOOKUP_FILE = "errlookup", Origin.ADDED, Rank.UPSTREAM, _ERRLOOKUP
    SYNCED = "errlookup", Origin.SYNCED, Rank.UPSTREAM, _ERRLOOKUP
    SEED = "errlookup", Origin.SEED, Rank.UPSTREAM, _ERRLOOKUP
    MANUAL = "manual", Origin.ADDED, Rank.MANUAL, _MANUAL
    INSTALLED_MANUAL = "manual", Origin.SCANNED, Rank.MANUAL, _MANUAL
    THIRD_PARTY_MANUAL = "manual", Origin.SCANNED, Rank.OTHER, _MANUAL
    HANDBOOK = (
        "handbook",
        Origin.SEED,
        Rank.HANDBOOK,
        "from whyerr's handbook, which is model-written",
    )
    SCAN = "scan", Origin.SCANNED, Rank.OTHER, "scanned from the source code"
    UNKNOWN = "added", Origin.SCANNED, Rank.OTHER, ""  # Until a writer says what it is.

    def __init__(self, source: SourceName, origin: Origin, rank: Rank, credit: str) -> None:
        self.source, self.origin, self.rank, self.credit = source, origin, rank, credit
        self.is_document = source in ("handbook", "manual", "document")
        self.is_published = source in ("handbook", "errlookup")  # So it has no secrets to mask.


class Provenance(NamedTuple):
    kind: Kind
    key: str = ""  # The file, package or repository that brought it, whose records change together.
    restored: bool = False  # It is being added from an export, so it may be out of date.
    site: str = ERRLOOKUP_SITE  # Where an ErrLookup record's page is. Empty for a mirror's folder.

    @property
    def columns(self) -> tuple[Origin, str]:
        """The store's `origin` and `source`."""
        return self.kind.origin, storable(self.key) or self.kind.source


ADDED, TEAM = Provenance(Kind.ADDED), Provenance(Kind.TEAM)
HANDBOOK = Provenance(Kind.HANDBOOK, "handbook")


def stored_kind(origin: int, key: str, fields: Mapping[str, Any]) -> Kind:
    """Return the kind of a stored record. Its `fields` only choose among its origin's kinds."""
    match origin, fields.get(SOURCE_FIELD):
        case Origin.TEAM, _:
            return Kind.TEAM
        case Origin.SYNCED, _:
            return Kind.SYNCED
        case Origin.SEED, _:
            return Kind.HANDBOOK if key == HANDBOOK.key else Kind.SEED
        case Origin.SCANNED | Origin.ADDED, "manual" if fields.get(THIRD_PARTY_FIELD) is True:
            return Kind.THIRD_PARTY_MANUAL
        case Origin.SCANNED, source:
            return Kind.INSTALLED_MANUAL if source == "manual" else Kind.SCAN
        case Origin.ADDED, "document":
            return Kind.DOCUMENT
        case Origin.ADDED, "manual":
            return Kind.MANUAL
        case Origin.ADDED, "handbook":  # Earlier releases stored an export's so.
            return Kind.HANDBOOK
        case Origin.ADDED, source:
            return Kind.ERRLOOKUP_FILE if "errlookup" in (source, key) else Kind.ADDED
    return Kind.UNKNOWN


def overwrite_fields(fields: dict[str, Any], provenance: Provenance) -> None:
    """Make a record's fields such that `stored_kind` gives this provenance's kind."""
    kind = provenance.kind
    fields.pop(SOURCE_FIELD, None)
    fields.pop(ORIGIN_FIELD, None)
    if _needs_source_field(provenance):
        fields[SOURCE_FIELD] = kind.source
    if kind.source == "manual":  # In any other record, this key is its author's own.
        fields.pop(THIRD_PARTY_FIELD, None)
    if kind is Kind.THIRD_PARTY_MANUAL:
        fields[THIRD_PARTY_FIELD] = True


@lru_cache(maxsize=1024)
def _needs_source_field(provenance: Provenance) -> bool:
    kind = provenance.kind
    return kind.is_document or kind is Kind.TEAM or stored_kind(*provenance.columns, {}) is not kind


def path_key(prefix: str, path: Path) -> str:
    return storable(f"{prefix}{path}")


def path_of(key: str) -> Path:
    """Return the path that `path_key` was given, even one that isn't UTF-8."""
    return Path(_ESCAPED_BYTE.sub(lambda byte: chr(int(byte[1], 16)), key.partition(":")[2]))


def is_gone(key: str) -> bool:
    """Return whether a key's path doesn't exist. One that is only out of reach isn't gone."""
    try:
        path_of(key).stat()
    except OSError as error:
        return isinstance(error, (FileNotFoundError, NotADirectoryError))
    return False
