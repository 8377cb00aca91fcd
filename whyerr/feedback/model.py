"""What the calls on fixes, votes and gaps return. These are also their replies' JSON schemas."""

from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import ConfigDict, Field, TypeAdapter
from pydantic.alias_generators import to_camel

from index.record import Reach as Reach
from index.record import TeamFix as TeamFix

MAX_FIX_CHARACTERS = 10_000


class _CamelCase:
    __pydantic_config__ = ConfigDict(alias_generator=to_camel, validate_by_name=True)


@dataclass(frozen=True)
class SavedFix(_CamelCase):
    id: str
    record_id: str
    masked_text: Annotated[str | None, Field(description="What was saved, if masked.")] = None
    replaced_text: Annotated[str | None, Field(exclude=True)] = None  # After an edit.
    applies_to: Annotated[
        str | None, Field(description="For a fix from a paste: which errors get it, in words.")
    ] = None


@dataclass(frozen=True)
class FixDraft(_CamelCase):
    """What a fix would keep of a paste."""

    message: str
    reach: Reach
    applies_to: str
    can_widen: bool


@dataclass(frozen=True)
class Count:
    helpful: int = 0
    unhelpful: int = 0


@dataclass(frozen=True)
class Votes(Count):
    """The votes on a record itself, and on each of its fixes, by the fix's id."""

    fixes: dict[str, Count] = field(default_factory=dict)


@dataclass(frozen=True)
class FailingFix(_CamelCase):
    id: str
    record_id: str
    message: str
    text: str
    author: str | None
    helpful: int
    unhelpful: int


@dataclass(frozen=True)
class Gap(_CamelCase):
    message: str
    count: int
    last_seen: str


@dataclass(frozen=True)
class Gaps(_CamelCase):
    gaps: list[Gap]
    failing_fixes: list[FailingFix]


def as_json(value: SavedFix | Gaps) -> dict[str, Any]:
    """Return the value as the HTTP routes give it."""
    adapter = TypeAdapter[Any](type(value))
    return dict(adapter.dump_python(value, by_alias=True, exclude_defaults=True))
