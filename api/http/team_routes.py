"""The routes for fixes, votes and gaps. `Guards` has checked the caller's access."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, Query, Response
from pydantic import BaseModel, ConfigDict, Field, StrictBool
from pydantic.alias_generators import to_camel

from api.http.routes import failures
from api.runtime.service import Service
from whyerr.feedback.model import (
    MAX_FIX_CHARACTERS,
    FixDraft,
    Gaps,
    Reach,
    SavedFix,
    TeamFix,
    Votes,
)
from whyerr.text import WELL_FORMED

_TEXT = f"What fixes the error, in up to {MAX_FIX_CHARACTERS:,} characters. Secrets are masked."
_AT = "The fix's `at` as you read it. If someone has changed the fix since, the reply is 409."


class _Json(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True)


class FixText(_Json):
    text: str = Field(description=_TEXT)


class Masked(_Json):
    masked_text: str | None = Field(description="Null if nothing in it looks like a secret.")


class _Written(FixText):
    as_typed: StrictBool = Field(default=False, description="Mask nothing in the text.")


class EditedFix(_Written):
    at: str | None = Field(default=None, description=_AT)


class Confirmation(_Json):
    by: str | None = Field(default=None, description="Who to cite.")
    at: str | None = Field(default=None, description=_AT)


class _Reaching(_Json):
    failure: int | None = Field(default=None, description="Which of the paste's failures, from 1.")
    passing: str | None = Field(default=None, description="As the paste was asked about with.")
    reach: Reach | None = Field(
        default=None, description="The draft's, with its message as `error`."
    )
    widen: StrictBool = Field(default=False, description="For any values, in any place.")


class NewFix(_Written, _Reaching):
    about: str | None = Field(default=None, description="A record's id, for all that it answers.")
    error: str | None = Field(default=None, description="Or a paste, or its corrected draft.")
    repo: str | None = Field(default=None, description="The project that the `error` belongs to.")
    author: str | None = None


class Paste(_Reaching):
    error: str


class Message(_Json):
    message: str


class Vote(_Json):
    record_id: str
    helpful: StrictBool
    fix_id: str | None = None
    fix_at: str | None = Field(default=None, description=_AT)
    voter: Annotated[str, Field(max_length=300), WELL_FORMED] | None = Field(
        default=None, description="It counts once."
    )


class AddedRecords(_Json):
    ids: list[str]
    masked: int = Field(description="How many secrets were masked in them.")


def _not_cached(response: Response) -> None:
    response.headers["Cache-Control"] = "no-store"


def team_routes(service: Service) -> APIRouter:
    router = APIRouter(
        tags=["Fixes, votes and gaps"],
        responses=failures(400, 403, 404, 409, 413, 429),
        dependencies=[Depends(_not_cached)],
    )
    library = service.library

    @router.post("/api/fixes", status_code=201, response_model_exclude_none=True)
    def add_fix(fix: NewFix) -> SavedFix:
        """Keep the team's fix for an error. Needs the write key."""
        return library.fix(**dict(fix))

    @router.post("/api/fixes/draft")
    def draft_fix(paste: Paste) -> FixDraft:
        """What a fix would keep of this paste, and apply to. Needs the write key."""
        return library.draft_fix(**dict(paste))

    @router.post("/api/fixes/preview")
    def preview_fix(fix: FixText) -> Masked:
        """What masking would make of a fix's text. Needs the write key."""
        return Masked(masked_text=library.masked(fix.text))

    @router.put("/api/fixes/{id}", response_model_exclude_none=True)
    def edit_fix(id: str, fix: EditedFix) -> SavedFix:
        """Give a fix another text. Needs the write key."""
        return library.edit_fix(id, **fix.model_dump())

    @router.post("/api/fixes/{id}/confirm")
    def confirm_fix(id: str, confirmation: Confirmation | None = None) -> TeamFix:
        """Vouch for a coding agent's fix, as a person. Needs the write key."""
        return library.confirm_fix(id, **dict(confirmation or {}))

    @router.delete("/api/fixes/{id}", status_code=204)
    def delete_fix(id: str, at: Annotated[str | None, Query(description=_AT)] = None) -> None:
        """Erase a fix. Needs the write key."""
        library.delete_fix(id, at=at)

    @router.post("/api/records")
    def add_records(
        records: Annotated[
            Any, Body(examples=[{"repo": "acme/shop", "errorMessage": "ledger {n} is sealed"}])
        ],
    ) -> AddedRecords:
        """Add one record, or an array of them: all or none. Needs the write key."""
        ids = library.add_records(records if isinstance(records, list) else [records])
        return AddedRecords(ids=ids, masked=ids.masked)

    @router.post("/api/votes", status_code=204)
    def vote(vote: Vote) -> None:
        """Say whether a record, or one of its fixes, helped. Votes change no order or score."""
        library.vote(**vote.model_dump())

    @router.get("/api/votes/{recordId:path}")
    def votes(recordId: str) -> Votes:
        """The votes on a record, and on each of its fixes."""
        return library.votes(recordId)

    @router.get("/api/gaps")
    def gaps() -> Gaps:
        """The errors that got no fix, and the fixes that keep failing. Needs the write key."""
        return Gaps(library.gaps(), library.failing_fixes())

    @router.post("/api/gaps/dismiss", status_code=204)
    def dismiss_gap(gap: Message) -> None:
        """Erase a gap, and don't keep it again. Needs the write key."""
        library.dismiss_gap(gap.message)

    return router
