"""The record: ErrLookup's fields under ErrLookup's names, plus any key that we don't know."""

import hashlib
import re
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any, Literal, Self
from urllib.parse import quote

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)
from pydantic.alias_generators import to_camel

from index.links import github_url, mended_url
from index.provenance import Kind, Provenance, Rank, SourceName, overwrite_fields
from index.runbook import Runbook, runbook_of

_UNKNOWN = Provenance(Kind.UNKNOWN)
_LIST_MARK = re.compile(r"\s*(?:(?:\(?\d{1,2}[.)]|[-*•‣◦▪·–])\s+)+")
_WEB_ADDRESS = re.compile(r"https?://[^\x00-\x1f\x7f-\x9f]+")
_MAX_OTHERS = 50  # Further messages, or codes, that are matched.
MAX_DETAILS = 8
REACH_KEY = "whyerrReach"
_KNOWN_BY = {REACH_KEY, *"repo errorMessage errorClass errorCode otherMessages otherCodes".split()}
# What ErrLookup writes in the place of an explanation, where its analysis failed.
_STUB = re.compile(
    r'\s*(?:Error ".*" thrown in [\w.-]+/[\w.-]+|See trigger scenarios'
    r"|Thrown at [^\n]+ when the library encounters an invalid state)\.\s*",
    re.DOTALL,
)


def is_stub(text: str | None) -> bool:
    return text is not None and _STUB.fullmatch(text) is not None


def list_items(text: str) -> list[str]:
    """Split a list that is written as text: at its bullets or numbers, else at each line."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if not lines or not _LIST_MARK.match(lines[0]):
        return lines
    items: list[list[str]] = []
    for line in lines:
        if mark := _LIST_MARK.match(line):
            items.append([line[mark.end() :]])
        else:
            items[-1].append(line)
    return [" ".join(item) for item in items]


def _as_list(value: Any) -> Any:
    if isinstance(value, str):
        return list_items(value)
    if isinstance(value, list) and value:
        marks = [isinstance(item, str) and _LIST_MARK.match(item) for item in value]
        if all(marks):
            return [mark.string[mark.end() :] for mark in marks if mark]
    return value


def _as_tags(value: Any) -> Any:
    return list_items(value.replace(",", "\n")) if isinstance(value, str) else value


def _folded(value: Any) -> Any:
    return (value.strip().lower() or None) if isinstance(value, str) else value


def _number_as_text(value: Any) -> Any:
    return str(value) if type(value) is int else value


def _not_blank(value: str) -> str:
    if not value.strip():
        raise ValueError("must not be blank")
    return value


def _iso_time(value: str) -> str:
    """Check a time, but return the text: parsing and printing it would change its spelling."""
    if value:
        datetime.fromisoformat(value)
    return value


Text = Annotated[str, AfterValidator(_not_blank)]
Time = Annotated[str, AfterValidator(_iso_time)]
Line = Annotated[int, Field(ge=1, lt=2**31)]
Items = Annotated[list[str] | None, BeforeValidator(_as_list)]
Severity = Annotated[
    Literal["critical", "error", "warning", "info"] | None, BeforeValidator(_folded)
]
ErrorType = Literal["exception", "error_code", "console", "http", "validation", "panic"]
Strategy = Literal["try-catch", "type-guard", "validation", "retry", "fallback"]


class DerivedId(str):
    """An id that nobody gave. The store may replace it, as `store.row_ids` explains."""

    __slots__ = ()


class TeamFix(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True
    )

    id: str
    text: Text
    author: str | None = None
    at: Time  # Each edit gives it a later one.
    agent: bool = False  # A coding agent wrote it.
    as_typed: bool = Field(default=False, exclude_if=lambda value: not value)  # Never to be masked.
    # When a person vouched for this text of an agent's, and who, if they gave a name.
    confirmed_at: Time | None = Field(default=None, exclude_if=lambda value: not value)
    confirmed_by: str | None = Field(default=None, exclude_if=lambda value: not value)

    @property
    def unconfirmed(self) -> bool:
        return self.agent and not self.confirmed_at

    def with_confirmation(self, at: str | None, by: str | None) -> Self:
        return self.model_copy(update={"confirmed_at": at, "confirmed_by": by})


class Reach(BaseModel):
    """The errors that a team record's fixes are for. Its texts may have `{placeholders}`."""

    message: Annotated[Text, Field(max_length=1000)]
    file: Annotated[str, Field(max_length=1000)] | None = Field(
        default=None, description="Null for any place. Empty for a log that shows none."
    )
    function: str = Field(default="", max_length=1000, description="Or the test.")
    details: list[Annotated[str, Field(max_length=1000)]] = Field(
        default=[], max_length=MAX_DETAILS, description="Other texts that the failure must have."
    )

    @property
    def place(self) -> list[str]:
        """Its function and its file, as far as they have names: `<module>` is none."""
        return [name for name in (self.function, self.file) if name and name[0] != "<"]


class Record(BaseModel):
    """One error. Only `repo` and `errorMessage` are required."""

    model_config = ConfigDict(alias_generator=to_camel, extra="allow", serialize_by_alias=True)

    id: Annotated[str, BeforeValidator(lambda v: "" if v is None else _number_as_text(v))] = ""
    repo: Text
    slug: str | None = None
    error_code: Annotated[str | None, BeforeValidator(_number_as_text)] = None
    error_message: Text
    message_pattern: str | None = None
    error_type: Annotated[ErrorType | None, BeforeValidator(_folded)] = None
    error_class: str | None = None
    http_status: Annotated[int, Field(ge=100, le=599)] | None = None
    severity: Severity = None
    file_path: str | None = None
    line_number: Line | None = None
    source_code: str | None = None
    source_code_start: Line | None = None
    source_code_end: Line | None = None
    github_url: str | None = None
    documentation: str | None = None
    trigger_scenarios: str | None = None
    common_situations: str | None = None
    solutions: Items = None
    example_fix: str | None = None
    handling_strategy: Annotated[Strategy | None, BeforeValidator(_folded)] = None
    validation_code: str | None = None
    type_guard: str | None = None
    try_catch_pattern: str | None = None
    prevention_tips: Items = None
    tags: Annotated[list[str] | None, BeforeValidator(_as_tags)] = None
    background_tag: str | None = None
    analyzed_sha: str | None = None
    analyzed_at: Time | None = None
    content_changed_at: Time | None = None
    schema_version: int | None = None
    # whyerr's own, written by `scan`.
    function_name: str | None = None
    guard_condition: str | None = None
    raises_doc: str | None = None

    _provenance: Provenance | None = None  # Pydantic would copy any other default for each record.

    @model_validator(mode="after")
    def _derive_id(self) -> Self:
        if not self.id.strip():
            self.id = DerivedId(derive_id(*self.id_parts))
        return self

    @property
    def id_parts(self) -> tuple[str, ...]:
        what = self.error_message if self.error_code is None else self.error_code
        return self.repo, what, self.file_path or ""

    @property
    def provenance(self) -> Provenance:
        # Pydantic takes microseconds to find `self._provenance`, and this is asked often.
        return (self.__pydantic_private__ or {})["_provenance"] or _UNKNOWN

    @property
    def source(self) -> SourceName:
        return self.provenance.kind.source

    def set_provenance(self, provenance: Provenance) -> Self:
        """Set it, and overwrite whatever the record's own fields claim."""
        private, extra = self.__pydantic_private__, self.__pydantic_extra__
        assert private is not None and extra is not None
        private["_provenance"] = provenance
        overwrite_fields(extra, provenance)
        return self

    # The keys below may hold anything, and come back as given. What doesn't fit is passed over.

    @property
    def title(self) -> str | None:
        return self._given("title")

    @property
    def owner(self) -> str | None:
        return self._given("owner")

    @property
    def url(self) -> str | None:
        """The document that it came from. Only ever http(s)."""
        url = self._given("url")
        return url if url and _WEB_ADDRESS.fullmatch(url) else None

    @property
    def version(self) -> str | None:
        """The version of the package that was scanned."""
        return self._given("version")

    @property
    def reproduced_with(self) -> str | None:
        """The tools with which a handbook record's reproduction failed and its repair worked."""
        return self._given("reproducedWith") if self.source == "handbook" else None

    @property
    def other_messages(self) -> list[str]:
        return self._given_list("otherMessages")

    @property
    def other_codes(self) -> list[str]:
        return self._given_list("otherCodes")

    @property
    def runbook(self) -> Runbook:
        return runbook_of(self.__pydantic_extra__ or {})

    @property
    def team_fixes(self) -> list[TeamFix]:
        """The team's own fixes, the newest first."""
        value = (self.__pydantic_extra__ or {}).get("teamFixes")
        fixes = []
        for item in value if isinstance(value, list) else []:
            with suppress(ValidationError):
                fixes.append(TeamFix.model_validate(item))
        return fixes

    @property
    def trusted_fixes(self) -> list[TeamFix]:
        """The fixes that a person wrote or confirmed."""
        return [fix for fix in self.team_fixes if not fix.unconfirmed]

    @property
    def is_own(self) -> bool:
        """Whether it holds the team's words, and not a manual's, a catalogue's or a scan's."""
        return self.provenance.kind.rank is Rank.TEAM

    @property
    def is_unconfirmed(self) -> bool:
        """Whether all it holds is agents' fixes that no person has confirmed."""
        return self.source == "team" and bool(self.team_fixes) and not self.trusted_fixes

    @property
    def reach(self) -> Reach | None:
        """What its fixes are tied to. Without one, they go wherever the record is ranked first."""
        if value := (self.__pydantic_extra__ or {}).get(REACH_KEY):
            with suppress(ValidationError):
                return Reach.model_validate(value)
        return None

    def with_fixes(self, fixes: list[TeamFix]) -> Self:
        """Return a copy that has these fixes and no others."""
        return self.with_list("teamFixes", [fix.model_dump() for fix in fixes])

    def with_list(self, key: str, items: list[Any]) -> Self:
        """Return a copy with these items under `key`, or without the key if there are none."""
        copy = self.model_copy(update={key: items})
        if not items and copy.__pydantic_extra__:
            del copy.__pydantic_extra__[key]
        return copy

    def as_teams(self) -> "Record":
        """Return a record with only what identifies this error, to hold the team's fixes."""
        kept = {key: value for key, value in self.as_given().items() if key in _KNOWN_BY}
        return Record.model_validate({**kept, "id": self.id})

    def _given(self, key: str) -> str | None:
        value = (self.__pydantic_extra__ or {}).get(key)
        return value if isinstance(value, str) and value.strip() else None

    def _given_list(self, key: str) -> list[str]:
        value = (self.__pydantic_extra__ or {}).get(key)
        if value is None:
            return []
        items = map(_number_as_text, value[:_MAX_OTHERS] if isinstance(value, list) else [value])
        return [item for item in items if isinstance(item, str) and item.strip()]

    @property
    def link(self) -> str | None:
        """Where to read more: its source code, else its document."""
        return self.source_url or self.url

    @property
    def prose(self) -> list[str]:
        """What the record says about its error, the fix last."""
        texts = [self.documentation, self.trigger_scenarios, self.common_situations]
        said = [text for text in texts if text and text.strip() and not is_stub(text)]
        return said + [text for text in self.solutions or [] if text.strip()]

    @property
    def has_stub(self) -> bool:
        """Whether a stub stands where its explanation should."""
        return is_stub(self.documentation)

    @property
    def has_own_advice(self) -> bool:
        """Whether it says anything of its error, the team's fixes aside."""
        if self.prose or self.example_fix or self.prevention_tips:
            return True
        runbook = self.runbook
        return bool(runbook.cautions or runbook.escalation or any(runbook.texts()))

    @property
    def documented(self) -> bool:
        return self.has_own_advice or bool(self.team_fixes)

    @property
    def source_url(self) -> str | None:
        """The source at its commit and line, as far as the record allows. Only ever http(s)."""
        url = self.github_url or ""
        if _WEB_ADDRESS.fullmatch(url):
            return mended_url(url, self.file_path, self.line_number)
        if self.analyzed_sha and self.file_path:
            return github_url(self.repo, self.analyzed_sha, self.file_path, self.line_number)
        return None

    @property
    def is_errlookups(self) -> bool:
        """Whether its explanation is ErrLookup's, and so AI-assisted."""
        return self.has_own_advice and self.source == "errlookup"

    @property
    def errlookup_url(self) -> str | None:
        site = self.provenance.site if self.source == "errlookup" else ""
        if self.slug and self.analyzed_at and site:
            return f"{site}/{quote(self.repo)}/{quote(self.slug, safe='')}/"
        return None

    def as_given(self) -> dict[str, Any]:
        return self.model_dump(exclude_unset=True) | {"id": str(self.id)}

    def to_json(self) -> str:
        return self.model_dump_json(exclude_unset=True)


def derive_id(*parts: str) -> str:
    return hashlib.sha256("\x01".join(parts).encode(errors="replace")).hexdigest()[:16]
