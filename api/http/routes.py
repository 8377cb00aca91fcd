"""The JSON routes: whyerr's own, and those that ErrLookup's clients expect."""

from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Path, Query, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel

from api import errlookup
from api.runtime.service import Service
from whyerr.model import MAX_MATCHES, Answer, Question, Record


class Failure(BaseModel):
    error: str


def failures(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Failure} for status in (*statuses, 401, 422, 503)}


def record_or_404(service: Service, id_: str) -> Record:
    if record := service.library.record(id_):
        return record
    raise HTTPException(404, "No record has this id. Find ids with /api/ask or /api/search.")


def ask_routes(service: Service) -> APIRouter:
    router = APIRouter(tags=["Answers"], responses=failures(400, 413))

    async def answer(question: Question) -> Response:
        text = (await service.ask(question)).model_dump_json()
        return Response(text, media_type="application/json", headers={"Cache-Control": "no-store"})

    @router.post("/api/ask", response_model=Answer)
    async def ask(question: Question) -> Response:
        """Find the cause and the fix for a question in plain words, or a pasted error or log."""
        return await answer(question)

    @router.get("/api/ask", response_model=Answer)
    async def ask_by_address(
        q: Annotated[str, Query(min_length=1, examples=["what causes RPC error on …"])],
        limit: Annotated[int, Query(ge=1, le=MAX_MATCHES)] = 5,
        repo: str | None = None,
        error_class: Annotated[str | None, Query(alias="errorClass")] = None,
        severity: str | None = None,
        tags: Annotated[list[str] | None, Query()] = None,
    ) -> Response:
        """Ask by URL. Proxies log addresses, so send pastes by POST."""
        every_tag = [tag for value in tags or [] for tag in value.split(",") if tag]
        filters = {"repo": repo, "errorClass": error_class, "severity": severity, "tags": every_tag}
        return await answer(Question.model_validate({"question": q, "limit": limit, **filters}))

    return router


def _number(text: str) -> int:
    """Parse a number, or return 0: ErrLookup ignores a value that isn't one."""
    return int(text[:9]) if text.isdecimal() else 0


def errlookup_routes(service: Service) -> APIRouter:
    router = APIRouter(tags=["ErrLookup's routes"], responses=failures(400, 404))

    def require_records() -> None:
        if not service.library.reader.snapshot.size:
            raise HTTPException(503, "The index is empty. Fill it with `whyerr sync`.")

    @router.get("/api/search")
    async def search(
        q: Annotated[str, Query(examples=["cached keyframe preparation disagrees"])] = "",
        message: Annotated[str, Query(description="Another name for q.")] = "",
        repo: str | None = None,
        limit: Annotated[str, Query(description="A number, held between 1 and 25.")] = "5",
    ) -> dict[str, Any]:
        """The records that match a message or code, without an answer."""
        if not (text := q.strip() or message.strip()):
            raise HTTPException(400, "Give the error's message as ?q=.")
        require_records()
        return await errlookup.search(service, text, repo, _number(limit) or 5)

    @router.get("/api/errors/{id:path}")
    def get_error(id: Annotated[str, Path(examples=["5350bffb088d3cc6"])]) -> dict[str, Any]:
        """One record, with its values as they were given."""
        record = record_or_404(service, id).as_given()
        return {"record": record, "datasetVersion": service.library.reader.snapshot.dataset_version}

    @router.get("/api/repos")
    def list_repos() -> dict[str, Any]:
        """Every repository that has records."""
        require_records()
        return errlookup.repos(service)

    @router.get("/api/tags")
    def list_tags(
        least: Annotated[str, Query(alias="minErrors", description="A number.")] = "0",
        limit: Annotated[str, Query(description="A number, held to 2,000.")] = "200",
    ) -> dict[str, Any]:
        """The families that records name as their `backgroundTag`, the largest first."""
        require_records()
        return errlookup.tags(service, _number(least), min(_number(limit) or 200, 2000))

    for path in ("/api/search", "/api/errors/{id:path}", "/api/repos", "/api/tags"):
        router.options(path, include_in_schema=False)(lambda: Response(status_code=204))
    return router


def operations_routes(service: Service) -> APIRouter:
    router = APIRouter(tags=["Operations"])

    @router.get("/healthz")
    def health() -> dict[str, Any]:
        """Whether the server is up, how far embedding has come, and how far it lags its store."""
        return {"status": "ok", **service.status()}

    @router.get("/readyz", responses={503: {"model": Failure}})
    def readiness() -> dict[str, str]:
        """Whether a balancer should send questions here, even while the store is down."""
        if reason := service.why_not_ready():
            raise HTTPException(503, reason, {"Retry-After": "5"})
        return {"status": "ready"}

    @router.get("/metrics", response_class=PlainTextResponse)
    def metrics() -> Response:
        """The metrics, in Prometheus's text format."""
        return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)

    return router
